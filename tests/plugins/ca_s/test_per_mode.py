import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import fdframe
from benchmarks import tennessee
from fdframe_plugins.ca_s.ramps import stays
from fdframe_plugins.ca_s.simulated import ThreeLoads
from tests.support import assert_one_scoring_path, assert_same_scores, biased, plant

BY_LOAD = yaml.safe_load("""
detector:
  per_mode:
    by: [load, ambient]
    clustering: {mixture: {start: ca_s}}
    detector: {pipeline: {features: [standardize], detector: pca}}
""")
LAGGED = {"pipeline": {"features": ["standardize", "lag"], "detector": "pca"}}
RECIPES = {
    "shipped": "per-mode",
    "by load": BY_LOAD,
    "after features": BY_LOAD | {"features": ["standardize"]},
    "kmeans": {"detector": {"per_mode": {"by": "load", "clustering": "kmeans", "detector": "mahalanobis"}}},
    "streaming": {"detector": {"per_mode": {"detector": LAGGED}}},
}


def rates(model, case, test=None):
    """False alarms, then detection of the load between modes and of the sensor's bias."""
    over = model.score(case.test if test is None else test)["score"].to_numpy() > 1
    stuck, bias = (slice(fault.start, fault.stop) for fault in case.faults)
    return np.delete(over, np.r_[stuck, bias]).mean(), over[stuck].mean(), over[bias].mean()


def said(model, words):
    return [note for note in model.notes if words in note]


@pytest.fixture(scope="module")
def case():
    return ThreeLoads().cases(0)[0]


@pytest.fixture(scope="module")
def model(case):
    return fdframe.fit("per-mode", case.training)


def test_pca_misses_the_load_between_modes(case):
    assert rates(fdframe.fit("pca", case.training), case)[1] < 0.05


@pytest.mark.parametrize("once", [False, True], ids=["modes recur", "each mode in one stretch"])
@pytest.mark.parametrize("name", RECIPES)
def test_finds_both_faults_at_the_rate_asked(case, name, once):
    false, between, sensor = rates(fdframe.fit(RECIPES[name], case.training.iloc[: 900 if once else None]), case)
    assert false <= 0.025
    assert min(between, sensor) > 0.95


def test_reports_the_mode(case, model):
    sound = slice(case.faults[1].start)
    modes, loads = model.score(case.test)["mode"].to_numpy()[sound], case.labels[sound]
    assert len(set(zip(loads, modes, strict=True))) == len(set(modes)) == 4
    assert (modes[loads < 0] == -1).all()


@pytest.mark.parametrize("ramp", [3, 20])
@pytest.mark.parametrize("name", ["shipped", "by load"])
def test_ramps_are_normal_but_stopping_on_one_is_not(name, ramp):
    (case,) = ThreeLoads(ramp).cases(1)
    model = fdframe.fit(RECIPES[name], case.training)
    false, between, sensor = rates(model, case)
    assert false <= 0.025
    assert between > 0.85
    assert sensor > 0.95
    assert said(model, "ramps between")


@pytest.mark.parametrize("seed", [3, 7])
def test_slow_ramps_at_several_loads_may_be_one_cluster(seed):
    (case,) = ThreeLoads(60).cases(seed)
    assert rates(fdframe.fit("per-mode", case.training), case)[1] > 0.65


def test_a_small_mode_is_reported_with_its_period_and_alarms(case):
    training = biased(case.training, 1000, 1025, stack_temp=15, fan_current=20)
    model = fdframe.fit("per-mode", training)
    (warning,) = (text for text in model.trained.record.warnings if "too small" in text)
    assert f"{training.index[1000]} to {training.index[1024]}" in warning
    assert (model.score(training)["score"].iloc[1000:1025] > 1).all()
    assert rates(model, case)[0] <= 0.025


