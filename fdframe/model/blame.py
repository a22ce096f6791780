"""The core's own blame, for any detector: the smallest set of tags that accounts for faulty rows."""

import numpy as np

from fdframe.contract.findings import Blame
from fdframe.contract.table import Floats, Table
from fdframe.model.lead_in import LeadIn
from fdframe.model.trained import Trained
from fdframe.model.yardstick import Yardstick
from fdframe.numerics import sparse
from fdframe.numerics.relations import Relations

FEWEST_TO_SWING = 4
TRIAL_ROWS = 64
TRIAL_TAGS = 64
"""The detector is asked about so many rows, and so many of the likeliest tags."""


def blame(
    rows: Table, trained: Trained, yardstick: Yardstick, lead_in: LeadIn | None = None, insist: bool = True
) -> list[Blame]:
    """The tags that swing, those that have shifted, and any more that the detector needs put right.

    Where no tag stands out, ``insist`` names the likeliest.
    """
    relations = trained.relations
    rows = _without_tail(rows, relations)
    z = relations.standardize(rows.values)
    # Next to a vast fault, rounding alone would pass for more of them.
    rounding = 1e-20 * float(np.abs(z).max()) ** 2 * float(relations.precision.max())
    precision, pulls = sparse.without_filled(relations.precision, z @ relations.precision, rows)
    for_mean, thresholds = yardstick.for_mean(len(rows))
    for_mean, mean_pull = sparse.without_filled(for_mean, z.mean(axis=0, keepdims=True) @ for_mean, rows)
    by_row, chosen = yardstick.for_mean(1)[1], []
    if len(rows) >= FEWEST_TO_SWING:
        by_row = yardstick.for_spread(len(rows))
        chosen = sparse.smallest_set(precision, pulls - pulls.mean(axis=0), by_row + rounding)
    for_mean, mean_pull = sparse.setting_free(for_mean, mean_pull, chosen)
    chosen += sparse.smallest_set(for_mean, mean_pull, thresholds + rounding * len(rows))
    if not (chosen or insist):
        return []
    suspicion = sparse.gains(precision, pulls, chosen)[0] / by_row
    chosen = _satisfy_detector(trained, rows, chosen, suspicion, lead_in)
    chosen = chosen or [int((sparse.gains(for_mean, mean_pull, [])[0] / thresholds + suspicion).argmax())]
    return sparse.ranked(sparse.blame(precision, pulls, by_row, chosen, rows, relations.spread)[: sparse.MOST_TAGS])


def _without_tail(rows: Table, relations: Relations) -> Table:
    """A detector that averages exceeds for a few rows after a fault. Those would make a shift look like a swing."""
    size = (relations.pulls(rows.values) * relations.standardize(rows.values)).sum(axis=1)
    calm = size[: -len(size) // 4 - 1 : -1] < 0.4 * np.median(size)
    return rows.take(slice(len(rows) - int(np.logical_and.accumulate(calm).sum()))) if len(rows) >= 12 else rows


def _satisfy_detector(
    trained: Trained, rows: Table, chosen: list[int], suspicion: Floats, lead_in: LeadIn | None
) -> list[int]:
    """Add tags while the detector still objects to rows in which the chosen ones have their expected values.

    This finds what one Gaussian cannot see, such as a broken curve or a change in dynamics, for any detector.
    """
    places, half = np.arange(len(rows)), TRIAL_ROWS // 2
    rows = rows.take((places < half) | (np.abs(places - max(len(rows) // 2, 3 * half // 2) + 0.5) < half // 2))

    def excess(sets: list[list[int]]) -> Floats:
        """Sets x rows: the logarithm of the score, where it is over 1, with each set of tags put right."""
        holes = np.zeros((len(sets), *rows.values.shape), bool) | (False if rows.filled is None else rows.filled)
        for place, tags in enumerate(sets):
            holes[place][:, tags] = True
        values = np.where(holes, np.nan, rows.values).reshape(-1, len(rows.tags))
        table = trained.table(values, np.tile(np.r_[True, rows.starts[1:]], len(sets)))
        scores = lead_in.scores(table, len(sets), trained.pipeline) if lead_in else trained.pipeline.score(table).scaled
        return np.log(np.clip(np.nan_to_num(scores), 1, 1e300)).reshape(len(sets), -1)

    before, now = excess([[], chosen])
    candidates = [int(j) for j in np.argsort(-suspicion, kind="stable")[:TRIAL_TAGS] if suspicion[j] > 0]
    tolerated = max(np.count_nonzero(before) / 4, len(rows) / 10)  # Normal rows exceed now and then.
    while candidates and len(chosen) < sparse.MOST_TAGS and np.count_nonzero(now) > tolerated:
        trials = excess([[*chosen, tag] for tag in candidates])
        best = int(trials.sum(axis=1).round(9).argmin())
        if trials[best].sum() > 0.8 * now.sum():
            break
        chosen, now = [*chosen, candidates.pop(best)], trials[best]
    return chosen
