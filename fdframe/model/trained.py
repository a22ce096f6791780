"""All that a fit learns, which is all that a model file holds."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from fdframe.contract.table import Bools, Floats, Ints, Table
from fdframe.errors import RecipeError
from fdframe.model import steps
from fdframe.model.alarm import AlarmRule
from fdframe.model.clock import Clock
from fdframe.model.health import Health
from fdframe.model.inventory import Inventory
from fdframe.model.lead_in import Changes
from fdframe.model.library import Library
from fdframe.model.pipeline import FittedPipeline
from fdframe.model.running import Running
from fdframe.model.yardstick import Yardstick
from fdframe.numerics.relations import Relations


@attrs.frozen
class Period:
    """One run of training rows, as the report gives it."""

    source: str
    first: str
    last: str
    rows: int


@attrs.frozen
class Record:
    """How the model came to be."""

    name: str
    recipe: Mapping[str, Any]
    """With every default filled in."""
    false_alarms: float
    seed: int
    periods: tuple[Period, ...]
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    audit: tuple[str, ...]
    """The short audit of each run that was read from a file."""

    @property
    def rows(self) -> int:
        return sum(period.rows for period in self.periods)


@attrs.frozen(eq=False)
class Trained:
    record: Record
    inventory: Inventory
    clock: Clock
    running: Running | None
    health: Health
    relations: Relations
    yardstick: Yardstick | None
    """None without a detector: the core then neither blames nor names."""
    changes: Changes | None
    """Only for a detector that follows the load."""
    pipeline: FittedPipeline
    parts: Mapping[str, bool]
    """The columns that follow score and status, and whether each is a label."""
    alarm: AlarmRule
    isolators: tuple[Any, ...]
    library: Library
    clusterer: Any

    @property
    def inputs(self) -> tuple[str, ...]:
        """The tags to read: first the watched ones, then those that are only looked at."""
        others = [*self.inventory.constants, *([self.running.tag] if self.running else [])]
        return tuple(dict.fromkeys([*self.inventory.watched, *others]))

    def require(self, slot: str, verb: str) -> None:
        filled = {"detector": self.pipeline.detector, "clustering": self.clusterer, "isolation": self.isolators or None}
        if filled[slot] is None:
            raise RecipeError(
                f'cannot {verb}: the recipe {self.record.name} leaves the slot "{slot}" empty; fill it and fit again'
            )

    def table(
        self,
        merged: Floats,
        starts: Bools,
        times: NDArray[Any] | None = None,
        holes: bool = True,
        every_row: bool = True,
    ) -> Table:
        """The modelled tags as steps get them, with each missing cell at its expected value.

        Unless ``every_row``, those with too few tags to be judged get only the means, since they cost most to fill.
        """
        missing = np.isnan(merged) if holes else None
        if missing is not None and missing.any():
            skipped = missing & (False if every_row else too_few(missing)[:, None])
            merged = self.relations.fill(
                np.where(skipped, self.relations.mean, merged) if skipped.any() else merged, missing & ~skipped
            )
        else:
            missing = None
        inventory = self.inventory
        times = np.arange(len(merged)) if times is None else times
        return Table(merged, inventory.modelled, starts, times, None, None, missing, inventory.units, inventory.states)

    def assign(self, table: Table) -> Ints:
        features, rows, _ = self.pipeline.features.advance(table, self.pipeline.features.start())
        labels = np.full(len(table), -1)
        if len(features):
            labels[slice(None) if rows is None else rows] = steps.call(self.clusterer.assign, features)
        return labels


def too_few(missing: Bools) -> Bools:
    """The rows that lack over half their tags. They are not judged, and not trained on."""
    return np.asarray(2 * missing.sum(axis=1) > missing.shape[1])
