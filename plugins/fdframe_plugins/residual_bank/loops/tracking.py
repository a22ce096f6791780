"""How the load moves, and what is left of each residual once the load has explained all that it can."""

import numpy as np

from fdframe.plugin import Bools, Floats, Ints
from fdframe_plugins.residual_bank.loops import loop

NOVELTY, JOLT, LURCH, SPEED = range(4)

MOST = 0.7
"""The load's motion is this quantile over its tags, so that faults in three tenths of them cannot fake it."""
NEAREST = 5
"""Novelty is the gap to the sixth nearest of 64 training points: a place passed through once is not known."""
QUICK, SLOW, SWAY = 4, 12, 64
"""Spans of exponential averages, in rows."""
FADE = 0.9

FARTHEST = 8.0
"""Past this novelty, what moved the tags is not taken for a change of load."""
PER_NOVELTY, PER_JOLT, PER_LURCH, PER_SPEED = 4.0, 6.0, 4.0, 3.0
"""A tag may move by several times what most tags do, and so may the error of a relation."""
STEP, STANDING = 5.0, 3.0
"""In deviations of a residual's noise: a step, and a deviation that stands."""
SETTLING = 8


@loop
def motion(z: Floats, starts: Bools, points: Floats, calm: float, state: Floats) -> Floats:
    """For each row of the load's tags: novelty, jolt, lurch and speed. ``points`` is tags x points.

    The jolt is the gap to the last few rows, and the lurch is its fading excess over ``calm``.
    """
    quick, slow, slower, lurch = state[0], state[1], state[2], state[3]
    size, count = points.shape
    out, gaps, distance, scratch = np.zeros((len(z), 4)), np.empty(size), np.empty(count), np.empty(count)
    rank = int(MOST * (size - 1))
    for t in range(len(z) if size else 0):
        for k in range(count):
            distance[k] = 0.0
        for j in range(size):
            x, places = z[t, j], points[j]
            if starts[t]:
                quick[j], slow[j], slower[j], lurch[j] = x, x, x, 0.0
            for k in range(count):
                distance[k] += abs(x - places[k])
        for k in range(count):
            scratch[k] = distance[k]
        wanted, near = _ranked(scratch, min(NEAREST, count - 1)), 0
        while near < count - 1 and distance[near] != wanted:
            near += 1
        for j in range(size):
            gaps[j] = abs(z[t, j] - points[j, near])
        out[t, NOVELTY] = _ranked(gaps, rank)
        for j in range(size):
            gaps[j] = abs(z[t, j] - quick[j])
            quick[j] += (z[t, j] - quick[j]) / QUICK
        out[t, JOLT] = _ranked(gaps, rank)
        out[t, LURCH] = lurch[0] = max(FADE * lurch[0], out[t, JOLT] - calm)
        for j in range(size):
            slow[j] += (z[t, j] - slow[j]) / SLOW
            slower[j] += (slow[j] - slower[j]) / SLOW
            gaps[j] = abs(slow[j] - slower[j]) / (SLOW - 1)
        out[t, SPEED] = _ranked(gaps, rank) + max(out[t, JOLT] - calm, 0.0) / QUICK
    return out


@loop
def _ranked(values: Floats, rank: int) -> float:
    """The value that sorting would put at ``rank``, found in place (numba's own partition copies)."""
    low, high = 0, len(values) - 1
    while low < high:
        pivot, i, j = values[rank], low, high
        while i <= j:
            while values[i] < pivot:
                i += 1
            while pivot < values[j]:
                j -= 1
            if i <= j:
                values[i], values[j] = values[j], values[i]
                i, j = i + 1, j - 1
        low, high = i if j < rank else low, j if rank < i else high
    return float(values[rank])


