"""The fault library: named examples of past faults, and naming new rows from them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from fdframe.contract.findings import Diagnosis, Match
from fdframe.contract.table import Bools, Floats, Table
from fdframe.model.yardstick import Yardstick
from fdframe.numerics.relations import Relations

FEWEST_ROWS = 10
MOST_EXAMPLES = 1_000
RANK = 12
"""A signature keeps so many of the directions in which the rows have spread."""
SHORTEST_WINDOW = 20
LOOSEST, STRICTEST = 0.75, 0.92
"""The bounds on the similarity that it takes to name a fault."""


@attrs.frozen(eq=False)
class Example:
    """Raw faulty rows. They are kept whole, under their own tags, so that a retrained model can use them."""

    tags: tuple[str, ...]
    values: Floats
    starts: Bools
    units: Mapping[str, str]
    states: Mapping[str, tuple[str, ...]]


@attrs.frozen(eq=False)
class Library:
    examples: Mapping[str, tuple[Example, ...]] = attrs.field(factory=dict)
    signatures: Mapping[str, Floats] = attrs.field(factory=dict)
    """Those of each fault's windows. Empty if one of the recipe's isolators does the naming."""
    thresholds: Mapping[str, float] = attrs.field(factory=dict)

    @classmethod
    def of(
        cls,
        examples: Mapping[str, tuple[Example, ...]],
        tables: Mapping[str, Sequence[Table]],
        relations: Relations,
        yardstick: Yardstick,
    ) -> Library:
        """A library that names the faults in ``tables``, which has their examples in the model's tags.

        A fault is named when rows are about as like it as its own separate stretches are like each other.
        """
        signatures, thresholds = {}, {}
        for name, some in tables.items():
            windows = [(number, rows) for number, table in enumerate(some) for rows in _windows(len(table))]
            known = np.array([signature(some[number].take(rows), relations, yardstick) for number, rows in windows])
            own = []
            for (number, rows), one in zip(windows, known, strict=True):
                apart = [n != number or other.start >= rows.stop or other.stop <= rows.start for n, other in windows]
                if any(apart) and 4 * (rows.stop - rows.start + 1) > len(some[number]):
                    own.append(similarities(known[apart], one).max())
            signatures[name] = known
            thresholds[name] = float(np.clip(1 - 1.5 * (1 - np.median(own or [0])), LOOSEST, STRICTEST))
        return cls(examples, signatures, thresholds)

    def name(self, rows: Table, relations: Relations, yardstick: Yardstick) -> Diagnosis:
        if not self.signatures:
            return Diagnosis()
        # An event may outlast an example, so each fault is also sought in stretches of about its examples' length.
        least = {name: min(len(one.values) for one in self.examples[name]) * 2 // 3 for name in self.signatures}
        likeness = dict.fromkeys(least, -1.0)
        for window in _windows(len(rows), max(min(least.values()), SHORTEST_WINDOW), 5):
            query, width = signature(rows.take(window), relations, yardstick), window.stop - window.start
            for name, known in self.signatures.items():
                if width >= min(least[name], len(rows)):
                    likeness[name] = max(likeness[name], float(similarities(known, query).max()))
        matches = [
            Match(name, min(max(likeness[name], 0.0), 1.0)) for name in sorted(likeness, key=lambda n: -likeness[n])
        ]
        best = matches[0]
        return Diagnosis(faults=matches, fault=best.name if best.weight >= self.thresholds[best.name] else None)


def _windows(length: int, shortest: int = SHORTEST_WINDOW, halvings: int = 3) -> list[slice]:
    """The whole, and its halves, quarters and so on, overlapping by half: an event may be any part of a fault."""
    widths = [length, *(length >> k for k in range(1, halvings + 1) if length >> k >= shortest)]
    return [slice(at, at + width) for width in widths for at in range(0, length - width + 1, max(width // 2, 1))]


def signature(rows: Table, relations: Relations, yardstick: Yardstick) -> Floats:
    """Where rows lie, in slow features: their mean, and two matrices as factors, ``(1 + 2 RANK) x features``.

    The matrices are the logarithms of the second moments of the rows and of their changes. A logarithm keeps
    a fault's shape and forgets most of its size. Only the mean tells too hot from too cold.
    """
    features = relations.standardize(rows.values) @ yardstick.basis
    changes = np.diff(features, axis=0)[~rows.starts[1:]] / yardstick.roughness
    mean, power = features.mean(axis=0), float(np.mean(np.sum(features**2, axis=1)))
    size = float(mean @ mean)
    mean *= np.sqrt(size) / max(power, 1e-300) * np.log(max(size / _edge(features), 1))
    parts = np.vstack([mean, _log_factor(features), _log_factor(changes)])
    norm = np.sqrt(max(float(similarities(parts[None], parts)[0]), 1e-300))
    return np.asarray(parts / np.r_[norm, np.full(2 * RANK, np.sqrt(norm))][:, None])


def similarities(known: Floats, query: Floats) -> Floats:
    """The inner product of a signature with each of several, where that of ``F'F`` and ``G'G`` is ``|F G'|^2``."""
    total = known[:, 0] @ query[0]
    for part in (slice(1, 1 + RANK), slice(1 + RANK, None)):
        total += ((known[:, part] @ query[part].T) ** 2).sum(axis=(1, 2))
    return np.asarray(total)


def _edge(features: Floats) -> float:
    """The largest eigenvalue that so few normal rows give by chance (Marchenko and Pastur)."""
    return float(1 + np.sqrt(features.shape[1] / len(features))) ** 2


def _log_factor(features: Floats) -> Floats:
    """F, with ``F'F`` the logarithm of the second moment, in the directions where that passes chance."""
    factor = np.zeros((RANK, features.shape[1]))
    if len(features):
        _, singular, directions = np.linalg.svd(features, full_matrices=False)
        excess = np.log(np.maximum(singular[:RANK] ** 2 / len(features) / _edge(features), 1))
        factor[: len(excess)] = np.sqrt(excess)[:, None] * directions[:RANK]
    return factor
