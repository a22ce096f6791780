"""Batch is a stream with one chunk, and the way data is laid out does not matter."""

import attrs
import numpy as np
import pandas as pd
import pytest

import fdframe
from fdframe.plugin import Score, hookimpl
from tests.support import assert_one_scoring_path, assert_same_events, assert_same_scores, biased, plant

NESTED = {
    "features": ["standardize", {"lag": {"lags": 1}}],
    "detector": {"ensemble": {"members": ["pca", {"pipeline": {"features": ["lag"], "detector": "mahalanobis"}}]}},
}
RECIPES = ["default", "pca", "dpca", "mahalanobis", NESTED]


def troubled():
    """Faults, gaps in time, holes, a dead stretch and a frozen tag."""
    data = biased(biased(plant(700, seed=1), 50, 120, t2=3.0), 640, 700, t5=-4.0)
    data.iloc[[10, 11, 70, 300], 1] = np.nan
    data.iloc[200:215] = np.nan
    data.iloc[330:420, 4] = data.iloc[330, 4]
    data.iloc[500:530, 6] = np.nan
    return data.drop(data.index[[*range(90, 100), *range(450, 470), 471, 472]])


@pytest.mark.parametrize("recipe", RECIPES, ids=str)
def test_batch_rows_chunks_and_reloading_agree(recipe, tmp_path):
    result = assert_one_scoring_path(fdframe.fit(recipe, plant()), troubled(), tmp_path)
    assert {event.kind for event in result.events} == {"process", "sensor"}
    assert set(result.scores["status"]) == {"normal", "degraded", "unknown", "alarm"}


@pytest.mark.parametrize("recipe", ["default", "dpca"])
def test_a_long_batch_with_a_long_event_is_its_chunks(recipe):
    model = fdframe.fit(recipe, plant(tags=40))
    data = biased(plant(12_000, tags=40, seed=2), 2_000, 9_000, t7=12.0)
    data.iloc[3_200:3_400, 3] = data.iloc[3_200, 3]
    batch, stream = model.monitor(data), model.stream()
    assert_same_scores(
        pd.concat(stream.feed(data.iloc[at : at + 777]) for at in range(0, len(data), 777)), batch.scores
    )
    assert_same_events(stream.events, batch.events)
    assert max(batch.events, key=lambda event: event.end - event.start).diagnosis.tags[0].name == "t7"


@pytest.mark.parametrize("recipe", RECIPES, ids=str)
def test_layout_and_units_do_not_change_the_scores(recipe):
    normal, data = plant(), troubled()
    model = fdframe.fit(recipe, normal)
    wanted = model.score(data)
    assert_same_scores(model.score(data.iloc[:, ::-1].assign(extra=np.inf, words="x")), wanted)
    assert_same_scores(fdframe.fit(recipe, normal.iloc[:, ::-1]).score(data), wanted)
    for convert in (lambda x: x * 0.01, lambda x: x * 1e-9, lambda x: x * 1.8 + 32):
        other = fdframe.fit(recipe, normal.assign(t3=convert(normal["t3"])))
        assert_same_scores(other.score(data.assign(t3=convert(data["t3"]))), wanted)


def test_scoring_again_gives_the_same_and_leaves_the_input_alone():
    normal = plant()
    before = normal.copy()
    model = fdframe.fit("dpca", normal)
    assert_same_scores(model.score(normal), model.score(normal))
    pd.testing.assert_frame_equal(normal, before)


def test_an_array_is_read_by_the_training_columns():
    normal, data = plant().assign(flat=1.0), plant(seed=1).assign(flat=1.0)
    model = fdframe.fit("pca", normal)
    wanted = model.score(data)["score"].to_numpy()
    np.testing.assert_allclose(model.score(data.to_numpy())["score"], wanted)
    np.testing.assert_allclose(fdframe.fit("pca", normal.to_numpy()).score(data.to_numpy())["score"], wanted)
    assert model.stream().push(data.to_numpy()[0]).score == pytest.approx(wanted[0])
    with pytest.raises(fdframe.DataError, match="8 columns and the model was trained on 9"):
        model.score(data.to_numpy()[:, 1:])


def test_a_refused_row_leaves_the_stream_as_it_was():
    model, data = fdframe.fit("dpca", plant()), plant(20, seed=1)
    stream, scores = model.stream(), []
    for time, row in data.iterrows():
        with pytest.raises(fdframe.DataError, match='"t0" is infinite'):
            stream.push({**row, "t0": np.inf}, time)
        scores.append(stream.push(dict(row), time).score)
    np.testing.assert_allclose(scores, model.score(data)["score"])


def test_a_status_word_in_a_pushed_row_is_a_missing_cell():
    model, row = fdframe.fit("pca", plant()), dict(plant(seed=1).iloc[0])
    word, hole = (model.stream().push(row | {"t1": cell}) for cell in ("I/O Timeout", None))
    assert (word.status, word.score) == ("degraded", hole.score)


@attrs.frozen
class Change:
    """Its state is None until it has seen a row."""

    def fit(self, data, context):
        return self

    def start(self):
        return None

    def advance(self, table, last):
        before = np.vstack([table.values[:1] if last is None else last, table.values[:-1]])
        return Score(np.abs(table.values - before).max(axis=1) * ~table.starts), table.values[-1:].copy()

    @staticmethod
    @hookimpl
    def fdframe_detectors():
        return {"change": Change}


def test_a_step_with_a_past_gets_a_long_tables_chunks_in_order():
    model, data = fdframe.fit({"detector": "change"}, plant(tags=40), plugins=[Change]), plant(60_000, 40, seed=1)
    wanted = data.diff().abs().max(axis=1).fillna(0) / model.trained.pipeline.factor
    np.testing.assert_allclose(model.score(data)["score"], wanted)
