"""One step under test: its recipe, its data, and the fits that the checks share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import attrs
import numpy as np
import pandas as pd

from fdframe.api.model import Model, fit, load
from fdframe.contract.protocols import Context
from fdframe.contract.score import Score
from fdframe.contract.table import Floats, Table
from fdframe.model import steps
from fdframe.model.features import Features
from fdframe.model.recipe import load_recipe
from fdframe.testing.simulated import plant
from fdframe.wiring.registry import installed

TEST_ROWS = 240
SEED = 7
_SLOTS = {"detector": "detector", "fusion": "fusion", "isolator": "isolation", "clusterer": "clustering"}
_AROUND: Mapping[str, Mapping[str, Any]] = {
    "feature": {"clustering": {"kmeans": {"clusters": 1, "starts": 1}}},
    "fusion": {"detector": "pca"},
    "isolator": {"detector": "pca"},
}


class Flaw(Exception):
    """What is wrong, and how to mend it."""


def require(holds: object, flaw: str) -> None:
    if not holds:
        raise Flaw(flaw)


def same(one: Floats, other: Floats) -> bool:
    """Equal but for rounding, which BLAS does differently for different numbers of rows."""
    return one.shape == other.shape and np.allclose(one, other, rtol=1e-6, atol=1e-8, equal_nan=True)


def snapshot(value: Any) -> Any:
    """A deep copy that ``==`` can compare."""
    if isinstance(value, np.ndarray):
        return value.shape, value.tobytes()
    if attrs.has(type(value)):
        return [snapshot(getattr(value, field.name)) for field in attrs.fields(type(value)) if field.init]
    if isinstance(value, Mapping):
        return [(key, snapshot(item)) for key, item in value.items()]
    return [snapshot(item) for item in value] if isinstance(value, tuple | list) else repr(value)


def copied(table: Table) -> Table:
    """So that a step which writes into its input spoils no other check."""
    return attrs.evolve(table, values=table.values.copy(), starts=table.starts.copy())


class Trial:
    def __init__(
        self, kind: str, step: str | Mapping[str, Any], plugins: Iterable[object], around: Mapping[str, Any]
    ) -> None:
        self.kind, self.step, self.plugins = kind, step, list(plugins) if isinstance(plugins, Iterator) else plugins
        self.recipe = {"features": ["standardize"], **_AROUND.get(kind, {}), **around}
        self.before = len(self.recipe["features"])
        self.recipe |= {"features": [*self.recipe["features"], step]} if kind == "feature" else {_SLOTS[kind]: step}

    def __str__(self) -> str:
        return f'the {self.kind} "{self.step if isinstance(self.step, str) else next(iter(self.step))}"'

    def frame(self, seed: int, rows: int = 600) -> pd.DataFrame:
        """Seed 0 is the training run."""
        return plant(rows, seed=seed, modes=3 if self.kind == "clusterer" else 1)

    def fit_model(self, training: pd.DataFrame) -> Model:
        return fit(self.recipe, training, seed=SEED, plugins=self.plugins)

    @cached_property
    def model(self) -> Model:
        return self.fit_model(self.frame(0))

    def reloaded(self, model: Model) -> Model:
        with TemporaryDirectory() as folder:
            model.save(Path(folder, "model.fdm"))
            return load(Path(folder, "model.fdm"), plugins=self.plugins)

    @cached_property
    def context(self) -> Context:
        return Context(seed=SEED, registry=installed().extended(self.plugins))

    @cached_property
    def _recipe(self) -> Any:
        return load_recipe(self.recipe, {}, self.context.registry)

    @property
    def settings(self) -> Any:
        slot = self._recipe.features if self.kind == "feature" else getattr(self._recipe, _SLOTS[self.kind])
        return slot[-1] if isinstance(slot, tuple) else slot

    @cached_property
    def _features(self) -> tuple[Features, Table]:
        features, table, *_ = Features.fit(self._recipe.features[: self.before], table_of(self.frame(0)), self.context)
        return features, table.with_blocks({})

    @property
    def training(self) -> Table:
        """What the step itself is fitted on."""
        return copied(self._features[1])

    def table(self, seed: int = 1, shift: float = 0, rows: int = TEST_ROWS) -> Table:
        """What the step itself gets of new rows, with each tag ``shift`` deviations off. A fusion gets parts."""
        if self.kind == "fusion":
            return Table.of(np.random.default_rng(seed).random((rows, 4)) * 0.9 + 0.01 + shift)
        features = self._features[0]
        raw = table_of(shifted(self.frame(seed, rows), shift))
        return copied(features.advance(raw, features.start())[0].with_blocks({}))

    def fit_step(self, training: Table) -> Any:
        if self.kind == "fusion":
            return self.settings
        if self.kind == "clusterer":
            return steps.call(self.settings.fit, training, self.context)
        return steps.fit_step(self.settings, training, self.context)[0]

    @cached_property
    def fitted(self) -> Any:
        return self.fit_step(self.training)

    def advance(self, fitted: Any, table: Table, state: Any) -> tuple[Floats, Any]:
        """The step's output as rows x columns of numbers, whatever its kind."""
        if self.kind == "fusion":
            parts = {f"part{tag}": Score(table.values[:, j]) for j, tag in enumerate(table.tags)}
            return steps.call(fitted.fuse, parts, self.context).scaled[:, None].copy(), None
        if self.kind == "clusterer":
            return steps.call(fitted.assign, table)[:, None].astype(float), None
        output, state = steps.advance(fitted, table, state)
        wanted = Table if self.kind == "feature" else Score
        require(isinstance(output, wanted), f"it gives a {type(output).__name__}; give a {wanted.__name__}")
        return np.array(output.values if isinstance(output, Table) else output.scaled[:, None], float), state

    def run(self, table: Table, fitted: Any = None) -> Floats:
        fitted = self.fitted if fitted is None else fitted
        return self.advance(fitted, copied(table), steps.start(fitted))[0]


def table_of(frame: pd.DataFrame) -> Table:
    table = Table.of(frame.to_numpy(copy=True), list(frame.columns))
    return attrs.evolve(table, runs=np.zeros(len(table), np.int64))


def shifted(frame: pd.DataFrame, deviations: float) -> pd.DataFrame:
    """Every tag off by so many deviations, up and down in turn."""
    return frame + deviations * frame.std() * (-1.0) ** np.arange(frame.shape[1])


def with_holes(frame: pd.DataFrame) -> pd.DataFrame:
    """One cell missing in every tenth row, and one tag for a stretch."""
    missing = np.zeros(frame.shape, bool)
    rows = np.arange(5, len(frame), 10)
    missing[rows, rows // 10 % frame.shape[1]] = True
    missing[30:45, 1] = True
    return frame.mask(missing)
