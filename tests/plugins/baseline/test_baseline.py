import attrs
import numpy as np
import pytest
from scipy import stats
from sklearn.covariance import EmpiricalCovariance
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

import fdframe
from fdframe.plugin import hookimpl
from tests.support import plant

OWN_LIMITS = {"calibration": "none"}


@pytest.mark.parametrize("features", [[], ["standardize"]])
def test_pca_agrees_with_scikit_learn(features):
    normal, data = plant(), plant(200, seed=1)
    scores = fdframe.fit("pca", normal, settings=OWN_LIMITS | {"features": features}).score(data)
    if features:
        normal, data = ((frame - normal.mean()) / normal.std() for frame in (normal, data))
    peer = PCA(0.9, svd_solver="full").fit(normal.to_numpy())
    t, a = peer.transform(data.to_numpy()), peer.n_components_
    limit = a * (1000**2 - 1) / (1000 * (1000 - a)) * stats.f.isf(0.01, a, 1000 - a)
    np.testing.assert_allclose(scores["T2"] * limit, (t**2 / peer.explained_variance_).sum(axis=1))
    ratio = scores["SPE"] / ((data - peer.inverse_transform(t)) ** 2).sum(axis=1)
    np.testing.assert_allclose(ratio, ratio.iloc[0])


def test_mahalanobis_agrees_with_scikit_learn():
    normal, data = plant(), plant(200, seed=1)
    scores = fdframe.fit("mahalanobis", normal, settings=OWN_LIMITS).score(data)["score"]
    limit = 8 * (1000**2 - 1) / (1000 * 992) * stats.f.isf(0.01, 8, 992)
    np.testing.assert_allclose(scores * limit, EmpiricalCovariance().fit(normal).mahalanobis(data) * 0.999, rtol=1e-3)


@pytest.mark.parametrize("recipe", ["pca", "dpca", "mahalanobis"])
def test_one_tag_is_enough(recipe):
    model = fdframe.fit(recipe, plant()[["t0"]])
    assert [tag.name for tag in model.monitor(plant(50, seed=1) + 30).events[0].diagnosis.tags] == ["t0"]


def test_rbc_refuses_features_that_are_not_linear():
    @attrs.frozen
    class Cube:
        def fit(self, data, context):
            return self

        def transform(self, table):
            return table.with_values(table.values**3)

        @staticmethod
        @hookimpl
        def fdframe_features():
            return {"cube": Cube}

    with pytest.raises(fdframe.FitError, match="rbc needs linear features"):
        fdframe.fit("pca", plant(), settings={"features": ["standardize", "cube"], "isolation": "rbc"}, plugins=[Cube])


def test_kmeans_finds_blobs_and_leaves_strays_out(tmp_path):
    rows, truth = make_blobs([300, 200, 100], 4, random_state=1)
    fdframe.fit("kmeans", rows).save(tmp_path / "m.fdm")
    model = fdframe.load(tmp_path / "m.fdm")
    labels = model.assign(rows)
    assert adjusted_rand_score(truth, labels) == 1
    assert labels.value_counts().to_dict() == {0: 300, 1: 200, 2: 100}
    assert model.assign(np.array([[1e3] * 4, [np.nan] * 4])).tolist() == [-1, -1]


def test_kmeans_refuses_more_clusters_than_distinct_rows():
    with pytest.raises(fdframe.FitError, match="3 clusters of 2 distinct rows"):
        fdframe.fit("kmeans", np.tile([[0.0, 1], [1, 0]], (40, 1)))
