"""A limit for each channel, such that all of them together keep the false alarm rate that was asked for.

Each channel is taken for a Student's t, with a scale and degrees of freedom from its held-out values. That turns it
into evidence, on which one level serves all channels. The level comes from scoring each fold on the others' scales.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import attrs
import numpy as np

from fdframe.plugin import Bools, Floats, Ints
from fdframe_plugins.residual_bank.folds import FOLDS, Folds, Survey
from fdframe_plugins.residual_bank.habits import Habits, autocorrelation_time, stride

SPANS = np.array([1.0, 4, 16, 64, 128])
WEIGHTS = np.array(
    [  # level, static, dynamic, roughness. One row's value and the roughness have heavier tails, and count for less.
        [0.8, 0.8, 0.8, 0.0],
        [1.0, 1.0, 1.0, 0.8],
        [0.0, 0.0, 1.0, 0.8],
        [0.0, 0.0, 1.0, 0.8],
        [0.0, 0.0, 1.0, 0.8],
    ]
)
FLOOR = 1e-3
"""No signal is trusted to better than this share of its tag's deviation."""
WANDER, UNCOVERED = 0.45, 0.19
"""How far a signal's mean may wander, in its deviations, once the slowest tag's memory is this share of training."""
FEW = 10
"""With fewer degrees of freedom, the held-out rows say nothing of a channel's tail."""
ROUGH_MEMORY = 1.45
"""The autocorrelation time of white noise's roughness, since two changes in a row share a value."""
STEP_MARGIN = 1.3
"""A standing step must be this much higher than noise gets at the rate asked, since it counts for many rows."""
BEYOND_PEAK = 8.0
"""A heavy tail takes no limit past this multiple of the worst held-out value, unless the signal is slow."""
GROSS = 300.0
"""So many deviations off, a tag is a fault whatever training showed."""
CACHED_CELLS = 1 << 16
WEAK = 0.45
"""A static residual that keeps this share of its tag's deviation drifts as the tag does."""


@attrs.frozen(eq=False)
class Limits:
    centre: Floats
    scale: Floats
    """``(signal - centre) / scale`` is what the channels average."""
    spans: Floats
    channels: Floats
    """Spans x signals; infinite where there is no channel."""
    give: float
    """The share of an event that is allowed to remain after it."""
    drifting: Ints
    pair: float
    """The limit on the second largest level among the ``drifting`` tags."""
    steps: Floats
    """The limit on each tag's standing step."""

    @classmethod
    def fit(cls, folds: Folds, survey: Survey, rate: float) -> Limits:
        from fdframe_plugins.residual_bank.loops.averaging import evidence

        habits, (rows, size) = folds.whole.habits, folds.data.values.shape
        centre, scale = _standard(folds, survey)
        squares, peaks = np.zeros((2, FOLDS, len(SPANS), 4 * size))
        for fold, channels in _channels(folds, survey, centre, scale):
            squares[fold] += np.einsum("tsi,tsi->si", channels, channels)
            peaks[fold] = np.maximum(peaks[fold], np.maximum(channels.max(axis=0), -channels.min(axis=0)))
        counts, memory = survey.counts[:, None], _memory(folds, survey)
        dof = _degrees_of_freedom(squares / np.maximum(counts, 1), rows / memory, habits)
        weights = np.repeat(WEIGHTS, size, axis=1) * (survey.counts.sum(axis=0) >= FEW)
        weights[:, size:] *= np.tile(~habits.trends, 3)
        weights *= _tried_spans(folds.data.starts)[:, None]

        def spread(chosen: np.ndarray) -> Floats:
            variance = squares[chosen].sum(axis=0) / np.maximum(counts[chosen].sum(axis=0), 1)
            return _spread(variance, peaks[chosen], memory, rows)

        gains = [weights / spread(np.arange(FOLDS) != fold) for fold in range(FOLDS)]
        held_out = [evidence(channels, gains[fold], dof) for fold, channels in _channels(folds, survey, centre, scale)]
        level = tail_quantile(np.concatenate(held_out), rate)
        # Held-out rows cannot show how far an average that outlasts a fold strays. The union bound stands in.
        untried = (dof < FEW) | (2 * FOLDS * SPANS[:, None] > max(rows, 2 * FOLDS))
        levels = np.where(untried, max(level, math.log(size / rate)), level)
        # Training that is short beside the slowest tag has not shown how far the plant wanders.
        wander = WANDER * min(float(habits.slowness[~habits.counts].max(initial=0)) / UNCOVERED, 1) ** 2
        t = np.sqrt(dof * np.expm1(np.minimum(2 * levels / (dof - 0.5), 100)))
        deviation = np.hypot(spread(np.arange(FOLDS)), wander)
        most = np.maximum(BEYOND_PEAK * peaks.max(axis=0), deviation * np.sqrt(2 * levels))
        most[:, (rows / memory < FEW) | np.tile(habits.smooth, 4)] = np.inf
        with np.errstate(divide="ignore"):
            limits = np.minimum(deviation * t, most) / weights
        limits[0, :size] = np.minimum(limits[0, :size], GROSS / np.maximum(scale[:size], 1))
        # In a plant that changes load, its moves account for both of these.
        steady = not habits.follows_load.any()
        drifting = np.flatnonzero(habits.drifts & steady)
        pair, steps = pair_limit(len(drifting), rate), step_limits(survey.steps, habits, rate)
        return cls(centre, scale, SPANS, limits, wander * steady, drifting, pair, steps)


