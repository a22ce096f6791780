import attrs
import numpy as np
import pytest

import fdframe
from benchmarks import diagnosis, tennessee
from fdframe.plugin import Score, provides
from tests.support import assert_one_scoring_path, biased, plant

RECIPES = ["default", "mahalanobis", "pca", "dpca", {"features": "standardize", "detector": "pca", "isolation": "rbc"}]


@pytest.fixture(scope="module")
def model():
    return fdframe.fit("mahalanobis", plant(3000, 12))


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("amounts", [{"t3": 4.0}, {"t1": -5.0, "t8": 4.0}, {"t0": 5.0, "t4": 5.0, "t9": -6.0}])
def test_exactly_the_biased_tags_are_blamed_in_their_units(recipe, amounts):
    normal = plant(2000, 12)
    normal.attrs["units"] = dict.fromkeys(normal, "bar")
    found = fdframe.fit(recipe, normal).diagnose(biased(plant(40, 12, seed=1), 0, 40, **amounts))
    assert {tag.name: tag.amplitude for tag in found.tags} == pytest.approx(amounts, rel=0.1)
    assert {(tag.unit, tag.change) for tag in found.tags} == {("bar", "shift")}
    assert sum(tag.weight for tag in found.tags) == pytest.approx(1)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ("shift", lambda x, rng: x + 3),
        ("shift", lambda x, rng: x + 3 * (np.arange(len(x)) > 80)),
        ("drift", lambda x, rng: x + np.linspace(0, 5, len(x))),
        ("noise", lambda x, rng: x + 1.5 * rng.normal(size=len(x))),
        ("relation", lambda x, rng: rng.permutation(x)),
    ],
)
def test_the_kind_of_change_is_told(model, change, fault):
    rows = plant(200, 12, seed=1)
    rows["t5"] = fault(rows["t5"].to_numpy(), np.random.default_rng(0))
    assert [(tag.name, tag.change) for tag in model.diagnose(rows).tags] == [("t5", change)]


def test_the_order_in_which_tags_moved(model):
    data = biased(biased(plant(400, 12, seed=1), 100, 300, t7=3.0), 160, 300, t2=9.0)
    found = max(model.monitor(data).events, key=lambda event: event.peak).diagnosis
    assert found.order == ["t7", "t2"]
    assert sorted(tag.onset for tag in found.tags) == pytest.approx([0, 60], abs=3)


def test_one_row_is_enough_and_some_tag_is_always_named(model):
    rows = plant(5, 12, seed=1)
    assert [tag.name for tag in model.diagnose(biased(rows, 0, 5, t4=5.0).iloc[0]).tags] == ["t4"]
    assert len(model.diagnose(rows).tags) == 1


@pytest.mark.parametrize("recipe", RECIPES)
def test_an_absent_tag_is_never_blamed(recipe):
    rows = biased(plant(30, 12, seed=1), 0, 30, t3=6.0).drop(columns=["t2", "t4"])
    assert [tag.name for tag in fdframe.fit(recipe, plant(2000, 12)).diagnose(rows).tags] == ["t3"]


def test_rows_with_no_value_cannot_be_diagnosed(model):
    with pytest.raises(fdframe.DataError, match="no value"):
        model.diagnose(plant(5, 12) * np.nan)


def faulty(name, seed, rows=120):
    data = plant(rows, 12, seed)
    if name == "hunting":
        return data.assign(t6=data["t6"] + 4 * np.sin(np.arange(rows)))
    return biased(data, 0, rows, **{"hot": {"t1": 3.0}, "cold": {"t1": -3.0}, "leak": {"t2": 2.0, "t9": -3.0}}[name])


def test_events_are_named_from_the_library_and_others_are_unknown(model, tmp_path):
    known = model.with_faults({"hot": faulty("hot", 1), "hunting": [faulty("hunting", 2), faulty("hunting", 3)]})
    assert known.faults == {"hot": 1, "hunting": 2}
    named = {name: known.diagnose(faulty(name, 4, 60)).fault for name in ("hot", "hunting", "cold", "leak")}
    assert named == {"hot": "hot", "hunting": "hunting", "cold": None, "leak": None}
    assert known.diagnose(plant(60, 12, seed=5)).fault is None
    result = assert_one_scoring_path(known, biased(plant(300, 12, seed=6), 100, 180, t1=4.5), tmp_path)
    assert max(result.events, key=lambda event: event.peak).diagnosis.fault == "hot"


