"""The one score type that detectors give, and that fusion, calibration and alarms read."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce

import attrs
import numpy as np

from fdframe.contract.table import Floats, Ints, has_nan


@attrs.frozen(eq=False)
class Score:
    """A statistic for each row: larger is worse, and NaN means "cannot tell"."""

    value: Floats
    limit: float = 1.0
    floor: float = 0.0
    """The least that ``value`` can be, for statistics that go below zero."""
    parts: Mapping[str, Score] = attrs.field(factory=dict)
    """What the value was made from: statistics, blocks or members."""
    labels: Mapping[str, Ints] = attrs.field(factory=dict)
    """Whole numbers to report beside the score, such as the operating mode; -1 is "cannot tell"."""

    @property
    def scaled(self) -> Floats:
        """The value with 0 at the floor and 1 at the limit."""
        if self.floor == 0:
            return self.value if self.limit == 1 else self.value / self.limit
        return (self.value - self.floor) / (self.limit - self.floor)

    @classmethod
    def worst(cls, parts: Mapping[str, Score]) -> Score:
        """The largest of the scaled parts.

        A part that cannot tell leaves the row undecided, unless another part is over its limit.
        """
        scaled = [part.scaled for part in parts.values()]
        value = reduce(np.maximum, scaled)
        if has_nan(value):
            known = reduce(np.fmax, scaled)
            value = np.where(known > 1, known, value)
        return cls(value, parts=parts)

    def over(self, factor: float) -> Score:
        """The same score, with its limit and those of its parts ``factor`` times as far from the floor."""
        if factor == 1:
            return self
        parts = {name: part.over(factor) for name, part in self.parts.items()}
        return Score(self.value, self.floor + factor * (self.limit - self.floor), self.floor, parts, self.labels)

    def placed(self, rows: Ints, length: int) -> Score:
        """This score at ``rows`` of a longer one, which cannot tell elsewhere."""
        value = np.full(length, np.nan)
        value[rows] = self.value
        labels = {name: np.full(length, -1) for name in self.labels}
        for name, label in labels.items():
            label[rows] = self.labels[name]
        parts = {name: part.placed(rows, length) for name, part in self.parts.items()}
        return Score(value, self.limit, self.floor, parts, labels)

    def columns(self, prefix: str = "") -> dict[str, Floats | Ints]:
        """Every label and scaled part at any depth, under a dotted name such as ``block1.SPE``."""
        found: dict[str, Floats | Ints] = {prefix + name: label for name, label in self.labels.items()}
        for name, part in self.parts.items():
            found[prefix + name] = part.scaled
            found |= part.columns(f"{prefix}{name}.")
        return found


@attrs.frozen(eq=False)
class Quadratic:
    """The statistic ``(x - centre)' matrix (x - centre)``, scaled so that its limit is near 1."""

    matrix: Floats
    centre: Floats
