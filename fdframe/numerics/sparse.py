"""The smallest set of tags that explains a quadratic statistic ``x' M x``.

Moving the tags S by ``f = inverse(M_SS) (M x)_S`` lowers the statistic by ``(M x)_S' f``: the set's
reconstruction-based contribution. The rows enter only as their pulls, ``M x``.
"""

from __future__ import annotations

from collections.abc import Sequence

import attrs
import numpy as np

from fdframe.contract.findings import Blame
from fdframe.contract.table import Floats, Table

MOST_TAGS = 20
"""No more tags than this are blamed for one fault."""
WINDOWS = (1, 4, 16, 64)
DOUBT = 0.02
"""The share of normal windows in which some tag would pass its threshold."""


@attrs.frozen(eq=False)
class Thresholds:
    """How much a tag must contribute, on average over a window, to stand out from normal operation."""

    usual: Floats
    """Each tag's mean contribution on normal rows."""
    multiples: Floats
    """For each of ``WINDOWS``, the multiple of that which the largest of all tags seldom passes."""

    @classmethod
    def fit(cls, contributions: Floats) -> Thresholds:
        """From single tags' contributions on normal rows (rows x tags, in time order)."""
        # Where a ridge hides a tag's noise, its contribution in training is near zero, and says nothing of new rows.
        usual = contributions.mean(axis=0)
        usual = np.maximum(usual, max(float(np.median(usual)), 1e-300))
        total = np.vstack([np.zeros(len(usual)), np.cumsum(contributions / usual, axis=0)])
        multiples = []
        for window in WINDOWS:
            width = max(min(window, len(contributions) // 8), 1)
            largest = (total[width:] - total[:-width]).max(axis=1) / width
            multiples.append(np.quantile(largest, 1 - DOUBT))
        return cls(usual, np.maximum(multiples, 2.0))

    def over(self, rows: int) -> Floats:
        """Each tag's threshold for a window of so many rows."""
        return self.usual * float(np.exp(np.interp(np.log(rows), np.log(WINDOWS), np.log(self.multiples))))


def gains(matrix: Floats, pulls: Floats, chosen: Sequence[int]) -> Floats:
    """How much each tag would lower the mean statistic: a column a tag, and a row for each of several cases.

    In row 0 it joins all the ``chosen`` tags. In row i + 1 it takes the place of the i-th of them, so there
    the i-th itself has the gain that it brings now.
    """
    diagonal, chosen = np.diag(matrix), list(chosen)
    rows, own = matrix[chosen], pulls[:, chosen]
    inverse = np.linalg.inv(rows[:, chosen] + np.diag(1e-14 * diagonal[chosen] + 1e-300))
    share, moves = inverse @ rows, own @ inverse
    pulls = pulls - own @ share
    left = diagonal - np.einsum("ij,ij->j", rows, share)
    power = np.einsum("ij,ij->j", pulls, pulls)
    # Letting member i go hands each tag ``back[i]`` of that member's move.
    back = share / np.maximum(np.diag(inverse), 1e-300)[:, None]
    power = np.vstack([power, power + 2 * back * (moves.T @ pulls) + back**2 * (moves**2).sum(axis=0)[:, None]])
    left = np.vstack([left, left + back * share])
    free = left > 1e-9 * diagonal + 1e-14 * diagonal.max()
    return np.where(free, np.maximum(power, 0) / len(pulls) / np.where(free, left, 1.0), 0.0)


def without_filled(matrix: Floats, pulls: Floats, rows: Table) -> tuple[Floats, Floats]:
    """The matrix and pulls with the tags that were never measured in ``rows`` left free, so that none is blamed."""
    return setting_free(matrix, pulls, [] if rows.filled is None else np.flatnonzero(rows.filled.all(axis=0)).tolist())


def setting_free(matrix: Floats, pulls: Floats, free: Sequence[int]) -> tuple[Floats, Floats]:
    """The matrix and pulls that are left when the tags ``free`` may take any value."""
    if not free:
        return matrix, pulls
    through = np.linalg.pinv(matrix[np.ix_(free, free)], hermitian=True) @ matrix[free]
    held = ~np.isin(np.arange(len(matrix)), free)
    return (matrix - matrix[:, free] @ through) * np.outer(held, held), (pulls - pulls[:, free] @ through) * held


def smallest_set(matrix: Floats, pulls: Floats, thresholds: Floats) -> list[int]:
    """The tags that lower the statistic most, when each must pay its threshold. There may be none.

    The best single tag is often a neighbour that stands in for several real faults which mask each other.
    So the search also starts from the best pair, and from many suspects at once.
    """
    if len(pulls) > pulls.shape[1]:  # Only the pulls' second moments matter, and these rows have the same.
        pulls = np.linalg.qr(pulls, mode="r") * np.sqrt(pulls.shape[1] / len(pulls))
    alone = gains(matrix, pulls, [])[0]
    suspects = [int(tag) for tag in np.argsort(-alone / thresholds, kind="stable")[: 2 * MOST_TAGS] if alone[tag] > 0]
    if not suspects:
        return []
    pairs = [(tag, gains(matrix, pulls, [tag])[0] - thresholds + alone[tag] - thresholds[tag]) for tag in suspects[:8]]
    first, profits = max(pairs, key=lambda pair: pair[1].max())
    starts = [[], list({first, int(profits.argmax())})]
    if np.linalg.cond(matrix[np.ix_(suspects, suspects)]) < 1e12:
        starts.append(suspects)

    def profit(chosen: list[int]) -> float:
        return explained(matrix, pulls, chosen) - float(thresholds[chosen].sum())

    return max((_climb(matrix, pulls, thresholds, start) for start in starts), key=profit)


def explained(matrix: Floats, pulls: Floats, chosen: Sequence[int]) -> float:
    """How much moving the ``chosen`` tags lowers the mean statistic."""
    return float(np.sum(_moves(matrix, pulls, chosen) * pulls[:, chosen]) / len(pulls)) if chosen else 0.0


def _climb(matrix: Floats, pulls: Floats, thresholds: Floats, chosen: list[int]) -> list[int]:
    """Drop a tag that does not pay, or else make the best swap or addition, until nothing helps."""
    chosen = list(chosen)
    for _ in range(8 * MOST_TAGS):
        profit = gains(matrix, pulls, chosen) - thresholds
        own = profit[np.arange(len(chosen)) + 1, chosen]
        if chosen and (own.min() <= 0 or len(chosen) > MOST_TAGS):
            del chosen[own.argmin()]
            continue
        better = profit - np.r_[0.0 if len(chosen) < MOST_TAGS else np.inf, own * (1 + 1e-6)][:, None]
        case, tag = np.unravel_index(better.argmax(), better.shape)
        if better[case, tag] <= 0:
            break
        chosen = [*(member for place, member in enumerate(chosen) if place != case - 1), int(tag)]
    return chosen


def _moves(matrix: Floats, pulls: Floats, chosen: Sequence[int]) -> Floats:
    return pulls[:, chosen] @ np.linalg.pinv(matrix[np.ix_(chosen, chosen)], hermitian=True)


def blame(
    matrix: Floats, pulls: Floats, thresholds: Floats, chosen: Sequence[int], rows: Table, scale: Floats
) -> list[Blame]:
    """The ``chosen`` tags of ``rows`` as findings, best first. ``scale`` is the plant units in one unit of x."""
    moves, found = _moves(matrix, pulls, chosen), []
    beside, *instead = gains(matrix, pulls, chosen)
    for place, (tag, gain) in enumerate(zip(chosen, instead, strict=True)):
        # Another tag is alike if it does as well in this one's place, and adds next to nothing beside it.
        as_good = (gain > 0) & (np.abs(gain - gain[tag]) <= min(0.2 * thresholds[tag], 0.1 * gain[tag]))
        as_good &= beside <= 0.2 * gain
        alike = tuple(rows.tags[other] for other in np.flatnonzero(as_good) if other != tag)
        deviation = moves[:, place] * scale[tag]
        change, amplitude = describe(deviation, rows.values[:, tag] - deviation)
        onset = _onset(moves[:, place], thresholds[tag] / max(matrix[tag, tag], 1e-300))
        delay = int(rows.times[onset] - rows.times[0]) if rows.times.dtype.kind == "i" else onset
        name, weight = rows.tags[tag], float(np.log1p(gain[tag] / thresholds[tag]))
        found.append(Blame(name, weight, amplitude, rows.units.get(name, ""), alike, change, delay))
    return ranked(found)


def ranked(found: Sequence[Blame]) -> list[Blame]:
    """Best first, with weights that add up to 1."""
    total = sum(one.weight for one in found)
    shared = [attrs.evolve(one, weight=one.weight / total if total else 1 / len(found)) for one in found]
    return sorted(shared, key=lambda one: -one.weight)


def describe(deviation: Floats, expected: Floats | None = None) -> tuple[str, float]:
    """The kind of change that measured less ``expected`` shows over time, and its size."""
    mean, size = float(deviation.mean()), float(np.sqrt(np.mean(deviation**2)))
    if len(deviation) >= 8 and deviation.var() > 0.1 * mean**2:

        def explained(by: Floats) -> float:
            by = by - by.mean()
            return float((deviation @ by) ** 2 / max(by @ by, 1e-300) / len(by) / deviation.var())

        time = np.linspace(0, 1, len(deviation))
        # A step part of the way in also rises with time, but a step fits it better than a line does.
        early = np.arange(1, len(deviation))
        step = np.cumsum(deviation - mean)[:-1] ** 2 / (early * (len(deviation) - early))
        trend, jump = explained(time), float(step.max() / deviation.var())
        if expected is not None and len(deviation) >= 16 and explained(expected) > max(trend, jump, 0.35):
            return "relation", size
        if trend > 0.4 and (trend > 0.9 * jump):
            return "drift", mean
        if jump > 0.6:
            return "shift", mean
    return ("noise", size) if abs(mean) < 0.5 * size else ("shift", mean)


def _onset(move: Floats, threshold: float) -> int:
    """The row from which a tag's squared move stays high: the lowest point of a cumulative sum."""
    power = np.minimum(move**2, 9 * np.mean(move**2))
    level = min(max(threshold, 0.1 * float(power.mean())), 0.5 * float(power.mean()))
    return int(np.r_[0, np.cumsum(np.minimum(power, 3 * level) - level)][:-1].argmin())
