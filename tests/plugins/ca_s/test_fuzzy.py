import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import fdframe
from benchmarks.cluster_sets import worst_f1
from fdframe_plugins.ca_s.competition import Partition
from fdframe_plugins.ca_s.simulated import AirPreheater, MultiDensity
from fdframe_plugins.datasets.clusters import labelled

CLUSTERERS = ["ca_s", "ca", "fcm_s", "mixture"]


def fit(clusterer, data, seed=0):
    return fdframe.fit({"features": ["standardize"], "clustering": clusterer}, data, seed=seed)


@given(st.integers(0, 999), st.integers(20, 700), st.integers(1, 6), st.floats(0, 3), st.sampled_from([0, 0.15]))
def test_a_step_follows_the_equations(seed, rows, count, alpha, smallest):
    rng = np.random.default_rng(seed)
    x, v = rng.normal(size=(rows, 3)), rng.normal(size=(count, 3))
    sizes, weights = rng.uniform(0.5, 2, (2, count))
    a = weights[:, None] / (((x - v[:, None]) ** 2).sum(axis=2) + 1e-12)
    u = np.clip(a / a.sum(axis=0) + alpha * a * (sizes[:, None] - sizes @ a / a.sum(axis=0)), 0, 1) + 1e-12
    before = Partition(v, sizes, weights, np.ones(count))
    assert (before.labels(x, alpha) == u.argmax(axis=0)).all()
    cardinalities = (u / u.sum(axis=0)).sum(axis=1)
    u = u[cardinalities >= min(smallest * rows, cardinalities.max())]
    u /= u.sum(axis=0)
    centres = u**2 @ x / (u**2).sum(axis=1)[:, None]

    after = before.step(x, alpha, weighted=True, smallest=smallest * rows)
    np.testing.assert_allclose(after.centres, centres, atol=1e-8)
    np.testing.assert_allclose([after.sizes, after.weights], [u.sum(axis=1), (u**2).sum(axis=1)], atol=1e-8)
    np.testing.assert_allclose(after.errors, (u**2 * ((x - centres[:, None]) ** 2).sum(axis=2)).sum(axis=1), atol=1e-8)


def test_the_paper_recipe_reproduces_aggregation2(public_data):
    values, truth = labelled("aggregation2")
    models = [fdframe.fit("ca-s-paper", values, seed=seed) for seed in range(15)]
    labels = [model.assign(values) for model in models]
    assert np.mean([adjusted_rand_score(truth, found) for found in labels]) > 0.95
    assert np.median([found.max() + 1 for found in labels]) == 3
    counts, j1, j2 = np.median([model.trained.clusterer.history for model in models], axis=0).T
    assert counts[[2, 5, 10]] == pytest.approx([8, 5, 3], abs=1)  # The paper's figure 2.
    assert j1[-1] < j1[0]
    assert j2[-1] < 0.1 * j2[0]


def test_the_size_weight_is_what_beats_ca_on_the_gross_fault():
    (case,) = AirPreheater("gross").cases(0)
    weighted, plain = (fit(name, case.training).assign(case.test).to_numpy() for name in ("ca_s", "ca"))
    assert worst_f1(case.labels, weighted) > 0.95
    assert adjusted_rand_score(case.labels, weighted) > adjusted_rand_score(case.labels, plain) + 0.1


@pytest.mark.parametrize("name", CLUSTERERS)
def test_new_rows_are_assigned_one_by_one_and_after_loading(name, tmp_path):
    model = fit(name, MultiDensity().cases(0)[0].training)
    new = MultiDensity().cases(1)[0].test.iloc[::20].copy()
    new.iloc[0], new.iloc[1], new.iloc[2] = [60.0, -40.0], np.nan, [1e30, 0.0]
    labels = model.assign(new)
    assert (labels.iloc[:3] == -1).all()
    assert (labels.iloc[3:] >= 0).all()
    assert [model.assign(new.iloc[[row]]).iloc[0] for row in range(3, len(new))] == labels.iloc[3:].tolist()
    model.save(tmp_path / "model.fdm")
    assert fdframe.load(tmp_path / "model.fdm").assign(new).equals(labels)


@pytest.mark.parametrize("name", CLUSTERERS)
def test_a_few_repeated_rows_are_that_many_clusters_from_the_largest(name):
    values = np.repeat(np.random.default_rng(0).normal(size=(3, 4)), [10, 60, 30], axis=0)
    assert fit(name, values).assign(values).tolist() == [2] * 10 + [0] * 60 + [1] * 30


@pytest.mark.parametrize("name", CLUSTERERS)
def test_identical_rows_and_too_few_rows_are_refused(name):
    with pytest.raises(fdframe.FdframeError, match="varies"):
        fit(name, np.ones((100, 3)))
    with pytest.raises(fdframe.FdframeError, match="too few rows"):
        fit(name, np.eye(2))


def test_more_clusters_than_rows():
    values = np.random.default_rng(0).normal(size=(60, 2))
    with pytest.raises(fdframe.FdframeError, match="80 clusters of 60 distinct rows"):
        fit({"fcm_s": {"clusters": 80}}, values)
    for name in ("ca_s", "mixture"):
        assert 0 <= fit({name: {"most": 80}}, values).assign(values).max() < 10
