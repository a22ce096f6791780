"""Intervals and paired tests for a pooled ratio.

Rows of one run depend on each other, so the unit is the case: ``parts`` and ``wholes`` have a value for each.
"""

import numpy as np
from scipy.special import stdtr, stdtrit

from fdframe.contract.table import Floats

CONFIDENCE = 0.95


def influences(parts: Floats, wholes: Floats) -> tuple[Floats, Floats]:
    """``R = sum(parts) / sum(wholes)`` along the last axis, and each unit's first-order share of its error."""
    total = wholes.sum(axis=-1, keepdims=True)
    ratio = parts.sum(axis=-1, keepdims=True) / total
    return ratio[..., 0], (parts - ratio * wholes) / total


def standard_error(influence: Floats) -> Floats:
    """With equal wholes, this is the standard error of the mean. NaN for a single unit."""
    count = influence.shape[-1]
    return np.asarray(np.sqrt((influence**2).sum(axis=-1) * (count / (count - 1) if count > 1 else np.nan)))


def half_width(error: Floats, count: int) -> Floats:
    """Of Student's interval."""
    return np.asarray(error * stdtrit(max(count - 1, 1), (1 + CONFIDENCE) / 2))


def p_values(difference: Floats, error: Floats, count: int) -> Floats:
    """Two-sided, of the paired t test."""
    with np.errstate(divide="ignore", invalid="ignore"):
        t = np.where((difference == 0) & (error == 0), 0.0, np.abs(difference) / error)
    return np.asarray(2 * stdtr(max(count - 1, 1), -t))


def holm(p: Floats) -> Floats:
    """Holm's correction for making all these tests at once."""
    order, corrected = np.argsort(p), np.empty(len(p))
    corrected[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)
    return corrected
