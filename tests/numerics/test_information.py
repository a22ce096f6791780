import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata
from sklearn.metrics import mutual_info_score

from fdframe.numerics.information import bin_count, equal_frequency_codes, pairwise_information


@given(st.integers(0, 999), st.integers(1, 300), st.integers(1, 20), st.sampled_from([0.3, 1, 5, 1e9]))
def test_bins_follow_average_ranks(seed, rows, bins, fineness):
    values = np.round(np.random.default_rng(seed).normal(size=(rows, 3)) * fineness)
    wanted = np.floor((rankdata(values, axis=0) - 0.5) * bins / rows)
    np.testing.assert_array_equal(equal_frequency_codes(values, bins), wanted)


@given(st.integers(0, 999), st.sampled_from([2, 30, 2000]), st.lists(st.integers(1, 9), min_size=1, max_size=5))
def test_the_matrix_is_scikit_learns(seed, rows, states):
    rng = np.random.default_rng(seed)
    codes = (rng.integers(0, 9, (rows, 1)) + rng.integers(0, 3, (rows, len(states)))) % states
    wanted = [[mutual_info_score(one, other) for other in codes.T] for one in codes.T]
    np.testing.assert_allclose(pairwise_information(codes), wanted, atol=1e-12)


def test_columns_with_many_states():
    codes = np.random.default_rng(0).integers(0, 700, (5000, 2))
    assert pairwise_information(codes)[0, 1] == pytest.approx(mutual_info_score(*codes.T))


def test_the_correction_counts_only_occupied_states():
    column = np.tile([0, 7], 50)
    found = pairwise_information(np.column_stack([column, column, np.zeros(100, int)]), corrected=True)
    pair = np.log(2) - 1 / 200
    np.testing.assert_allclose(found, [[np.log(2), pair, 0], [pair, np.log(2), 0], [0, 0, 0]])


@pytest.mark.parametrize("code", [-1, 4096])
def test_a_code_out_of_range_is_refused(code):
    with pytest.raises(ValueError, match="codes must lie from 0 to 4095"):
        pairwise_information(np.array([[0, code]]))


def test_the_bin_count():
    assert [bin_count(rows) for rows in (10, 200, 1000, 10**6)] == [4, 6, 10, 16]
