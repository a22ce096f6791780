import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import RobustScaler
from sklearn.utils.estimator_checks import check_estimator

import fdframe
from fdframe import testing
from fdframe.estimators import ORDERED_ROWS, RecipeClusterer, RecipeDetector
from tests.support import biased, plant


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("estimator", "excused"),
    [
        (RecipeDetector("pca"), {}),
        (RecipeDetector("dpca"), ORDERED_ROWS),
        # Two checks want an outlier among 300 training rows, so ask for scikit-learn's usual share of them.
        (RecipeDetector(false_alarms=0.1), ORDERED_ROWS),
        (RecipeClusterer(), {}),
    ],
    ids=["pca", "dpca", "default", "kmeans"],
)
def test_scikit_learns_own_checks(estimator, excused):
    results = check_estimator(estimator, expected_failed_checks=excused, on_fail=None, on_skip=None)
    assert {one["check_name"]: one["exception"] for one in results if one["status"] == "failed"} == {}
    assert sum(one["status"] == "passed" for one in results) > 35


def test_it_gives_the_models_scores_and_never_calls_an_unjudged_row_normal():
    data = biased(plant(seed=1), 400, 500, t4=20.0)
    scores = fdframe.fit("dpca", plant()).score(data)["score"].to_numpy()
    detector = pickle.loads(pickle.dumps(RecipeDetector("dpca").fit(plant())))
    np.testing.assert_allclose(detector.decision_function(data)[2:], 1 - scores[2:], atol=1e-9)
    np.testing.assert_array_equal(detector.predict(data), np.where(scores <= 1, 1, -1))
    assert np.isnan(scores[0])
    assert detector.model_.tags == tuple(data.columns)


def test_a_grid_search_over_a_pipeline_reaches_the_recipes_settings():
    rows = biased(plant(2000), 1500, 2000, t4=4.0)
    search = GridSearchCV(
        make_pipeline(RobustScaler(), RecipeDetector("pca")),
        {"recipedetector__detector__pca__components": [1, 3]},
        scoring="roc_auc",
        cv=PredefinedSplit(np.repeat([-1, 0], 1000)),
        refit=False,
    ).fit(rows, np.repeat([1, -1], [1500, 500]))
    assert list(search.best_params_.values()) == [3]  # The plant has three factors.
    assert search.best_score_ > 0.95
    assert clone(RecipeDetector().set_params(alarm__clear=5)).settings == {"alarm.clear": 5}


def test_a_clustering_recipe_is_a_clusterer_and_an_empty_slot_is_named():
    data = testing.plant(modes=3)
    assert adjusted_rand_score(RecipeClusterer().fit_predict(data), data.attrs["modes"]) == 1
    with pytest.raises(fdframe.RecipeError, match='the slot "detector"'):
        RecipeDetector("kmeans").fit(data)


def test_a_handful_of_rows_brings_a_warning():
    with pytest.warns(UserWarning, match="20 rows are too few"):
        RecipeDetector("pca").fit(plant(20))
