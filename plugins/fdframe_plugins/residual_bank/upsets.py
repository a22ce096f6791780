"""Finds upsets in the training rows: short, rare stretches far from all the rest, from which the plant comes back.

A new operating point is no upset. It stays in, so that the limits allow for the plant visiting others like it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fdframe.plugin import Bools, Floats, Ints
from fdframe_plugins.residual_bank.folds import Folds, Survey
from fdframe_plugins.residual_bank.habits import stride

MOST = 0.1
"""At most this share of the training rows is left out."""
FAR = 2.5
"""In spans from the 10% to the 90% quantile, from their middle: 6.4 deviations of a Gaussian."""
APART = 10
"""Far rows closer than this belong to one stretch."""
RARE = 3
"""A residual that is far in more stretches than this, for each 10,000 rows, is so by nature."""


class Upset(NamedTuple):
    start: int
    stop: int
    tags: list[int]
    """The tags that were far, the farthest first."""


def find_upsets(folds: Folds, survey: Survey) -> list[Upset]:
    """Where too many rows are far, as in a plant that is never calm, only the worst count."""
    (rows, size), habits = folds.data.values.shape, folds.whole.habits
    severity, far = np.zeros(rows), {}
    for i, residual in enumerate(survey.residuals.T):
        step = habits.step[i % size]
        # What is left of a smooth trend is only its follower's lag.
        watched = step < 1 and (habits.noisy[i % size] or not habits.trends[i % size])
        if watched and len((found := _far_rows(residual, step))[0]):
            far[i] = found
            severity[found[0]] += np.log(found[1] / 2)
    for least in (0, *np.quantile(severity, np.linspace(1 - 2 * MOST, 0.99, 20))):
        stretches = _stretches(np.flatnonzero(severity > least))
        if sum(stop - start for start, stop in stretches) <= 2 * MOST * rows:
            candidates = (Upset(start, stop, _tags_in(far, start, stop, size)) for start, stop in stretches)
            upsets = [one for one in candidates if _comes_back(one, folds, survey) and not _is_switching(one, folds)]
            if sum(one.stop - one.start for one in upsets) <= MOST * rows:
                return upsets
    return []


def rows_outside(upsets: list[Upset], rows: int) -> Bools:
    """The rows to keep. An upset's flanks go with it, since it builds up and dies down."""
    keep = np.ones(rows, bool)
    for start, stop, _ in upsets:
        keep[max(start - 2, 0) : stop + 2] = False
    return keep


def _far_rows(residual: Floats, step: float) -> tuple[Ints, Floats]:
    """The rows of one residual's rare excursions that go twice as far as any other row, and their distances."""
    sample = residual[:: stride(len(residual))]
    sample = np.sort(sample[~np.isnan(sample)])
    if not len(sample) or (span := max(sample[-1 - len(sample) // 10] - sample[len(sample) // 10], step)) < 1e-3:
        return np.zeros(0, np.int64), np.zeros(0)
    distance = np.abs(residual - (sample[-1 - len(sample) // 10] + sample[len(sample) // 10]) / 2) / span
    far = distance > FAR
    stretches = _stretches(np.flatnonzero(far))
    if stretches:
        rest = distance.copy()
        for start, stop in stretches:
            rest[max(start - APART, 0) : stop + APART] = 0
        rare, usual = len(stretches) <= RARE * max(1, len(residual) / 10_000), np.fmax.reduce(rest, initial=0)
        for start, stop in stretches:
            far[start:stop] &= rare and np.nanmax(distance[start:stop]) >= 2 * usual
    return np.flatnonzero(far), distance[far]


def _stretches(rows: Ints) -> list[tuple[int, int]]:
    if not len(rows):
        return []
    ends = np.flatnonzero(np.diff(rows) > APART)
    return list(zip(rows[np.r_[0, ends + 1]].tolist(), (rows[np.r_[ends, -1]] + 1).tolist(), strict=True))


def _tags_in(far: dict[int, tuple[Ints, Floats]], start: int, stop: int, size: int) -> list[int]:
    peaks = np.zeros(2 * size)
    for i, (rows, distance) in far.items():
        peaks[i] = distance[slice(*np.searchsorted(rows, [start, stop]))].max(initial=0)
    peaks = np.maximum(peaks[:size], peaks[size:])
    return [int(j) for j in np.argsort(-peaks) if peaks[j]]


def _comes_back(upset: Upset, folds: Folds, survey: Survey) -> bool:
    """Whether the training goes on after it, with the load at a known point on either side."""
    start, stop = upset.start, upset.stop
    familiar = folds.whole.load.familiar
    known = familiar + max((survey.novelty[start:stop].max() - familiar) / 4, familiar)
    sides = survey.novelty[max(start - APART, 0) : start], survey.novelty[stop : stop + APART]
    # A long opening stretch that most tags share may be the plant's other operating point.
    if not start and stop > 2 * APART and 2 * len(upset.tags) > len(folds.data.tags):
        return False
    return 2 * len(sides[1]) > APART and all(np.median(side) <= known for side in sides if len(side))


def _is_switching(upset: Upset, folds: Folds) -> bool:
    """Whether it is only equipment that seldom runs: an on/off tag is in its rare state, and most tags are calm."""
    habits = folds.whole.habits
    z = habits.standardize(folds.data.values[upset.start : upset.stop])
    rare = np.abs(z[:, habits.step >= 1]) > 3
    return bool((rare.mean(axis=0) >= 0.5).any()) and 2 * len(upset.tags) < z.shape[1]
