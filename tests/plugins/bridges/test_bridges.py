import subprocess
import sys

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyod.models.copod import COPOD
from pyod.models.ecod import ECOD
from scipy.spatial.distance import cdist
from sklearn.ensemble import IsolationForest
from sklearn.metrics import adjusted_rand_score
from sklearn.svm import OneClassSVM

import fdframe
from benchmarks.tennessee import rates, run
from fdframe import testing
from fdframe.plugin import Context, Table
from fdframe.wiring.registry import installed
from fdframe_plugins.bridges import estimators, from_pyod, from_sklearn, shortcuts, trusted
from fdframe_plugins.bridges.stored import Stored, freeze, thaw
from tests.support import assert_one_scoring_path, biased, plant

CONTEXT = Context(seed=3, registry=installed())
DETECTORS = {name: cls for name, cls in (from_sklearn.DETECTORS | from_pyod.DETECTORS).items() if hasattr(cls, "KEY")}


def rows(count, columns, seed):
    return np.random.default_rng(seed).normal(size=(count, columns)) * (1 + seed)


@pytest.mark.parametrize("name", DETECTORS)
@pytest.mark.parametrize("columns", [4, 20], ids=["search tree", "whole search"])
def test_a_stored_detector_gives_the_librarys_own_scores(name, columns):
    step, training, new = DETECTORS[name](), Table.of(rows(150, columns, 0)), rows(70, columns, 1)
    library, fitted = step.fitted(training, CONTEXT), step.fit(training, CONTEXT)
    wanted = library.decision_function(new) if name.startswith("pyod") else -library.score_samples(new)
    np.testing.assert_allclose(fitted.score(Table.of(new)).value, np.maximum(wanted, fitted.floor), 1e-7, 1e-10)

    def holds_a_row(value):
        if isinstance(value, np.ndarray):
            return value.shape[1:] == (columns,) and bool((cdist(value, training.values) == 0).any())
        value = value.state if isinstance(value, Stored) else value
        items = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
        return any(map(holds_a_row, items))

    assert fitted.foreign.holds_plant_data >= holds_a_row(fitted.foreign.stored)


@given(
    st.integers(0, 999), st.integers(1, 9), st.integers(10, 90), st.sampled_from([1e-9, 1, 1e4, 1e36]), st.booleans()
)
def test_the_quick_search_finds_the_true_neighbours(seed, count, known, scale, ties):
    rng = np.random.default_rng(seed)
    known, new = rng.normal(size=(known, 5)) + 1e6, rng.normal(size=(40, 5)) * scale + 1e6
    known = known.round() if ties else known
    distances, places = shortcuts._search(known, count)(new)
    every = cdist(new, known)
    np.testing.assert_allclose(distances, np.sort(every)[:, :count], rtol=1e-12)
    np.testing.assert_allclose(distances, np.take_along_axis(every, places, 1), rtol=1e-12)


@pytest.mark.parametrize(("name", "library"), [("pyod_ecod", ECOD), ("pyod_copod", COPOD)])
def test_a_batch_dependent_detector_gives_what_pyod_gives_one_row(name, library):
    training, new = rows(200, 3, 0).round(1), np.vstack([rows(20, 3, 1).round(1), 50 * rows(5, 3, 2)])
    peer = library().fit(training)
    alone = [peer.decision_function(row[None])[0] for row in new]
    assert not np.allclose(alone, peer.decision_function(new))
    fitted = from_pyod.DETECTORS[name]().fit(Table.of(training), CONTEXT)
    np.testing.assert_allclose(fitted.score(Table.of(new)).value, alone)


@pytest.mark.parametrize(
    "recipe",
    [{"features": ["standardize"], "detector": "sklearn_isolation_forest"}, "lof", "pyod-mcd", "pyod-knn"],
    ids=str,
)
def test_the_recipes_keep_the_rate_on_tennessee_eastman(public_data, recipe):
    got = rates(fdframe.fit(recipe, run("d00_te")))
    assert got.false_alarms <= 2.5
    assert got.by_fault[6] >= 95


def test_a_bridged_model_streams_saves_and_blames(tmp_path):
    model = fdframe.fit("pyod-knn", plant())
    result = assert_one_scoring_path(model, biased(plant(200, seed=1), 80, 150, t4=15.0), tmp_path)
    assert max(result.events, key=lambda event: event.peak).diagnosis.tags[0].name == "t4"
    assert any("holds plant data" in note for note in model.notes)


