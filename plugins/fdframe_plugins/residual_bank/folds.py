"""The training rows' signals, each stretch under relations that were chosen and fitted without it."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import attrs
import numpy as np

from fdframe.numerics.moments import chunks
from fdframe.plugin import Context, Floats, Table
from fdframe_plugins.residual_bank.habits import Habits
from fdframe_plugins.residual_bank.load import Exposure, Load
from fdframe_plugins.residual_bank.regressions import LAGS, Moments, Regressions
from fdframe_plugins.residual_bank.signals import Reading, Signals

FOLDS = 10
DOUBLE_CELLS = 1 << 22
"""The signals of a larger table are kept in single precision."""


@attrs.frozen(eq=False)
class Folds:
    data: Table
    whole: Signals
    """Fitted on every row."""
    parts: tuple[tuple[slice, Signals], ...]

    @classmethod
    def fit(cls, data: Table, fallback_spread: Floats, context: Context) -> Folds:
        habits = Habits.fit(data, fallback_spread)
        load, exposure = Load.fit(data, habits), Exposure.fit(data, habits)
        moments, parts = Moments.of(data, habits, slice(None)), []
        edges = [len(data) * k // FOLDS for k in range(FOLDS + 1)]
        for first, last in context.each("Fitting relations", list(pairwise(edges))):
            unseen = slice(max(first - LAGS, 0), last + LAGS)
            regressions = Regressions.fit(moments.without(Moments.of(data, habits, unseen)), habits)
            signals = Signals.of(habits, regressions, load.without(unseen, len(data)), exposure)
            parts.append((slice(first, last), signals))
        return cls(data, Signals.of(habits, Regressions.fit(moments, habits), load, exposure), tuple(parts))

    def readings(self) -> Iterator[tuple[int, slice, Reading]]:
        """Each fold's number, rows and reading, piece by piece.

        Folds choose different terms, so each one's residuals are rescaled to the spread of the whole fit's.
        """
        data, size = self.data, len(self.data.tags)
        for number, (fold, signals) in enumerate(self.parts):
            ratio = self.whole.regressions.spread / signals.regressions.spread
            ratio = np.concatenate([ratio, ratio[-size:]])
            first, state = max(fold.start - LAGS - 1, 0), signals.start()
            for piece in chunks(fold.stop - first, 4 * size):
                rows = slice(first + piece.start, first + piece.stop)
                starts = data.starts[rows].copy()
                starts[0] |= rows.start == first
                filled = None if data.filled is None else data.filled[rows]
                lead = max(fold.start - rows.start, 0)
                z, residuals, found, *rest = (x[lead:] for x in signals.read(data.values[rows], filled, starts, state))
                reading = Reading(z, residuals * ratio[: 2 * size], found * ratio, *rest)
                yield number, slice(rows.start + lead, rows.stop), reading

    def survey(self) -> Survey:
        rows, size = self.data.values.shape
        residuals, novelty = np.empty((rows, 2 * size), np.float32), np.empty(rows)
        kept = np.empty((rows, 4 * size), float if rows * size <= DOUBLE_CELLS else np.float32)
        counts, sums, squares = np.zeros((FOLDS, 4 * size)), np.zeros(4 * size), np.zeros(4 * size)
        steps: Floats | float = 0.0
        for number, at, reading in self.readings():
            steps = np.maximum(steps, reading.steps.max(axis=0, initial=0))
            residuals[at], novelty[at], kept[at] = reading.residuals, reading.novelty, reading.signals
            known = ~np.isnan(reading.signals)
            signals = np.where(known, reading.signals, 0.0)
            counts[number] += known.sum(axis=0)
            sums += signals.sum(axis=0)
            squares += np.einsum("ij,ij->j", signals, signals)
        total = np.maximum(counts.sum(axis=0), 1)
        return Survey(residuals, novelty, kept, counts, sums / total, np.sqrt(squares / total), np.asarray(steps))


@attrs.frozen(eq=False)
class Survey:
    """What one pass over the held-out signals shows."""

    residuals: np.ndarray
    """Every row's levels and static residuals, in single precision."""
    novelty: Floats
    signals: np.ndarray
    counts: Floats
    """Folds x signals: the rows in which each could be told."""
    mean: Floats
    rms: Floats
    steps: Floats
    """Each tag's highest step."""
