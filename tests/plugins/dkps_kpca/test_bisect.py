import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fdframe
from benchmarks.tennessee import ONSET, TAGS, rates, run
from fdframe.plugin import FitError, RecipeError, Score, hookimpl, setting
from fdframe_plugins.dkps_kpca.search import bisection
from tests.support import assert_one_scoring_path, biased, plant

EXAMPLE = {
    "setting": "pipeline.detector.kpca.width",
    "between": [1, 2000],
    "false_alarms": [0.005, 0.01],
    "detector": {"pipeline": {"features": ["standardize"], "detector": "kpca", "calibration": "none"}},
}
FITS = []


@attrs.frozen
class Fence:
    """A third party's detector: the largest distance of any column from zero."""

    height: float = setting(3.0, "The limit.", above=0)
    steps: int = setting(0, "Tenths to add to it.", at_least=0)

    def fit(self, data, context):
        FITS.append((self.height, data.values))
        return FittedFence(self.height + self.steps / 10)


@attrs.frozen
class FittedFence:
    height: float

    def score(self, table):
        return Score(np.abs(table.values).max(axis=1), self.height)


class Plugin:
    @hookimpl
    def fdframe_detectors(self):
        return {"fence": Fence}


def fenced(data, calibration="none", **changes):
    inner = {"pipeline": {"features": ["standardize"], "detector": "fence", "calibration": "none"}}
    search = {"setting": "pipeline.detector.fence.height", "between": [1, 6], "detector": inner} | changes
    FITS.clear()
    return fdframe.fit({"detector": {"bisect": search}, "calibration": calibration}, data, plugins=[Plugin()])


def trace_of(model, folder):
    model.export(folder)
    trace = pd.read_csv(folder / "bisection.csv")
    assert list(trace) == ["value", "false_alarms"]
    return trace


def over(model, rows):
    return (model.score(rows)["score"] > 1).mean()


@given(st.floats(0.01, 0.99), st.sampled_from([-1, 1]))
def test_bisection_finds_the_band_whichever_way_the_rate_runs(root, slope):
    trace = bisection(lambda value: 0.5 + slope * (value - root) / 2, (0, 1), (0.499, 0.501), False)
    assert not trace.failure and trace.values[-1] == pytest.approx(root, abs=0.00201)


@pytest.mark.parametrize("whole", [True, False])
def test_a_jump_over_the_band_ends_the_search(whole):
    trace = bisection(lambda value: float(value > 7.2), (0, 100), (0.1, 0.2), whole)
    assert "jump over" in trace.failure and len(set(trace.values)) == len(trace.values) <= 24


def test_trials_are_scaled_and_fitted_without_the_last_run(tmp_path):
    first, second, last = plant(300), plant(400, seed=1), plant(1000, seed=2) + 0.3
    trace = trace_of(fenced([first, second, last]), tmp_path)
    training = pd.concat([first, second])
    scaled = ((last - training.mean()) / training.std()).abs().max(axis=1)
    assert trace["value"][:3].tolist() == [1, 6, 3.5] and 0.005 <= trace["false_alarms"].iloc[-1] <= 0.01
    np.testing.assert_allclose(trace["false_alarms"], [(scaled > value).mean() for value in trace["value"]])


def test_a_single_run_is_split_in_time():
    model = fenced(plant(2000))
    early = plant(2000)[:1400]
    np.testing.assert_allclose(FITS[0][1], (early - early.mean()) / early.std(), atol=1e-9)
    assert 0.005 <= over(model, plant(2000)[1400:]) <= 0.01


def test_a_whole_number_setting_gets_whole_numbers(tmp_path):
    inner = {"pipeline": {"features": ["standardize"], "detector": {"fence": {"height": 1}}, "calibration": "none"}}
    model = fenced(plant(3000), setting="pipeline.detector.fence.steps", between=[0, 45], detector=inner)
    assert trace_of(model, tmp_path)["value"][:3].tolist() == [0, 45, 22]


@pytest.mark.parametrize("refit", [False, True])
def test_calibration_keeps_its_rate_without_repeating_the_search(refit, tmp_path):
    model = fenced(plant(4000), "folds", false_alarms=[0.1, 0.15], refit=refit)
    trace = trace_of(model, tmp_path)
    assert [height for height, _ in FITS] == [*trace["value"], *[trace["value"].iloc[-1]] * 6 * refit]
    assert over(model, plant(10_000, seed=1)) == pytest.approx(0.01, abs=0.007)