@pytest.mark.parametrize("name", ["sklearn_mixture", "sklearn_hdbscan", "sklearn_agglomerative"])
def test_a_clusterer_labels_new_rows_and_leaves_far_ones_out(name):
    model = fdframe.fit({"features": ["standardize"], "clustering": name}, testing.plant(modes=3))
    new = testing.plant(seed=1, modes=3)
    assert adjusted_rand_score(model.assign(new), new.attrs["modes"]) > 0.95
    assert set(model.assign(new + 1000)) == {-1}


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("pyod_sos", "depends on the other rows"),
        ("pyod_vae", "cannot be stored safely"),
        ({"sklearn_lof": {"more": {"metrik": "cosine"}}}, 'did you mean "metric"'),
        ({"sklearn_lof": {"more": {"n_neighbors": 3}}}, "a setting of its own"),
        ({"sklearn_lof": {"more": {"contamination": 0.1}}}, "fdframe sees to that"),
        ({"sklearn_lof": {"n_neighbors": 0}}, "must be at least 1"),
    ],
)
def test_what_cannot_work_is_refused_before_any_data_is_read(step, message):
    with pytest.raises(fdframe.RecipeError, match=message):
        fdframe.fit({"detector": step}, None)


def test_what_cannot_be_stored_is_refused_before_the_long_fit(monkeypatch):
    sizes, fitted = [], estimators.Bridged.fitted
    monkeypatch.setattr(
        estimators.Bridged, "fitted", lambda self, data, context: sizes.append(len(data)) or fitted(self, data, context)
    )
    step = {"sklearn_lof": {"more": {"metric": "canberra", "algorithm": "ball_tree"}}}
    with pytest.raises(fdframe.FitError, match=r"sklearn_lof holds .*Canberra.* cannot be stored safely"):
        fdframe.fit({"detector": step}, plant(20_000))
    assert sizes == [200]


def test_the_librarys_refusal_and_a_limit_on_rows_name_the_step():
    with pytest.raises(fdframe.FitError, match="sklearn_pca cannot be fitted on 1,000 rows of 8 columns"):
        fdframe.fit({"features": [{"sklearn_pca": {"n_components": 9}}], "detector": "pca"}, plant())
    with pytest.raises(fdframe.FitError, match="sklearn_spectral takes at most 10,000 rows"):
        fdframe.fit({"clustering": "sklearn_spectral"}, plant(10_001))
    with pytest.raises(fdframe.FitError, match="sklearn_polynomial would give over 10,000 columns"):
        fdframe.fit({"features": [{"sklearn_polynomial": {"degree": 4}}], "detector": "pca"}, plant(tags=60))


def test_only_trusted_classes_and_sound_indices_are_loaded():
    with pytest.raises(fdframe.ModelFileError, match="not among the trusted classes"):
        thaw(Stored("pathlib.Path", {}))
    forest = freeze(IsolationForest(n_estimators=2, random_state=0).fit(rows(50, 3, 0)))
    forest.state["estimators_"][0].state["tree_"].state["nodes"]["left_child"][0] = 10**9
    machine = freeze(OneClassSVM().fit(rows(50, 3, 0)))
    cut = attrs.evolve(machine, state={**machine.state, "support_vectors_": np.zeros((1, 3))})
    for damaged in (forest, cut):
        with pytest.raises(fdframe.ModelFileError, match="damaged"):
            thaw(damaged)
    assert all(trusted.key_of(trusted.class_of(key)) == key for key in trusted.HOMES)


def test_without_the_extra_the_message_says_what_to_install(tmp_path, monkeypatch):
    fdframe.fit("pyod-knn", plant()).save(tmp_path / "m.fdm")
    monkeypatch.setattr(trusted, "find_spec", lambda name: None)
    for attempt in (lambda: fdframe.fit("pyod-knn", plant()), lambda: fdframe.load(tmp_path / "m.fdm")):
        with pytest.raises(fdframe.FdframeError, match=r'pip install "fdframe\[pyod\]"'):
            attempt()
    assert fdframe.fit("lof", plant()).tags


def test_listing_steps_and_checking_a_recipe_import_neither_library():
    code = (
        "import sys; from fdframe.model.recipe import load_recipe; from fdframe.wiring.registry import installed\n"
        "for name in ('lof', 'pyod-knn'): load_recipe(name, {}, installed())\n"
        "assert not {'sklearn', 'pyod', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_search_for_neighbours_keeps_a_sample_of_a_long_table(monkeypatch):
    monkeypatch.setattr("fdframe_plugins.bridges.estimators.MOST_KEPT", 400)
    model, data = fdframe.fit("lof", plant(2000)), biased(plant(seed=1), 500, 1000, t1=8.0)
    over = model.score(data)["score"] > 1
    assert any("sample of 400" in note for note in model.notes)
    assert over[:500].mean() < 0.03 < 0.9 < over[500:].mean()
