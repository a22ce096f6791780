import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import linear_model

import fdframe
from fdframe.plugin import FitError, hookimpl
from fdframe_plugins.mi_block_pca.lars import stopped_at_limit
from fdframe_plugins.mi_block_pca.path import lars_path
from fdframe_plugins.mi_block_pca.simulated import Reheater
from tests.support import biased, plant


def knots(matrix, x):
    """The whole fault after each step: steps x rows x tags."""
    x, found = np.atleast_2d(np.asarray(x, float)), []
    for tags, fault in lars_path(matrix, x @ matrix):
        found.append(np.zeros(x.shape))
        found[-1][:, tags] = fault
    return np.array(found)


def problem(seed, size):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(3 * size, size)) * rng.uniform(0.1, 10, size), rng


@given(st.integers(0, 999), st.integers(2, 8))
def test_the_path_is_scikit_learns(seed, size):
    design, rng = problem(seed, size)
    x, lengths = rng.normal(size=size), np.linalg.norm(design, axis=0)
    ours = knots(design.T @ design, x)[:, 0]
    theirs = linear_model.lars_path(design / lengths, design @ x, method="lar")[2].T[1:] / lengths
    # scikit-learn leaves the plain path once a coefficient changes its sign.
    plain = np.logical_and.accumulate((np.vstack([ours[:1], ours[:-1]]) * ours >= 0).all(axis=1)).sum()
    np.testing.assert_allclose(ours[:plain], theirs[:plain], atol=1e-7)
    np.testing.assert_allclose(ours[-1], x, atol=1e-7)


@given(st.integers(0, 999), st.integers(2, 8), st.integers(1, 5))
def test_the_tags_that_entered_stay_equally_and_most_correlated(seed, size, rows):
    design, rng = problem(seed, size)
    matrix, x = design.T @ design, rng.normal(size=(rows, size))
    for step, fault in enumerate(knots(matrix, x)[:-1], 1):
        correlations = np.linalg.norm((x - fault) @ matrix, axis=0) / np.sqrt(np.diag(matrix))
        assert np.isclose(correlations, correlations.max()).sum() == step + 1
        np.testing.assert_allclose(correlations[fault.any(axis=0)], correlations.max())


def test_tied_tags_enter_together():
    np.testing.assert_allclose(knots(np.eye(4), [5, 5, 1, 0])[:, 0], [[4, 4, 0, 0], [5, 5, 1, 0]])


def test_collinear_and_unseen_tags_do_not_enter():
    matrix = np.array([[1, -1, 0], [-1, 1, 0], [0, 0, 0.0]])
    np.testing.assert_allclose(knots(matrix, [7, 1, 9])[:, 0], [[6, 0, 0]])
    assert not len(knots(matrix, [2, 2, 9]))
    assert not len(knots(0 * matrix, [2, 2, 9]))


def test_the_paper_stops_at_the_first_step_within_the_limit():
    tags, fault = stopped_at_limit(np.eye(4), np.array([[9.0, -6, 1, 0.5]]), 4.0)
    assert tags == [0, 1]
    np.testing.assert_allclose(fault, [[8, -5]])


@pytest.mark.parametrize("statistic", ["relations", "detector", "block"])
@pytest.mark.parametrize("detector", ["pca", "mahalanobis", {"ensemble": {"members": ["pca", "mahalanobis"]}}])
@pytest.mark.parametrize("features", [["standardize"], ["standardize", "lag"]])
def test_amplitudes_are_in_plant_units_on_any_quadratic_detector(statistic, detector, features):
    recipe = {"features": features, "detector": detector, "isolation": {"lars": {"statistic": statistic}}}
    normal, new = (plant(rows, 12, seed).assign(t2=lambda f: 1000 * f["t2"]) for rows, seed in ((1000, 0), (30, 1)))
    found = fdframe.fit(recipe, normal).diagnose(biased(new, 0, 30, t2=5000, t5=-5))
    assert {tag.name: tag.amplitude for tag in found.tags} == pytest.approx({"t2": 5000, "t5": -5}, rel=0.08)
    assert not found.shares


def test_a_fault_that_swings_about_zero_is_found():
    rows = plant(60, seed=1)
    rows["t4"] += 3 * (-1) ** np.arange(60)
    (tag,) = fdframe.fit("mi-block-pca", plant()).diagnose(rows).tags
    assert (tag.name, tag.change, tag.amplitude) == ("t4", "noise", pytest.approx(3, rel=0.1))


def test_faults_in_two_blocks_share_the_event_but_the_paper_searches_one():
    case = Reheater().cases(0)[0]
    rows = biased(case.test.iloc[:40], 0, 40, panel1_tube2=20, panel3_tube4=-20)
    found = fdframe.fit("mi-block-pca", case.training).diagnose(rows)
    assert {(tag.name, round(tag.amplitude), tag.unit) for tag in found.tags} == {
        ("panel1_tube2", 20, "degC"),
        ("panel3_tube4", -20, "degC"),
    }
    assert found.shares == pytest.approx({"block1": 0.5, "block2": 0, "block3": 0.5, "block4": 0}, abs=0.02)
    settings = {"features": ["standardize", "mi_blocks"]}
    paper = fdframe.fit("mi-block-pca-paper", case.training, settings=settings).diagnose(rows)
    assert [tag.name for tag in paper.tags] in (["panel1_tube2"], ["panel3_tube4"])
    assert 14 < abs(paper.tags[0].amplitude) < 20


@pytest.mark.parametrize("recipe", ["mi-block-pca", "mi-block-pca-paper"])
def test_of_two_identical_tags_the_biased_one_is_named_with_its_copy(recipe):
    normal, rows = (plant(n, seed=seed).assign(copy=lambda f: f["t3"]) for n, seed in ((600, 0), (20, 1)))
    first = fdframe.fit(recipe, normal).diagnose(biased(rows, 0, 20, t3=6)).tags[0]
    assert (first.name, first.alike) == ("t3", ("copy",))


def test_tags_that_a_block_cannot_tell_apart_are_a_group():
    normal, rows = (plant(n, 2, seed).assign(t1=lambda f: f["t0"] + 0.1 * f["t1"]) for n, seed in ((600, 0), (20, 1)))
    (tag,) = fdframe.fit("mi-block-pca-paper", normal).diagnose(biased(rows, 0, 20, t1=20)).tags
    assert (tag.name, tag.alike) == ("t1", ("t0",))


@pytest.mark.parametrize("recipe", ["mi-block-pca", "mi-block-pca-paper"])
def test_an_absent_tag_is_never_blamed(recipe):
    rows = biased(plant(20, 12, 1), 0, 20, t1=8).drop(columns="t6")
    names = [tag.name for tag in fdframe.fit(recipe, plant(600, 12)).diagnose(rows).tags]
    assert names
    assert "t6" not in names


def test_a_detector_with_no_quadratic_statistic_needs_the_relations():
    plugins = [Cubes()]
    recipe = {"features": ["standardize", "cube"], "detector": "pca", "isolation": "lars"}
    found = fdframe.fit(recipe, plant(), plugins=plugins).diagnose(biased(plant(9, seed=1), 0, 9, t0=5))
    assert [tag.name for tag in found.tags] == ["t0"]
    with pytest.raises(FitError, match="set its statistic to relations"):
        fdframe.fit(recipe, plant(), settings={"isolation.lars.statistic": "detector"}, plugins=plugins)


@attrs.frozen
class Cube:
    def fit(self, data, context):
        return self

    def transform(self, table):
        return table.with_values(table.values**3)


class Cubes:
    @hookimpl
    def fdframe_features(self):
        return {"cube": Cube}
