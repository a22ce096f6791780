"""Each loop against an independent calculation."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.signal import lfilter

from fdframe_plugins.residual_bank.habits import autocorrelation_time
from fdframe_plugins.residual_bank.limits import SPANS, pair_limit, tail_quantile
from fdframe_plugins.residual_bank.loops import averaging, motion, regression, selection

seeds = st.integers(0, 10_000)


def one_run(rows):
    return np.arange(rows) == 0


def selected(values, need, forced=(), penalty=0.0, most=4):
    terms, weights = np.full(most + 1, -1), np.zeros(most + 1)
    terms[: 1 + len(forced)], weights[0] = [0, *forced], 1.0
    selection.select(np.cov(values.T), np.full(values.shape[1], need), len(forced), penalty, terms, weights)
    return terms[terms >= 0].tolist(), weights[terms >= 0]


@given(seeds)
def test_selection_is_greedy_least_squares(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(60, 8)) @ rng.normal(size=(8, 8))
    values -= values.mean(axis=0)
    chosen = []
    for _ in range(4):
        errors = {c: np.linalg.lstsq(values[:, [*chosen, c]], values[:, 0])[1][0] for c in {*range(1, 8)} - {*chosen}}
        chosen.append(min(errors, key=errors.get))
    terms, weights = selected(values, 0.0)
    assert terms[1:] == chosen
    np.testing.assert_allclose(-weights[1:], np.linalg.lstsq(values[:, chosen], values[:, 0])[0], rtol=1e-6)


def test_a_column_that_explains_too_little_gets_no_place():
    values = np.random.default_rng(0).normal(size=(2000, 6))
    values[:, 0] += values[:, 3] + 0.1 * values[:, 4]
    assert selected(values, 0.05)[0] == [0, 3]


def test_the_penalty_makes_own_lags_sum_to_one():
    x = lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=5000))
    lags = np.column_stack([x[2:], x[1:-1], x[:-2]])
    assert selected(lags, 1.0, (1, 2))[1].sum() == pytest.approx(0.2, abs=0.03)
    assert selected(lags, 1.0, (1, 2), 1e4)[1].sum() == pytest.approx(0, abs=1e-3)


@given(seeds, st.floats(1e-3, 1.5))
def test_a_grid_is_found_at_any_step_and_offset(seed, step):
    rng = np.random.default_rng(seed)
    smooth = rng.normal(size=(200, 1))
    z = np.hstack([np.round(smooth / step) * step + rng.normal(), smooth])
    found = regression.rounding(z, np.zeros(z.shape, bool), one_run(200), np.zeros(2), np.zeros((5, 2)))
    np.testing.assert_allclose(np.median(found[40:, 0]), step / 2)
    assert not found[10:, 1].any()


@given(st.lists(st.integers(0, 6), min_size=1, max_size=30), st.data())
def test_ranking_is_sorting(values, data):
    rank = data.draw(st.integers(0, len(values) - 1))
    assert motion.ranked(np.array(values, float), rank) == sorted(values)[rank]


def test_averages_are_exponential_and_pass_over_nan():
    u = np.random.default_rng(0).uniform(-3, 3, (300, 4))
    u[0], u[[40, 41, 200], 1] = 0, np.nan
    found = averaging.averages(u, one_run(300), SPANS, np.ones((len(SPANS), 4)))
    for s, span in enumerate(SPANS):
        wanted = pd.DataFrame(u).ewm(alpha=1 / span, adjust=False, ignore_na=True).mean().to_numpy()
        np.testing.assert_allclose(found[:, s], np.where(np.isnan(u), 0, wanted), atol=1e-12)


def test_equal_evidence_is_about_an_equal_tail_of_students_t():
    """From 3 degrees of freedom to the Gaussian, the tails that one level stands for are within a factor of two."""
    tails = []
    for dof in (3.0, 10.0, 1000.0):
        values = np.linspace(1, 40, 4000)
        found = averaging.evidence(np.outer(values, [1, 0, 0, 0])[:, None], np.ones((1, 4)), np.full((1, 4), dof))
        tails.append(stats.t.sf(np.interp(7, found, values), dof))
    assert max(tails) < 2 * min(tails)


@pytest.mark.parametrize("every", [1, 4])
def test_the_autocorrelation_time_of_a_first_order_process(every):
    x = lfilter([1], [1, -0.95], np.random.default_rng(0).normal(size=(60_000, 6)), axis=0)
    assert autocorrelation_time(x[::every], every).mean() == pytest.approx(1.95 / 0.05, rel=0.15)


@pytest.mark.parametrize("rate", [0.3, 0.05, 0.01, 0.001])
def test_the_tail_quantile_of_an_exponential_is_not_moved_by_outliers(rate):
    values = np.random.default_rng(0).exponential(size=50_000)
    values[:5] = 1e9
    assert tail_quantile(values, rate) == pytest.approx(-np.log(rate), rel=0.04)


@pytest.mark.parametrize("count", [2, 8])
def test_the_pair_limit_keeps_the_rate_on_random_walks(count):
    walks = np.random.default_rng(0).normal(size=(1000, count, 150)).cumsum(axis=2)
    training = walks[..., :50]
    z = np.abs(walks[..., 50:] - training.mean(axis=2, keepdims=True)) / training.std(axis=2, keepdims=True)
    assert 0 < (np.sort(z, axis=1)[:, -2] > pair_limit(count, 0.01)).mean() <= 0.01
