"""What each tag does in normal operation: how slowly it moves, and whether it drifts, counts or follows the load."""

from __future__ import annotations

import attrs
import numpy as np

from fdframe.numerics.moments import mean_and_spread
from fdframe.plugin import Bools, Floats, Table

SAMPLE_ROWS = 4096
DRIFTING = 0.1
"""A tag drifts if its autocorrelation time is over this share of the training rows."""
STRAIGHT = 0.95
"""The share of a tag's variance that time must explain for it to be a trend."""
SLOW_ROWS, SHARED = 20, 0.8
"""The autocorrelation time, and the correlation with another such tag, that mark a tag as following the load."""
FEWEST_LOAD_TAGS = 5
FEWEST_MOVES = 20
PACE = 3
"""A trend may go on at this many times its pace in training."""


@attrs.frozen(eq=False)
class Habits:
    """Each array has an entry for each tag. All but ``mean`` and ``spread`` are in deviations."""

    mean: Floats
    spread: Floats
    low: Floats
    high: Floats
    step: Floats
    """The smallest move."""
    noise: Floats
    """The root mean square move."""
    memory: Floats
    """The autocorrelation time, in rows."""
    rows: int
    pace: Floats
    """How far a trend may move in a row, and which way; 0 for other tags."""
    counts: Bools
    """Moves one way, but for resets."""
    noisy: Bools
    """Turns back at a quarter of its moves or more."""
    smooth: Bools
    """Hardly ever turns back, as when a historian draws lines between a few stored points."""
    follows_load: Bools
    sparse: Bools
    """Too often missing to explain other tags."""

    @classmethod
    def fit(cls, data: Table, fallback_spread: Floats) -> Habits:
        """``fallback_spread`` serves the tags that are constant in ``data``."""
        values, rows = data.values, len(data)
        mean, spread = mean_and_spread(values)
        low, high = values.min(axis=0), values.max(axis=0)
        spread = np.where(high > low, spread, fallback_spread)
        follows = ~data.starts[1:]
        moves = [_moves(np.diff(column)[follows] / scale) for column, scale in zip(values.T, spread, strict=True)]
        step, noise, turns, count, counting = np.array(moves).T
        sample = (values[:: stride(rows)] - mean) / spread
        memory = autocorrelation_time(sample, stride(rows))
        time = np.linspace(-1, 1, len(sample))
        with_time = time @ sample / len(sample) / time.std()
        straight, noisy = (with_time**2 > STRAIGHT) | (counting != 0), 4 * turns > count

        slow = (memory > SLOW_ROWS) | (memory > DRIFTING * rows)
        slow &= ~straight | noisy
        correlation = np.abs(sample.T @ sample[:, slow]) / len(sample)
        shared = slow & ((correlation > SHARED).sum(axis=1) > 1)
        load = shared | (slow & (memory > DRIFTING * rows))
        load &= shared.sum() >= FEWEST_LOAD_TAGS and 2 * load.sum() >= len(load)
        pace = PACE * np.where(counting != 0, counting, with_time * np.sqrt(12) / rows) * (straight & ~load)
        return cls(
            mean=mean,
            spread=spread,
            low=(low - mean) / spread,
            high=(high - mean) / spread,
            step=step,
            noise=noise,
            memory=memory,
            rows=rows,
            pace=pace,
            counts=counting != 0,
            noisy=noisy,
            smooth=(turns < 3) & (count > FEWEST_MOVES),
            follows_load=load,
            sparse=np.zeros(len(mean), bool) if data.filled is None else data.filled.mean(axis=0) > 0.1,
        )

    @property
    def slowness(self) -> Floats:
        return self.memory / self.rows

    @property
    def drifts(self) -> Bools:
        return self.slowness > DRIFTING

    @property
    def trends(self) -> Bools:
        return np.asarray(self.pace != 0)

    def standardize(self, values: Floats) -> Floats:
        return np.ascontiguousarray((values - self.mean) / self.spread)


def _moves(changes: Floats) -> tuple[float, float, int, int, float]:
    """One tag's smallest move, its RMS change, its turns, its moves, and for a counter its mean advance in a row."""
    moves = changes[np.abs(changes) > 1e-9]
    if not len(moves):
        return 0.0, 0.0, 0, 0, 0.0
    up = moves > 0
    forward = moves[up == (2 * up.sum() > len(up))]
    counts = len(moves) > FEWEST_MOVES and len(forward) >= 0.99 * len(moves)
    noise = float(np.sqrt(moves @ moves / len(changes)))
    turns = int((up[1:] != up[:-1]).sum())
    return float(np.abs(moves).min()), noise, turns, len(moves), counts * float(forward.sum()) / len(changes)


def stride(rows: int) -> int:
    """Every how many rows to sample, for statistics that need not see them all."""
    return -(-rows // SAMPLE_ROWS)


def autocorrelation_time(sample: Floats, every: int = 1) -> Floats:
    """``1 + 2 sum(rho)`` for each column, up to the first lag with no correlation. NaN counts as the mean.

    ``sample`` holds one row in ``every``, and the time is in rows of the whole.
    """
    from scipy.fft import irfft, next_fast_len, rfft

    length, times = next_fast_len(2 * len(sample), real=True), []
    for first in range(0, sample.shape[1], 64):
        series = sample[:, first : first + 64].T
        known = ~np.isnan(series)
        mean = np.nansum(series, axis=1, keepdims=True) / np.maximum(known.sum(axis=1, keepdims=True), 1)
        power = np.abs(rfft(np.where(known, series - mean, 0.0), length)) ** 2
        covariance = irfft(power, length)[:, : len(sample) // 2]
        rho = covariance[:, 1:] / np.maximum(covariance[:, :1], 1e-12)
        times.append(1 + 2 * every * (np.logical_and.accumulate(rho > 0, axis=1) * rho).sum(axis=1))
    return np.concatenate(times)
