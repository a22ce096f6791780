"""A study as its YAML gives it, checked whole before any data is read."""

from __future__ import annotations

import itertools
import json
import math
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs

from fdframe.contract.protocols import Dataset
from fdframe.errors import RecipeError, suggest
from fdframe.model.recipe import Recipe, load_recipe, recipe_text
from fdframe.studies.labelled import LabelledFiles
from fdframe.studies.metrics import METRICS
from fdframe.wiring import documents
from fdframe.wiring.registry import Registry
from fdframe.wiring.settings import build, plain, setting, walk

StudySource = str | os.PathLike[str] | Mapping[str, Any]

ALWAYS, MAHALANOBIS = "always alarm", "mahalanobis"
"""The floors."""
MOST_VARIANTS, MOST_SEEDS = 2000, 1000


@attrs.frozen
class Steps:
    """Evenly spaced values of a setting, with both ends."""

    first: int | float = setting(..., "The first value.")
    last: int | float = setting(..., "The last value.")
    step: int | float = setting(1, "From one to the next.", above=0)

    def check(self, _: object) -> None:
        if not 0 <= (self.last - self.first) / self.step < MOST_VARIANTS:
            raise ValueError(f"it must rise from first to last in fewer than {MOST_VARIANTS:,} steps")

    def values(self) -> tuple[int | float, ...]:
        count = math.floor((self.last - self.first) / self.step + 1e-9) + 1
        return tuple(round(self.first + self.step * place, 12) for place in range(count))


@attrs.frozen
class RecipeEntry:
    recipe: str | dict[str, Any] = setting(..., "A recipe's name, its file, or the recipe itself.")
    name: str = setting("", "What the tables call it.")
    settings: dict[str, Any] = setting(attrs.Factory(dict), "Overrides, by dotted path.")
    grid: dict[str, Steps | tuple[Any, ...]] = setting(attrs.Factory(dict), "Values to try in every combination.")
    datasets: tuple[str, ...] = setting((), "The only data sets to run it on.")


@attrs.frozen
class DataEntry:
    dataset: Dataset = setting(..., "An installed data set.")
    name: str = setting("", "What the tables call it.")
    hide: tuple[str, ...] = setting((), "Tags that the test rows are to lack.")


@attrs.frozen
class Stated:
    """A published claim, and which of our figures stands beside it."""

    what: str = setting(..., "The claim's subject.")
    paper: str | float = setting(..., "What the paper says.")
    recipe: tuple[str, ...] = setting((), "The recipes whose figures to show.")
    dataset: str = setting("", "On this data set.")
    metric: str = setting("", "By this metric.")
    case: str = setting("", "In this case alone.")
    remark: str = setting("", "Whether it reproduces, and why.")


@attrs.frozen
class Settings:
    """The keys of a study's file."""

    recipes: tuple[Any, ...] = setting(..., "What to compare.")
    datasets: tuple[Any, ...] = setting(..., "What to compare them on.")
    seeds: tuple[int, ...] = setting((0,), "Each seeds the fits, and draws simulated data.", at_least=0, below=2**32)
    metrics: tuple[str, ...] = setting((), "By default, all but peak_memory.")
    false_alarms: float | None = setting(None, "Asked of each recipe that names no rate.", at_least=1e-9, at_most=0.5)
    consecutive: int = setting(1, "Exceedances in a row that find a fault, for delay and events_found.", at_least=1)
    diagnosed_rows: int | None = setting(None, "Diagnose only so many of each fault's first rows.", at_least=1)
    time_limit: float | None = setting(3600.0, "Seconds for a fit, and again for each case.", above=0, at_most=1e6)
    description: str = setting("", "One line on what it asks.")
    notes: tuple[str, ...] = setting((), "What a reader must know. The report leads with them.")
    stated: tuple[Stated, ...] = setting((), "Published figures, to show beside ours.")

    def check(self, _: object) -> None:
        for name in ("recipes", "datasets", "seeds"):
            if not getattr(self, name):
                raise ValueError(f"{name} is empty; list at least one")
        if len(set(self.seeds)) < len(self.seeds) or len(self.seeds) > MOST_SEEDS:
            raise ValueError(f"seeds must differ from each other, and be at most {MOST_SEEDS:,}")

    @property
    def rate(self) -> float:
        return self.false_alarms or 0.01


