import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fdframe
from benchmarks import tennessee
from fdframe.model.health import Health
from tests.support import assert_one_scoring_path, biased, plant


def sensor_events(result):
    return [event for event in result.events if event.kind == "sensor"]


def named(result):
    return [(tag.name, tag.change) for event in sensor_events(result) for tag in event.diagnosis.tags]


@pytest.fixture(scope="module")
def model():
    return fdframe.fit("mahalanobis", plant(2000))


@given(st.integers(0, 10**6))
def test_the_quick_sieve_misses_no_freeze_in_any_chunking(seed):
    rng = np.random.default_rng(seed)
    health, values = Health.fit(rng.normal(size=(200, 4))), rng.normal(size=(600, 4)) / 2
    for first in rng.integers(0, 600, 8):
        values[first : first + rng.integers(25, 45), rng.integers(4)] = rng.normal() / 2
    values[rng.random(values.shape) < rng.choice([0, 0.03])] = np.nan
    present = [column.dropna() for _, column in pd.DataFrame(values).items()]
    ages = [column.groupby((column != column.shift()).cumsum()).cumcount().reindex(range(600)) for column in present]
    wanted = np.column_stack(ages) >= 29
    state, found = health.start(), []
    for chunk in np.split(values, np.unique(rng.integers(1, 600, rng.choice([0, 3, 8, 40, 2000])))):
        trouble, state = health.advance(chunk, state)
        found.append(np.zeros(chunk.shape) if trouble is None else trouble)
    np.testing.assert_array_equal(np.vstack(found) > 0, wanted)


def test_a_frozen_tag_is_named_from_where_it_froze_and_scored_without(model):
    data = plant(600, seed=1)
    data.iloc[200:400, 3] = data.iloc[200, 3]
    result = model.monitor(data)
    (event,) = sensor_events(result)
    assert (event.start, event.end, named(result)) == (data.index[200], data.index[399], [("t3", "frozen")])
    np.testing.assert_allclose(result.scores["score"][230:400], model.score(data.drop(columns="t3"))["score"][230:400])
    assert "normal" not in set(result.scores["status"][230:400])


def test_a_tag_frozen_outside_its_range_still_counts(model):
    data = plant(300, seed=1)
    data.iloc[100:, 3] = 0.0
    result = model.monitor(data)
    assert named(result) == [("t3", "frozen")]
    assert (result.scores["score"][100:] > 1).all()


@pytest.mark.parametrize("cell", [np.nan, 3.4028235e38, -1.18e42, "Bad"])
def test_a_missing_cell_or_a_marker_degrades_its_row(model, cell):
    data = plant(100, seed=1).astype({"t2": object} if cell == "Bad" else {})
    data.iloc[[20, *range(50, 60)], 2] = cell
    result = model.monitor(data)
    assert np.flatnonzero(result.scores["status"] == "degraded").tolist() == [20, *range(50, 60)]
    assert [(event.start, event.end) for event in result.events] == [(data.index[50], data.index[59])]


def test_tags_that_fail_together_make_one_event(model):
    data = plant(100, seed=1)
    data.iloc[40:70, :3] = np.nan
    (event,) = sensor_events(model.monitor(data))
    assert [tag.name for tag in event.diagnosis.tags] == ["t0", "t1", "t2"]


def test_with_too_little_left_a_row_is_unknown(model):
    data = plant(20, seed=1)
    assert set(model.score(data.iloc[:, :4])["status"]) == {"degraded"}
    assert set(model.score(data.iloc[:, :3])["status"]) == {"unknown"}


