"""Data at another step or in other units than the model's."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest

import fdframe
from tests.support import biased, plant


@pytest.mark.parametrize("recipe", ["pca", "dpca"])
def test_finer_data_is_scored_at_the_models_step_with_a_row_for_each_row(recipe):
    model, data = fdframe.fit(recipe, plant()), biased(plant(300, seed=1), 100, 150, t1=9.0)
    finer = data.resample("15s").ffill()
    result, wanted = model.monitor(finer), model.monitor(data)
    assert "every 15 s" in result.notes[0]
    assert result.scores.index.equals(finer.index)
    np.testing.assert_allclose(result.scores["score"][::4], wanted.scores["score"])
    assert [(e.start, e.end) for e in result.events] == [(e.start, e.end) for e in wanted.events]


def test_coarser_data_is_scored_only_by_a_recipe_that_needs_no_past():
    coarse = biased(plant(3000, seed=1), 1000, 2000, t1=9.0).iloc[::10]
    assert (fdframe.fit("pca", plant()).score(coarse)["status"][103:200] == "alarm").all()
    lagged = fdframe.fit("dpca", plant())
    for verb in (lagged.score, lagged.diagnose, lagged.stream().feed):
        with pytest.raises(fdframe.DataError, match=r"every 10 min.*every 1 min"):
            verb(coarse)


def test_training_runs_at_different_steps_are_refused():
    with pytest.raises(fdframe.DataError, match=r"every 1 min.*every 5 min"):
        fdframe.fit("pca", [plant(), plant().iloc[::5]])


def in_units(frame, **units):
    frame.attrs["units"] = units
    return frame


def test_a_tag_whose_unit_has_changed_is_named():
    model, data = fdframe.fit("pca", in_units(plant(), t0="degC", t1="MW")), plant(100, seed=1)
    assert model.monitor(in_units(data, t0="°C", t1="MW")).notes == ()
    assert '"t1" has changed from MW to MWe' in model.monitor(in_units(data, t1="MWe")).notes[0]
    converted = in_units(data.assign(t0=data["t0"] * 1.8 + 32), t0="degF")
    with pytest.raises(fdframe.DataError, match='"t0" is in degF, but the model learnt it in degC'):
        model.score(converted)
    assert set(model.score(converted, ignore=["t0"])["status"]) == {"degraded"}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("plant.csv", "use fdframe.read"),
        ([], "list of runs is empty"),
        (np.zeros((2, 3, 4)), "rows x tags"),
        (pd.DataFrame({"a": ["x", "y"] * 50}), "no numeric column"),
        (pd.DataFrame({"a": np.ones(100)}), "no numeric column varies"),
        (biased(plant(), 7, 8, t2=np.inf), '"t2" is infinite at 2026-01-01 00:07:00'),
        (plant().rename(columns={"t1": "t0"}), "two columns have the same name: t0"),
        (plant().iloc[:0], "too few rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_data_that_cannot_be_trained_on(data, message):
    with pytest.raises(fdframe.DataError, match=message):
        fdframe.fit("pca", data)


def test_no_rows_give_no_scores():
    result = fdframe.fit("dpca", plant()).monitor(plant().iloc[:0])
    assert (result.scores.shape, result.events) == ((0, 4), [])


@pytest.mark.parametrize("recipe", ["pca", "dpca"])
def test_each_row_of_finer_data_gets_a_verdict_of_its_own(recipe):
    finer = plant(300, seed=1).resample("20s").ffill()
    finer.iloc[1::3, 2] += 50
    finer.iloc[2::3] = np.nan
    scores = fdframe.fit(recipe, plant()).score(finer)
    assert (scores["score"][7::3] > 1).all()
    assert set(scores["status"][2::3]) == {"unknown"}


def test_times_as_irregular_as_the_training_rows_are_at_the_models_step():
    def irregular(frame, seed):
        seconds = np.random.default_rng(seed).exponential(60, len(frame)).cumsum()
        return frame.set_axis(frame.index[0] + pd.to_timedelta(seconds, "s"))

    model, data = fdframe.fit("dpca", irregular(plant(2000), 0)), irregular(plant(2000, seed=1), 1)
    assert {model.monitor(data[first : first + 50]).notes for first in range(0, 2000, 50)} == {()}


def test_masked_cells_are_missing_and_changing_offsets_are_times():
    model, data = fdframe.fit("pca", plant()), biased(plant(100, seed=1), 50, 100, t1=30.0)
    assert model.score(np.ma.masked_greater(data.to_numpy(), 265))["status"][0] == "degraded"
    stamps = pd.date_range("2026-03-29 01:30", periods=100, freq="min", tz="Europe/Berlin")
    assert model.monitor(data.set_axis(stamps.astype(str))).events[-1].start == stamps[50]


def test_runs_that_share_no_tag_are_refused():
    with pytest.raises(fdframe.DataError, match="share no tag"):
        fdframe.fit("pca", [plant(), plant().to_numpy()])


def test_a_model_can_cross_to_another_process():
    model = fdframe.fit("dpca", plant())
    assert pickle.loads(pickle.dumps(model)).score(plant(20)).equals(copy.deepcopy(model).score(plant(20)))


def test_wholly_empty_training_rows_count_against_no_tag():
    normal = plant(1000)
    normal.iloc[150:] = np.nan
    model = fdframe.fit("pca", normal)
    assert (len(model.tags), model.trained.record.rows) == (8, 150)


@pytest.mark.parametrize("recipe", ["pca", "kpca"])
def test_a_totaliser_raises_no_alarm(recipe):
    data = plant(2000).assign(total=np.random.default_rng(0).random(2000).cumsum())
    model = fdframe.fit(recipe, data.iloc[:700])
    assert any("only counts up" in note and "total" in note for note in model.notes)
    assert (model.score(data.iloc[700:])["score"] > 1).mean() < 0.03


def test_a_recipe_with_no_detector_and_no_past_takes_rows_at_any_step():
    data = plant(600)
    model = fdframe.fit("kmeans", data)
    assert model.assign(data.iloc[::18]).equals(model.assign(data).iloc[::18])
    assert model.trained.clock.any_step
    assert not fdframe.fit({"features": "lag", "clustering": "kmeans"}, data).trained.clock.any_step