def skewed(rows, seed):
    rng = np.random.default_rng(seed)
    mixing = np.random.default_rng(0).normal(size=(6, 12)) * (np.arange(6)[:, None] // 2 == np.arange(12) // 4)
    return np.exp(0.7 * (rng.normal(size=(rows, 6)) @ mixing + 0.2 * rng.normal(size=(rows, 12))))


def test_the_tails_of_skewed_tags_are_not_small_modes():
    models = [fdframe.fit("per-mode", skewed(500, seed)) for seed in range(8)]
    assert any(said(model, "edge of a larger mode") for model in models)
    assert np.mean([model.score(skewed(2000, 99))["score"] > 1 for model in models]) <= 0.02


def test_skewed_modes_stay_apart_and_keep_their_tails():
    def loads(rows, seed):
        return skewed(rows, seed) + 60 * (np.arange(rows) // 100 % 2)[:, None]

    models = [fdframe.fit("per-mode", loads(1200, seed)) for seed in range(4)]
    assert any(said(model, "learnt as part of it") for model in models)
    assert np.mean([model.score(loads(2000, 99))["score"] > 1 for model in models]) <= 0.025
    assert all((model.score(skewed(100, 99) + 30)["score"] > 1).all() for model in models)


@pytest.mark.parametrize("error", [30, np.linspace(20, 60, 28)], ids=["one size", "many sizes"])
def test_a_small_mode_that_stands_apart_alarms_however_often_it_recurs(case, error):
    training = case.training.copy()
    training.loc[training.index[310:590:10], "stack_temp"] += error
    model = fdframe.fit("per-mode", training)
    assert said(model, "too small to fit (")
    assert (model.score(training)["score"].iloc[310:590:10] > 1).all()


def test_a_rare_mode_that_is_learnt_is_pointed_out(case):
    training = biased(case.training, 1000, 1090, stack_temp=15, fan_current=20)
    (warning,) = said(fdframe.fit("per-mode", training), "only once")
    assert f"{training.index[1000]} to {training.index[1089]}" in warning


def test_with_no_mode_large_enough_one_detector_watches_all(case):
    model = fdframe.fit("per-mode", case.training, settings={"detector.per_mode.fewest_rows": 2000})
    assert said(model, "one detector watches all")
    assert rates(model, case)[2] > 0.95


def test_slices_of_a_slow_drift_are_not_modes():
    frame = plant(2000) + np.linspace(0, 20, 2000)[:, None] * np.arange(8) / 8
    assert said(fdframe.fit({"detector": {"per_mode": {"clustering": "kmeans", "detector": "pca"}}}, frame), "drift")


def test_a_tag_that_is_constant_in_a_mode_is_still_watched(case):
    def with_pump(frame):
        return frame.assign(pump=np.where(frame["load"] > 520, frame["ambient"].to_numpy()[::-1] + 40, 0.0))

    model, test = fdframe.fit(BY_LOAD, with_pump(case.training)), with_pump(case.test)
    assert rates(model, case, test)[0] <= 0.025
    assert (model.score(test.iloc[:20].assign(pump=55.0))["score"] > 1).all()


@pytest.mark.parametrize("hold", [60, 100])
def test_the_held_values_of_a_laboratory_are_not_modes(hold):
    def sampled(rows, seed):
        return plant(rows, seed=seed).assign(lab=np.random.default_rng(seed).normal(size=rows)[np.arange(rows) // hold])

    model = fdframe.fit("per-mode", sampled(700, 1))
    assert said(model, "ever new values")
    assert (model.score(sampled(3000, 2))["score"] > 1).mean() <= 0.05


def test_a_standstill_is_a_mode(case):
    training = case.training.copy()
    training.iloc[:300, [0, 2, 3, 4, 8]] = 0.0  # The flows stop, and the thermometers go on.
    scores = fdframe.fit("per-mode", training).score(training)
    assert (scores["score"].iloc[:300] > 1).mean() <= 0.025
    assert scores["mode"].nunique() == 4


@pytest.mark.parametrize("tag", ["load", "fan_current", "ambient"])
def test_an_absent_tag_is_filled_from_its_own_mode(case, model, tag):
    false, between, sensor = rates(model, case, case.test.drop(columns=tag))
    assert false <= 0.025
    assert min(between, sensor) > 0.95


def test_one_mode_scores_as_pca_does():
    ours, plain = (fdframe.fit(name, plant()).score(plant(seed=1)) for name in ("per-mode", "pca"))
    assert (ours["mode"] == 0).all()
    assert_same_scores(ours[["score", "T2", "SPE"]], plain[["score", "T2", "SPE"]])


def test_tennessee_eastman_with_each_tag_absent(public_data):
    model = fdframe.fit("per-mode", tennessee.run("d00_te"))
    normal, faulty = tennessee.run("d00"), tennessee.run("d01_te").iloc[tennessee.ONSET :]
    for tag in tennessee.TAGS:
        assert (model.score(normal.drop(columns=tag))["score"] > 1).mean() <= 0.04
        assert (model.score(faulty.drop(columns=tag))["score"] > 1).mean() >= 0.95


def test_column_order_and_units_change_nothing():
    (case,) = ThreeLoads(10).cases(0)

    def other(frame):
        return (frame * np.geomspace(1e-3, 1e3, frame.shape[1]) + 7).iloc[:, ::-1]

    plain = fdframe.fit("per-mode", case.training).score(case.test)
    pd.testing.assert_frame_equal(fdframe.fit("per-mode", other(case.training)).score(other(case.test)), plain)


@pytest.mark.parametrize("name", ["shipped", "streaming"])
def test_one_scoring_path(name, tmp_path):
    (case,) = ThreeLoads(10).cases(0)
    test = case.test.iloc[np.r_[270:340, 570:640, 1770:1900]].copy()
    test.iloc[10:14, 0], test.iloc[50], test.iloc[175] = np.nan, np.nan, np.nan
    assert assert_one_scoring_path(fdframe.fit(RECIPES[name], case.training), test, tmp_path).events


def test_a_misspelt_tag_is_named(case):
    with pytest.raises(fdframe.FdframeError, match=r'"laod".*did you mean "load"'):
        fdframe.fit("per-mode", case.training, settings={"detector.per_mode.by": ["laod"]})


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1, max_size=30), st.integers(0, 9))
def test_stays_equal_a_plain_count(rows, before):
    counts = [before]
    for inside, seam in rows:
        counts.append(inside * (1 if seam else counts[-1] + 1))
    assert stays(*np.array(rows).T, before).tolist() == counts[1:]
