import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import mahalanobis
from sklearn.decomposition import KernelPCA
from sklearn.metrics.pairwise import rbf_kernel

import fdframe
from benchmarks.tennessee import run
from fdframe.plugin import Context, FitError, Table
from fdframe_plugins.dkps_kpca.kpca import Kpca
from fdframe_plugins.dkps_kpca.spectrum import count_for, leading_pairs
from fdframe_plugins.dkps_kpca.whiten import Whiten
from tests.support import assert_one_scoring_path, biased, plant


def over(model, rows):
    return (model.score(rows)["score"] > 1).mean()


@pytest.mark.parametrize("spe", ["full", "span"])
def test_the_statistics_follow_from_scikit_learns_components(spe):
    rng = np.random.default_rng(0)
    normal, new = rng.normal(size=(500, 12)), 1.5 * rng.normal(size=(50, 12))
    peer = KernelPCA(kernel="rbf", gamma=1 / 120).fit(normal)
    kept = int(np.argmax(np.cumsum(peer.eigenvalues_) >= 0.85 * peer.eigenvalues_.sum())) + 1
    t = peer.transform(new) ** 2
    whole = 1 - 2 * rbf_kernel(new, normal, 1 / 120).mean(axis=1) + rbf_kernel(normal, gamma=1 / 120).mean()
    parts = Kpca(120, spe=spe).fit(Table.of(normal), Context()).score(Table.of(new)).parts
    np.testing.assert_allclose(parts["T2"].value, t[:, :kept] @ (500 / peer.eigenvalues_[:kept]), rtol=1e-7)
    wanted = (whole if spe == "full" else t.sum(axis=1)) - t[:, :kept].sum(axis=1)
    np.testing.assert_allclose(parts["SPE"].value, wanted, rtol=1e-6)


@settings(max_examples=20)
@given(st.integers(20, 600), st.integers(1, 12), st.sampled_from([0.05, 0.5]), st.sampled_from([0.5, 0.85, 0.999]))
def test_leading_pairs_are_those_of_the_full_decomposition(rows, columns, gamma, share):
    matrix = rbf_kernel(np.random.default_rng(rows).normal(size=(rows, columns)), gamma=gamma / columns)
    every = np.linalg.eigvalsh(matrix)[::-1]
    count = count_for(every, share * rows)
    values, vectors = leading_pairs(matrix, share, None)
    np.testing.assert_allclose(values[:count], every[:count], rtol=1e-8)
    np.testing.assert_allclose(matrix @ vectors, vectors * values, atol=1e-8 * every[0])


def test_the_limits_on_tennessee_eastman_at_the_papers_width(public_data):
    normal = run("d00_te")
    table = Table.of(((normal - normal.mean()) / normal.std()).to_numpy())
    fitted = Kpca(312, spe="span", confidence=0.95).fit(table, Context())
    assert len(fitted.shares) == 43
    assert fitted.limits == pytest.approx({"T2": 62.636, "SPE": 0.07557}, rel=1e-3)


def test_it_sees_the_middle_of_a_ring():
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 2 * np.pi, 1600)
    ring = np.column_stack([np.cos(angles), np.sin(angles)]) + 0.03 * rng.normal(size=(1600, 2))
    model = fdframe.fit("kpca", ring[:600])
    assert over(model, ring[600:]) < 0.025 and over(model, 0.3 * ring[600:]) == 1


def test_landmarks_keep_the_rate():
    model = fdframe.fit("kpca", plant(5000), settings={"detector.kpca.landmarks": 150})
    assert any("150 landmark rows" in note for note in model.notes)
    assert over(model, plant(5000, seed=1)) == pytest.approx(0.01, abs=0.006)


@pytest.mark.parametrize("calibration", ["folds", "none"])
@pytest.mark.parametrize(("width", "cause"), [(0.01, "so narrow"), (0.5, "so narrow"), (1e14, "so wide")])
def test_a_useless_kernel_is_refused(width, cause, calibration):
    with pytest.raises(FitError, match=f"{cause}.*near 80"):
        fdframe.fit("kpca", plant(400), settings={"detector.kpca.width": width, "calibration": calibration})


@pytest.mark.parametrize("width", [1, 2, 5])
def test_a_narrow_kernel_keeps_the_rate_or_is_refused(width):
    try:
        model = fdframe.fit("kpca", plant(400), settings={"detector.kpca.width": width})
    except FitError as error:
        assert "kernel" in str(error)
    else:
        assert over(model, plant(2000, seed=1)) < 0.025 and over(model, plant(50) + 50) == 1


def test_rows_that_fit_exactly_still_get_a_limit():
    rows = np.random.default_rng(0).integers(0, 2, (300, 2)).astype(float)
    model = fdframe.fit("kpca", rows, settings={"detector.kpca.components": 50})
    assert any("kept 3 components" in note for note in model.notes)
    assert over(model, rows) <= 0.02 and over(model, rows + 0.5) == 1


def test_whitened_distances_are_mahalanobis_distances():
    table = Table.of(plant().to_numpy())
    white = Whiten().fit(table, Context()).transform(table).values
    wanted = mahalanobis(*table.values[:2], np.linalg.inv(np.cov(table.values.T)))
    assert np.linalg.norm(white[0] - white[1]) == pytest.approx(wanted, rel=1e-3)


@pytest.mark.parametrize("recipe", ["kpca", "dkps-kpca"])
def test_one_scoring_path_whatever_the_column_order_and_units(recipe, tmp_path):
    model, data = fdframe.fit(recipe, plant(500)), biased(plant(200, seed=1), 60, 120, t3=15)
    data.iloc[[20, 21, 70], 1] = np.nan
    result = assert_one_scoring_path(model, data, tmp_path)
    assert "t3" in [event.diagnosis.tags[0].name for event in result.events]
    gains = np.geomspace(1e-3, 1e3, 8)
    other = fdframe.fit(recipe, (plant(500) * gains).iloc[:, ::-1])
    np.testing.assert_allclose(other.score(data * gains)["score"], result.scores["score"], rtol=1e-6)


def test_training_rows_beyond_the_kernels_reach_do_not_blind_the_safe_recipe():
    model = fdframe.fit("dkps-kpca", biased(plant(500), 430, 460, t1=12))
    assert over(model, plant(seed=1)) < 0.025 and over(model, biased(plant(seed=1), 0, 1000, t4=40)) > 0.99
