from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fdframe.contract.table import Table
from fdframe.numerics import limits, moments, sparse
from fdframe.numerics.lags import lagged, no_past, whole_windows, window_moments
from fdframe.numerics.relations import Relations
from fdframe.numerics.threads import share_out

seeds = st.integers(0, 10**6)


def test_limits_agree_with_their_distributions():
    assert limits.t2_limit(3, 10**7, 0.01) == pytest.approx(stats.chi2.isf(0.01, 3), rel=1e-4)
    assert limits.t2_limit(1, 20, 0.05) == pytest.approx(stats.t.isf(0.025, 19) ** 2 * 21 / 20)
    assert limits.chi2_limit(2 * 7, 4 * 14, 0.01) == pytest.approx(2 * stats.chi2.isf(0.01, 7))


@pytest.mark.parametrize(("discarded", "tolerance"), [([1, 0.8, 0.5, 0.3, 0.1], 0.05), ([1] + [0.05] * 40, 0.2)])
def test_the_spe_limit_agrees_with_simulation(discarded, tolerance):
    simulated = np.random.default_rng(0).chisquare(1, (100_000, len(discarded))) @ discarded
    assert limits.spe_limit(np.array(discarded, float), 0.01) == pytest.approx(np.quantile(simulated, 0.99), tolerance)


@pytest.mark.parametrize("rows", [50, 200, 1000])
def test_the_empirical_limit_keeps_the_rate_on_average(rows):
    rng = np.random.default_rng(0)
    rates = [stats.chi2.sf(limits.empirical_limit(rng.chisquare(5, rows), 0.01), 5) for _ in range(500)]
    assert 0.005 < np.mean(rates) < 0.011


@given(seeds, st.sampled_from("CF"), st.sampled_from([3, 1024, 1536]))
def test_moments_agree_with_numpy(seed, order, rows):
    values = np.asarray(np.random.default_rng(seed).normal(1e6, 3, (rows, 5)), order=order)
    mean, spread = moments.mean_and_spread(values)
    np.testing.assert_allclose(spread, values.std(axis=0, ddof=1))
    np.testing.assert_allclose(moments.mean_and_covariance(values)[1], np.cov(values.T), atol=1e-8)
    np.testing.assert_allclose(moments.scaled(values, mean, 1 / spread), (values - mean) / spread)


@given(seeds, st.integers(0, 4))
def test_lags_agree_with_pandas_in_any_chunking(seed, lags):
    rng = np.random.default_rng(seed)
    values, starts = rng.normal(size=(40, 2)), rng.random(40) < 0.15
    runs = pd.DataFrame(values).groupby(np.cumsum(starts))
    past, found = no_past(lags, 2), []
    for rows in np.split(np.arange(40), np.sort(rng.integers(0, 40, 15))):
        chunk, past = lagged(values[rows], starts[rows], past)
        found.append(chunk)
    np.testing.assert_array_equal(np.vstack(found), np.hstack([runs.shift(lag) for lag in range(lags + 1)]))


@given(seeds)
def test_filling_gives_the_regression_on_the_tags_that_are_there(seed):
    rng = np.random.default_rng(seed)
    normal = rng.normal(size=(400, 9)) @ rng.normal(size=(9, 5)) + 50
    rows, missing = normal[:12], rng.random((12, 5)) < 0.4
    filled = Relations.fit(normal).fill(np.where(missing, np.nan, rows), missing)
    for row, holes, found in zip(rows, missing, filled, strict=True):
        weights = np.linalg.lstsq(np.c_[normal[:, ~holes], np.ones(400)], normal[:, holes])[0]
        np.testing.assert_allclose(found[holes], np.r_[row[~holes], 1] @ weights, atol=1e-2)
        np.testing.assert_array_equal(found[~holes], row[~holes])


def test_stray_holes_beside_many_absent_tags_are_filled_as_each_row_alone_is():
    rng = np.random.default_rng(0)
    normal = rng.normal(size=(400, 40)) @ rng.normal(size=(40, 30))
    relations, missing = Relations.fit(normal), (rng.random((20, 30)) < 0.05) | (np.arange(30) < 12)
    rows = np.where(missing, np.nan, normal[:20])
    alone = [relations.fill(row[None], holes[None])[0] for row, holes in zip(rows, missing, strict=True)]
    np.testing.assert_allclose(relations.fill(rows, missing), alone, atol=1e-9)


def explained(matrix, pulls, chosen):
    chosen = list(chosen)
    return np.trace(pulls[:, chosen] @ np.linalg.solve(matrix[np.ix_(chosen, chosen)], pulls[:, chosen].T)) / len(pulls)


def random_fault(seed):
    rng = np.random.default_rng(seed)
    mixing = np.vstack([rng.normal(size=(3, 8)), 0.3 * np.eye(8)])
    matrix, rows = np.linalg.inv(mixing.T @ mixing), rng.normal(size=(12, 11)) @ mixing
    rows[:, rng.choice(8, 3, replace=False)] += 3
    return matrix, rows @ matrix


@given(seeds)
def test_gains_are_differences_of_least_squares_fits(seed):
    matrix, pulls = random_fault(seed)
    for rest, found in zip([[1, 4], [4], [1]], sparse.gains(matrix, pulls, [1, 4]), strict=True):
        wanted = [
            0 if j in rest else explained(matrix, pulls, [*rest, j]) - explained(matrix, pulls, rest) for j in range(8)
        ]
        np.testing.assert_allclose(found, wanted, atol=1e-7)


def test_the_search_finds_the_set_that_trying_all_would():
    def best(matrix, pulls):
        sets = [chosen for size in range(1, 9) for chosen in combinations(range(8), size)]
        return set(max(sets, key=lambda chosen: explained(matrix, pulls, chosen) - 4 * len(chosen)))

    faults = [random_fault(seed) for seed in range(40)]
    assert sum(set(sparse.smallest_set(*fault, np.full(8, 4.0))) == best(*fault) for fault in faults) >= 39


def test_shared_work_is_all_done_and_an_error_reaches_the_caller():
    done = []
    share_out(iter(range(50)), done.append)
    assert sorted(done) == list(range(50))
    with pytest.raises(ZeroDivisionError):
        share_out(iter(range(50)), lambda piece: 1 / (piece - 30))


@given(seeds, st.integers(0, 5), st.sampled_from([0, 0.02, 0.2]), st.sampled_from([0, 1, 1e9]))
def test_window_moments_are_those_of_the_lagged_rows(seed, lags, seams, last_move):
    rng = np.random.default_rng(seed)
    values = 1e3 + rng.normal(size=(300, 3)).cumsum(axis=0)
    if last_move:
        values[:, 0], values[-1, 0] = 0.1, last_move
    table = Table.of(values, starts=rng.random(300) < seams)
    whole = [t for t in range(lags, 300) if not table.starts[t - lags + 1 : t + 1].any()]
    windows = np.array([values[t - lags : t + 1][::-1].ravel() for t in whole])
    mean, covariance = window_moments(table, lags)
    assert np.array_equal(whole_windows(table, lags), windows)
    assert np.allclose(mean, windows.mean(axis=0), rtol=1e-9)
    assert np.allclose(covariance, np.cov(windows.T), rtol=1e-7, atol=1e-9 * max(last_move, 1))


def test_a_column_varies_though_only_one_row_shows_it():
    values = np.ones((1000, 4))
    values[333, 0], values[:, 1], values[::2, 2] = 2, np.arange(1000), np.nan
    assert moments.varying(values).tolist() == [True, True, False, False]
