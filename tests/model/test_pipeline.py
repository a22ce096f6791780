import attrs
import numpy as np
import pandas as pd
import pytest

import fdframe
from fdframe.plugin import Table, hookimpl
from tests.support import assert_one_scoring_path, biased, plant


@attrs.frozen
class Halves:
    def fit(self, data, context):
        return self

    def transform(self, table):
        return table.with_blocks({"front": table.tags[:4], "back": table.tags[4:]})

    @staticmethod
    @hookimpl
    def fdframe_features():
        return {"halves": Halves}


def test_each_block_gets_a_detector_of_its_own():
    recipe = {"features": ["standardize", "halves"], "detector": "pca", "fusion": "max", "calibration": "none"}
    data = biased(plant(seed=1), 100, 200, t6=5.0)
    scores = fdframe.fit(recipe, plant(), plugins=[Halves]).score(data)
    alone = fdframe.fit("pca", plant().iloc[:, 4:], settings={"calibration": "none"}).score(data)
    assert list(scores)[2:] == ["front", "front.T2", "front.SPE", "back", "back.T2", "back.SPE"]
    np.testing.assert_allclose(scores["back.SPE"], alone["SPE"])
    np.testing.assert_allclose(scores["score"], scores[["front", "back"]].max(axis=1))


def test_blocks_pass_through_a_lag_and_to_an_isolator():
    recipe = {"features": ["standardize", "halves", "lag"], "detector": "mahalanobis", "isolation": "rbc"}
    model = fdframe.fit(recipe, plant(), plugins=[Halves])
    assert model.diagnose(biased(plant(30, seed=1), 0, 30, t6=15.0)).tags[0].name == "t6"


def test_a_nested_pipeline_scores_as_it_does_alone():
    inner = {"features": ["standardize", "lag"], "detector": "pca"}
    data = plant(seed=1)
    nested = fdframe.fit({"detector": {"pipeline": inner}}, plant()).score(data)
    np.testing.assert_allclose(nested["score"], fdframe.fit(inner, plant()).score(data)["score"])


def test_an_ensemble_names_its_members_and_keeps_the_rate(tmp_path):
    members = [{"pca": {"variance": 0.5}}, "pca", "mahalanobis"]
    model = fdframe.fit({"features": "standardize", "detector": {"ensemble": {"members": members}}}, plant(3000))
    scores = model.score(plant(10_000, seed=1))
    np.testing.assert_allclose(scores["score"], scores[["pca1", "pca2", "mahalanobis"]].max(axis=1))
    assert 0.004 < (scores["score"] > 1).mean() < 0.02
    assert_one_scoring_path(model, biased(plant(200, seed=2), 50, 90, t0=4.0), tmp_path)


def test_nothing_lags_across_a_seam():
    model, data = fdframe.fit("dpca", plant()), plant(100, seed=1)
    short_pause, long_pause = (data.drop(data.index[50 : 50 + lost]) for lost in (4, 5))
    assert np.flatnonzero(model.score(short_pause)["status"] == "unknown").tolist() == [0, 1]
    scores = model.score(long_pause)
    assert np.flatnonzero(scores["status"] == "unknown").tolist() == [0, 1, 50, 51]
    np.testing.assert_allclose(scores["score"].iloc[50:], model.score(data.iloc[55:])["score"])
    lenient = fdframe.fit("dpca", plant(), settings={"gap": 10})
    assert lenient.score(long_pause)["score"].isna().sum() == 2


def test_separate_runs_are_not_lagged_together():
    runs = [plant(300, seed=seed).to_numpy() for seed in (1, 2)]
    none = {"calibration": "none"}
    one, other = (fdframe.fit("dpca", order, settings=none).score(plant(50).to_numpy()) for order in (runs, runs[::-1]))
    pd.testing.assert_frame_equal(one, other)


@pytest.mark.parametrize("features", [[], ["standardize"], ["standardize", "lag"]])
def test_the_quadratic_in_raw_tags_is_the_statistic_of_a_steady_plant(features):
    inner = {"pipeline": {"features": features, "detector": "mahalanobis"}}
    pipeline = fdframe.fit({"features": "standardize", "detector": inner}, plant()).trained.pipeline
    form, row = pipeline.quadratic(), plant(seed=1).to_numpy()[0] + np.arange(8)
    steady = pipeline.score(Table.of(np.tile(row, (5, 1)), pipeline.tags)).scaled[-1]
    assert (row - form.centre) @ form.matrix @ (row - form.centre) == pytest.approx(steady, rel=1e-3)


@pytest.mark.parametrize(
    ("recipe", "verb", "slot"),
    [("pca", "assign", "clustering"), ("kmeans", "score", "detector"), ("kmeans", "diagnose", "isolation")],
)
def test_a_verb_whose_slot_is_empty_names_it(recipe, verb, slot):
    with pytest.raises(fdframe.RecipeError, match=f'the slot "{slot}" empty'):
        getattr(fdframe.fit(recipe, plant()), verb)(plant())
