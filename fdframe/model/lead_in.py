"""The rows before an event, as the normal that it departs from.

A detector that follows the load accepts operating points that training never saw. There the training relations
are off for many tags, so blame looks at what changed when the event began.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from fdframe.contract.table import Bools, Floats, Table
from fdframe.model.pipeline import FittedPipeline
from fdframe.model.yardstick import Yardstick, sampled
from fdframe.numerics.relations import Relations

LABEL = "load_moves"
"""A detector that follows the load gives this label: 1 in the rows in which it is moving."""
ROWS, FEWEST_ROWS = 24, 12
FEWEST_CHANGES = 64


def marked(parts: Mapping[str, NDArray[Any]], label: str, length: int) -> Bools:
    """The rows in which the detector, or any of its members, sets this label to 1."""
    found = [part == 1 for name, part in parts.items() if name.rpartition(".")[2] == label]
    return np.asarray(np.any([np.zeros(length, bool), *found], axis=0))


@attrs.frozen(eq=False)
class Changes:
    """How the tags change over ``ROWS`` rows of normal operation, while the load stays."""

    relations: Relations
    yardstick: Yardstick
    is_blunter: bool
    """Whether most tags need a larger bias to stand out here than against the training relations."""

    @classmethod
    def fit(cls, data: Table, pipeline: FittedPipeline, relations: Relations, yardstick: Yardstick) -> Changes | None:
        data = sampled(data)
        breaks = np.cumsum(data.starts | marked(pipeline.score(data).columns(), LABEL, len(data)))
        changes = data.take(slice(ROWS, None))
        changes = attrs.evolve(changes, values=changes.values - data.values[:-ROWS])
        changes = changes.take(breaks[ROWS:] == breaks[:-ROWS])
        if len(changes) < FEWEST_CHANGES:
            return None
        # A tag that never changed at rest keeps a scale in its own units.
        covariance = changes.values.T @ changes.values / len(changes) + np.diag((1e-3 * relations.spread) ** 2)
        found = Relations.of(np.zeros(len(data.tags)), covariance, len(changes))
        own = Yardstick.fit(changes, found)
        return cls(found, own, bool(np.median(_least_bias(found, own) / _least_bias(relations, yardstick)) > 1))


def _least_bias(relations: Relations, yardstick: Yardstick) -> Floats:
    metric, thresholds = yardstick.for_mean(ROWS)
    return np.asarray(np.sqrt(thresholds / np.diag(metric)) * relations.spread)


@attrs.frozen(eq=False)
class LeadIn:
    values: Floats
    """The modelled tags before an event."""
    steady: int
    """For so many of the event's rows, the load stayed where it was."""
    relations: Relations
    """Those of the normal changes, centred on where the tags stood."""

    def scores(self, rows: Table, versions: int, pipeline: FittedPipeline) -> Floats:
        """The scores of several versions of an event's rows, each as if it had come after this lead-in."""
        before = np.broadcast_to(self.values, (versions, *self.values.shape))
        values = np.concatenate([before, rows.values.reshape(versions, -1, len(rows.tags))], axis=1)
        starts = np.tile(np.arange(values.shape[1]) == 0, versions)
        table = attrs.evolve(
            Table.of(values.reshape(len(starts), -1), rows.tags, starts), units=rows.units, states=rows.states
        )
        return np.asarray(pipeline.score(table).scaled.reshape(versions, -1)[:, len(self.values) :].ravel())