@attrs.frozen(eq=False)
class Variant:
    """One recipe at one point of its grid."""

    name: str
    document: Mapping[str, Any]
    """With every default filled in. Empty for the floor that always alarms."""
    steps: tuple[type, ...] = ()
    datasets: tuple[str, ...] = ()
    family: str = ""
    point: Mapping[str, Any] = attrs.field(factory=dict)
    unusable: str = ""
    """Why it cannot run here, if it needs an extra that is not installed."""

    def fills(self, slot: str) -> bool:
        return bool(self.document.get(slot)) or (self.name, slot) == (ALWAYS, "detector")


@attrs.frozen(eq=False)
class Study:
    name: str
    settings: Settings
    variants: tuple[Variant, ...]
    data: tuple[DataEntry, ...]
    metrics: tuple[str, ...]
    document: Mapping[str, Any]


def shipped(registry: Registry) -> Registry:
    """The installed studies, to look up by name."""
    return attrs.evolve(registry, entries=registry.studies, refusals={})


def load_study(source: StudySource, registry: Registry) -> Study:
    name, document, home = _document(source, shipped(registry))
    if not isinstance(document, dict):
        raise RecipeError(f'{source} holds no study; it needs the keys "recipes" and "datasets"')
    settings: Settings = build(document, Settings, "study", registry)
    data = tuple(_data(entry, f"study.datasets.{i}", home, registry) for i, entry in enumerate(settings.datasets))
    names, variants = [entry.name for entry in data], list[Variant]()
    for i, given in enumerate(settings.recipes):
        path = f"study.recipes.{i}"
        entry = build({"recipe": given} if isinstance(given, str) else given, RecipeEntry, path, registry)
        for wanted in entry.datasets:
            _require(f"{path}.datasets", "data set of the study", wanted, names)
        if len(variants) + math.prod(len(_values(one)) for one in entry.grid.values()) > MOST_VARIANTS:
            raise RecipeError(f"{path}: the grids make over {MOST_VARIANTS:,} recipes; try fewer values")
        variants += _variants(entry, path, home, settings, registry)
    variants = _with_floors(variants, settings, registry)
    for kind, every in (("recipes", [variant.name for variant in variants]), ("datasets", names)):
        if twice := [one for one, count in Counter(every).items() if count > 1]:
            raise RecipeError(f'study.{kind}: two are called "{twice[0]}"; remove one, or give it a name of its own')
    for metric in settings.metrics:
        _require("study.metrics", "metric", metric, list(METRICS))
    for i, claim in enumerate(settings.stated):
        for recipe in claim.recipe:
            _require(f"study.stated.{i}.recipe", "recipe of the study", recipe, [one.name for one in variants])
            _require(f"study.stated.{i}.dataset", "data set of the study", claim.dataset, names)
            _require(f"study.stated.{i}.metric", "metric", claim.metric, list(METRICS))
    return Study(name, settings, tuple(variants), data, _metrics(settings), document)


def _document(source: StudySource, studies: Registry) -> tuple[str, Any, Path]:
    """The study's name, its plain data, and the folder from which its paths count."""
    if isinstance(source, Mapping):
        return "study", _paths_as_text(documents.bounded_copy(source, "the study")), Path()
    if not isinstance(source, str | os.PathLike):
        raise RecipeError(f"a study is a name, a path or a dict, but found {type(source).__name__}")
    path = Path(source)
    is_name = isinstance(source, str) and not path.suffix and len(path.parts) <= 1 and not os.path.isfile(path)  # noqa: PTH113
    if is_name or source in studies.names("study"):
        return str(source), documents.parse(studies.find("study", str(source)).read_bytes(), str(source)), Path()
    try:
        with path.open("rb") as file:
            return path.stem, documents.parse(file.read(documents.MAX_BYTES + 1), str(path)), path.parent
    except OSError as error:
        raise RecipeError(
            f"cannot open the study {str(path)[:200]}: {error.strerror}; give a YAML file or a study's name"
        ) from None


def _paths_as_text(node: Any) -> Any:
    if isinstance(node, dict):
        return {key: _paths_as_text(value) for key, value in node.items()}
    if isinstance(node, list):
        return [_paths_as_text(value) for value in node]
    return os.fspath(node) if isinstance(node, os.PathLike) else node


def _require(path: str, kind: str, name: str, choices: list[str]) -> None:
    if name not in choices:
        raise RecipeError(f'{path}: no {kind} is called "{name[:80]}"; {suggest(name, choices)}')


