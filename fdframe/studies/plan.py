"""Which cells a study has, which fit each needs, and the keys under which they are kept."""

from __future__ import annotations

import contextlib
import inspect
import json
import secrets
import sys
from collections.abc import Callable, Iterator
from functools import cache
from importlib import metadata
from pathlib import Path

import attrs

from fdframe.contract.protocols import Progress
from fdframe.errors import DataError, RecipeError, listing, suggest
from fdframe.studies.cases import Trial, digest, trials_of
from fdframe.studies.measuring import Cell, Job
from fdframe.studies.metrics import METRICS
from fdframe.studies.study import ALWAYS, MAHALANOBIS, Study, Variant
from fdframe.wiring.registry import Registry

MOST_CELLS = 1_000_000
LIBRARIES = ("fdframe", "numpy", "scipy", "pandas", "scikit-learn", "numba", "pyod")


@attrs.frozen(eq=False)
class Fit:
    """A job, and the rows of the tables that each of its cells stands for. Two names for one thing run once."""

    job: Job
    uses: tuple[tuple[Variant, Trial, str], ...]
    """With each, its cell's key."""

    @property
    def variant(self) -> Variant:
        return self.uses[0][0]


@attrs.frozen(eq=False)
class Plan:
    trials: tuple[Trial, ...]
    fits: tuple[Fit, ...]
    versions: dict[str, str]


def plan_of(study: Study, registry: Registry, progress: Progress) -> Plan:
    trials: list[Trial] = []
    for done, entry in enumerate(study.data):
        progress("Loading the data", done, len(study.data))
        for trial in trials_of(entry, study.settings.seeds):
            trials.append(trial)
            if len(trials) * len(study.variants) > MOST_CELLS:
                raise RecipeError(f"the study has over {MOST_CELLS:,} cells; split it, or use fewer seeds or settings")
    progress("Loading the data", len(study.data), len(study.data))
    versions, settings = _versions(registry), study.settings
    wanted, traces = {METRICS[name].task for name in study.metrics}, "peak_memory" in study.metrics
    wanted |= set() if wanted - {"cost"} else {metric.task for metric in METRICS.values()}
    code, libraries = _code_hasher(), [versions.get(name) for name in LIBRARIES]
    groups: dict[str, tuple[dict[str, Cell], list[tuple[Variant, Trial, str]]]] = {}
    for variant in study.variants:
        recipe = {key: value for key, value in variant.document.items() if key != "description"}
        identity = digest(json.dumps(recipe, default=repr), libraries, sorted({*map(code, (Job, *variant.steps))}))
        for trial in trials:
            if tasks := tuple(task for task in _tasks(variant, trial) if task in wanted):
                cells, uses = groups.setdefault(digest(identity, trial.fitted_on, trial.seed, traces), ({}, []))
                key = digest(trial.tested_on, tasks, settings.diagnosed_rows if "diagnosis" in tasks else None)[:32]
                cells.setdefault(key, Cell(key, trial.case, tasks))
                uses.append((variant, trial, key))
    fits = []
    for key, (cells, uses) in groups.items():
        variant, trial, _ = uses[0]
        limits = settings.diagnosed_rows, traces, settings.time_limit
        fits.append(Fit(Job(key[:32], variant.document, trial.seed, tuple(cells.values()), *limits), tuple(uses)))
    _check_used(study, trials, fits)
    return Plan(tuple(trials), tuple(fits), versions)


def _tasks(variant: Variant, trial: Trial) -> Iterator[str]:
    """What this recipe can be asked about this case."""
    case, truth = trial.case, trial.truth
    if variant.datasets and trial.dataset not in variant.datasets:
        return
    has_faults = trial.is_held_out and (case.faults or case.labels is None or case.judged is not None)
    if has_faults and variant.fills("detector") and (truth.normal.any() or truth.faulty.any()):
        yield "detection"
    diagnoses = variant.name != ALWAYS and (variant.fills("detector") or variant.fills("isolation"))
    if has_faults and diagnoses and any(fault.tags or case.library for fault in case.faults):
        yield "diagnosis"
    if case.labels is not None and variant.fills("clustering"):
        yield "clustering"
    if case.edges is not None and variant.fills("isolation"):
        yield "structure"


def _check_used(study: Study, trials: list[Trial], fits: list[Fit]) -> None:
    pairs = {(variant.name, trial.dataset) for fit in fits for variant, trial, _ in fit.uses}
    recipes, datasets = {recipe for recipe, _ in pairs} | {ALWAYS, MAHALANOBIS}, {dataset for _, dataset in pairs}
    why = "detection needs test rows apart from the training rows, clustering true clusters, and a network true edges"
    if idle := [variant.name for variant in study.variants if variant.name not in recipes]:
        raise RecipeError(f"none of the study's metrics applies to {listing(idle)} on its data sets: {why}")
    if idle := [entry.name for entry in study.data if entry.name not in datasets]:
        raise DataError(f"none of the study's metrics applies to {listing(idle)} with its recipes: {why}")
    for place, claim in enumerate(study.settings.stated):
        names = [trial.case.name for trial in trials if trial.dataset == claim.dataset]
        if claim.case and claim.case not in names:
            raise RecipeError(
                f'study.stated.{place}.case: no case is called "{claim.case}"; {suggest(claim.case, names)}'
            )


def _versions(registry: Registry) -> dict[str, str]:
    found = {"python": sys.version.split()[0]}
    for name in LIBRARIES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found | {
        package.name: package.version for package in {id(one): one for one in registry.packages.values()}.values()
    }


def _code_hasher() -> Callable[[type], str]:
    """A method's author changes its code more often than its version, so a cell's key holds the code as well."""

    @cache
    def of_path(path: Path) -> str:
        return digest(*(file.read_bytes() for file in (sorted(path.rglob("*.py")) if path.is_dir() else [path])))

    @cache
    def of_class(cls: type) -> str:
        package = getattr(sys.modules.get(cls.__module__), "__package__", None)
        package = "fdframe" if package and package.partition(".")[0] == "fdframe" else package
        home = getattr(sys.modules.get(package or cls.__module__), "__file__", None)
        try:
            if home is None:
                return digest(inspect.getsource(cls))
            return of_path(Path(home).parent if package else Path(home))
        except (OSError, TypeError):
            return secrets.token_hex()  # Typed at a prompt: nothing can show that it is unchanged.

    return of_class
