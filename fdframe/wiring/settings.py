"""Turns a recipe's plain data into frozen settings, strictly, and back.

A setting's annotation says what it takes. A protocol such as ``Detector`` takes a step, written ``name``
or ``{name: {settings}}``, and the registry says which class that name stands for.
"""

import inspect
import json
import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import attrs

from fdframe.errors import FdframeError, RecipeError, suggest
from fdframe.wiring.registry import Registry

_BOUNDS: Mapping[str, Callable[[Any, Any], bool]] = {
    "above": operator.gt,
    "at_least": operator.ge,
    "below": operator.lt,
    "at_most": operator.le,
}
_SCALARS: Mapping[Any, tuple[str, Callable[[Any], bool]]] = {
    bool: ("true or false", lambda value: isinstance(value, bool)),
    int: ("a whole number", lambda value: isinstance(value, Integral) and not isinstance(value, bool)),
    float: ("a number", lambda value: isinstance(value, Real) and not isinstance(value, bool) and value == value),
    str: ("text", lambda value: isinstance(value, str)),
    NoneType: ("null", lambda value: value is None),
}


def setting(
    default: Any,
    doc: str,
    *,
    above: float | None = None,
    at_least: float | None = None,
    below: float | None = None,
    at_most: float | None = None,
) -> Any:
    """An attrs field with a line for the schema, and bounds on its numbers. The default ``...`` requires it."""
    given = {"above": above, "at_least": at_least, "below": below, "at_most": at_most}
    bounds = {name: bound for name, bound in given.items() if bound is not None}

    def within_bounds(_: object, field: "attrs.Attribute[Any]", value: object) -> None:
        for number in value if isinstance(value, tuple) else [value]:
            if isinstance(number, int | float) and not (
                math.isfinite(number) and all(_BOUNDS[name](number, bound) for name, bound in bounds.items())
            ):
                wanted = " and ".join(f"{name.replace('_', ' ')} {bound:g}" for name, bound in bounds.items())
                raise _Refused(field.name, f"must be {wanted}, but is {number}")

    return attrs.field(
        default=attrs.NOTHING if default is ... else default,
        validator=within_bounds if bounds else None,
        metadata={"doc": doc, "bounds": bounds},
    )


class _Refused(RecipeError):
    def __init__(self, field: str, problem: str) -> None:
        super().__init__(f"{field}: {problem}")


@lru_cache(maxsize=1024)
def fields_of(cls: type) -> Mapping[str, tuple["attrs.Attribute[Any]", Any]]:
    """Each setting's field and resolved annotation."""
    hints = get_type_hints(cls)
    return {field.name: (field, hints.get(field.name, Any)) for field in attrs.fields(cls) if field.init}


def summary_of(cls: type) -> str:
    """The first paragraph of a class's docstring, on one line."""
    return " ".join((inspect.getdoc(cls) or "").partition("\n\n")[0].split())


def options_of(hint: Any) -> tuple[Any, ...]:
    """The members of a union, or the annotation alone."""
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def build(value: Any, hint: Any, path: str, registry: Registry) -> Any:
    """``value`` as the type ``hint``, or an error that starts with the setting's ``path``."""
    options = options_of(hint)
    for option in sorted(options, key=lambda option: option not in _SCALARS):
        if _has_shape(value, option, registry):
            return _convert(value, option, path, registry)
    if str in options and _SCALARS[int][1](value):  # Tags are often called 7 or 101.
        return str(value)
    words = [word for option in options if get_origin(option) is Literal for word in get_args(option)]
    close = f"; {suggest(value, map(str, words))}" if words and isinstance(value, str) else ""
    wanted = " or ".join(_wanted(option, registry) for option in options)
    raise RecipeError(f"{path or 'the recipe'}: expected {wanted}, but found {_shown(value)}{close}")


def _has_shape(value: Any, hint: Any, registry: Registry) -> bool:
    origin, arguments = get_origin(hint), get_args(hint)
    if hint in _SCALARS:
        return _SCALARS[hint][1](value)
    if origin is Literal:
        return any(value == word and type(value) is type(word) for word in arguments)
    if origin is tuple and arguments[-1] is not ...:
        return isinstance(value, list) and len(value) == len(arguments)
    if origin in (tuple, list, Sequence):  # One item needs no brackets.
        return isinstance(value, list) or any(_has_shape(value, one, registry) for one in options_of(arguments[0]))
    if registry.kind_of(hint):
        return isinstance(value, str | dict)
    return hint is Any or isinstance(value, dict)


