"""Names a fault by the angle between its hyperplane and those of the library's examples."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from fdframe.numerics.kernels import FAR, WIDTH_PER_VARIANCE, spread_sample
from fdframe.plugin import Context, Diagnosis, FittedPipeline, Match, Table, setting
from fdframe_plugins.dic_ocsvm.hyperplane import Hyperplane, Solution, solve
from fdframe_plugins.dic_ocsvm.unmixing import Whitening

REACH = 2.0
"""Far rows are drawn in to this many times the kernel's length."""
MOST_ROWS = 1_000
"""A hyperplane is fitted on at most so many rows."""


@attrs.frozen
class HyperplaneSimilarity:
    """Fits a one-class SVM to the faulty rows, and names the library's fault whose hyperplane is most like it."""

    nu: float = setting(0.5, "The share of rows that hold up each hyperplane.", above=0, at_most=1)
    threshold: float = setting(0.9, 'Under this similarity the fault is "unknown".', at_least=0, at_most=1)
    centred: bool = setting(True, "Compare how the hyperplanes differ from that of normal rows.")
    bounded: bool = setting(True, "Draw far rows in, so that large faults are compared by their direction.")

    def fit(self, data: Table, model: FittedPipeline, context: Context, /) -> FittedSimilarity:
        space = Space(data.tags, Whitening.fit(data.values), self.nu, self.bounded)
        return FittedSimilarity(space, space.solve(data).plane if self.centred else None, self.threshold, {})


@attrs.frozen(eq=False)
class Space:
    """The coordinates that all hyperplanes share.

    A Gaussian kernel cannot see a rotation, so the whitened tags serve as all the independent components.
    """

    tags: tuple[str, ...]
    whitening: Whitening
    nu: float
    bounded: bool

    def solve(self, rows: Table) -> Solution:
        values = rows.select(self.tags).values[spread_sample(len(rows), MOST_ROWS, 0)]
        white, width = self.whitening.apply(np.clip(values, -FAR, FAR)), WIDTH_PER_VARIANCE * self.whitening.rank
        if self.bounded:  # Beyond the kernel's reach every fault is equally unlike every other, even its own kind.
            radius = np.maximum(np.linalg.norm(white, axis=1, keepdims=True) / (REACH * np.sqrt(width)), 1e-12)
            white *= np.tanh(radius) / radius
        return solve(white, self.nu, width)


@attrs.frozen(eq=False)
class Pattern:
    """The hyperplane of one example."""

    plane: Hyperplane
    with_normal: float
    """``<w, w0>``, where ``w0`` is the hyperplane of normal rows, or 0 if similarities are not centred."""


@attrs.frozen(eq=False)
class FittedSimilarity:
    space: Space
    normal: Hyperplane | None
    threshold: float
    patterns: dict[str, tuple[Pattern, ...]]

    def learn(self, library: Mapping[str, Sequence[Table]], model: FittedPipeline, /) -> FittedSimilarity:
        patterns = {
            name: tuple(self._pattern(self.space.solve(rows)) for rows in examples)
            for name, examples in library.items()
        }
        return attrs.evolve(self, patterns=patterns)

    def isolate(self, rows: Table, model: FittedPipeline, /) -> Diagnosis:
        if not self.patterns or not len(rows):
            return Diagnosis()
        query = self.space.solve(rows)
        asked = self._pattern(query)
        matches = [
            Match(name, max(self._cosine(known, asked, _inner(known.plane, query)) for known in examples))
            for name, examples in self.patterns.items()
        ]
        matches.sort(key=lambda match: -match.weight)
        # Under 1e-9 the weights are rounding, and which is the largest means nothing.
        named = matches[0].weight >= max(self.threshold, 1e-9)
        return Diagnosis(faults=matches, fault=matches[0].name if named else None)

    def _pattern(self, solution: Solution) -> Pattern:
        return Pattern(solution.plane, 0.0 if self.normal is None else _inner(self.normal, solution))

    def _cosine(self, one: Pattern, other: Pattern, inner: float) -> float:
        """Of the angle between ``w1 - w0`` and ``w2 - w0``, given ``<w1, w2>``; 0 if it is obtuse."""
        normal = 0.0 if self.normal is None else self.normal.length**2
        first, second = (max(each.plane.length**2 - 2 * each.with_normal + normal, 1e-12) for each in (one, other))
        return float(np.clip((inner - one.with_normal - other.with_normal + normal) / np.sqrt(first * second), 0, 1))


def _inner(plane: Hyperplane, other: Solution) -> float:
    """``<w1, w2> = alpha1' K(S1, S2) alpha2``."""
    return float(plane.heights(other.vectors) @ other.plane.alpha)
