import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from fdframe.errors import FitError
from fdframe.numerics.kernels import Kernel, spread_sample, usual_width


@given(
    st.integers(0, 450),
    st.integers(1, 250),
    st.integers(1, 6),
    st.sampled_from([0.01, 1, 50]),
    st.sampled_from([0, 1e6]),
)
def test_products_equal_the_definition(rows, centres, columns, width, offset):
    rng = np.random.default_rng(rows)
    x, c = offset + rng.normal(size=(rows, columns)), offset + rng.normal(size=(centres, columns))
    weights = rng.normal(size=(centres, 3))
    wanted, kernel = np.exp(-cdist(x, c, "sqeuclidean") / width), Kernel.around(c, width)
    np.testing.assert_allclose(kernel.matrix(x), wanted, atol=1e-10)
    np.testing.assert_allclose(kernel.times(x, weights), wanted @ weights, atol=1e-10)
    np.testing.assert_allclose(kernel.times(x, weights[:, 0]), wanted @ weights[:, 0], atol=1e-10)


def test_a_huge_value_is_far_from_every_centre():
    rows = np.array([[1e308, -1e308], [np.inf, 0], [1e20, 1]])
    np.testing.assert_allclose(Kernel.around(np.eye(2), 1e-100).times(rows, np.ones(2)), 0, atol=1e-100)


@given(st.integers(1, 5000), st.integers(1, 300))
def test_a_sample_is_even_and_in_order(rows, most):
    chosen = np.arange(rows)[spread_sample(rows, most, 0)]
    assert len(chosen) == min(rows, most)
    assert np.all((np.diff(chosen) > 0) & (np.diff(chosen) <= 2 * rows / len(chosen) + 1))


def test_a_sample_is_in_step_with_no_cycle():
    assert len(set(spread_sample(24_000, 1000, 0) % 24)) == 24


def test_the_usual_width():
    assert usual_width(np.array([[-1.0, 0], [0, 2], [1, 4]])) == pytest.approx(50)
    with pytest.raises(FitError, match="constant"):
        usual_width(np.ones((5, 2)))


def test_overshoot_starts_two_lengths_past_the_farthest_centre():
    kernel = Kernel.around(np.array([[-1.0], [1.0]]), 4)
    np.testing.assert_allclose(kernel.overshoot(np.array([[0], [5], [-7], [11.0]])), [0, 0, 1, 9])
