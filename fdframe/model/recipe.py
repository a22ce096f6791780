"""A whole recipe: a pipeline, and the slots that only the outermost one has."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

from fdframe.contract.protocols import Clusterer, Isolator
from fdframe.errors import RecipeError
from fdframe.model.alarm import AlarmRule
from fdframe.model.pipeline import Pipeline
from fdframe.wiring import documents
from fdframe.wiring.overrides import override
from fdframe.wiring.registry import Registry
from fdframe.wiring.settings import build, setting

RecipeSource = str | os.PathLike[str] | Mapping[str, Any]


@attrs.frozen
class Recipe(Pipeline):
    """Says which steps to fit, by their registered names."""

    isolation: tuple[Isolator, ...] = setting((), "Steps that diagnose events. Without one, the core finds the blame.")
    clustering: Clusterer | None = setting(None, "Groups the rows of the features.")
    alarm: AlarmRule = setting(AlarmRule(), "When exceedances make an alarm.")
    false_alarms: float = setting(
        0.01, "The share of normal rows allowed above the limit: 0.01 is 1%.", at_least=1e-9, at_most=0.5
    )
    gap: float = setting(5.0, "A pause of over so many sampling steps is a seam.", at_least=1)
    description: str = setting("", "One line on what the recipe is for.")

    def check(self, _: object) -> None:
        if self.detector is None and self.fusion is not None:
            raise RecipeError("it has a fusion but no detector to fuse; add one")
        if self.detector is None and self.clustering is None and not self.isolation:
            raise RecipeError("it does nothing; give it a detector, a clustering or an isolation")


def load_recipe(source: RecipeSource, settings: Mapping[str, Any], registry: Registry) -> Recipe:
    """The recipe with this name, at this path or in this dict, with ``settings`` applied, checked whole."""
    if isinstance(source, Mapping):
        document = documents.bounded_copy(source, "the recipe")
    elif isinstance(source, str | os.PathLike):
        document = documents.parse(recipe_text(source, registry), str(source))
    else:
        raise RecipeError(f"a recipe is a name, a path or a dict, but found {type(source).__name__}; it comes first")
    if not isinstance(document, dict):
        raise RecipeError(f'{source} holds no recipe; it needs lines such as "detector: pca"')
    for path, value in documents.bounded_copy(settings, "settings").items():
        document = override(document, str(path), value)
    recipe: Recipe = build(documents.bounded_copy(document, "the recipe"), Recipe, "", registry)
    return recipe


def recipe_text(source: str | os.PathLike[str], registry: Registry) -> bytes:
    """An installed recipe's name wins over a file of that name, so that a stray file cannot change it."""
    path = Path(source)
    looks_like_file = not isinstance(source, str) or bool(path.suffix) or len(path.parts) > 1
    if source in registry.names("recipe") or not (looks_like_file or os.path.isfile(path)):  # noqa: PTH113
        return bytes(registry.find("recipe", str(source)).read_bytes())
    try:
        with path.open("rb") as file:
            return file.read(documents.MAX_BYTES + 1)
    except OSError as error:
        raise RecipeError(
            f"cannot open the recipe {str(path)[:200]}: {error.strerror}; give a YAML file or a recipe's name"
        ) from None
