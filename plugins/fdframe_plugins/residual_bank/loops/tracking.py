"""What is left of each residual once trends and the load have explained all that they can."""

import numpy as np

from fdframe.plugin import Bools, Floats, Ints
from fdframe_plugins.residual_bank.loops import TINY, inlined, loop
from fdframe_plugins.residual_bank.loops.motion import ranked

AGE, SMOOTH, UNREST, PENDING, OFFSET, HELD, HELD_FOR, SPEED_BEFORE, MIDDLE, ABOVE, BELOW, BASE, LEAP = range(13)
MEMORIES = 13
"""What ``follow_load`` remembers of each residual."""
NET, GROSS, NOISE, WANDER, SPREAD = range(5)
"""The rows of ``Exposure.gains``."""

PER_NOVELTY, PER_JOLT, PER_LURCH, PER_SPEED = 6.0, 4.0, 4.0, 3.0
"""A tag may move by several times what most tags do, and so may the error of a relation."""
PER_TYPICAL = 6.0
"""After a seam, the load explains an error of up to this many times that of most relations."""
STEP, STANDING = 5.0, 3.0
"""In a residual's own deviations: a step, and an error that stands."""
QUICK, SETTLING, FOLLOWING, SWAY = 4, 8, 12, 64
"""Spans, in rows."""


@loop
def follow_load(
    r: Floats,
    doubt: Floats,
    beyond: Floats,
    starts: Bools,
    moves: Floats,
    familiar: float,
    calm: float,
    credible_up_to: float,
    gains: Floats,
    state: Floats,
) -> Floats:
    """Take from the residuals ``r`` the offset that the load explains, and add its lurch to the ``doubt``.

    The offset changes only as fast as the load moves, and reaches only as far as the load is from known points
    (plus ``beyond``). A step, or what appears while the load rests, is held as a fault and stays through later moves.
    Gives the height of the step that stands in each static residual, in multiples of its wander.
    """
    size = r.shape[1] // 3
    steps, stepped = np.zeros((len(r), size)), np.zeros(r.shape[1])
    for t in range(len(r)):
        novelty, jolt, lurch, speed = moves[t, 0], moves[t, 1], moves[t, 2], moves[t, 3]
        credible = novelty <= credible_up_to
        novelty, jolt = credible * max(novelty - familiar, 0.0), credible * PER_JOLT * max(jolt - calm / 2, 0.0)
        lurch, speed = credible * PER_LURCH * lurch, credible * PER_SPEED * speed
        typical = np.nan
        for i in range(r.shape[1]):
            for k in range(MEMORIES if starts[t] else 0):
                state[i, k] = 0.0
            x, net, band = r[t, i], gains[NET, i], doubt[t, i] + lurch * gains[GROSS, i]
            if np.isnan(x) or not net:
                doubt[t, i], stepped[i] = band, 0.0
                continue
            age = state[i, AGE] = state[i, AGE] + 1
            # A step is plainer in a tag's level than in its relation, which has other tags' noise too.
            with_level = size <= i < 2 * size and state[i - size, PENDING] != 0
            stepped[i] = _smooth(state, i, x, gains[NOISE, i], jolt * gains[GROSS, i], doubt[t, i], with_level)

            smooth, held, offset = state[i, SMOOTH], state[i, HELD], state[i, OFFSET]
            budget, reach = speed * net, PER_NOVELTY * novelty * net + credible * beyond[t, i]
            if age <= SETTLING:  # With no past to go by, the load explains only what other relations show too.
                if i >= size and np.isnan(typical):
                    typical = _typical_error(r[t, size : 2 * size], gains[NET, size : 2 * size])
                most = PER_TYPICAL * typical * net if i >= size else np.inf
                offset, budget = min(max(smooth, -most), most), np.inf
            else:
                offset += min(max(smooth - held - offset, -budget), budget)
            offset = state[i, OFFSET] = min(max(offset, -reach), reach)
            if i >= size and abs(smooth) < min(gains[WANDER, i], abs(smooth - offset) / 8):
                offset, state[i, OFFSET], held = smooth, smooth, 0.0  # The relation holds again as it is.
            left = smooth - offset
            if SETTLING * budget + band < max(abs(left), abs(held)):
                held = left if abs(left) > STANDING * gains[WANDER, i] else 0.0
            state[i, HELD_FOR] = state[i, HELD_FOR] + 1 if held else 0.0
            is_fresh = state[i, HELD_FOR] < (SETTLING if state[i, LEAP] else 2 * FOLLOWING)
            if not held:
                state[i, SPEED_BEFORE] = speed
            elif is_fresh and FOLLOWING * (speed - state[i, SPEED_BEFORE]) * net > abs(held):
                held = state[i, LEAP] = 0.0  # A few tags may lead a move. What the rest soon follow was no fault.
            state[i, HELD] = held
            if size <= i < 2 * size and (stepped[i] or state[i, LEAP]):
                own = stepped[i] if stepped[i - size] else 0.0
                steps[t, i - size] = _standing(state, i, left, own) / gains[WANDER, i]

            x -= offset if abs(left) < abs(smooth) else 0.0
            sway = max(1.0, min(_sway(state, i, x) / gains[SPREAD, i], 1 + 2 * novelty))
            r[t, i], doubt[t, i] = x / sway, (doubt[t, i] if held else band) / sway
    return steps


