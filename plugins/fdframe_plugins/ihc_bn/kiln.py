"""A simulated cement kiln with the paper's eight variables. Its numbers are plausible, and those of no real kiln."""

from __future__ import annotations

from typing import TYPE_CHECKING

import attrs
import numpy as np

from fdframe.plugin import Case, Floats, Ints, KnownFault, setting

if TYPE_CHECKING:
    import pandas as pd

TAGS = {
    "M": (320.0, 5.0, "t/h"),  # raw meal feed
    "C": (12.0, 0.25, "t/h"),  # coal
    "B": (70.0, 2.0, "%"),  # the fan's damper
    "I": (600.0, 20.0, "A"),  # the drive's current
    "O2": (3.0, 0.3, "%"),
    "NOx": (800.0, 50.0, "ppm"),
    "CO": (300.0, 30.0, "ppm"),
    "T": (1400.0, 15.0, "degC"),  # the burning zone
}
"""Each tag's centre, scale and unit."""
CAUSES = ("M", "C", "B")
EFFECTS = np.array([-0.8, 0.9, 0.7])
"""Of each cause on T."""
LIMIT = 1.5
LIMITS = {tag: [centre - LIMIT * scale, centre + LIMIT * scale] for tag, (centre, scale, _) in TAGS.items()}
"""The engineering limits."""
UPSET, LASTING, BETWEEN = 0.05, 60, 240
"""The chance that a row finds a control high, or low; the rows of a lasting fault; the rows before and after it."""


@attrs.frozen
class Kiln:
    """A simulated rotary kiln whose feed, coal and damper each slip for a row at times, and in the test for an hour."""

    rows: int = setting(4000, "Training rows, one a minute.", at_least=100, at_most=10_000_000)

    def cases(self, seed: int, /) -> list[Case]:
        rng = np.random.default_rng(seed)
        faults = [(j, sign) for j in range(len(CAUSES)) for sign in (1, -1)]
        slips = random_slips(self.rows + len(faults) * (LASTING + BETWEEN) + BETWEEN, rng)
        known = []
        for number, (j, sign) in enumerate(faults):
            start = BETWEEN + number * (LASTING + BETWEEN)
            slips[self.rows + start : self.rows + start + LASTING, j] = sign
            known.append(KnownFault(_named(j, sign), start, start + LASTING, (CAUSES[j],)))
        frame = simulate(slips, rng)[0]
        return [Case("kiln", frame.iloc[: self.rows], frame.iloc[self.rows :], tuple(known))]


def random_slips(rows: int, rng: np.random.Generator) -> Ints:
    return rng.choice([-1, 0, 1], (rows, len(CAUSES)), p=[UPSET, 1 - 2 * UPSET, UPSET])


def simulate(slips: Ints, rng: np.random.Generator) -> tuple[pd.DataFrame, list[str | None]]:
    """Independent rows, and for each the cause of T's upset, such as ``"C high"``, or None.

    A row has a cause if T is out of its limits and a control that slipped pushes it that way: the one that pushes most.
    """
    import pandas as pd

    def noise(size: float) -> Floats:
        return size * rng.standard_normal(len(slips))

    controls = 3 * slips + 0.4 * rng.standard_normal(slips.shape)
    m, c, b = controls.T
    t = controls @ EFFECTS + noise(0.3)
    o2 = 0.8 * b - 0.8 * c + noise(0.4)
    scaled = (m, c, b, 0.9 * m + noise(0.4), o2, 0.9 * t + noise(0.4), -0.9 * o2 + noise(0.4), t)
    columns = {tag: centre + scale * z for (tag, (centre, scale, _)), z in zip(TAGS.items(), scaled, strict=True)}
    frame = pd.DataFrame(columns, pd.date_range("2026-03-02", periods=len(slips), freq="min", name="time"))
    frame.attrs = {"units": {tag: unit for tag, (_, _, unit) in TAGS.items()}, "source": "the simulated kiln"}
    pushes = np.where(slips != 0, controls * EFFECTS * np.sign(t)[:, None], 0) * (np.abs(t) > LIMIT)[:, None]
    hardest = pushes.argmax(axis=1)
    return frame, [_named(j, slips[row, j]) if pushes[row, j] > 0 else None for row, j in enumerate(hardest)]


def _named(control: int, sign: int) -> str:
    return f"{CAUSES[control]} {'high' if sign > 0 else 'low'}"
