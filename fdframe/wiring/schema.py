"""The JSON Schema of recipes, for editors. It covers every installed component."""

from collections.abc import Mapping, Sequence
from types import NoneType
from typing import Any, Literal, get_args, get_origin

import attrs

from fdframe.wiring.registry import Registry
from fdframe.wiring.settings import fields_of, options_of, plain, summary_of

_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", NoneType: "null"}
_BOUNDS = {"above": "exclusiveMinimum", "at_least": "minimum", "below": "exclusiveMaximum", "at_most": "maximum"}


def schema(root: type, registry: Registry) -> dict[str, Any]:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "fdframe recipe",
        **_settings(root, registry),
        "$defs": {kind: _steps(kind, registry) for kind in registry.kinds},
    }


def _steps(kind: str, registry: Registry) -> dict[str, Any]:
    steps = {entry.name: _settings(entry.item, registry) for entry in registry.entries if entry.kind == kind}
    bare = [name for name, step in steps.items() if not step["required"]]
    with_settings = {
        "type": "object",
        "properties": {name: step | {"type": ["object", "null"]} for name, step in steps.items()},
        "additionalProperties": False,
        "minProperties": 1,
        "maxProperties": 1,
    }
    return {"anyOf": [{"enum": bare}, with_settings]}


def _settings(cls: type, registry: Registry) -> dict[str, Any]:
    properties, required = {}, []
    for name, (field, hint) in fields_of(cls).items():
        one = _value(hint, registry)
        one |= {_BOUNDS[word]: bound for word, bound in field.metadata.get("bounds", {}).items()}
        if "doc" in field.metadata:
            one["description"] = field.metadata["doc"]
        if field.default is attrs.NOTHING:
            required.append(name)
        elif not hasattr(field.default, "factory"):
            one["default"] = plain(field.default, hint, registry)
        properties[name] = one
    return {
        "type": "object",
        "description": summary_of(cls),
        "properties": properties,
        "required": required,
        "additionalProperties": False,
    }


def _value(hint: Any, registry: Registry) -> dict[str, Any]:
    origin, arguments = get_origin(hint), get_args(hint)
    if len(options_of(hint)) > 1:
        return {"anyOf": [_value(option, registry) for option in arguments]}
    if hint in _TYPES:
        return {"type": _TYPES[hint]}
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin is tuple and arguments[-1] is not ...:
        items = [_value(argument, registry) for argument in arguments]
        return {"type": "array", "prefixItems": items, "minItems": len(items), "maxItems": len(items)}
    if origin in (tuple, list, Sequence):
        item = _value(arguments[0], registry)
        return {"anyOf": [{"type": "array", "items": item}, item]}
    if origin in (dict, Mapping):
        return {"type": "object", "additionalProperties": _value(arguments[1], registry)}
    if kind := registry.kind_of(hint):
        return {"$ref": f"#/$defs/{kind}"}
    return _settings(hint, registry) if attrs.has(hint) else {}
