"""The training rows' signals, each stretch under relations that were chosen and fitted without it."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import attrs
import numpy as np

from fdframe.numerics.moments import chunks
from fdframe.numerics.threads import share_out
from fdframe.plugin import Context, Floats, Table
from fdframe_plugins.residual_bank.habits import Habits
from fdframe_plugins.residual_bank.load import Exposure, Load
from fdframe_plugins.residual_bank.regressions import LAGS, Moments, Regressions
from fdframe_plugins.residual_bank.signals import Reading, Signals

FOLDS = 10
SHARED_CELLS = 1 << 18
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
        moments, parts = Moments.of(data, habits, slice(None)), dict[int, tuple[slice, Signals]]()

        def fit_without(number: int) -> None:
            first, last = (len(data) * k // FOLDS for k in (number, number + 1))
            unseen = slice(max(first - LAGS, 0), last + LAGS)
            regressions = Regressions.fit(moments.without(Moments.of(data, habits, unseen)), habits)
            signals = Signals.of(habits, regressions, load.without(unseen, len(data)), exposure)
            parts[number] = slice(first, last), signals

        _for_each(context.each("Fitting relations", range(FOLDS)), fit_without, data)
        whole = Signals.of(habits, Regressions.fit(moments, habits), load, exposure)
        return cls(data, whole, tuple(parts[number] for number in range(FOLDS)))

    def readings(self, number: int) -> Iterator[tuple[slice, Reading]]:
        """One fold's rows and reading, piece by piece.

        Folds choose different terms, so each one's residuals are rescaled to the spread of the whole fit's.
        """
        data, size, (fold, signals) = self.data, len(self.data.tags), self.parts[number]
        ratio = self.whole.regressions.spread / signals.regressions.spread
        ratio = np.concatenate([ratio, ratio[-size:]])
        first, state = max(fold.start - LAGS - 1, 0), signals.start()
        for piece in chunks(fold.stop - first, 16 * size):
            rows = slice(first + piece.start, first + piece.stop)
            starts = data.starts[rows].copy()
            starts[0] |= rows.start == first
            filled = None if data.filled is None else data.filled[rows]
            lead = max(fold.start - rows.start, 0)
            z, residuals, found, *rest = (x[lead:] for x in signals.read(data.values[rows], filled, starts, state))
            yield slice(rows.start + lead, rows.stop), Reading(z, residuals * ratio[: 2 * size], found * ratio, *rest)

    def survey(self) -> Survey:
        rows, size = self.data.values.shape
        residuals, novelty = np.empty((rows, 2 * size), np.float32), np.empty(rows)
        kept = np.empty((rows, 4 * size), float if rows * size <= DOUBLE_CELLS else np.float32)
        counts, sums, squares = np.zeros((3, FOLDS, 4 * size))
        steps = np.zeros((FOLDS, size if len(self.whole.load.columns) else 0))

        def read(number: int) -> None:
            for at, reading in self.readings(number):
                steps[number] = np.maximum(steps[number], reading.steps.max(axis=0, initial=0))
                residuals[at], novelty[at], kept[at] = reading.residuals, reading.novelty, reading.signals
                known = ~np.isnan(reading.signals)
                signals = np.where(known, reading.signals, 0.0)
                counts[number] += known.sum(axis=0)
                sums[number] += signals.sum(axis=0)
                squares[number] += np.einsum("ij,ij->j", signals, signals)

        _for_each(iter(range(FOLDS)), read, self.data)
        total = np.maximum(counts.sum(axis=0), 1)
        mean, rms = sums.sum(axis=0) / total, np.sqrt(squares.sum(axis=0) / total)
        return Survey(residuals, novelty, kept, counts, mean, rms, steps.max(axis=0))


def _for_each(numbers: Iterator[int], work: Callable[[int], None], data: Table) -> None:
    """Threads pay only on a large table."""
    if data.values.size > SHARED_CELLS:
        share_out(numbers, work)
    else:
        for number in numbers:
            work(number)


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
