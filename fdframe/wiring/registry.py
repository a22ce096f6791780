"""Finds the installed plugins, and what each offers under which name."""

from __future__ import annotations

import inspect
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.metadata import Distribution, entry_points
from pathlib import Path
from typing import Any, get_type_hints

import attrs

from fdframe.contract import feeds, protocols
from fdframe.errors import RecipeError, suggest
from fdframe.wiring.offers import describe, module_of, offers_of, owner_name, source_of

KINDS: Mapping[str, type] = {
    "feature": protocols.Feature,
    "detector": protocols.Detector,
    "fusion": protocols.Fusion,
    "isolator": protocols.Isolator,
    "clusterer": protocols.Clusterer,
    "calibration": protocols.Calibration,
    "dataset": protocols.Dataset,
    "source": feeds.Source,
}


@attrs.frozen
class Entry:
    """A component's settings class or a recipe's file, and the plugin that gave it."""

    kind: str
    name: str
    item: Any
    owner: str


@attrs.frozen(eq=False)
class Registry:
    plugins: Mapping[str, object]
    kinds: Mapping[str, type]
    entries: tuple[Entry, ...]
    broken: Mapping[str, str]
    """Why each plugin that is not in ``plugins`` was left out."""
    packages: Mapping[str, Distribution] = attrs.field(factory=dict)
    """The installed package of each plugin that came through an entry point."""
    refusals: Mapping[str, str] = attrs.field(factory=dict)
    studies: tuple[Entry, ...] = ()

    @classmethod
    def of(
        cls,
        plugins: Mapping[str, object],
        broken: Mapping[str, str],
        packages: Mapping[str, Distribution] | None = None,
    ) -> Registry:
        """Call every plugin's hooks. One that fails is left out whole, and the others still load."""
        broken = dict(broken)
        offers: dict[str, dict[str, dict[str, Any]]] = {}
        for owner, plugin in plugins.items():
            try:
                offers[owner] = offers_of(plugin)
            except (Exception, SystemExit) as error:
                broken[owner] = describe(error)
        kinds, refusals = dict(KINDS), dict[str, str]()
        studies = tuple(
            Entry("study", str(name), file, owner)
            for owner, offer in offers.items()
            for name, file in offer.pop("fdframe_studies", {}).items()
        )
        for offer in offers.values():
            kinds = {**offer.pop("fdframe_kinds", {}), **kinds}
            refusals |= offer.pop("fdframe_refusals", {})
        entries: dict[tuple[str, str, int], Entry] = {}
        for owner, offer in offers.items():
            try:
                for entry in list(_checked_entries(owner, offer, kinds)):  # One class given twice is no clash.
                    entries.setdefault((entry.kind, entry.name, id(entry.item)), entry)
            except TypeError as error:
                broken[owner] = str(error)
        working = {owner: plugin for owner, plugin in plugins.items() if owner not in broken}
        kinds = dict(sorted(kinds.items()))
        return cls(working, kinds, tuple(entries.values()), broken, packages or {}, refusals, studies)

    def extended(self, plugins: Iterable[object]) -> Registry:
        """This registry and more plugins: marked classes, modules, objects with hooks, or paths of Python files."""
        every, broken = dict(self.plugins), dict(self.broken)
        is_one = isinstance(plugins, str) or not isinstance(plugins, Iterable)
        for given in [plugins] if is_one else plugins:
            plugin = Path(given) if isinstance(given, str | os.PathLike) else given
            owner = owner_name(plugin)
            while owner in every or owner in broken:  # A file called core.py must not replace the core.
                owner += "+"
            if isinstance(plugin, Path):
                source = source_of(plugin)
                try:
                    plugin = module_of(plugin.resolve(), source)
                except (Exception, SystemExit) as error:
                    broken[owner] = describe(error)
                    continue
            if all(plugin is not known for known in every.values()):
                every[owner] = plugin
        unchanged = (len(every), len(broken)) == (len(self.plugins), len(self.broken))
        return self if unchanged else Registry.of(every, broken, self.packages)

    def names(self, kind: str) -> list[str]:
        return sorted({entry.name for entry in self.entries if entry.kind == kind})

    def find(self, kind: str, name: str) -> Any:
        found = [entry for entry in self.entries if (entry.kind, entry.name) == (kind, name)]
        if len(found) > 1:
            raise RecipeError(_clash(found))
        if found:
            return found[0].item
        if name in self.refusals:
            raise RecipeError(f'"{name}" is not offered: {self.refusals[name]}')
        elsewhere = [entry.kind for entry in self.entries if entry.name == name]
        aside = f' ("{name}" is among the {elsewhere[0]}s)' if elsewhere else ""
        failed = "".join(f' The plugin "{owner}" did not load: {why}' for owner, why in self.broken.items())
        raise RecipeError(f'no {kind} is called "{name[:80]}"{aside}; {suggest(name, self.names(kind))}{failed}')

    def name_of(self, step: object) -> str:
        """The name under which a step's class is registered."""
        return next((entry.name for entry in self.entries if entry.item is type(step)), type(step).__name__)

    def kind_of(self, annotation: object) -> str | None:
        """The kind of step that a setting with this annotation takes, if it takes one."""
        return next((kind for kind, protocol in self.kinds.items() if annotation is protocol), None)

    def problems(self) -> list[str]:
        """Plugins that did not load, and names that were given twice."""
        by_name: dict[tuple[str, str], list[Entry]] = {}
        for entry in self.entries:
            by_name.setdefault((entry.kind, entry.name), []).append(entry)
        failed = [f'the plugin "{owner}" did not load: {why}' for owner, why in self.broken.items()]
        return failed + [_clash(entries) for entries in by_name.values() if len(entries) > 1]


