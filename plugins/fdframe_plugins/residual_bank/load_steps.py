"""A simulated plant whose operators move its load. The moves are normal, and a biased sensor is not."""

from __future__ import annotations

from typing import Literal

import attrs
import numpy as np

from fdframe.plugin import Case, Floats, KnownFault, setting

TRAINING, TEST, FAULTY = 1000, 500, 250
TAGS = tuple(f"x{j}" for j in range(1, 13))
MOVE_EVERY = 400
LAGS = (5, 40)
NOISE = 0.02


@attrs.frozen
class LoadSteps:
    """A simulated plant with twelve tags that follow two set points through lags and a curve."""

    fault: Literal["none", "one_tag", "ramp", "three_tags"] = setting(
        "one_tag", "In the last 250 rows: 0.2 on one tag, a ramp from 0 to 0.6 on one tag, or 0.2 on three tags."
    )
    plants: int = setting(48, "How many plants to draw, each with its own relations and moves.", at_least=1)

    def cases(self, seed: int, /) -> list[Case]:
        return [self._case(seed, number) for number in range(self.plants)]

    def _case(self, seed: int, number: int) -> Case:
        import pandas as pd

        rng = np.random.default_rng([seed, number])
        values = simulate(rng)
        count = {"none": 0, "three_tags": 3}.get(self.fault, 1)
        columns = np.sort(rng.permutation(len(TAGS))[:count])
        values[-FAULTY:, columns] += np.linspace(0, 0.6, FAULTY)[:, None] if self.fault == "ramp" else 0.2
        frame = pd.DataFrame(values, columns=TAGS)
        fault = KnownFault(self.fault, TEST - FAULTY, TEST, tuple(TAGS[j] for j in columns))
        return Case(f"plant {number}", frame.iloc[:TRAINING], frame.iloc[TRAINING:], (fault,) if count else ())


def simulate(rng: np.random.Generator) -> Floats:
    """``x = tanh(0.6 u A) + 0.02 e``, where u holds each set point after each of two first-order lags."""
    from scipy.signal import lfilter

    rows = TRAINING + TEST
    moves = np.zeros(rows, bool)
    while not moves[1:900].any():
        moves = rng.random(rows) < 1 / MOVE_EVERY
    set_points = rng.uniform(-1, 1, (rows + 1, 2))[np.cumsum(moves) - moves[0]]
    first = set_points[0]
    u = np.hstack([first + lfilter([1 / lag], [1, 1 / lag - 1], set_points - first, axis=0) for lag in LAGS])
    mixing = rng.standard_normal((u.shape[1], len(TAGS)))
    return np.asarray(np.tanh(0.6 * u @ mixing) + NOISE * rng.standard_normal((rows, len(TAGS))))
