"""Parts of different sets work together, and every shipped detector meets the core's promises."""

import numpy as np
import pytest

import fdframe
from benchmarks import tennessee
from fdframe.model.recipe import load_recipe
from fdframe.wiring.registry import installed
from tests.support import assert_one_scoring_path, biased, plant

SAFE = [
    name
    for name in installed().names("recipe")
    if not name.endswith("-paper") and load_recipe(name, {}, installed()).detector is not None
]
KPCA = {"pipeline": {"features": ["standardize"], "detector": "kpca", "calibration": "none"}}
CROSSINGS = {
    "blocks of one-class SVMs": {"features": ["standardize", "mi_blocks"], "detector": "ocsvm", "fusion": "bayes"},
    "blocks of kernel PCAs": {"features": ["standardize", "mi_blocks"], "detector": "kpca", "isolation": "lars"},
    "independent components into PCA": {
        "features": ["standardize", "dica"],
        "detector": "mahalanobis",
        "fusion": "bayes",
        "isolation": ["lars", "hyperplane_similarity"],
    },
    "independent components into kernel PCA": {"features": ["standardize", "ica"], "detector": "kpca"},
    "a search over a one-class SVM": {
        "features": ["standardize", "whiten"],
        "detector": {"bisect": {"setting": "ocsvm.nu", "between": [0.01, 0.5], "detector": "ocsvm"}},
    },
    "modes by spectral clustering": {
        "detector": {"per_mode": {"clustering": {"spectral": {"clusters": 1}}, "detector": KPCA}}
    },
    "an ensemble across sets": {
        "features": "standardize",
        "detector": {"ensemble": {"members": ["pca", "ocsvm", KPCA], "fusion": "bayes"}},
        "isolation": "hyperplane_similarity",
    },
}


@pytest.mark.parametrize("name", CROSSINGS)
def test_a_crossing_keeps_the_rate_finds_a_fault_and_blames_it(name, tmp_path):
    model = fdframe.fit(CROSSINGS[name], plant(1000), faults={"hot": biased(plant(80, seed=3), 0, 80, t2=12.0)})
    assert (model.score(plant(3000, seed=1))["score"] > 1).mean() < 0.03
    result = assert_one_scoring_path(model, biased(plant(160, seed=2), 60, 120, t2=12.0), tmp_path)
    assert (result.scores["score"][62:120] > 1).mean() > 0.9
    found = max(result.events, key=lambda event: event.peak).diagnosis
    assert (found.tags[0].name, found.faults[0].name) == ("t2", "hot")


@pytest.mark.usefixtures("public_data")
@pytest.mark.parametrize("recipe", [*SAFE, {"features": "lag", "detector": "mahalanobis"}], ids=str)
def test_dead_and_absent_tags_on_tennessee_eastman(recipe):
    model, normal = fdframe.fit(recipe, tennessee.run("d00_te")), tennessee.run("d00")
    assert "normal" not in set(model.score(normal * 0 + normal.iloc[0])["status"][100:])
    assert set(model.score(normal * np.nan)["status"]) == {"unknown"}
    faulty = tennessee.run("d01_te")
    for tag in tennessee.TAGS:
        assert (model.score(normal.drop(columns=tag))["score"] > 1).mean() <= 0.04, tag
        assert (model.score(faulty.drop(columns=tag))["score"][tennessee.ONSET :] > 1).mean() >= 0.95, tag
    for fault in ("d06_te", "d18_te"):  # These freeze half the tags, outside their range.
        assert (model.score(tennessee.run(fault))["score"][400:] > 1).mean() > 0.99