@pytest.mark.parametrize(
    ("rows", "changes", "cause"),
    [
        (1000, {"between": [0.1, 0.2]}, "do not bracket"),
        (200, {}, "60 validation rows could be scored, too few"),
        (1000, {"validation": 0.999}, "1 row to fit on"),
        (1000, {"between": [1, 200], "false_alarms": [0, 0.001]}, "blind"),
    ],
)
def test_a_failed_search_falls_back_or_fails_with_its_cause(rows, changes, cause):
    model = fenced(plant(rows), **changes)
    assert any(cause in note and "fallback" in note for note in model.notes)
    assert over(model, plant(3000, seed=1)) < 0.025 and over(model, plant(50) + 20) == 1
    with pytest.raises(FitError, match=cause):
        fenced(plant(rows), on_failure="error", **changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"setting": "pipeline.detector.kpca.widht"}, 'did you mean "width"'),
        ({"setting": "kpca.width"}, 'must start with "pipeline."'),
        ({"setting": "pipeline.detector.pca.variance"}, "pipeline.detector"),
        ({"setting": "pipeline.detector.kpca.spe"}, "expected"),
        ({"between": [0, 10]}, "cannot be 0"),
        ({"between": [10, 1]}, "the lower first"),
        ({"false_alarms": [0.01, 0.005]}, "must be a band"),
    ],
)
def test_a_wrong_search_is_refused_before_any_data_is_read(changes, message):
    with pytest.raises(RecipeError, match=message):
        fdframe.fit({"detector": {"bisect": EXAMPLE | changes}}, None)


def test_a_search_with_only_the_four_main_settings(tmp_path):
    model = fdframe.fit({"detector": {"bisect": EXAMPLE}}, [plant(500), plant(400, seed=1)])
    assert trace_of(model, tmp_path)["value"][:2].tolist() == [1, 2000]
    assert over(model, plant(3000, seed=2)) < 0.025 and over(model, biased(plant(99), 0, 99, t1=10)) == 1


@pytest.mark.parametrize(
    ("detector", "path", "between", "extra"),
    [
        ("pca", "pca.variance", [0.3, 0.99], {"isolation": "rbc"}),
        ("ocsvm", "ocsvm.gamma", [0.001, 5], {}),
    ],
)
def test_it_tunes_other_sets_detectors_that_need_the_past(detector, path, between, extra, tmp_path):
    inner = {"pipeline": {"features": ["standardize", "lag"], "detector": detector, "calibration": "none"}}
    search = {"setting": f"pipeline.detector.{path}", "between": between, "false_alarms": [0.02, 0.05]}
    model = fdframe.fit({"detector": {"bisect": search | {"detector": inner}}} | extra, plant(700))
    result = assert_one_scoring_path(model, biased(plant(120, seed=1), 50, 90, t3=15), tmp_path)
    assert "t3" in [event.diagnosis.tags[0].name for event in result.events]


def test_each_block_gets_a_search_of_its_own(tmp_path):
    search = {"setting": "ocsvm.gamma", "between": [0.001, 2], "false_alarms": [0.02, 0.08], "detector": "ocsvm"}
    model = fdframe.fit({"features": ["ica"], "detector": {"bisect": search}}, plant(500))
    assert {"bisection.csv", "bisection-2.csv"} <= {path.name for path in model.export(tmp_path)}
    assert over(model, plant(2000, seed=1)) < 0.03


def test_the_twin_gives_the_papers_trace(public_data, tmp_path):
    model = fdframe.fit("dkps-kpca-paper", [run("d00_te"), run("d00")])
    trace = trace_of(model, tmp_path)
    assert trace["value"].tolist() == [1, 2000, 1000, 500, 250, 375, 312]
    np.testing.assert_allclose(trace["false_alarms"][:4], [0, 0.11875, 0.07083, 0.01979], atol=0.002)
    assert ((model.score(run("d14_te"))["score"] > 1) != (np.arange(960) >= ONSET)).sum() <= 1


def test_where_the_papers_search_goes_blind(public_data):
    runs = [run("d00"), run("d00_te")]
    with pytest.raises(FitError, match=r"ended at 156.*blind"):
        fdframe.fit("dkps-kpca-paper", runs)
    assert over(fdframe.fit("dkps-kpca", runs), run("d06_te")[ONSET:]) >= 0.995


def test_tennessee_eastman(public_data):
    model = fdframe.fit("dkps-kpca", run("d00_te"))
    got = rates(model)
    assert got.false_alarms <= 2.5 and got.detection_18 >= 76
    assert got.by_fault[6] >= 99.5 and got.by_fault[18] >= 89
    for tag in TAGS:
        assert over(model, run("d00").drop(columns=tag)) <= 0.04
        assert over(model, run("d01_te")[ONSET:].drop(columns=tag)) >= 0.95
