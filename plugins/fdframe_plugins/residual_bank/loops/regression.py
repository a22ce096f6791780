"""Residuals row by row, and how far rounding or a missing cell could have moved each."""

import numpy as np

from fdframe.plugin import Bools, Floats, Ints
from fdframe_plugins.residual_bank.loops import loop

MOVES = 8
"""A tag's grid is the common step of its last 8 to 16 moves."""
FINEST, COARSEST = 1e-5, 2.0


@loop
def rounding(z: Floats, filled: Bools, starts: Bools, trained_step: Floats, state: Floats) -> Floats:
    """Half the step of the grid that each cell lies on, where that is coarser than in training."""
    last, current, earlier, moves, trusted = state[0], state[1], state[2], state[3], state[4]
    out = np.zeros(z.shape)
    for t in range(len(z)):
        for j in range(z.shape[1]):
            if starts[t]:
                last[j], current[j], earlier[j], moves[j], trusted[j] = np.nan, 0.0, np.inf, 0.0, 0.0
            if not filled[t, j]:
                move, last[j] = abs(z[t, j] - last[j]), z[t, j]
                if move > 1e-9:
                    if moves[j] == MOVES:
                        earlier[j], moves[j] = current[j], 0.0
                    current[j] = _common_step(move, current[j]) if moves[j] else move
                    moves[j] += 1
                # Any one move is a multiple of itself, so a grid needs three, or a value that repeats.
                if move <= 1e-9 or moves[j] > 2:
                    trusted[j] = 1.0
            step = min(current[j], earlier[j], COARSEST)
            if trusted[j] and step > 1.5 * trained_step[j]:
                out[t, j] = step / 2
    return out


@loop
def _common_step(a: float, b: float) -> float:
    """Euclid's algorithm; 0 if the two share no step."""
    largest = max(a, b)
    while b > FINEST:
        rest = abs(a - b * np.rint(a / b))
        if rest < 1e-3 * b:
            return float(largest / max(np.rint(largest / b), 1.0))
        a, b = b, rest
    return 0.0


@loop
def residuals(
    z: Floats,
    rounded: Floats,
    filled: Bools,
    starts: Bools,
    terms: Ints,
    weights: Floats,
    centre: Floats,
    fill_error: Floats,
    state: Floats,
) -> tuple[Floats, Floats]:
    """Each residual, and the doubt about it. NaN where it lacks a lag or its tag, or a filled cell could explain it."""
    size = z.shape[1]
    values, grid, guess = state[0], state[1], state[2]
    out, doubt = np.empty((len(z), len(terms))), np.zeros((len(z), len(terms)))
    for t in range(len(z)):
        unsure = 0.0
        for c in range(len(values) - 1, -1, -1):
            if c < size:
                values[c], grid[c], guess[c] = z[t, c], rounded[t, c], filled[t, c] * fill_error[c]
            elif starts[t]:
                values[c], grid[c], guess[c] = np.nan, 0.0, 0.0
            else:
                values[c], grid[c], guess[c] = values[c - size], grid[c - size], guess[c - size]
            unsure += grid[c] + guess[c]
        for i in range(len(terms)):
            total, count = -centre[i], 0
            while count < terms.shape[1] and terms[i, count] >= 0:
                total += weights[i, count] * values[terms[i, count]]
                count += 1
            if unsure:
                guessed = 0.0
                for k in range(count):
                    guessed += abs(weights[i, k]) * guess[terms[i, k]]
                    doubt[t, i] += abs(weights[i, k]) * grid[terms[i, k]]
                doubt[t, i] += guessed
                if guess[terms[i, 0]] or abs(total) < guessed:
                    total = np.nan
            out[t, i] = total
    return out, doubt
