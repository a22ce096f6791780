"""Calls one step, whether it needs the past or not, and holds it to its protocol."""

from collections.abc import Callable
from typing import Any

from fdframe.contract.protocols import Context, HeldOut
from fdframe.contract.score import Score
from fdframe.contract.table import Table
from fdframe.errors import FdframeError, PluginError


def call(method: Callable[..., Any], *arguments: object) -> Any:
    """Call a step's method. If it crashes, the error says whose it is."""
    try:
        return method(*arguments)
    except (FdframeError, MemoryError):
        raise
    except Exception as error:
        owner = _title(getattr(method, "__self__", method))
        raise PluginError(f"{owner} failed in {method.__name__}: {type(error).__name__}: {error}") from error


def fit_step(step: Any, data: Table, context: Context) -> tuple[Any, Any]:
    """A fitted feature or detector, and its held-out output for ``data`` if it gave any."""
    fitted, output = call(step.fit, data, context), None
    if isinstance(fitted, HeldOut):
        fitted, output = fitted.fitted, _checked(step, fitted.output, data)
    if not any(hasattr(fitted, method) for method in ("advance", "score", "transform")):
        raise PluginError(f"{_title(step)}: fit must return an object with score, transform or advance")
    return fitted, output


def start(fitted: Any) -> Any:
    """A fitted step's state before the first row; None if it needs no past."""
    return call(fitted.start) if hasattr(fitted, "advance") else None


def advance(fitted: Any, table: Table, state: Any) -> tuple[Any, Any]:
    """A fitted feature's Table or a fitted detector's Score for these rows, and the state after them."""
    if hasattr(fitted, "advance"):
        output, state = call(fitted.advance, table, state)
    else:
        output = call(fitted.score if hasattr(fitted, "score") else fitted.transform, table)
    return _checked(fitted, output, table), state


def run(fitted: Any, table: Table) -> Any:
    """A fitted step's output for rows that have no past."""
    return advance(fitted, table, start(fitted))[0]


def _checked(step: object, output: object, table: Table) -> Any:
    if isinstance(output, Score):
        found, wanted = getattr(output.value, "shape", None), (len(table),)
        if not output.limit > output.floor:
            raise PluginError(f"{_title(step)}: the limit {output.limit} must lie above the floor {output.floor}")
    elif isinstance(output, Table):
        found, wanted = getattr(output.values, "shape", None), (len(table), len(output.tags))  # type: ignore[assignment]
    else:
        raise PluginError(f"{_title(step)} must give a Score or a Table, but gave {type(output).__name__}")
    if found != wanted:
        raise PluginError(f"{_title(step)} must give an array of shape {wanted}, but gave {found}")
    return output


def _title(step: object) -> str:
    return f"the step {type(step).__name__} of the plugin {type(step).__module__}"
