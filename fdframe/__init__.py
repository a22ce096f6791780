"""Find faults in plant data and say what caused them.

The public names are imported on first use, so that ``fdframe --help`` loads no numpy.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from fdframe.errors import DataError, FdframeError, FitError, ModelFileError, RecipeError

if TYPE_CHECKING:
    from fdframe.api.model import Model, fit, load
    from fdframe.api.result import Result
    from fdframe.api.stream import Reading, Stream
    from fdframe.contract.findings import Diagnosis
    from fdframe.output.events import Event
    from fdframe.reading import read
    from fdframe.studies.comparison import compare
    from fdframe.studies.findings import Comparison

__all__ = [
    "Comparison",
    "DataError",
    "Diagnosis",
    "Event",
    "FdframeError",
    "FitError",
    "Model",
    "ModelFileError",
    "Reading",
    "RecipeError",
    "Result",
    "Stream",
    "compare",
    "fit",
    "load",
    "read",
]

_HOMES = {
    "Comparison": "studies.findings",
    "compare": "studies.comparison",
    "Diagnosis": "contract.findings",
    "Event": "output.events",
    "Model": "api.model",
    "Reading": "api.stream",
    "Result": "api.result",
    "Stream": "api.stream",
    "fit": "api.model",
    "load": "api.model",
    "read": "reading",
}


def __getattr__(name: str) -> object:
    if name == "__version__":
        return import_module("importlib.metadata").version("fdframe")
    if name in _HOMES:
        return getattr(import_module(f"fdframe.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'fdframe' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