@loop
def _typical_error(static: Floats, net: Floats) -> float:
    """The median static residual, for each unit of its gain."""
    errors = np.abs(static / net)
    errors = errors[np.isfinite(errors)]
    return float(ranked(errors, len(errors) // 2)) if len(errors) else 0.0


@inlined
def _smooth(state: Floats, i: int, x: float, noise: float, jolt: float, doubt: float, with_level: bool) -> float:
    """Average a residual, and hold a step: a leap beyond its noise and recent unrest, that a second row confirms.

    Gives the step in the row that confirms it, and otherwise 0.
    """
    age, pending, step = state[i, AGE], state[i, PENDING], 0.0
    jump = x - state[i, SMOOTH] if age > 1 else 0.0
    if pending and jump / pending > 0.5:
        step, pending = (jump + pending) / 2, 0.0
        state[i, HELD] += step
        state[i, SMOOTH] += step
    else:
        least = max(STEP * max(noise, np.sqrt(state[i, UNREST])), jolt) + doubt
        pending = jump if age > SETTLING and not pending and (abs(jump) > least or with_level) else 0.0
        state[i, UNREST] += (min(abs(jump), least) ** 2 + TINY - state[i, UNREST]) / min(age, SETTLING)
    state[i, PENDING] = pending
    if not pending:
        state[i, SMOOTH] += (x - state[i, SMOOTH]) / min(age, QUICK)
    return step


@inlined
def _standing(state: Floats, i: int, left: float, step: float) -> float:
    """The height of a step away from the relation, until half of it is undone. ``left`` has this row's ``step``."""
    if step and not state[i, LEAP] and abs(left) > abs(left - step):
        state[i, BASE], state[i, LEAP] = left - step, step
    if (
        state[i, LEAP]
        and min((left - state[i, BASE]) / state[i, LEAP], 8 * abs(state[i, SMOOTH] / state[i, LEAP])) < 0.5
    ):
        state[i, LEAP] = 0.0
    return abs(left - state[i, BASE]) if state[i, LEAP] and not state[i, PENDING] else 0.0


@inlined
def _sway(state: Floats, i: int, x: float) -> float:
    """A residual's recent deviation, which at a new point is not known. A bias or a ramp strays to one side only."""
    age, stray = state[i, AGE], x - state[i, MIDDLE]
    state[i, MIDDLE] += stray / min(age, QUICK * QUICK)
    state[i, ABOVE] += (max(stray, TINY) - state[i, ABOVE]) / min(age, SWAY)
    state[i, BELOW] += (max(-stray, TINY) - state[i, BELOW]) / min(age, SWAY)
    return float(min(state[i, ABOVE], state[i, BELOW]) * np.sqrt(2 * np.pi))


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
