"""Changes one setting, named by its dotted path."""

from typing import Any, TypeVar

from fdframe.errors import RecipeError, suggest
from fdframe.wiring.documents import MAX_DEPTH
from fdframe.wiring.registry import Registry
from fdframe.wiring.settings import build, plain

Step = TypeVar("Step")


def override(document: Any, path: str, value: Any) -> Any:
    """A copy of a recipe's plain data with ``value`` at ``path``. Building it checks the result.

    In a list, a key is a step's name or a place counted from 0.
    """
    keys = path.split(".")
    if len(keys) > MAX_DEPTH or not all(keys):
        raise RecipeError(f'"{path[:80]}" is not the path of a setting; write it like detector.pca.variance')

    def put(node: Any, depth: int) -> Any:
        if depth == len(keys):
            return value
        key = keys[depth]
        if isinstance(node, list):
            place = _place(node, key, ".".join(keys[: depth + 1]))
            return [put(item, depth + key.isdecimal()) if i == place else item for i, item in enumerate(node)]
        named = node if isinstance(node, dict) else {node: None} if isinstance(node, str) else {}
        return {**named, key: put(named.get(key), depth + 1)}

    return put(document, 0)


def _place(items: list[Any], key: str, path: str) -> int:
    if key.isdecimal():
        if int(key) >= len(items):
            raise RecipeError(f"{path}: the list has {len(items)} items, counted from 0")
        return int(key)
    names = [str(next(iter(item), "") if isinstance(item, dict) else item) for item in items]
    if key not in names:
        raise RecipeError(f'{path}: the recipe has no step "{key}" there; {suggest(key, names)}')
    if names.count(key) > 1:
        raise RecipeError(f'{path}: "{key}" stands twice in the list; put its place, counted from 0, before it')
    return names.index(key)


def vary(step: Step, path: str, value: Any, registry: Registry) -> Step:
    """A step with one setting changed and checked. The path starts with the step's name: ``pca.variance``."""
    name = registry.name_of(step)
    first, _, rest = path.partition(".")
    if first != name or not rest:
        raise RecipeError(f'the path "{path}" must start with "{name}." and name one of its settings')
    document = override(plain(step, type(step), registry), rest, value)
    changed: Step = build(document, type(step), name, registry)
    return changed
