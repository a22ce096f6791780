import numpy as np
import pytest
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

import fdframe
from fdframe.plugin import FitError


def fit(values, **settings):
    return fdframe.fit({"features": ["standardize"], "clustering": {"spectral": settings}}, values)


@pytest.mark.parametrize("clusters", [2, None])
def test_moons_and_new_rows_of_them(clusters, tmp_path):
    fit(make_moons(600, noise=0.06, random_state=0)[0], clusters=clusters).save(tmp_path / "model.fdm")
    model, (new, truth) = fdframe.load(tmp_path / "model.fdm"), make_moons(500, noise=0.06, random_state=1)
    assert adjusted_rand_score(truth, model.assign(new)) > 0.99
    assert model.assign(np.array([[9.0, 9.0]])).tolist() == [-1]
    assert any("holds plant data" in note for note in model.notes)


def test_a_long_table_goes_through_landmarks():
    values, truth = make_circles(60_000, noise=0.04, factor=0.5, random_state=0)
    model = fit(values, clusters=2, landmarks=800)
    assert len(model.trained.clusterer.landmarks) == 800
    assert adjusted_rand_score(truth, model.assign(values)) > 0.999


def test_a_rare_mode_gets_landmarks_and_the_last_number():
    values, truth = make_blobs([15, 10_000, 20_000], centers=12 * np.eye(3), random_state=0)
    assert fit(values, landmarks=300).assign(values).tolist() == (2 - truth).tolist()


@pytest.mark.parametrize("centres", [[[0, 0]], [[0, 0], [6, 0], [0, 6]]])
def test_the_count_of_clusters_that_touch(centres):
    values, truth = make_blobs(700, centers=centres, random_state=0)
    labels = fit(values).assign(values)
    assert labels.max() + 1 == len(centres)
    assert adjusted_rand_score(truth, labels) > 0.97


@pytest.mark.parametrize("clusters", [3, 5])
def test_a_graph_in_pieces_gives_the_pieces(clusters):
    values, truth = make_blobs(400, 10, centers=5, random_state=0)
    model = fit(values, clusters=clusters)
    assert adjusted_rand_score(truth, model.assign(values)) == 1
    assert any("made 5 clusters, not 3" in note for note in model.notes) == (clusters == 3)


@pytest.mark.parametrize("clusters", [3, None])
def test_rows_that_repeat(clusters):
    values = np.repeat([[0.0, 1], [5, 2], [1, 7]], [50, 30, 20], axis=0)
    assert fit(values, clusters=clusters).assign(values).tolist() == [0] * 50 + [1] * 30 + [2] * 20
    with pytest.raises(FitError, match="cannot make 4 clusters of 3 distinct rows"):
        fit(values, clusters=4)
