"""What one plugin offers: through its hooks, through classes marked with ``provides``, or from a loose file."""

import inspect
import sys
import traceback
import zlib
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import pluggy

from fdframe.errors import RecipeError
from fdframe.wiring import hooks

Class = TypeVar("Class", bound=type)

_MARK = "__fdframe_provides__"


def provides(kind: str, name: str) -> Callable[[Class], Class]:
    """Marks a settings class as the step ``name`` of a kind, such as ``"detector"``, in place of a hook.

    The class, or the module or file that defines it, is then a plugin: ``fit(..., plugins=[Mine])``.
    """

    def mark(cls: Class) -> Class:
        setattr(cls, _MARK, (kind, name))
        return cls

    return mark


def offers_of(plugin: object) -> dict[str, dict[str, Any]]:
    """By hook. Each plugin has a manager of its own, so that what it returns and raises is known to be its own."""
    manager = pluggy.PluginManager("fdframe")
    manager.add_hookspecs(hooks)
    manager.register(plugin)
    callers, marked = manager.get_hookcallers(plugin) or [], _marked(plugin)
    if not callers and not marked:
        raise TypeError(
            'it implements no hook; mark a class with @provides("detector", "name"), or each hook with @hookimpl'
        )
    offers = {caller.name: dict(result) for caller in callers for result in caller()}
    for cls in marked:
        kind, name = vars(cls)[_MARK]
        if offers.setdefault(f"fdframe_{kind}s", {}).setdefault(name, cls) is not cls:
            raise TypeError(f'it has two {kind}s called "{name}"; rename one')
    return offers


def _marked(plugin: object) -> list[type]:
    """A module offers the marked classes of its own package, and not those that it borrows from another."""
    members: Iterable[object] = [plugin]
    if isinstance(plugin, ModuleType):
        home = f"{plugin.__package__ or plugin.__name__}."
        members = [
            cls for cls in filter(inspect.isclass, vars(plugin).values()) if f"{cls.__module__}.".startswith(home)
        ]
    return [cls for cls in members if inspect.isclass(cls) and _MARK in vars(cls)]


def owner_name(plugin: object) -> str:
    """What a plugin without an entry point is called."""
    if isinstance(plugin, Path):
        return plugin.stem
    mark: Mapping[str, Any] = getattr(plugin, "__dict__", {})
    return str(mark[_MARK][1] if _MARK in mark else getattr(plugin, "__name__", type(plugin).__name__))


def source_of(path: Path) -> bytes:
    if path.suffix != ".py":
        raise RecipeError(f"the plugin {path} is not a Python file; give one whose name ends in .py")
    try:
        return path.read_bytes()
    except OSError as error:
        raise RecipeError(f"cannot open the plugin {path}: {error.strerror}; give a Python file") from None


@cache
def module_of(path: Path, source: bytes) -> ModuleType:
    """A loose file, run once for each version of its text, under a name that can hide no real module."""
    module = ModuleType(f"{path.stem.replace('.', '_')}-{zlib.crc32(bytes(path) + source):08x}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # Annotations and stored classes are resolved through it.
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return module


def describe(error: BaseException, module: str | None = None) -> str:
    """An error in one line, with the last place at which it passed through ``module``, or else any but the core."""
    text = f"{type(error).__name__}: {error}"
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        name = str(frame.f_globals.get("__name__"))
        if name == module or (module is None and name.partition(".")[0] not in ("fdframe", "importlib", "pluggy")):
            return f"{text} ({Path(frame.f_code.co_filename).name}, line {line})"
    return text
