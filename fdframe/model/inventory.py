"""Which tags a model watches, and the way from their raw values to the table that a pipeline gets."""

from __future__ import annotations

from collections.abc import Mapping

import attrs
import numpy as np

from fdframe.contract.protocols import Context
from fdframe.contract.table import Floats, Table, has_nan
from fdframe.errors import DataError, counted, listing
from fdframe.model.twins import Twins, find_twins
from fdframe.numerics.moments import varying


@attrs.frozen(eq=False)
class Inventory:
    columns: tuple[str, ...]
    """Every column of the training data, in order: this names the columns of a bare array."""
    watched: tuple[str, ...]
    modelled: tuple[str, ...]
    """The watched tags, less all but the first of each group of twins."""
    twins: tuple[Twins, ...]
    constants: Mapping[str, float]
    left_out: Mapping[str, str]
    """The reason for each column that is not watched."""
    units: Mapping[str, str]
    states: Mapping[str, tuple[str, ...]]

    @classmethod
    def fit(
        cls, data: Table, columns: tuple[str, ...], left_out: Mapping[str, str], merge_twins: bool, context: Context
    ) -> Inventory:
        """Sort the tags of ``data``. ``left_out`` holds the columns that never reached it."""
        reasons, constants = dict(left_out), {}
        present, rows, moving = np.full(len(data.tags), len(data)), len(data), varying(data.values)
        if has_nan(data.values):
            known = ~np.isnan(data.values)
            present, rows = known.sum(axis=0), int(known[:, moving].any(axis=1).sum())
        for j, (tag, varies) in enumerate(zip(data.tags, moving, strict=True)):
            if not present[j]:
                reasons[tag] = "empty"
            elif not varies:
                reasons[tag], constants[tag] = "constant", float(np.nanmax(data.values[:, j]))
            elif 2 * present[j] < rows:
                reasons[tag] = "missing in over half the rows"
        by_reason: dict[str, list[str]] = {}
        for tag, reason in reasons.items():
            by_reason.setdefault(reason, []).append(tag)
        watched = tuple(tag for tag in data.tags if tag not in reasons)
        if not watched:
            found = "; ".join(f"{reason}: {listing(tags)}" for reason, tags in by_reason.items())
            raise DataError(
                f"no numeric column varies in the training rows ({found}); give other data or a longer period"
            )
        for reason, tags in by_reason.items():
            context.note(f"Left out {counted(len(tags), 'tag')} ({reason}): {listing(tags, 20)}.")
        twins = find_twins(data.select(watched).values) if merge_twins else ()
        for group in twins:
            names = listing(watched[j] for j in group.columns)
            context.note(f"Duplicates, modelled once and checked against each other: {names}.")
        copies = {watched[j] for group in twins for j in group.columns[1:]}
        modelled = tuple(tag for tag in watched if tag not in copies)
        return cls(columns, watched, modelled, twins, constants, reasons, dict(data.units), dict(data.states))

    def merge(self, values: Floats) -> tuple[Floats, Floats | None]:
        """From watched to modelled columns, and the worst disagreement among twins, if there are any."""
        if not self.twins:
            return values, None
        merged, disagreement = np.array(values), np.zeros(len(values))
        for group in self.twins:
            merged[:, group.columns[0]], gap = group.merge(values)
            disagreement = np.maximum(disagreement, gap)
        return np.delete(merged, np.concatenate([group.columns[1:] for group in self.twins]), axis=1), disagreement

    def twins_of(self, tag: str) -> tuple[str, ...]:
        groups = ([self.watched[j] for j in group.columns] for group in self.twins)
        return tuple(other for names in groups if tag in names for other in names if other != tag)
