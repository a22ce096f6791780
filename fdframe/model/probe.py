"""Made-up rows and what a model says of them. They go in its file, and must give the same on loading."""

from __future__ import annotations

from typing import TYPE_CHECKING

import attrs
import numpy as np

from fdframe.contract.table import Floats, Table
from fdframe.model.inventory import Inventory
from fdframe.numerics.relations import Relations

if TYPE_CHECKING:
    from fdframe.model.trained import Trained

ROWS = 128


def synthetic_rows(relations: Relations, inventory: Inventory) -> Table:
    """Noise about the training mean, from faint to large. No plant row is among them."""
    noise = np.random.default_rng(0).standard_normal((ROWS, len(relations.mean)))
    return _table(relations.mean + noise * relations.spread * np.geomspace(0.01, 3, ROWS)[:, None], inventory)


def _table(values: Floats, inventory: Inventory) -> Table:
    return attrs.evolve(Table.of(values, inventory.modelled), units=inventory.units, states=inventory.states)


@attrs.frozen(eq=False)
class Probe:
    values: Floats
    answers: Floats

    @classmethod
    def of(cls, trained: Trained) -> Probe:
        values = synthetic_rows(trained.relations, trained.inventory).values
        return cls(values, _answers(trained, values))

    def holds_for(self, trained: Trained) -> bool:
        """The tolerance allows for another machine's arithmetic, and for nothing else."""
        return np.allclose(_answers(trained, self.values), self.answers, rtol=1e-4, atol=1e-6, equal_nan=True)


def _answers(trained: Trained, values: Floats) -> Floats:
    table = _table(values, trained.inventory)
    answers = [np.empty(0)]
    if trained.pipeline.detector is not None:
        answers.append(trained.pipeline.score(table).scaled)
    if trained.clusterer is not None:
        answers.append(trained.assign(table).astype(float))
    return np.concatenate(answers)