def test_set_points_analysers_and_valves_at_a_stop_are_not_frozen():
    def with_holders(frame, rng, hold):
        rows = np.arange(len(frame))
        return frame.assign(
            set_point=rng.normal(size=len(frame))[rows // hold],
            analyser=rng.normal(size=len(frame))[rows // 12],
            valve=np.clip(20 + 30 * rng.normal(size=len(frame)), 0, 100),
            damper=np.clip(80 + 5 * rng.normal(size=len(frame)), 0, 100),
            pump=(rows // 40 % 2).astype(float),
        )

    rng = np.random.default_rng(0)
    model = fdframe.fit("mahalanobis", with_holders(plant(2000), rng, 60))
    data = with_holders(plant(2000, seed=1), rng, 5000).assign(valve=0.0, damper=100.0, pump=1.0)
    assert named(model.monitor(data)) == []
    assert named(model.monitor(data.assign(analyser=0.1, valve=33.0))) == [("valve", "frozen"), ("analyser", "frozen")]


def test_a_constant_tag_that_moves_is_reported():
    model = fdframe.fit("mahalanobis", plant().assign(flat=0.0888))
    data = plant(100, seed=1).assign(flat=0.0888)
    assert model.monitor(data).notes == ()
    (note,) = model.monitor(biased(data, 60, 100, flat=1.0)).notes
    assert '"flat" was constant in training, and moves from 2026-01-01 01:00:00' in note


def test_an_ignored_tag_is_done_without_and_raises_no_event(model):
    data = biased(plant(200, seed=1), 0, 200, t1=np.inf)
    result = model.monitor(data, ignore=["t1"])
    assert (result.events, set(result.scores["status"])) == ([], {"degraded"})
    with pytest.raises(fdframe.DataError, match='no tag "T1"; did you mean "t1"'):
        model.monitor(data, ignore=["T1"])


@pytest.mark.parametrize("recipe", ["mahalanobis", "dpca"])
def test_a_stopped_plant_is_left_out_and_not_judged(recipe, tmp_path):
    def with_stop(frame):
        frame = frame.assign(on=1.0)
        frame.iloc[100:250] = 0.0
        return frame

    model = fdframe.fit(recipe, with_stop(plant(2000)), running="on > 0.5")
    assert model.trained.record.rows == 1850
    result = assert_one_scoring_path(model, with_stop(plant(400, seed=1)), tmp_path)
    assert set(result.scores["status"][100:250]) == {"unknown"}
    assert result.events == []


@pytest.mark.parametrize(
    ("rule", "message"), [("t0 is on", "no rule"), ("T0>1", 'did you mean "t0"'), ("t0>1e9", "too few")]
)
def test_a_wrong_running_rule_is_named(rule, message):
    with pytest.raises(fdframe.FdframeError, match=message):
        fdframe.fit("pca", plant(), running=rule)


@pytest.mark.usefixtures("public_data")
def test_tennessee_eastmans_stuck_valve_is_a_sensor_event_and_its_normal_run_has_none():
    model = fdframe.fit("mahalanobis", tennessee.run("d00_te"))
    assert named(model.monitor(tennessee.run("d00"))) == []
    assert named(model.monitor(tennessee.run("d21_te"))) == [("XMV4", "frozen")]


def test_the_pump_rig_and_the_cracker_have_no_sensor_event_in_normal_operation(public_data):
    rig = fdframe.read(public_data / "skab/anomaly-free/anomaly-free.csv")
    stable, varying = (
        fdframe.read(public_data / f"fccu/NOC_{feed}FeedFlow_outputs.csv") for feed in ("stable", "varying")
    )
    for normal, data in ((rig.iloc[:400], rig), (rig.iloc[:1000], rig), (stable, varying), (varying, stable)):
        assert named(fdframe.fit("mahalanobis", normal).monitor(data)) == []


def test_a_dead_feed_with_stray_empty_rows_is_still_dead(model, tmp_path):
    data = plant(300, seed=1)
    data.iloc[100:], data.iloc[::25] = data.iloc[99].to_numpy(), np.nan
    result = assert_one_scoring_path(model, data, tmp_path)
    assert "normal" not in set(result.scores["status"][135:])
    assert {name for name, _ in named(result)} == set(data)


def test_an_outage_in_training_is_left_out_and_not_learnt_as_normal():
    normal = plant(3000)
    normal.iloc[1000:1300] = normal.iloc[1000].to_numpy()
    model = fdframe.fit("mahalanobis", normal)
    assert "299 rows in which nearly all tags stood still: 2026-01-01 16:41:00" in model.notes[0]
    assert "normal" not in set(model.score(normal * 0 + normal.mean())["status"][30:])


def test_a_running_rule_that_cannot_be_applied_is_named():
    with pytest.raises(fdframe.DataError, match='"on" has none'):
        fdframe.fit("pca", plant().assign(on="ON"), running="on=1")
    assert "cannot be applied" in fdframe.fit("pca", plant().assign(on=1), running="on=1").monitor(plant()).notes[0]
