"""``compare``, and what it gives."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import closing
from numbers import Integral
from pathlib import Path

import attrs
import numpy as np

from fdframe.contract.protocols import Context, Progress
from fdframe.errors import FdframeError, RecipeError
from fdframe.output.files import check_writable, write_all
from fdframe.studies import running
from fdframe.studies.findings import Comparison
from fdframe.studies.labelled import LabelledFiles
from fdframe.studies.measuring import Job, Outcome
from fdframe.studies.outputs import OUTPUTS, contents, record_of
from fdframe.studies.plan import Fit, plan_of
from fdframe.studies.processes import packed_plugins
from fdframe.studies.store import Store
from fdframe.studies.study import ALWAYS, Study, StudySource, load_study
from fdframe.studies.tally import Tally, summarised
from fdframe.wiring.registry import installed


def compare(
    study: StudySource,
    folder: str | os.PathLike[str] | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    time_limit: float | None = None,
    plugins: Iterable[object] = (),
    progress: Progress | None = None,
) -> Comparison:
    """Run each recipe of a study on each of its data sets.

    Args:
        study: A study's name, a path to one, or a dict.
        folder: Where to write the tables and the report, and to keep finished cells. Without it, nothing is kept.
        jobs: How many processes to run at once. By default, one for each core.
        scheduler: The address of a Dask scheduler, to run on its workers instead.
        time_limit: Seconds for each fit and each case, in place of the study's own limit.
        plugins: Plugins beside the installed ones, as for ``fit``.
        progress: Called with what is being done, the steps done, and their total.
    """
    if jobs is not None and (not isinstance(jobs, Integral) or jobs < 1):
        raise RecipeError(f"jobs: expected a whole number from 1, but found {jobs!r}")
    registry, report = installed().extended(plugins), progress or Context().progress
    checked = load_study(study, registry)
    if time_limit is not None:
        checked = attrs.evolve(checked, settings=attrs.evolve(checked.settings, time_limit=time_limit))
    home = None if folder is None else Path(folder)
    if home is not None:
        _check_outputs(home, checked, study)
    plan = plan_of(checked, registry, report)
    tally, store = Tally(checked, plan), None if home is None else Store(home / "cells")

    fits, waiting = {fit.job.key: fit for fit in plan.fits}, list[Job]()
    total, kept = sum(len(fit.job.cells) for fit in plan.fits if fit.variant.name != ALWAYS), 0
    for fit in plan.fits:
        found = _without_running(fit) or (store.load(fit.job) if store else {})
        if left := tuple(cell for cell in fit.job.cells if cell.key not in found):
            waiting.append(attrs.evolve(fit.job, cells=left))
        else:
            tally.add(fit, found)
        kept += 0 if fit.variant.name == ALWAYS else len(fit.job.cells) - len(left)

    if waiting:
        waiting.sort(key=_size, reverse=True)  # So that no core is left alone with a long job at the end.
        loose, done = packed_plugins(registry), kept
        report("Running cells", done, total)
        work = (
            running.on_cluster(waiting, loose, scheduler)
            if scheduler
            else running.on_this_machine(waiting, loose, jobs)
        )
        with closing(work):
            for key, outcomes in work:
                done += len(outcomes)
                if store:
                    outcomes = store.load(fits[key].job) | outcomes
                    store.save(fits[key].job, outcomes)
                tally.add(fits[key], outcomes)
                report("Running cells", done, total)

    values, failures = tally.values(), tally.failures()
    summary, comparisons = summarised(values, failures)
    record = record_of(checked, plan, registry)
    result = Comparison(
        checked, values, summary, comparisons, failures, tally.by_fault(), tally.curves(), record, total - kept, kept
    )
    if home is not None:
        write_all({home / name: content for name, content in contents(result).items()})
    return result


def _check_outputs(home: Path, study: Study, source: StudySource) -> None:
    inputs = [
        file for entry in study.data if isinstance(entry.dataset, LabelledFiles) for file in entry.dataset.files()
    ]
    taken = {Path(file).resolve() for file in (*inputs, source) if isinstance(file, str | os.PathLike)}
    for name in (*OUTPUTS, "cells/cell"):
        if check_writable(home / name) in taken:
            raise FdframeError(f"cannot write {home / name}: the study reads that file; choose another place")


def _without_running(fit: Fit) -> dict[str, Outcome]:
    """The outcomes that are known beforehand: the floor's, and those of a recipe whose extra is missing."""
    if fit.variant.name == ALWAYS:
        return {cell.key: Outcome(scores=np.full(len(cell.case.test), np.inf)) for cell in fit.job.cells}
    return {cell.key: Outcome(failure=fit.variant.unusable) for cell in fit.job.cells if fit.variant.unusable}


def _size(job: Job) -> int:
    return 10 * job.cells[0].case.training.size + sum(cell.case.test.size for cell in job.cells)
