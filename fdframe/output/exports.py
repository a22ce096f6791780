"""Collects the figures and files that fitted steps offer, without knowing their methods."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
import yaml

from fdframe.contract.findings import Figure
from fdframe.errors import PluginError
from fdframe.model import steps
from fdframe.model.trained import Trained
from fdframe.output.files import Content, csv_of
from fdframe.wiring.settings import walk


def _offering(trained: Trained, method: str) -> Iterator[tuple[str, Any]]:
    """What each fitted step gives from ``method``, with the name of the block, member or mode that it is in."""
    parts = list(walk((trained.pipeline, trained.isolators, trained.clusterer)))
    within = {
        id(inner): name
        for part in parts
        for name, detector in getattr(part, "named_detectors", dict)().items()
        for inner in walk(detector)
    }
    for part in parts:
        if hasattr(part, method):
            yield within.get(id(part), ""), steps.call(getattr(part, method))


def figures(trained: Trained) -> list[Figure]:
    return [
        Figure(f"{figure.title} ({name})" if name else figure.title, figure.traces, figure.layout, figure.caption)
        for name, offered in _offering(trained, "figures")
        for figure in offered
    ]


def tag_table(trained: Trained) -> pd.DataFrame:
    """Each training column: how the model uses it, and its normal range."""
    inventory, relations, health = trained.inventory, trained.relations, trained.health
    table = pd.DataFrame(index=pd.Index(inventory.columns, name="tag"))
    table["unit"] = [inventory.units.get(tag, "") for tag in inventory.columns]
    uses = {tag: f"duplicate of {inventory.twins_of(tag)[0]}" for tag in {*inventory.watched} - {*inventory.modelled}}
    uses |= {tag: f"left out: {reason}" for tag, reason in inventory.left_out.items()}
    table["use"] = [uses.get(tag, "modelled") for tag in inventory.columns]
    table["mean"] = pd.Series(relations.mean, inventory.modelled)
    table["deviation"] = pd.Series(relations.spread, inventory.modelled)
    table["lowest"] = pd.Series(health.low, inventory.watched)
    table["highest"] = pd.Series(health.high, inventory.watched)
    table.loc[list(inventory.constants), "mean"] = list(inventory.constants.values())
    table.loc[list(inventory.states), "mean":] = np.nan
    return table


def recipe_yaml(trained: Trained) -> str:
    return yaml.safe_dump(dict(trained.record.recipe), sort_keys=False, allow_unicode=True)


def exports(trained: Trained) -> dict[str, Content]:
    """File contents by name. A name that several steps give is numbered from its second use."""
    found: dict[str, Content] = {
        "fitted-recipe.yaml": recipe_yaml(trained),
        "tags.csv": csv_of(tag_table(trained).reset_index(), False),
    }
    for _, offered in _offering(trained, "files"):
        for name, content in offered.items():
            path = PurePosixPath(name)
            if path.name != name or "\\" in name or name.startswith("."):
                raise PluginError(f'a step offers the file "{name}", which is not a plain file name')
            numbered = (f"{path.stem}-{count}{path.suffix}" for count in range(2, len(found) + 3))
            free = next(one for one in (name, *numbered) if one not in found and one != "report.html")
            found[free] = csv_of(pd.DataFrame(content), False) if isinstance(content, dict) else content
    return found
