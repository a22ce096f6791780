"""``fit``, ``load`` and the model that they give."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from fdframe.api import faults as fault_library
from fdframe.api.batch import Batch
from fdframe.api.intake import reader_for, rows_on_step
from fdframe.api.result import Clustering, Result
from fdframe.api.stream import Stream
from fdframe.contract.findings import Diagnosis
from fdframe.contract.protocols import Context, Progress
from fdframe.errors import DataError, RecipeError, counted
from fdframe.model import storage
from fdframe.model.clock import ClockState
from fdframe.model.diagnosis import diagnose, spread_over
from fdframe.model.recipe import RecipeSource, load_recipe
from fdframe.model.running import Running
from fdframe.model.trained import Trained, too_few
from fdframe.model.training import Selection, train
from fdframe.output.files import write_all
from fdframe.reading.periods import Span
from fdframe.reading.sheet import Data, Sheet
from fdframe.wiring.registry import Registry, installed

Place = str | os.PathLike[str]
Runs = Data | Sequence[Data]


def fit(
    recipe: RecipeSource,
    data: Runs,
    *,
    false_alarms: float | None = None,
    faults: Mapping[str, Runs] | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    exclude: Iterable[str | Sequence[Any]] = (),
    ignore: Iterable[str] = (),
    running: str | None = None,
    plugins: Iterable[object] = (),
    progress: Progress | None = None,
) -> Model:
    """Fit a recipe on rows of normal operation.

    Args:
        recipe: A recipe's name, a path to one, or a dict.
        data: A DataFrame or an array of rows x tags, or a list of them, one for each separate run.
        false_alarms: The share of normal rows allowed above the limit. 0.01, unless the recipe says otherwise.
        faults: A fault library: for each name, faulty rows only, or a list of such examples.
        settings: Overrides of the recipe, such as ``{"detector.pca.variance": 0.9}``.
        seed: For steps that draw random numbers.
        exclude: Periods to keep out of training, each ``"FROM..TO"`` or a pair. ``TO`` is exclusive.
        ignore: Tags to leave out.
        running: A rule such as ``"load>50"``. Rows that break it are not trained on, and later not judged.
        plugins: More plugins: modules or objects with hooks, classes marked with ``provides``, or paths of files.
        progress: Called with what is being done, the steps done, and their total.
    """
    for argument, value in (("faults", faults), ("settings", settings)):
        if not isinstance(value, Mapping | None):
            raise RecipeError(f"{argument}: expected a dict by name, but found {type(value).__name__}")
    registry = installed().extended(plugins)
    rate = {} if false_alarms is None else {"false_alarms": false_alarms}
    checked = load_recipe(recipe, {**(settings or {}), **rate}, registry)
    if not isinstance(seed, Integral) or not 0 <= seed < 2**32:
        raise RecipeError(f"seed: expected a whole number from 0 to {2**32 - 1}, but found {seed!r}")
    spans = [Span.of(period) for period in ([exclude] if isinstance(exclude, str) else exclude)]
    ignored = [ignore] if isinstance(ignore, str) else list(ignore)
    selection = Selection(spans, ignored, None if running is None else Running.parse(running))
    context = Context(checked.false_alarms, int(seed), progress=progress or Context().progress, registry=registry)
    name = "(given in Python)" if isinstance(recipe, Mapping) else Path(recipe).name
    model = Model(train(name, checked, Sheet.runs_of(data), selection, context), registry)
    return model.with_faults(faults) if faults else model


def load(path: Place, *, plugins: Iterable[object] = ()) -> Model:
    """Open a model file. It runs no code from the file."""
    registry = installed().extended(plugins)
    return Model(storage.load(Path(path), registry), registry)


def _from_bytes(content: bytes) -> Model:
    return Model(storage.read(io.BytesIO(content), installed()), installed())


@attrs.frozen(eq=False, repr=False)
class Model:
    """A fitted recipe. It never changes: scoring the same rows again gives the same answer."""

    trained: Trained
    registry: Registry

    def __repr__(self) -> str:
        record = self.trained.record
        return f"<fdframe.Model {record.name}: {counted(len(self.tags), 'tag')}, trained on {record.rows:,} rows>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Process pools pickle their results. A model travels as the bytes of its file."""
        buffer = io.BytesIO()
        storage.save(self.trained, self.registry, buffer)
        return _from_bytes, (buffer.getvalue(),)

    def __deepcopy__(self, _: object) -> Model:
        return self

    @property
    def tags(self) -> tuple[str, ...]:
        """The tags that it watches."""
        return self.trained.inventory.watched

    @property
    def notes(self) -> tuple[str, ...]:
        """What the fit had to say: what it left out, and where the training rows fall short."""
        library = ("The fault library keeps its examples' rows, so the model file holds plant data.",)
        return self.trained.record.notes + self.trained.record.warnings + library * bool(self.faults)

    @property
    def recipe(self) -> Mapping[str, Any]:
        """The recipe, with every default filled in."""
        return self.trained.record.recipe

    @property
    def faults(self) -> dict[str, int]:
        """The faults in its library, and how many examples each has."""
        return {name: len(examples) for name, examples in self.trained.library.examples.items()}

    def score(self, data: Data, *, ignore: Iterable[str] = ()) -> pd.DataFrame:
        """A row for each row: ``score`` (over 1 is an exceedance), ``status``, then the score's parts."""
        self.trained.require("detector", "score")
        batch = Batch(self.trained, ignore)
        scores = batch.judge(data)[0]
        scores.attrs["notes"] = batch.notes
        return scores

    def monitor(self, data: Data, *, ignore: Iterable[str] = (), progress: Progress | None = None) -> Result:
        """The scores, and the events with their diagnoses. Tags in ``ignore`` are done without."""
        self.trained.require("detector", "monitor")
        batch = Batch(self.trained, ignore, Context(progress=progress) if progress else None)
        scores, verdicts = batch.judge(data)
        batch.follow(verdicts)
        scores.attrs["notes"] = batch.notes
        return Result(scores, batch.events(), tuple(batch.notes), self.trained, verdicts, batch.source)

    def diagnose(self, rows: Data | pd.Series[Any]) -> Diagnosis:
        """Why these rows, all of which are faulty, are so. A Series is one row."""
        trained = self.trained
        if trained.pipeline.detector is None:
            trained.require("isolation", "diagnose")
        sheet = Sheet.of(rows.to_frame().T if isinstance(rows, pd.Series) else rows, trained.inventory.columns)
        on_step = rows_on_step(trained, sheet, [])
        sheet = sheet if on_step is None else sheet.take(on_step)
        places = np.flatnonzero(spread_over(np.arange(len(sheet)), len(sheet)))
        values = reader_for(trained, sheet, []).read(places)[0][:, : len(self.tags)]
        if np.isnan(values).all():
            raise DataError("there is no value of the model's tags in these rows; give rows in which the fault shows")
        starts = trained.clock.advance(sheet.times, ClockState())[0][places] | (np.diff(places, prepend=-1) != 1)
        return diagnose(trained, values, starts, places)

    def assign(self, data: Data) -> pd.Series[int]:
        """Each row's cluster, or -1 for "cannot tell"."""
        return self.cluster(data).labels

    def cluster(self, data: Data) -> Clustering:
        """The labels of ``assign``, with what sets each cluster apart, and a report."""
        trained = self.trained
        trained.require("clustering", "assign clusters")
        sheet = Sheet.of(data, trained.inventory.columns)
        reader = reader_for(trained, sheet, [])
        inputs, holes = reader.read(slice(None))
        starts = trained.clock.advance(sheet.times, ClockState())[0]
        table = trained.table(
            trained.inventory.merge(inputs[:, : len(self.tags)])[0], starts, sheet.times, holes, every_row=False
        )
        known = np.ones(len(table), bool) if table.filled is None else ~too_few(table.filled)
        if trained.running is not None:
            known &= ~trained.running.stopped(inputs[:, trained.running.column(reader.tags)])
        labels = np.full(len(table), -1)
        labels[known] = trained.assign(table if known.all() else table.take(known))
        labelled = pd.Series(labels, sheet.index, name="cluster")
        return Clustering(labelled, trained, attrs.evolve(table, zone=sheet.zone), sheet.source)

    def stream(self, *, ignore: Iterable[str] = ()) -> Stream:
        """A fresh stream, to score rows as they come."""
        self.trained.require("detector", "stream")
        return Stream(self.trained, Sheet.named(ignore, self.trained.inventory.columns))

    def with_faults(self, faults: Mapping[str, Runs] | Model) -> Model:
        """A model whose library also holds these examples, or those of another model's library."""
        if isinstance(faults, Model):
            added = faults.trained.library.examples
        else:
            added = {name: fault_library.examples_of(self.trained, name, runs) for name, runs in faults.items()}
        return Model(fault_library.extended(self.trained, added), self.registry)

    def without_fault(self, name: str) -> Model:
        """A model whose library lacks this fault."""
        return Model(fault_library.reduced(self.trained, name), self.registry)

    def save(self, path: Place) -> None:
        """Write the model file. A file already there is replaced only once the new one is whole."""
        write_all({Path(path): lambda file: storage.save(self.trained, self.registry, file)})

    def export(self, folder: Place, *, report: bool = False) -> list[Path]:
        """Write ``fitted-recipe.yaml``, ``tags.csv``, the files that the fitted steps offer, and perhaps a report."""
        from fdframe.output.exports import exports
        from fdframe.output.report import model_page

        named = ({"report.html": model_page(self.trained)} if report else {}) | exports(self.trained)
        contents = {Path(folder, name): content for name, content in named.items()}
        write_all(contents)
        return list(contents)
