import numpy as np
import pytest

import fdframe
from benchmarks import tennessee
from benchmarks.mi_block_pca import blocks_of, exact_isolation
from fdframe_plugins.mi_block_pca.simulated import GroupedVariables, Reheater
from tests.support import assert_one_scoring_path, biased, plant

RECIPES = ["mi-block-pca", "mi-block-pca-paper"]


@pytest.fixture(scope="module")
def eastman(public_data):
    return fdframe.fit("mi-block-pca", tennessee.run("d00_te"))


def test_tennessee_eastman(eastman):
    rates = tennessee.rates(eastman)
    assert rates.false_alarms <= 2.5
    assert rates.detection_18 >= 85


def test_tennessee_eastman_with_each_tag_absent(eastman):
    normal, faulty = tennessee.run("d00"), tennessee.run("d01_te").iloc[tennessee.ONSET :]
    for tag in tennessee.TAGS:
        assert (eastman.score(normal.drop(columns=tag))["score"] > 1).mean() <= 0.04, tag
        assert (eastman.score(faulty.drop(columns=tag))["score"] > 1).mean() >= 0.95, tag


def test_column_order_and_units_at_fit_change_nothing(eastman):
    rng = np.random.default_rng(0)
    order, gains = rng.permutation(tennessee.TAGS), 10.0 ** rng.integers(-4, 5, 52)
    normal, new = ((tennessee.run(name) * gains + 3 * gains)[order] for name in ("d00_te", "d05_te"))
    model = fdframe.fit("mi-block-pca", normal)
    assert blocks_of(model) == blocks_of(eastman)
    np.testing.assert_allclose(model.score(new)["score"], eastman.score(tennessee.run("d05_te"))["score"], rtol=1e-6)


def test_exactly_the_biased_sensors_are_blamed(public_data):
    model = fdframe.fit("mi-block-pca", tennessee.run("d00_te")[tennessee.TAGS_33])
    assert min(exact_isolation(model, count, 250) for count in (1, 2, 3)) >= 85


@pytest.mark.parametrize("recipe", RECIPES)
def test_one_scoring_path(recipe, tmp_path):
    data = biased(plant(200, 12, 1), 60, 100, t3=8)
    data.iloc[150:155, 5] = np.nan
    result = assert_one_scoring_path(fdframe.fit(recipe, plant(tags=12)), data, tmp_path)
    event = max(result.events, key=lambda event: event.peak)
    assert event.diagnosis.tags[0].name == "t3"
    assert sum(event.diagnosis.shares.values()) == pytest.approx(1)


def test_the_peak_grows_with_the_fault():
    model = fdframe.fit("mi-block-pca", plant())
    peaks = [model.monitor(biased(plant(60, seed=1), 30, 60, t0=size)).events[0].peak for size in (10, 100, 1000)]
    assert 50 < peaks[1] / peaks[0] < 200
    assert 50 < peaks[2] / peaks[1] < 200


@pytest.mark.parametrize("rate", [0.01, 0.1])
def test_the_false_alarm_rate_is_the_one_asked_for(rate):
    model = fdframe.fit("mi-block-pca", plant(4000, 16), false_alarms=rate)
    assert (model.score(plant(20_000, 16, 1))["score"] > 1).mean() == pytest.approx(rate, rel=0.4)


@pytest.mark.parametrize("dataset", [GroupedVariables(), GroupedVariables(nonlinear=True), Reheater()])
def test_the_simulated_cases(dataset):
    cases = dataset.cases(0)
    model = fdframe.fit("mi-block-pca", cases[0].training)
    assert len(blocks_of(model)) == 4
    for case in cases:
        (fault,), over = case.faults, model.score(case.test)["score"].to_numpy() > 1
        assert over[: fault.start].mean() < 0.03
        assert over[-200:].all()
        found = model.diagnose(case.test.iloc[fault.start : fault.stop])
        assert {tag.name for tag in found.tags} == set(fault.tags)
        assert max(found.shares.values()) > 0.95


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("tags", [1, 2, 3])
def test_very_few_tags_are_one_block(recipe, tags):
    normal, new = (plant(rows, 8, seed).iloc[:, :tags] for rows, seed in ((600, 0), (40, 1)))
    model = fdframe.fit(recipe, normal)
    assert len(blocks_of(model)) == 1
    (event,) = model.monitor(biased(new, 10, 40, t0=40)).events
    assert event.diagnosis.tags[0].name == "t0"


@pytest.mark.parametrize("recipe", RECIPES)
def test_constant_duplicate_and_on_off_tags(recipe):
    def awkward(frame):
        return frame.assign(
            flat=1.0, copy=2 * frame["t0"], pump=1.0 * (frame["t1"] > 210), sum=frame["t2"] + frame["t3"]
        )

    model = fdframe.fit(recipe, awkward(plant()))
    over = model.score(biased(awkward(plant(600, seed=1)), 500, 600, t5=30))["score"] > 1
    assert over[:500].mean() < (0.03 if recipe == "mi-block-pca" else 0.1)
    assert over[500:].all()


@pytest.mark.parametrize(
    "change",
    [
        {"features": ["standardize", "mi_blocks", "lag"]},
        {"features": ["standardize", "lag", "mi_blocks"], "isolation": {"lars": {"statistic": "block"}}},
        {"features": ["mi_blocks"], "detector": "mahalanobis", "fusion": "max"},
        {"isolation": "rbc"},
        {"features": ["standardize"]},
        {"features": ["standardize"], "detector": {"ensemble": {"members": ["pca", "mahalanobis"], "fusion": "bayes"}}},
        {"detector": {"pipeline": {"detector": "pca", "fusion": "bayes", "calibration": "none"}}},
        {"clustering": {"spectral": {"clusters": 2, "landmarks": 200}}},
    ],
)
def test_crossings_with_the_baseline_set(change, tmp_path):
    model = fdframe.fit("mi-block-pca", plant(600, 12), settings=change)
    result = assert_one_scoring_path(model, biased(plant(120, 12, 1), 80, 120, t7=12), tmp_path)
    assert (result.scores["score"].iloc[:80] > 1).mean() < 0.06
    assert result.events[-1].diagnosis.tags[0].name == "t7"