def _tried_spans(starts: Bools) -> Bools:
    """The spans whose averages had filled, since the last seam, for long enough to show how far they stray."""
    rows = np.arange(len(starts))
    age = rows - np.maximum.accumulate(rows * starts) + 1
    return np.array([span == 1 or np.count_nonzero(age >= 2 * span) >= span for span in SPANS])


def _standard(folds: Folds, survey: Survey) -> tuple[Floats, Floats]:
    """Each signal's centre and scale. What the load excused in the folds does not narrow a scale."""
    habits, size = folds.whole.habits, len(folds.data.tags)
    least = np.concatenate([folds.whole.regressions.spread, np.zeros(size)])
    least[:size] *= ~(habits.trends & habits.noisy)
    return np.where(np.arange(4 * size) < 3 * size, 0.0, survey.mean), np.maximum(survey.rms, least) + FLOOR


def _channels(folds: Folds, survey: Survey, centre: Floats, scale: Floats) -> Iterator[tuple[int, Floats]]:
    from fdframe_plugins.residual_bank.loops.averaging import averages

    state = np.zeros((len(SPANS), len(scale)))
    step = max(CACHED_CELLS // state.size, 8)
    for fold, (rows, _) in enumerate(folds.parts):
        for first in range(rows.start, rows.stop, step):
            some = slice(first, min(first + step, rows.stop))
            yield fold, averages((survey.signals[some] - centre) / scale, folds.data.starts[some], SPANS, state)


def _memory(folds: Folds, survey: Survey) -> Floats:
    """Each signal's autocorrelation time. Excusing the load must not make a slow tag look quick."""
    habits, size = folds.whole.habits, len(folds.data.tags)
    every = stride(habits.rows)
    level, static, dynamic = autocorrelation_time(survey.signals[::every, : 3 * size].astype(float), every).reshape(
        3, size
    )
    weak = (folds.whole.regressions.spread[size : 2 * size] > WEAK) & habits.follows_load
    level = np.maximum(level, habits.memory)
    return np.concatenate([level, np.maximum(static, habits.memory * weak), dynamic, ROUGH_MEMORY * dynamic])


def _degrees_of_freedom(variances: Floats, independent: Floats, habits: Habits) -> Floats:
    """Few where a signal is slow, or where its variance differs from fold to fold (after Satterthwaite).

    So a tag that was wild once gets a wide limit of its own, and does not blind the others.
    """
    fast = variances[:, :2] + 1e-9
    steady = 6 * FOLDS * fast.mean(axis=0) ** 2 / (fast.var(axis=0, ddof=1) + 1e-12)
    dof = np.maximum(np.minimum(independent / 2, steady[np.minimum(np.arange(len(SPANS)), 1)]), 2.0)
    return np.where(np.tile(habits.smooth, 4), 1.0, dof)


def _spread(variance: Floats, peaks: Floats, memory: Floats, rows: int) -> Floats:
    """Each channel's scale: its RMS and the uncertainty of its mean, or what its peaks imply if that is more.

    A long average has few independent values, so it is not believed to be calmer than the shorter ones imply.
    """
    from scipy.special import ndtri

    window = 2 * SPANS[:, None] - 1
    long_run = np.maximum.accumulate(np.maximum(variance * window, 0.25))
    rank = min(1 + rows // 5000, FOLDS // 2)
    by_peak = np.sort(peaks, axis=0)[-rank] / -ndtri(rank / 2 / max(rows, 1000))
    return np.asarray(np.maximum(np.sqrt(long_run / window + long_run[0] * memory / rows), by_peak))


def tail_quantile(values: Floats, rate: float) -> float:
    """The value passed at ``rate``, from an exponential tail. The tail's top tenth counts only as being there."""
    top = max(min(max(10 * rate, 100 / len(values)), 0.1), min(2 * rate, 1.0))
    knee, cap = np.quantile(values, [1 - top, 1 - top / 10])
    tail = values[values > knee]
    mean_excess = (np.minimum(tail, cap) - knee).sum() / max((tail < cap).sum(), 1)
    return max(float(knee + mean_excess * math.log(top / rate)), 0.1)


def pair_limit(count: int, rate: float) -> float:
    """How many training deviations two of ``count`` drifting tags may stray at once.

    One may go almost anywhere. The formula lies a quarter above what independent random walks reach at this rate
    in twice the training period.
    """
    return 0.75 * math.log2(2 * max(count, 2)) * math.log(1 / min(rate, 0.1))


def step_limits(seen: Floats, habits: Habits, rate: float) -> Floats:
    """A lone step is a fault, however loose the tag's relations, in a plant whose tags took next to none in training.

    Where several did, the others will too, so steps are then left to the ordinary channels.
    """
    if not len(seen):
        return seen
    height = STEP_MARGIN * math.sqrt(2 * math.log(len(seen) / rate))
    analogue, stepped = habits.noisy & ~habits.trends & (habits.step < habits.noise), seen >= height / 2
    is_rare = 10 * np.count_nonzero(analogue & stepped) <= np.count_nonzero(analogue)
    return np.where(analogue & ~stepped & is_rare, height, np.inf)
