"""Finds the installed plugins, and what each offers under which name."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib.metadata import entry_points
from typing import Any

import attrs
import pluggy

from fdframe.contract import protocols
from fdframe.errors import RecipeError, suggest
from fdframe.wiring import hooks

KINDS: Mapping[str, type] = {
    "feature": protocols.Feature,
    "detector": protocols.Detector,
    "fusion": protocols.Fusion,
    "isolator": protocols.Isolator,
    "clusterer": protocols.Clusterer,
    "calibration": protocols.Calibration,
    "dataset": protocols.Dataset,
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

    @classmethod
    def of(cls, plugins: Mapping[str, object], broken: Mapping[str, str]) -> Registry:
        """Call every plugin's hooks. One that fails is left out whole, and the others still load."""
        broken = dict(broken)
        offers: dict[str, dict[str, Mapping[str, Any]]] = {}
        for owner, plugin in plugins.items():
            try:
                offers[owner] = _call_hooks(plugin)
            except Exception as error:
                broken[owner] = _describe(error)
        kinds = dict(KINDS)
        for offer in offers.values():
            kinds = {**offer.pop("fdframe_kinds", {}), **kinds}
        entries: list[Entry] = []
        for owner, offer in offers.items():
            try:
                entries += list(_checked_entries(owner, offer, kinds))
            except TypeError as error:
                broken[owner] = str(error)
        working = {owner: plugin for owner, plugin in plugins.items() if owner not in broken}
        return cls(working, dict(sorted(kinds.items())), tuple(entries), broken)

    def extended(self, plugins: Iterable[object]) -> Registry:
        """This registry and more plugins: modules, classes or objects with hook implementations."""
        more = {getattr(plugin, "__name__", type(plugin).__name__): plugin for plugin in plugins}
        return Registry.of({**self.plugins, **more}, self.broken) if more else self

    def names(self, kind: str) -> list[str]:
        return sorted({entry.name for entry in self.entries if entry.kind == kind})

    def find(self, kind: str, name: str) -> Any:
        found = [entry for entry in self.entries if (entry.kind, entry.name) == (kind, name)]
        if len(found) > 1:
            raise RecipeError(_clash(found))
        if found:
            return found[0].item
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


@cache
def installed() -> Registry:
    """The plugins of the entry point group ``fdframe``."""
    plugins: dict[str, object] = {}
    broken: dict[str, str] = {}
    for point in sorted(entry_points(group="fdframe"), key=lambda point: (not _is_ours(point), point.name)):
        owner = point.value if point.name in plugins else point.name
        try:
            plugins[owner] = point.load()
        except (Exception, SystemExit) as error:
            broken[owner] = _describe(error)
    return Registry.of(plugins, broken)


def _is_ours(point: Any) -> bool:
    """Shipped sets load first, so that a stranger's entry point cannot take a name that model files use."""
    return str(point.module).partition(".")[0] in ("fdframe", "fdframe_plugins", "fdframe_recipes")


def _call_hooks(plugin: object) -> dict[str, Mapping[str, Any]]:
    """Each plugin has a manager of its own, so that what it returns and raises is known to be its own."""
    manager = pluggy.PluginManager("fdframe")
    manager.add_hookspecs(hooks)
    manager.register(plugin)
    callers = manager.get_hookcallers(plugin)
    if not callers:
        raise TypeError("it implements no hook; mark each hook with @fdframe.plugin.hookimpl")
    return {caller.name: dict(result) for caller in callers for result in caller()}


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
                needed = [method for method in vars(kinds[kind]) if not method.startswith("_")]
            else:
                raise TypeError(f'the {kind} "{name}" must be a class marked with @attrs.frozen')
            for method in needed:
                if not hasattr(item, method):
                    raise TypeError(f'the {kind} "{name}" has no method "{method}"')
            yield Entry(kind, name, item, owner)


def _clash(entries: list[Entry]) -> str:
    owners = " and ".join(f'"{entry.owner}"' for entry in entries)
    return f'the plugins {owners} both give a {entries[0].kind} called "{entries[0].name}"; uninstall one of them'


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
