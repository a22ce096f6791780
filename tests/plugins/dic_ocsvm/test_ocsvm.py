import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.stats import gaussian_kde
from sklearn.svm import OneClassSVM

import fdframe
from fdframe.plugin import Context, FitError, Table
from fdframe_plugins.dic_ocsvm.hyperplane import solve
from fdframe_plugins.dic_ocsvm.ocsvm import Ocsvm, density_limit
from tests.support import biased, plant


@pytest.mark.parametrize(("nu", "gamma"), [(0.1, 0.02), (0.02, 0.3), (0.5, 0.02)])
def test_the_statistic_is_libsvms_on_all_rows(nu, gamma):
    rng = np.random.default_rng(0)
    normal, new = rng.gamma(2, size=(1500, 5)), rng.gamma(3, size=(200, 5))
    peer = OneClassSVM(nu=nu, gamma=gamma, tol=1e-8).fit(normal)
    score = Ocsvm(nu, gamma).fit(Table.of(normal), Context()).score(Table.of(new))
    np.testing.assert_allclose(score.value, -peer.decision_function(new) / (nu * 1500), atol=1e-6)
    assert score.value.min() < 0 <= score.scaled.min()


@given(st.integers(1, 400), st.integers(3, 6), st.sampled_from([1e-9, 0.03, 0.3, 1]), st.sampled_from([2, 40]))
def test_the_solution_is_optimal(rows, columns, nu, width):
    x = np.random.default_rng(rows).standard_t(4, size=(rows, columns))
    found = solve(x, nu, width)
    alpha, bound = found.plane.alpha, 1 / max(nu * rows, 1)
    heights = np.exp(-cdist(x, found.vectors, "sqeuclidean") / width) @ alpha
    np.testing.assert_allclose(found.heights, heights, atol=1e-12)
    assert alpha.sum() == pytest.approx(1) and alpha.max() <= bound + 1e-12
    # No other weights within the bounds lie lower along the gradient.
    lowest = np.diff(np.minimum(np.arange(rows + 1) * bound, 1)) @ np.sort(heights)
    assert found.plane.length**2 == pytest.approx(lowest, abs=1e-6)


def test_the_limit_is_the_density_estimates_quantile():
    values = np.random.default_rng(0).gamma(2, size=500)
    density = gaussian_kde(values, 1.06 * 500**-0.2)
    assert density.integrate_box_1d(-np.inf, density_limit(values, 0.05)) == pytest.approx(0.95)


def test_a_tiny_nu_keeps_the_rate():
    model = fdframe.fit("ocsvm", plant(), settings={"detector.ocsvm.nu": 1e-6})
    assert (model.score(plant(3000, seed=1))["score"] > 1).mean() < 0.025
    assert (model.score(biased(plant(100, seed=1), 0, 100, t1=20))["score"] > 1).all()


@pytest.mark.parametrize("calibration", ["folds", "none"])
@pytest.mark.parametrize(("gamma", "cause"), [(100, "so narrow"), (1e-14, "so wide")])
def test_a_useless_kernel_is_refused(gamma, cause, calibration):
    with pytest.raises(FitError, match=f"{cause}.*near 0.013"):
        fdframe.fit("ocsvm", plant(300), settings={"detector.ocsvm.gamma": gamma, "calibration": calibration})


@pytest.mark.parametrize("gamma", [0.3, 1, 2, 3])
def test_a_narrow_kernel_keeps_the_rate_or_is_refused(gamma):
    try:
        model = fdframe.fit("ocsvm", plant(400), settings={"detector.ocsvm.gamma": gamma})
    except FitError as error:
        assert "kernel" in str(error)
    else:
        assert (model.score(plant(2000, seed=1))["score"] > 1).mean() < 0.025
        assert (model.score(plant(50) + 50)["score"] > 1).all()


def test_long_data_is_sampled_and_says_so():
    model = fdframe.fit("ocsvm", plant(30_000), settings={"calibration": "none"})
    assert any("20,000 rows" in note for note in model.notes) and any("plant data" in note for note in model.notes)
    assert (model.score(plant(10_000, seed=1))["score"] > 1).mean() == pytest.approx(0.01, abs=0.005)
