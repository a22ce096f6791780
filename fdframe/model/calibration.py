"""Sets one factor on a pipeline's final score, so that it keeps the false alarm rate that was asked for.

A method's own limit assumes independent Gaussian rows and a model without error, and plant data grants
neither. So the whole pipeline is refitted without each stretch of the training rows in turn, and the limit
goes where those held-out scores put it.
"""

import attrs
import numpy as np

from fdframe.contract.protocols import Context, Detector
from fdframe.contract.score import Score
from fdframe.contract.table import Floats, Table
from fdframe.errors import FitError, listing
from fdframe.model import steps
from fdframe.numerics.limits import empirical_limit
from fdframe.wiring.settings import setting

FEWEST_SCORES = 20
UPSET_RAISES = 5
"""Training rows are pointed out if the calmest three fifths would give a limit this many times lower."""


@attrs.frozen
class Folds:
    """Places the limit on scores of contiguous folds, each from a pipeline fitted without it."""

    count: int = setting(5, "How many folds. Each costs one more fit.", at_least=2, at_most=100)
    gap: int = setting(10, "Rows left out on each side of a fold, up to a quarter of its length.", at_least=0)

    def held_out(self, detector: Detector, data: Table, own: Score | None, context: Context, /) -> Score:
        if own is not None:
            return own
        rows, scores = np.arange(len(data)), np.empty(len(data))
        for fold in context.each("Calibrating", np.array_split(rows, min(self.count, len(data)))):
            gap = min(self.gap, len(fold) // 4)
            rest = data.take((rows < fold[0] - gap) | (rows > fold[-1] + gap))
            try:
                fitted, _ = steps.fit_step(detector, rest, context.trial(len(rest) / len(data)))
            except FitError as error:
                period = f"{data.when(fold[0])} to {data.when(fold[-1])}"
                raise FitError(f"to calibrate, the model is refitted without {period}, and then {error}") from None
            scores[fold] = steps.run(fitted, data.take(slice(fold[0], fold[-1] + 1))).scaled
        return Score(scores)


@attrs.frozen
class NoCalibration:
    """Keeps the method's own limits, which on plant data seldom keep the rate."""

    def held_out(self, detector: Detector, data: Table, own: Score | None, context: Context, /) -> None:
        return None


def factor_from(scores: Floats, data: Table, context: Context) -> float:
    """The limit on held-out ``scores``, which have a row for each row of ``data``."""
    known = scores[~np.isnan(scores)]
    if len(known) < FEWEST_SCORES:
        raise FitError(f"only {len(known)} held-out rows could be scored, too few to set a limit; give longer runs")
    limit = empirical_limit(known, context.false_alarms)
    if not np.isfinite(limit):
        raise FitError("too many held-out training rows score as infinitely bad to set a limit; choose another recipe")
    if limit <= 0:  # Nearly every normal row sits on the floor, so the method's own limit keeps the rate.
        return 1.0
    if not context.is_trial:
        _point_out_upsets(scores, limit, data, context)
    return limit


def _point_out_upsets(scores: Floats, limit: float, data: Table, context: Context) -> None:
    """An upset inside the training period raises the limit for good. Only the user knows if it was one."""
    fifths = [fifth[~np.isnan(fifth)] for fifth in np.array_split(scores, 5)]
    calm = np.concatenate(sorted(fifths, key=lambda fifth: fifth.max(initial=0))[:3])
    lower = empirical_limit(calm, context.false_alarms) if len(calm) >= FEWEST_SCORES else limit
    if not 0 < UPSET_RAISES * lower < limit:
        return
    high = np.flatnonzero(scores > np.sqrt(lower * limit))
    stretches = np.split(high, np.flatnonzero(np.diff(high) > len(scores) // 50) + 1)
    periods = listing((f"{data.when(rows[0])} to {data.when(rows[-1])}" for rows in stretches if len(rows)), 4)
    context.warn(
        f"Some training rows are unlike the rest, and make the model {limit / lower:,.0f} times less sensitive: "
        f"{periods}. If they were upsets, keep them out with --exclude."
    )
