"""Reads YAML as plain data, within limits, and without YAML 1.1's surprises."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar

import yaml

from fdframe.errors import RecipeError

MAX_BYTES = 256 * 1024
MAX_DEPTH = 40
MAX_VALUES = 50_000


class _Loader(yaml.SafeLoader):
    """``1e-3`` is a number, ``NO``, ``010`` and ``12:30`` are not surprises, and a key stands only once."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f'"{key.value}" is given twice; keep one'
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9]{0,17})",
    "float": r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?|[-+]?\.inf",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)


def parse(text: str | bytes, source: str) -> Any:
    """The data in one YAML document. ``source`` names it in errors."""
    if len(text) > MAX_BYTES:
        raise RecipeError(f"{source} is over {MAX_BYTES // 1024} kB, too large for a recipe; is it the right file?")
    try:
        depth = 0
        for event in yaml.parse(text, _Loader):  # The parser does not recurse, but loading does.
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise _too_deep(source)
            if getattr(event, "tag", None):
                raise yaml.MarkedYAMLError(
                    problem="a recipe is plain data, so remove the tag that starts with !",
                    problem_mark=event.start_mark,  # type: ignore[arg-type]
                )
        return bounded_copy(yaml.load(text, _Loader), source)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = ", ".join(filter(None, [error.context, error.problem]))
        raise RecipeError(f"{source}{line} is not valid YAML: {problem}") from None
    except yaml.YAMLError:
        raise RecipeError(f"{source} is not text in UTF-8; save it with that encoding") from None


def bounded_copy(document: Any, source: str) -> Any:
    """A copy in dicts and lists that shares nothing, refused if it is too deep or aliases make it too large."""
    budget = MAX_VALUES

    def copy(node: Any, depth: int) -> Any:
        nonlocal budget
        budget -= 1
        if depth > MAX_DEPTH:
            raise _too_deep(source)
        if budget < 0:
            raise RecipeError(f"{source} holds over {MAX_VALUES:,} values, too many for a recipe; shorten it")
        if isinstance(node, Mapping):
            return {key: copy(value, depth + 1) for key, value in node.items()}
        if isinstance(node, list | tuple):
            return [copy(value, depth + 1) for value in node]
        return node

    return copy(document, 0)


def _too_deep(source: str) -> RecipeError:
    return RecipeError(f"{source} is nested over {MAX_DEPTH} levels deep; flatten it")
