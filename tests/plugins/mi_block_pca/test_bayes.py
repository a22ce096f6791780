import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fdframe.plugin import Context, Score
from fdframe_plugins.mi_block_pca.bayes import Bayes

ratios = st.lists(st.floats(0.05, 30), min_size=1, max_size=8)


def fused(values, average="odds"):
    parts = {str(j): Score(np.array([3.0 * value]), 3.0) for j, value in enumerate(values)}
    return Bayes(average).fuse(parts, Context(0.01))


@pytest.mark.parametrize(
    ("values", "wanted"), [((1, 1), 0.01), ((2, 0.5), 0.0358186), ((0.5, 0.5), 0.0022488), ((0, 0), 0)]
)
def test_worked_values_of_the_papers_statistic(values, wanted):
    score = fused(values, "probability")
    assert (score.value[0], score.limit) == (pytest.approx(wanted, abs=1e-7), 0.01)


@given(ratios)
def test_both_averages_follow_their_formulas(values):
    r = np.array(values)
    normal, fault = np.exp(-r), np.exp(-1 / r)
    posterior = 0.01 * fault / (0.01 * fault + 0.99 * normal)
    assert fused(r, "probability").value[0] == pytest.approx(fault @ posterior / fault.sum())
    s = fused(r).value[0]
    assert np.exp(s - 1 / s) == pytest.approx(fault @ (fault / normal) / fault.sum())


@given(ratios)
def test_the_odds_lie_between_the_best_and_the_worst_block(values):
    assert min(values) * (1 - 1e-9) <= fused(values).scaled[0] <= max(values) * (1 + 1e-9)


@pytest.mark.parametrize("size", [1e3, 1e9, 1e200])
def test_the_odds_do_not_saturate(size):
    assert fused([size, 0.5, 0.9]).scaled[0] == pytest.approx(size, rel=1e-3)
    assert 1 < fused([size, 0.5, 0.9], "probability").scaled[0] < 100


@pytest.mark.parametrize("average", ["odds", "probability"])
def test_extremes_and_parts_that_cannot_tell(average):
    assert fused([np.inf, 0], average).scaled[0] > 50
    assert fused([-2, 0], average).scaled[0] < 1e-6
    assert fused([np.nan, 5], average).scaled[0] > 1
    assert np.isnan(fused([np.nan, 0.5], average).scaled[0])
    assert np.isnan(fused([np.nan, np.nan], average).scaled[0])
