"""Channels: exponential averages of each standardised signal over several spans."""

import numpy as np

from fdframe.plugin import Bools, Floats, Ints
from fdframe_plugins.residual_bank.loops import TINY, loop

KINDS, ROUGHNESS = 4, 3
FAST = 2
"""The first two spans are fast, and the rest slow."""
PLAIN = 1.3
"""A channel at this share of its limit sees a fault plainly."""
SLACK_SPAN = 256


@loop
def _averaged(mean: float, x: float, s: int, span: float, least_clip: float) -> float:
    """Slow averages clip what they take in, so that a few wild rows do not fill them."""
    clip = max(least_clip, 4.0 if s >= FAST else 20.0) if s else np.inf
    return mean + (min(max(x, -clip), clip) - mean) * (1 / span)


@loop
def averages(u: Floats, starts: Bools, spans: Floats, state: Floats) -> Floats:
    """Rows x spans x signals, with 0 where a signal is NaN."""
    out = np.zeros((len(u), len(spans), u.shape[1]))
    for t in range(len(u)):
        for s in range(len(spans)):
            for i in range(u.shape[1]):
                if starts[t]:
                    state[s, i] = 0.0
                if not np.isnan(u[t, i]):
                    out[t, s, i] = state[s, i] = _averaged(state[s, i], u[t, i], s, spans[s], 0.0)
    return out


@loop
def evidence(channels: Floats, gain: Floats, dof: Floats) -> Floats:
    """Each row's largest ``(v - 1/2) / 2 ln(1 + x^2 / v)``: about minus the log of the tail of Student's t."""
    out, signed = np.zeros(len(channels)), channels.shape[2] // KINDS * ROUGHNESS
    for t in range(len(channels)):
        best = 0.0
        for s in range(len(gain)):
            for i in range(gain.shape[1]):
                x = channels[t, s, i] * gain[s, i]
                if x * x > 2 * best and (x > 0 or i < signed):
                    best = max(best, (dof[s, i] - 0.5) / 2 * np.log1p(x * x / dof[s, i]))
        out[t] = best
    return out


@loop
def watch(u: Floats, starts: Bools, spans: Floats, limits: Floats, give: float, state: Floats) -> Floats:
    """Kinds x rows: the largest of each kind's channels, as a share of its limit. Roughness counts upward only.

    So that an event ends with its fault, no average stores a row that a faster one sees plainly, or more than it
    needs to stay over its limit. A plant that wanders does not come back to quite the same place after an event,
    and gets the share ``give`` of the event as slack, which fades.
    """
    size, slack = u.shape[1] // KINDS, state[len(spans)]
    out = np.zeros((KINDS, len(u)))
    for t in range(len(u)):
        for s in range(len(state) if starts[t] else 0):
            for i in range(u.shape[1]):
                state[s, i] = 0.0
        worst, event, store = 0.0, False, True
        for s in range(len(spans)):
            store = worst <= PLAIN
            event = not store if s == FAST else event
            most = PLAIN if s >= FAST else 3.0
            for kind in range(0 if s < FAST else 2, KINDS):
                largest = out[kind, t]
                for i in range(kind * size, (kind + 1) * size):
                    x, limit = u[t, i], limits[s, i]
                    if np.isnan(x):
                        continue
                    x -= min(max(x, -slack[i]), slack[i])
                    mean = _averaged(state[s, i], x, s, spans[s], 3 * limit) if s else x
                    height = mean if kind == ROUGHNESS else abs(mean)
                    if height > largest * limit:
                        largest = height / limit
                    if store:
                        state[s, i] = min(max(mean, -most * limit), most * limit)
                out[kind, t], worst = largest, max(worst, largest)
        for i in range(u.shape[1]):
            if not np.isnan(u[t, i]):
                slack[i] += (event * give * min(abs(u[t, i]), 100.0) + TINY - slack[i]) / SLACK_SPAN
    return out


@loop
def second_largest(u: Floats, columns: Ints) -> Floats:
    """The second largest size among these columns of each row, passing over NaN."""
    out = np.zeros(len(u))
    for t in range(len(u)):
        first = 0.0
        for j in columns:
            x = abs(u[t, j])
            if x > out[t]:
                first, out[t] = max(first, x), min(first, x)
    return out
