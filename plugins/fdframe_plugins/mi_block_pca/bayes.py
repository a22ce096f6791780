"""Bayesian fusion of the blocks' scores, in Ge and Song's form.

With r a block's statistic over its limit, ``P(x | normal) = exp(-r)`` and ``P(x | fault) = exp(-1 / r)``, and the
prior of a fault is the false alarm rate. Both likelihoods underflow, so all is worked in logarithms.
"""

import math
from collections.abc import Mapping
from typing import Literal

import attrs
import numpy as np

from fdframe.plugin import Context, Floats, Score, setting


@attrs.frozen
class Bayes:
    """Averages the parts' evidence of a fault, weighting each by how well a fault would explain it."""

    average: Literal["odds", "probability"] = setting(
        "odds", "What is averaged. The paper's probability stops growing at 1; the odds keep growing with the fault."
    )

    def fuse(self, parts: Mapping[str, Score], context: Context, /) -> Score:
        ratios = np.array([part.scaled for part in parts.values()])
        if self.average == "odds":
            value, limit = equivalent_ratio(ratios), 1.0
        else:
            value, limit = contributions(ratios, context.false_alarms).sum(axis=0), context.false_alarms
        if (unknown := np.isnan(ratios).any(axis=0)).any():  # Some parts can show a fault, but not that there is none.
            value = np.where(unknown & ~(value > limit), np.nan, value)
        return Score(value, limit, parts=parts)


def contributions(ratios: Floats, prior: float) -> Floats:
    """``BIC_b = P_b(x | fault) P_b(fault | x) / sum_c P_c(x | fault)``, for blocks x rows of ratios."""
    log_weights, evidence = _weights_and_evidence(ratios)
    return np.asarray(np.exp(log_weights - np.logaddexp(0, math.log((1 - prior) / prior) - evidence)))


def equivalent_ratio(ratios: Floats) -> Floats:
    """The ratio s at which a lone block would have the blocks' weighted mean odds of a fault.

    That is ``exp(s - 1 / s) = sum_b w_b exp(r_b - 1 / r_b)``. Near the limit, odds and probability are alike, so
    s passes 1 about where the paper's statistic passes the prior. Far past it, s follows the worst block.
    """
    log_weights, evidence = _weights_and_evidence(ratios)
    return np.asarray(np.exp(np.arcsinh(_log_sum(log_weights + evidence) / 2)))


def _weights_and_evidence(ratios: Floats) -> tuple[Floats, Floats]:
    """The logarithms of each block's weight and likelihood ratio. A block that cannot tell gets no weight."""
    ratios = np.minimum(np.fmax(ratios, 1e-12), 1e300)
    fault = -1 / ratios
    return fault - _log_sum(fault), ratios + fault


def _log_sum(logarithms: Floats) -> Floats:
    top = logarithms.max(axis=0)
    return np.asarray(top + np.log(np.exp(logarithms - top).sum(axis=0)))
