"""The fault library: named examples of past faults, and naming new rows from them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from fdframe.contract.findings import Diagnosis, Match
from fdframe.contract.table import Bools, Floats, Table
from fdframe.numerics.relations import Relations

FEWEST_ROWS = 10
MOST_ROWS = 2_000
MOST_EXAMPLES = 1_000
ALIKE = 0.8
"""The least similarity at which a fault is named."""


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
    examples: Mapping[str, tuple[Example, ...]]
    signatures: Mapping[str, Floats]
    """A row for each example. Empty if one of the recipe's isolators does the naming."""

    @classmethod
    def empty(cls, normal: Table, relations: Relations) -> Library:
        return cls({}, {})

    def holding(
        self, examples: Mapping[str, tuple[Example, ...]], tables: Mapping[str, Sequence[Table]], relations: Relations
    ) -> Library:
        """A library of these examples, which names faults from those that ``tables`` has in the model's tags."""
        signatures = {name: np.array([signature(rows, relations) for rows in some]) for name, some in tables.items()}
        return Library(examples, signatures)

    def name(self, rows: Table, relations: Relations) -> Diagnosis:
        if not self.signatures:
            return Diagnosis()
        query = signature(rows, relations)
        matches = [Match(name, max(float((known @ query).max()), 0.0)) for name, known in self.signatures.items()]
        matches.sort(key=lambda match: -match.weight)
        return Diagnosis(faults=matches, fault=matches[0].name if matches[0].weight >= ALIKE else None)


def signature(rows: Table, relations: Relations) -> Floats:
    """A unit vector of how far each tag, and its distance from its expected value, has moved and spread."""
    both = np.hstack(
        [relations.standardize(rows.values), relations.pulls(rows.values) / np.sqrt(np.diag(relations.precision))]
    )
    mean = both.mean(axis=0)
    vector = np.r_[np.sign(mean) * np.log1p(mean**2) / 2, np.log(np.maximum(both.std(axis=0), 1))]
    return np.asarray(vector / max(float(np.linalg.norm(vector)), 1e-12))
