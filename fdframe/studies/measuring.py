"""The work itself: one fit, and then each case that shares it."""

from __future__ import annotations

import time
import tracemalloc
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import attrs
import numpy as np
import pandas as pd

from fdframe.api.model import Model, fit
from fdframe.contract.protocols import Case
from fdframe.contract.table import Floats
from fdframe.errors import FdframeError, PluginError
from fdframe.studies.graphs import wrong_edges
from fdframe.studies.metrics import Ratio, Truth, cluster_metrics, false_events
from fdframe.wiring.offers import describe


@attrs.frozen(eq=False)
class Cell:
    """A case to measure, and what to measure on it."""

    key: str
    case: Case
    tasks: tuple[str, ...]


@attrs.frozen(eq=False)
class Job:
    """Cells that share their recipe, training rows and seed."""

    key: str
    recipe: Mapping[str, Any]
    seed: int
    cells: tuple[Cell, ...]
    diagnosed_rows: int | None
    traces_memory: bool
    time_limit: float | None


@attrs.frozen(eq=False)
class Outcome:
    """What a cell gave. Scores are kept, so that other rates can be read off them without another fit."""

    ratios: Mapping[str, Ratio] = attrs.field(factory=dict)
    scores: Floats | None = None
    failure: str = ""
    lasts: bool = True
    """Whether the same cell would end the same way again. A crash might not."""
    time_limit: float | None = None
    """The limit that it ran into."""


def measure(job: Job, plugins: list[object]) -> Iterator[Outcome]:
    """First the fit's outcome, and if that is no failure, each cell's."""
    case, fitting = job.cells[0].case, dict[str, Ratio]()
    try:
        with _costs("fit_seconds", job, fitting):
            runs = [case.training, *case.further_training]
            model = fit(job.recipe, runs if len(runs) > 1 else runs[0], seed=job.seed, plugins=plugins)
            if case.library and any("diagnosis" in cell.tasks for cell in job.cells):
                model = model.with_faults(case.library)
    except Exception as error:
        yield _failed(error)
        return
    yield Outcome(fitting)
    for cell in job.cells:
        try:
            ratios, scores = dict(fitting), None
            with _costs("score_seconds", job, ratios):
                if "detection" in cell.tasks:
                    judged = _judged(model, cell.case)
                    scores = np.array(judged["score"].to_numpy(float)[-len(cell.case.test) :])
                    ratios["false_events"] = false_events((judged["status"] == "alarm").to_numpy(), Truth.of(cell.case))
                if "clustering" in cell.tasks and cell.case.labels is not None:
                    ratios |= cluster_metrics(np.asarray(model.assign(cell.case.test)), np.asarray(cell.case.labels))
                if "diagnosis" in cell.tasks:
                    ratios |= _diagnosed(model, cell.case, job.diagnosed_rows)
            if "structure" in cell.tasks:
                ratios |= _structure(model, cell.case)
            yield Outcome(ratios, scores)
        except Exception as error:
            yield _failed(error)


def _failed(error: Exception) -> Outcome:
    is_refusal = isinstance(error, FdframeError) and not isinstance(error, PluginError)
    return Outcome(failure=str(error) if isinstance(error, FdframeError) else describe(error), lasts=is_refusal)


@contextmanager
def _costs(name: str, job: Job, ratios: dict[str, Ratio]) -> Iterator[None]:
    if job.traces_memory:
        tracemalloc.start()
    began = time.perf_counter()
    try:
        yield
        ratios[name] = (time.perf_counter() - began, 1)
        if job.traces_memory:
            before = ratios.get("peak_memory", (0.0, 1))[0]
            ratios["peak_memory"] = (max(tracemalloc.get_traced_memory()[1] / 1e6, before), 1)
    finally:
        tracemalloc.stop()


def _judged(model: Model, case: Case) -> pd.DataFrame:
    """Where the test rows go straight on from the training rows, the model runs through both, as it would live."""
    rows, before = case.test, (case.training, *case.further_training)[-1]
    if _follows(rows.index, before.index) and set(rows.columns) == set(before.columns):
        rows = pd.concat([before, rows])
        rows.attrs = case.test.attrs
    return model.score(rows)


def _follows(later: pd.Index[Any], earlier: pd.Index[Any]) -> bool:
    if later.dtype != earlier.dtype or later.dtype.kind not in "iM" or len(earlier) < 2:
        return False
    gap = later[0] - earlier[-1]
    return bool(
        gap == 1 if later.dtype.kind == "i" else pd.Timedelta(0) < gap <= 5 * earlier.to_series().diff().median()
    )


def _diagnosed(model: Model, case: Case, most_rows: int | None) -> dict[str, Ratio]:
    """Each fault is diagnosed from its true rows, so that a missed alarm is not counted twice."""
    right: dict[str, list[bool]] = {}
    has_detector = bool(model.recipe["detector"])
    for fault in case.faults:
        if not (fault.tags or case.library):
            continue
        found, verdicts = model.diagnose(case.test.iloc[fault.start : fault.stop][:most_rows]), {}
        blamed = [tag.name for tag in found.tags]
        if fault.tags and (blamed or has_detector):
            verdicts["isolation"] = bool(blamed) and blamed[0] in fault.tags
            verdicts["exact_isolation"] = set(blamed) == set(fault.tags)
        if fault.tags and (found.causes or not has_detector):
            verdicts["root_cause"] = [f"{cause.name} {cause.state}" for cause in found.causes[:1]] == [fault.name]
        if case.library:
            verdicts["naming"] = found.fault == (fault.name if fault.name in case.library else None)
        if fault.name in case.library:
            verdicts["best_match"] = [match.name for match in found.faults[:1]] == [fault.name]
        for name, verdict in verdicts.items():
            right.setdefault(name, []).append(verdict)
    # A model that names no cause for one fault has missed it, if it names causes at all.
    tagged = sum(bool(fault.tags) for fault in case.faults)
    return {name: (sum(found), tagged if name == "root_cause" else len(found)) for name, found in right.items()}


def _structure(model: Model, case: Case) -> dict[str, Ratio]:
    """The learnt network is the GraphML file that a step offers."""
    import networkx as nx

    from fdframe.output.exports import exports

    for name, content in exports(model.trained).items():
        if name.endswith(".graphml") and isinstance(content, str | bytes):
            graph = nx.parse_graphml(content if isinstance(content, str) else content.decode())
            return {"wrong_edges": (wrong_edges(graph.edges, case.edges or ()), 1)}
    raise FdframeError("the recipe learns no network: none of its steps offers a .graphml file")