def _convert(value: Any, hint: Any, path: str, registry: Registry) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if hint in (int, float):
        return hint(value)
    if origin in (tuple, list, Sequence):
        items = value if isinstance(value, list) else [value]
        hints = arguments if origin is tuple and arguments[-1] is not ... else arguments[:1] * len(items)
        # A step in a list is addressed by its name, and anything else by its place.
        return tuple(
            build(item, one, path if registry.kind_of(one) else f"{path}.{i}", registry)
            for i, (item, one) in enumerate(zip(items, hints, strict=True))
        )
    if origin in (dict, Mapping):
        return {str(key): build(item, arguments[1], f"{path}.{key}", registry) for key, item in value.items()}
    if kind := registry.kind_of(hint):
        return _step(value, kind, path, registry)
    return _settings(value, hint, path, registry) if attrs.has(hint) else value


def _step(value: str | dict[Any, Any], kind: str, path: str, registry: Registry) -> Any:
    named = {value: None} if isinstance(value, str) else value
    if len(named) != 1:
        names = [str(name) for name in named]
        fix = f"{suggest(names[-1], names[:-1])} " if names else ""
        raise RecipeError(
            f"{path}: a step has one name, but found {_shown(names)}; {fix}"
            "(write a step as name or {name: {setting: value}})"
        )
    ((name, given),) = named.items()
    try:
        cls = registry.find(kind, str(name))
    except RecipeError as error:
        raise RecipeError(f"{path}: {error}") from None
    return build({} if given is None else given, cls, f"{path}.{name}", registry)


def _settings(given: dict[Any, Any], cls: type, path: str, registry: Registry) -> Any:
    fields, prefix = fields_of(cls), f"{path}." if path else ""
    for key, value in given.items():
        if key not in fields:
            raise RecipeError(f"{prefix}{key}: no such setting (set to {_shown(value)}); {suggest(key, fields)}")
    values = {}
    for name, (field, hint) in fields.items():
        if name in given:
            values[field.alias] = build(given[name], hint, prefix + name, registry)
        elif field.default is attrs.NOTHING:
            raise RecipeError(f"{prefix}{name}: this setting is required; give {_wanted(hint, registry)}")
    try:
        settings = cls(**values)
        if hasattr(settings, "check"):
            settings.check(registry)
    except _Refused as error:
        raise RecipeError(f"{prefix}{error}") from None
    except (FdframeError, ValueError, TypeError) as error:
        raise RecipeError(f"{path or 'the recipe'}: {error.args[0] if error.args else repr(error)}") from None
    return settings


def _wanted(hint: Any, registry: Registry) -> str:
    origin, arguments = get_origin(hint), get_args(hint)
    if hint in _SCALARS:
        return _SCALARS[hint][0]
    if origin is Literal:
        return " or ".join(map(_shown, arguments))
    if origin in (tuple, list, Sequence):
        return f"a list of {len(arguments)}" if origin is tuple and arguments[-1] is not ... else "a list"
    kind = registry.kind_of(hint)
    return f"the name of a {kind}" if kind else "settings written as {name: value}"


def _shown(value: object) -> str:
    try:
        text = json.dumps(value, ensure_ascii=False)
    except (TypeError, ValueError):
        text = repr(value)
    return text if len(text) <= 80 else f"{text[:77]}..."


def plain(value: Any, hint: Any, registry: Registry) -> Any:
    """The reverse of ``build``: plain data, with every default filled in."""
    inner = [argument for option in options_of(hint) for argument in get_args(option) if argument is not ...]
    if isinstance(value, tuple | list):
        return [plain(item, inner[0] if inner else Any, registry) for item in value]
    if isinstance(value, Mapping):
        return {key: plain(item, inner[-1] if inner else Any, registry) for key, item in value.items()}
    if not attrs.has(type(value)):
        return value
    cls: type = type(value)
    fields = fields_of(cls)
    body = {name: plain(getattr(value, name), one, registry) for name, (_, one) in fields.items()}
    if type(value) in options_of(hint):
        return body
    return {registry.name_of(value): body} if body else registry.name_of(value)


def described(cls: type, registry: Registry) -> list[tuple[str, str, str]]:
    """Each setting's name, default and meaning, for people."""
    rows = []
    for name, (field, hint) in fields_of(cls).items():
        default = getattr(field.default, "factory", lambda field=field: field.default)()
        shown = "(required)" if default is attrs.NOTHING else json.dumps(plain(default, hint, registry), default=str)
        bounds = [f"{word.replace('_', ' ')} {bound:,.10g}" for word, bound in field.metadata.get("bounds", {}).items()]
        rows.append((name, shown, field.metadata.get("doc", "") + (f" ({', '.join(bounds)})" if bounds else "")))
    return rows


def walk(value: Any) -> Iterator[Any]:
    """Every attrs instance within settings or a fitted model, parents first."""
    if attrs.has(type(value)):
        yield value
        value = [getattr(value, field.name) for field in attrs.fields(type(value))]
    if isinstance(value, tuple | list | Mapping):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from walk(item)