_WIDENED: ContextVar[Registry | None] = ContextVar("registry", default=None)


def installed() -> Registry:
    """The plugins of the entry point group ``fdframe``, and within ``also`` those that it was given."""
    return _WIDENED.get() or _from_entry_points()


@contextmanager
def also(plugins: Iterable[object]) -> Iterator[None]:
    """Counts these plugins as installed for the length of one command."""
    token = _WIDENED.set(installed().extended(plugins))
    try:
        yield
    finally:
        _WIDENED.reset(token)


def title_of(step: object) -> str:
    """How an error names settings or a fitted step: by the name in the recipe, and its plugin."""
    cls = type(step)
    module = sys.modules.get(cls.__module__)
    entries = installed().extended([module] if module else []).entries
    near = [entry for entry in entries if entry.kind != "recipe" and entry.item.__module__ == cls.__module__]
    own = [
        entry
        for entry in near
        if cls.__name__.removeprefix("Fitted") == entry.item.__name__ or getattr(step, "step_name", "") == entry.name
    ]
    if own or (len(near) == 1 and "<locals>" not in cls.__qualname__):
        entry = (own or near)[0]
        return f'the {entry.kind} "{entry.name}" ({cls.__name__}) of the plugin "{entry.owner}"'
    return f"the step {cls.__name__} of the plugin {near[0].owner if near else cls.__module__}"


@cache
def _from_entry_points() -> Registry:
    plugins: dict[str, object] = {}
    broken: dict[str, str] = {}
    packages: dict[str, Distribution] = {}
    for point in sorted(entry_points(group="fdframe"), key=lambda point: (not _is_ours(point), point.name)):
        owner = point.value if point.name in plugins or point.name in broken else point.name
        if point.dist is not None:
            packages[owner] = point.dist
        try:
            plugins[owner] = point.load()
        except (Exception, SystemExit) as error:
            broken[owner] = describe(error)
    return Registry.of(plugins, broken, packages)


def _is_ours(point: Any) -> bool:
    """Shipped sets load first, so that a stranger's entry point cannot take a name that model files use."""
    return str(point.module).partition(".")[0] in ("fdframe", "fdframe_plugins", "fdframe_recipes")


def _checked_entries(owner: str, offer: Mapping[str, Mapping[str, Any]], kinds: Mapping[str, type]) -> Iterator[Entry]:
    kind_of_hook = {f"fdframe_{kind}s": kind for kind in (*kinds, "recipe")}
    for hook, items in offer.items():
        if hook not in kind_of_hook:
            raise TypeError(f'there is no hook "{hook}"; {suggest(hook, kind_of_hook)}')
        kind = kind_of_hook[hook]
        for name, item in items.items():
            if not isinstance(name, str) or not name or "." in name:
                raise TypeError(f"the {kind} name {name!r} must be text without a dot")
            if kind == "recipe":
                needed = ["read_bytes"]
            elif inspect.isclass(item) and attrs.has(item):
                _check_annotations(item, f'the {kind} "{name}"')
                needed = [method for method in vars(kinds[kind]) if not method.startswith("_")]
            else:
                raise TypeError(f'the {kind} "{name}" must be a class marked with @attrs.frozen')
            for method in needed:
                if not hasattr(item, method):
                    raise TypeError(f'the {kind} "{name}" has no method "{method}"')
            yield Entry(kind, name, item, owner)


def _check_annotations(cls: type, title: str) -> None:
    """Recipes are checked against them, so one that cannot be read would stop the schema of every plugin."""
    try:
        get_type_hints(cls)
    except Exception as error:
        raise TypeError(f"the settings of {title} need their types at run time: {error}; import them") from None


def _clash(entries: list[Entry]) -> str:
    owners = " and ".join(f'"{entry.owner}"' for entry in entries)
    return f'the plugins {owners} both give a {entries[0].kind} called "{entries[0].name}"; rename or uninstall one'