def _data(given: Any, path: str, home: Path, registry: Registry) -> DataEntry:
    if isinstance(given, dict) and "dataset" not in given and (len(given) > 1 or given.keys() & {"train", "test"}):
        files: LabelledFiles = build(given, LabelledFiles, path, registry)
        return DataEntry(files.within(home), files.title)
    if isinstance(given, str) and Path(given).suffix and given not in registry.names("dataset"):
        raise RecipeError(f"{path}: a file is a data set as in {{train: normal.csv, test: {given}, label: COLUMN}}")
    is_step = not (isinstance(given, dict) and "dataset" in given)
    step = given if is_step else given["dataset"]
    entry: DataEntry = build({"dataset": step} if is_step else given, DataEntry, path, registry)
    chosen = (next(iter(step.values())) or {}) if isinstance(step, dict) else {}
    return attrs.evolve(entry, name=entry.name or _titled(registry.name_of(entry.dataset), chosen))


def _titled(name: str, settings: Mapping[str, Any]) -> str:
    """``pca (variance=0.9)``. A path is cut to its last key, unless that leaves two alike."""
    lasts = Counter(path.rpartition(".")[2] for path in settings)
    parts = [
        f"{path if lasts[last := path.rpartition('.')[2]] > 1 else last}="
        + (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str))
        for path, value in settings.items()
    ]
    return f"{name} ({', '.join(parts)})" if parts else name


def _values(given: Steps | tuple[Any, ...]) -> tuple[Any, ...]:
    return given.values() if isinstance(given, Steps) else given


def _variants(entry: RecipeEntry, path: str, home: Path, study: Settings, registry: Registry) -> Iterator[Variant]:
    if empty := [name for name, values in entry.grid.items() if not _values(values)]:
        raise RecipeError(f"{path}.grid.{empty[0]}: it has no values; list at least one")
    if isinstance(entry.recipe, dict) and not entry.name:
        raise RecipeError(f"{path}.name: a recipe that is written out needs a name; give one")
    family = entry.name or Path(str(entry.recipe)).name.removesuffix(".yaml").removesuffix(".yml")
    try:
        document = entry.recipe if isinstance(entry.recipe, dict) else _recipe_document(entry.recipe, home, registry)
        if study.false_alarms is not None:
            document = {"false_alarms": study.false_alarms, **document}
        for values in itertools.product(*map(_values, entry.grid.values())):
            point = dict(zip(entry.grid, values, strict=True))
            name = _titled(family, point if entry.name else entry.settings | point)
            try:
                recipe = load_recipe(document, entry.settings | point, registry)
            except RecipeError as error:
                if not re.search(r"pip install .?fdframe\[", str(error)):
                    raise
                yield Variant(name, document, (), entry.datasets, family, point, str(error))
                continue
            steps = tuple(dict.fromkeys(type(step) for step in walk(recipe)))
            yield Variant(name, plain(recipe, Recipe, registry), steps, entry.datasets, family, point)
    except RecipeError as error:
        raise RecipeError(f"{path} ({family}): {error}") from None


def _recipe_document(source: str, home: Path, registry: Registry) -> dict[str, Any]:
    is_file = source not in registry.names("recipe") and (Path(source).suffix or os.path.isfile(home / source))  # noqa: PTH113
    document = documents.parse(recipe_text(home / source if is_file else source, registry), source)
    if not isinstance(document, dict):
        raise RecipeError(f'{source} holds no recipe; it needs lines such as "detector: pca"')
    return document


def _with_floors(variants: list[Variant], study: Settings, registry: Registry) -> list[Variant]:
    """A study may list ``mahalanobis`` itself, but no other recipe may take a floor's name."""
    (floor,) = _variants(RecipeEntry(MAHALANOBIS), "the floor", Path(), study, registry)
    for variant in variants:
        if variant.name == ALWAYS or (variant.name == MAHALANOBIS and variant.document != floor.document):
            raise RecipeError(f'study.recipes: "{variant.name}" is the name of a floor; give yours another')
    return [*(variant for variant in variants if variant.name != MAHALANOBIS), floor, Variant(ALWAYS, {})]


def _metrics(study: Settings) -> tuple[str, ...]:
    """Detection never stands without the false alarms that bought it."""
    chosen = {*(study.metrics or set(METRICS) - {"peak_memory"}), *(claim.metric for claim in study.stated)}
    if any(METRICS[name].task == "detection" for name in chosen & set(METRICS)):
        chosen |= {"detection", "false_alarms", "detection_at_equal_rate", "unjudged"}
    return tuple(name for name in METRICS if name in chosen)
