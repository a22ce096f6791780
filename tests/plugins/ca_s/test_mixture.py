import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.datasets import make_circles
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

import fdframe
from benchmarks.cluster_sets import SHAPES, blobs, unbalanced, worst_f1
from fdframe_plugins.ca_s.components import Components, Sample
from fdframe_plugins.ca_s.simulated import AirPreheater, MultiDensity
from fdframe_plugins.datasets.clusters import labelled


def cluster(values, seed=0):
    return fdframe.fit("ca-s", values, seed=seed).assign(values).to_numpy()


def assert_finds(values, truth, seed=0):
    labels = cluster(values, seed)
    assert adjusted_rand_score(truth, labels) > 0.98
    assert worst_f1(truth, labels) > 0.95
    assert labels.max() + 1 == len(np.unique(truth))


@given(st.integers(0, 999), st.integers(1, 6), st.sampled_from([np.inf, 5.0]))
def test_densities_equal_scipys(seed, width, freedom):
    rng = np.random.default_rng(seed)
    root, mean, x = rng.normal(size=(width, width)), rng.normal(size=width), rng.normal(size=(300, width))
    shape = root @ root.T + np.eye(width)
    one = Components(np.array([0.3]), mean[None], np.linalg.inv(np.linalg.cholesky(shape))[None], freedom)
    law = stats.multivariate_normal(mean, shape) if freedom == np.inf else stats.multivariate_t(mean, shape, freedom)
    np.testing.assert_allclose(one.weigh(x)[0][0], np.log(0.3) + law.logpdf(x), rtol=1e-9)


def test_em_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    x = np.r_[rng.normal(size=(3000, 2)) @ [[1, 0.8], [0, 0.4]], rng.normal(size=(1000, 2)) @ [[0.3, -1], [0, 1]] + 3]
    ours = Sample.of(x, 5).polish(np.repeat([0, 1], [3000, 1000])).components
    peer = GaussianMixture(2, means_init=[[0, 0], [3, 3]], tol=1e-6, random_state=0).fit(x)
    np.testing.assert_allclose(ours.means, peer.means_, atol=0.01)
    np.testing.assert_allclose(ours.shares, peer.weights_, atol=0.003)
    np.testing.assert_allclose(ours.whiteners.transpose(0, 2, 1), peer.precisions_cholesky_, atol=0.03)


@pytest.mark.parametrize(("name", "least"), [("aggregation2", 0.98), ("new-thyroid", 0.85), ("aggregation", 0.98)])
def test_public_sets(public_data, name, least):
    values, truth = labelled(name)
    assert np.mean([adjusted_rand_score(truth, cluster(values, seed)) for seed in range(4)]) > least


@pytest.mark.parametrize("dataset", [MultiDensity(), AirPreheater("moderate"), AirPreheater("gross")])
def test_simulated_sets(dataset):
    for seed in range(3):
        (case,) = dataset.cases(seed)
        assert_finds(case.test, case.labels, seed)


@pytest.mark.parametrize(
    ("sizes", "width"),
    [
        ((550, 425, 25), 20),
        ((550, 425, 8), 20),
        ((550, 425, 25), 200),
        ((3000, 2000, 900, 300, 100, 50, 30, 20, 15, 10), 12),
        ((150_000, 50_000, 12, 10), 10),
    ],
)
def test_small_classes_in_wide_and_long_tables(sizes, width):
    assert_finds(*blobs(0, sizes, width))


@pytest.mark.parametrize("shape", SHAPES)
def test_unbalanced_sets_of_any_shape(shape):
    assert_finds(*unbalanced(2, shape))


def test_rings_are_joined_from_their_components():
    assert_finds(*make_circles(1000, noise=0.04, factor=0.4, random_state=0))


@pytest.mark.parametrize("law", [stats.norm(), stats.uniform(), stats.gamma(4), stats.laplace(), stats.binom(6, 0.5)])
def test_one_cloud_is_one_cluster(law):
    assert cluster(law.rvs((2000, 3), random_state=np.random.default_rng(0))).max() == 0


def test_scattered_rows_do_not_join_a_fault_class():
    values, truth = blobs(0, width=5)
    labels = cluster(np.r_[values, np.random.default_rng(0).uniform(-25, 25, (30, 5))])
    assert adjusted_rand_score(truth, labels[:1000]) == 1
    assert not np.isin(labels[1000:], labels[:1000]).any()


def test_missing_cells_constant_and_dependent_columns_and_a_wild_value():
    values, truth = blobs(0, width=6)
    values = np.c_[values, np.ones(len(truth)), values[:, 0] + values[:, 1]]
    values[np.random.default_rng(0).random(values.shape) < 0.02] = np.nan
    assert_finds(values, truth)
    values, truth = blobs(0, width=6)
    values[5, 2] = 1e9
    assert_finds(values, truth)
    assert cluster(values)[5] == -1


def test_a_row_off_the_kept_axes_of_a_wide_table_is_in_no_cluster():
    values, _ = blobs(0, width=100)
    model = fdframe.fit("ca-s", values)
    space = model.trained.clusterer.space
    off = np.ones(100) - space.axes @ space.axes.sum(axis=0)
    assert model.assign(values[:1] + 30 * off / space.gain * values.std(axis=0, ddof=1)).tolist() == [-1]


def test_column_order_and_units_change_nothing():
    frame = pd.DataFrame(unbalanced(3, "skewed")[0].round(1)).add_prefix("t")
    assert (cluster(frame) == cluster((frame * np.geomspace(1e-3, 1e3, frame.shape[1]) + 7).iloc[:, ::-1])).all()
