"""Inputs on which other libraries give a wrong answer and say nothing."""

import numpy as np
import pandas as pd
import pytest

import fdframe
from tests.support import assert_one_scoring_path, assert_same_scores, biased, plant

pytestmark = pytest.mark.parametrize("recipe", ["default", "pca", "dpca", "mahalanobis"])


def test_an_absent_column_is_degraded_and_scored_on_the_rest(recipe):
    model = fdframe.fit(recipe, plant(2000))
    result = model.monitor(biased(plant(2000, seed=1), 1900, 2000, t5=8.0).drop(columns="t2"))
    scores = result.scores.iloc[2:]
    assert set(scores["status"]) == {"degraded", "alarm"}
    assert (scores["score"][:1800] > 1).mean() < 0.025
    assert (scores["score"][-95:] > 1).all()
    assert (result.events[0].kind, result.events[0].diagnosis.tags[0].name) == ("sensor", "t2")


def test_every_tag_frozen_or_missing_is_a_sensor_event_and_never_normal(recipe):
    model, data = fdframe.fit(recipe, plant()), plant(200, seed=1)
    frozen, empty = model.monitor(data * 0 + data.mean()), model.monitor(data * np.nan)
    assert "normal" not in set(frozen.scores["status"][30:])
    assert set(empty.scores["status"]) == {"unknown"}
    for result in (frozen, empty):
        assert {tag.name for e in result.events if e.kind == "sensor" for tag in e.diagnosis.tags} == set(data)


@pytest.mark.parametrize("which", ["t3", "copy"])
def test_of_two_identical_tags_both_are_named(recipe, which, tmp_path):
    def twinned(frame):
        return frame.assign(copy=frame["t3"] * 1.8 + 32)

    model = fdframe.fit(recipe, twinned(plant()))
    assert "t3, copy" in model.notes[0]
    result = assert_one_scoring_path(model, biased(twinned(plant(150, seed=1)), 50, 100, **{which: 2.0}), tmp_path)
    assert (result.scores["score"][50:100] > 1).all()
    (tag,) = max(result.events, key=lambda event: event.peak).diagnosis.tags
    assert (tag.name, {tag.name, *tag.alike}) == (which, {"t3", "copy"})
    assert tag.amplitude == pytest.approx(2.0, rel=0.15)


def test_one_twin_stands_in_for_the_other(recipe):
    normal, data = (frame.assign(copy=frame["t3"]) for frame in (plant(), plant(100, seed=1)))
    model = fdframe.fit(recipe, normal)
    np.testing.assert_allclose(model.score(data.drop(columns="t3"))["score"], model.score(data)["score"])
    both = model.diagnose(biased(data, 0, 100, t3=5.0, copy=5.0)).tags
    assert [(tag.name, tag.alike) for tag in both] == [("t3", ("copy",))]


def test_two_sensors_with_equal_bias_get_equal_amplitudes(recipe):
    rng = np.random.default_rng(0)
    model = fdframe.fit(recipe, rng.normal(size=(2000, 4)))
    found = model.diagnose(rng.normal(size=(200, 4)) + np.array([5, 5, 0, 0]))
    assert {tag.name: tag.amplitude for tag in found.tags} == pytest.approx({"0": 5, "1": 5}, abs=0.2)


def test_a_point_off_an_exact_line_is_an_exceedance(recipe):
    line = np.random.default_rng(0).normal(size=50)
    model = fdframe.fit(recipe, np.column_stack([line, line]))
    assert (model.score(np.tile([1.0, -1.0], (3, 1)))["score"] > 1).all()


def test_a_point_off_an_exact_plane_is_an_exceedance(recipe):
    free = np.random.default_rng(0).normal(size=(400, 2))
    rows = np.column_stack([free, free.sum(axis=1)])
    model = fdframe.fit(recipe, rows[:200])
    assert (model.score(rows[200:])["score"] > 1).mean() < 0.05
    off = 20 if recipe == "dpca" else 3  # Lagged white noise leaves much of its variance to SPE.
    assert (model.score(rows[200:] + np.array([0, 0, off]))["score"][2:] > 1).mean() > 0.95


def test_identical_training_rows_leave_a_finite_limit(recipe):
    rng = np.random.default_rng(0)
    model = fdframe.fit(recipe, np.vstack([np.ones((20, 3)), rng.normal(size=(40, 3))]))
    assert 1 < model.score(np.full((3, 3), 50.0))["score"].iloc[-1] < np.inf


def test_constant_empty_and_text_columns_are_left_out_with_a_note(recipe):
    def cluttered(frame):
        rows = np.arange(len(frame))
        return frame.assign(
            flat=0.0888 + 1e-17 * (rows % 2), void=np.nan, shift="day", lab=np.where(rows % 9, np.nan, rows)
        )

    model, data = fdframe.fit(recipe, cluttered(plant())), plant(100, seed=1)
    notes = " ".join(model.notes)
    assert all(part in notes for part in ("(constant): flat", "(empty): void", "(text): shift", "half the rows): lab"))
    assert_same_scores(model.score(cluttered(data)), fdframe.fit(recipe, plant()).score(data))


def test_holes_in_the_training_rows_keep_the_rate(recipe):
    normal = plant(3000).mask(np.random.default_rng(0).random((3000, 8)) < 0.05)
    assert 0.002 < (fdframe.fit(recipe, normal).score(plant(10_000, seed=1))["score"] > 1).mean() < 0.025


def test_rows_newest_first_are_refused(recipe):
    with pytest.raises(fdframe.DataError, match="not in time order"):
        fdframe.fit(recipe, plant()).score(plant().iloc[::-1])


def test_times_are_found_in_a_column_or_in_text_and_keep_their_zone(recipe):
    model, data = fdframe.fit(recipe, plant()), biased(plant(200, seed=1), 100, 150, t1=30.0)
    for shaped in (data.reset_index(), data.set_axis(data.index.astype(str)), data.tz_localize("Asia/Shanghai")):
        event = max(model.monitor(shaped).events, key=lambda event: event.peak)
        assert event.start.tz_localize(None) == pd.Timestamp("2026-01-01 01:40")
