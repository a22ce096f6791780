"""The shipped recipes: one YAML file each, in this folder."""

from importlib.resources import files
from importlib.resources.abc import Traversable

from fdframe.plugin import hookimpl


@hookimpl
def fdframe_studies() -> dict[str, Traversable]:
    return {file.name.removesuffix(".yaml"): file for file in files(__name__).joinpath("studies").iterdir()}


@hookimpl
def fdframe_recipes() -> dict[str, Traversable]:
    return {file.name.removesuffix(".yaml"): file for file in files(__name__).iterdir() if file.name.endswith(".yaml")}