def test_a_library_carries_over_to_a_model_of_other_tags():
    first = fdframe.fit("pca", plant(1000, 12).iloc[:, :10], faults={"leak": faulty("leak", 1)})
    second = fdframe.fit("mahalanobis", plant(1000, 12, seed=7).iloc[:, 1:]).with_faults(first)
    assert second.diagnose(faulty("leak", 2)).fault == "leak"
    assert second.without_fault("leak").diagnose(faulty("leak", 2)).faults == []


@pytest.mark.parametrize(
    ("faults", "message"),
    [
        ({"brief": faulty("hot", 1, 3)}, '"brief" has 3 rows'),
        ({"other": faulty("hot", 1).add_prefix("x")}, '"other": the data shares no tag'),
        ({"unknown": faulty("hot", 1)}, "cannot name a fault"),
    ],
)
def test_a_useless_example_is_refused(model, faults, message):
    with pytest.raises(fdframe.FdframeError, match=message):
        model.with_faults(faults)


@pytest.mark.usefixtures("public_data")
def test_blame_and_naming_on_tennessee_eastman():
    model = fdframe.fit("default", tennessee.run("d00_te")[tennessee.TAGS_33])
    assert diagnosis.exact_blame(model, 20, (3, 8), 2, trials=60) >= 95
    best, named, unknown = diagnosis.naming("default")
    assert (best, min(named, 16), min(unknown, 16)) == (18, 16, 16)


@pytest.mark.parametrize("recipe", RECIPES, ids=str)
def test_an_on_off_tag_does_not_spread_the_blame(recipe):
    def switched(frame):
        return frame.assign(on=frame["t0"] > 200)

    rows = biased(switched(plant(50, seed=1)), 0, 50, t2=8.0)
    assert [tag.name for tag in fdframe.fit(recipe, switched(plant(2000))).diagnose(rows).tags] == ["t2"]


@pytest.mark.parametrize("size", [1e6, 1e20, 1e35])
def test_a_vast_fault_is_still_one_tag(model, size):
    assert [tag.name for tag in model.diagnose(biased(plant(30, 12, seed=1), 0, 30, t4=size)).tags] == ["t4"]


def test_an_upset_that_a_detector_hands_over_is_not_learnt_as_normal():
    @attrs.frozen
    class Wary:
        def fit(self, data, context):
            context.upset(data.take(slice(500, 700)))
            return self

        def score(self, table):
            return Score(np.abs(table.values[:, 0] - 200))

    recipe, normal = {"detector": "wary", "calibration": "none"}, biased(plant(2000), 500, 700, t3=5.0)
    model = fdframe.fit(recipe, [normal, plant(1000, seed=1)], plugins=[provides("detector", "wary")(Wary)])
    assert model.trained.record.rows == 2800
    assert model.diagnose(normal[500:700]).tags[0].amplitude == pytest.approx(5, rel=0.05)


def test_an_event_that_outlasts_its_example_is_still_named(model):
    swing = np.random.default_rng(0).normal(size=1000)
    event = biased(biased(plant(seed=5), 0, 120, t1=4.0), 120, 1000, t4=-6.0, t6=3.0).iloc[:600]
    event["t7"] += 3 * swing[:600] * (np.arange(600) >= 120)
    learnt = model.with_faults({"leak": biased(plant(100, seed=6), 0, 100, t1=4.0)})
    assert learnt.diagnose(event).fault == "leak"
    assert learnt.diagnose(event.iloc[120:]).fault is None


@pytest.mark.parametrize("recipe", ["default", "pca", "mi-block-pca"])
def test_stray_missing_cells_do_not_spread_the_blame(recipe):
    model = fdframe.fit(recipe, plant())
    for seed in range(1, 7):
        rows = biased(plant(200, seed=seed), 0, 200, t1=4.0)
        found = model.diagnose(rows.mask(np.random.default_rng(seed).random(rows.shape) < 0.05))
        assert {tag.name: tag.amplitude for tag in found.tags} == pytest.approx({"t1": 4.0}, abs=0.15)