@loop
def follow_load(
    r: Floats,
    doubt: Floats,
    beyond: Floats,
    starts: Bools,
    moves: Floats,
    familiar: float,
    gains: Floats,
    state: Floats,
) -> None:
    """Take from the residuals ``r`` the offset that the load explains, and add its lurch to the ``doubt``.

    The offset changes only as fast as the load moves, and reaches only as far as the load is from known points
    (plus ``beyond``). What appears while the load rests is ``held`` as a fault, and stays through later moves.
    """
    net, gross, noise, spread = gains[0], gains[1], gains[2], gains[3]
    age, smooth, offset, held, since = state[0], state[1], state[2], state[3], state[4]
    middle, above, below = state[5], state[6], state[7]
    for t in range(len(r)):
        credible = moves[t, NOVELTY] <= FARTHEST
        novelty = credible * max(moves[t, NOVELTY] - familiar, 0.0)
        jolt, lurch = credible * PER_JOLT * moves[t, JOLT], credible * PER_LURCH * moves[t, LURCH]
        speed = credible * PER_SPEED * moves[t, SPEED]
        for i in range(r.shape[1]):
            if starts[t]:
                for k in range(len(state)):
                    state[k, i] = 0.0
            x, band = r[t, i], doubt[t, i] + lurch * gross[i]
            if np.isnan(x) or not net[i]:
                doubt[t, i] = band
                continue
            age[i] += 1
            settled = age[i] > SETTLING
            if settled and abs(x - smooth[i]) > max(STEP * noise[i], jolt * gross[i]) + doubt[t, i]:
                held[i] += x - smooth[i]
                smooth[i] = x
            smooth[i] += (x - smooth[i]) / min(age[i], QUICK)

            budget, reach = speed * net[i] if settled else np.inf, PER_NOVELTY * novelty * net[i] + beyond[t, i]
            offset[i] += min(max(smooth[i] - held[i] - offset[i], -budget), budget)
            offset[i] = min(max(offset[i], -reach), reach)
            left = smooth[i] - offset[i]
            if SETTLING * budget + band < max(abs(left), abs(held[i])):
                held[i] = left if abs(left) > STANDING * noise[i] else 0.0
            since[i] = since[i] + 1 if held[i] else 0.0
            # A few tags may lead a move. What the rest soon follow was no fault.
            if since[i] < SLOW and 2 * band > abs(held[i]):
                held[i] = 0.0
            if abs(left) < abs(smooth[i]):
                x -= offset[i]

            # Noise at a new point is unknown, so it is measured there. A bias or a ramp strays to one side only.
            stray = x - middle[i]
            middle[i] += stray / min(age[i], QUICK * QUICK)
            above[i] += (max(stray, 0.0) - above[i]) / min(age[i], SWAY)
            below[i] += (max(-stray, 0.0) - below[i]) / min(age[i], SWAY)
            sway = max(1.0, min(min(above[i], below[i]) * np.sqrt(2 * np.pi) / spread[i], 1 + 2 * novelty))
            r[t, i], doubt[t, i] = x / sway, (doubt[t, i] if held[i] else band) / sway


@loop
def follow_trends(r: Floats, starts: Bools, pace: Floats, counts: Bools, state: Floats) -> None:
    """Take from each trend's level an offset that starts at its first value, and follows it at up to ``pace``.

    A sharp turn against the trend is not followed, unless the tag ``counts`` and falls once, which is a reset.
    """
    offset, last, fell = state[0], state[1], state[2]
    for t in range(len(r)):
        for j in range(len(pace)):
            if starts[t]:
                offset[j], last[j], fell[j] = np.nan, np.nan, 0.0
            x = r[t, j]
            if pace[j] and not np.isnan(x):
                advance = (x - last[j]) * np.sign(pace[j]) * counts[j]
                if np.isnan(offset[j]):
                    offset[j] = x
                elif advance < -1 and not fell[j]:
                    offset[j] += x - last[j]
                last[j], fell[j] = x, advance < 0
                gap = x - offset[j]
                if gap * pace[j] > 0 or abs(gap) < 1:
                    offset[j] += min(max(gap, -abs(pace[j])), abs(pace[j]))
                r[t, j] = x - offset[j]


@loop
def signals(r: Floats, doubt: Floats, starts: Bools, before: Floats) -> Floats:
    """The residuals less their doubt, and then the roughness of the dynamic ones: the size of their last change."""
    size, count = len(before), r.shape[1]
    out = np.empty((len(r), count + size))
    for t in range(len(r)):
        for i in range(count):
            out[t, i] = r[t, i] - min(max(r[t, i], -doubt[t, i]), doubt[t, i])
        for j in range(size):
            x = out[t, count - size + j]
            out[t, count + j], before[j] = np.nan if starts[t] else abs(x - before[j]), x
    return out


@loop
def extrapolation(z: Floats, low: Floats, high: Floats, counted: Bools, terms: Ints, weights: Floats) -> Floats:
    """How much of each residual rests on the ``counted`` tags being outside their range, its own tag aside."""
    size = z.shape[1]
    out, outside, net = np.zeros((len(z), len(terms))), np.zeros(size), np.zeros(size)
    for t in range(len(z)):
        total = 0.0
        for j in range(size):
            outside[j] = counted[j] * min(max(z[t, j] - high[j], low[j] - z[t, j], 0.0), 100.0)
            total += outside[j]
        for i in range(size, len(terms) if total else 0):
            count = 0
            while count < terms.shape[1] and terms[i, count] >= 0:
                net[terms[i, count] % size] += weights[i, count]
                count += 1
            net[terms[i, 0]] = 0.0
            for k in range(count):
                j = terms[i, k] % size
                out[t, i] += abs(net[j]) * outside[j]
                net[j] = 0.0
    return out
