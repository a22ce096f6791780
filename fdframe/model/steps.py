"""Calls one step, whether it needs the past or not, and holds it to its protocol."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fdframe.contract.findings import Diagnosis
from fdframe.contract.protocols import Context, HeldOut
from fdframe.contract.score import Score
from fdframe.contract.table import Table
from fdframe.errors import FdframeError, PluginError
from fdframe.wiring.offers import describe
from fdframe.wiring.registry import title_of


def call(method: Callable[..., Any], *arguments: Any) -> Any:
    """Call a step's method. If it crashes or gives the wrong thing, the error says whose it is."""
    step, name = getattr(method, "__self__", method), getattr(method, "__name__", "a call")
    try:
        result = method(*arguments)
    except (FdframeError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        where = getattr(method, "__module__", None)
        raise PluginError(f"{title_of(step)} failed in {name}: {describe(error, where)}") from error
    if name in _FLAWS and (flaw := _FLAWS[name](result, *arguments)):
        raise PluginError(f"{title_of(step)}: {name} {flaw}")
    return result


def fit_step(step: Any, data: Table, context: Context) -> tuple[Any, Any]:
    """A fitted feature or detector, and its held-out output for ``data`` if it gave any."""
    fitted, output = call(step.fit, data, context), None
    if isinstance(fitted, HeldOut):
        fitted, output = fitted.fitted, fitted.output
        if flaw := _output_flaw(output, data):
            raise PluginError(f"{title_of(step)}: its held-out output {flaw}")
    if not any(hasattr(fitted, method) for method in ("advance", "score", "transform")):
        raise PluginError(f"{title_of(step)}: fit must return an object with score, transform or advance")
    if hasattr(fitted, "advance") and not hasattr(fitted, "start"):
        raise PluginError(f"{title_of(step)}: a fitted step with advance also needs start, which gives its first state")
    return fitted, output


def start(fitted: Any) -> Any:
    """A fitted step's state before the first row; None if it needs no past."""
    return call(fitted.start) if hasattr(fitted, "advance") else None


def advance(fitted: Any, table: Table, state: Any) -> tuple[Any, Any]:
    """A fitted feature's Table or a fitted detector's Score for these rows, and the state after them."""
    if hasattr(fitted, "advance"):
        output, state = call(fitted.advance, table, state)
        return output, state
    return call(fitted.score if hasattr(fitted, "score") else fitted.transform, table), state


def run(fitted: Any, table: Table) -> Any:
    """A fitted step's output for rows that have no past."""
    return advance(fitted, table, start(fitted))[0]


def _shape_flaw(array: object, wanted: tuple[int, ...]) -> str | None:
    if not isinstance(array, np.ndarray):
        return f"must give a numpy array of shape {wanted}, but gave {type(array).__name__}"
    return None if array.shape == wanted else f"must give an array of shape {wanted}, but gave {array.shape}"


def _score_flaw(score: object, rows: int) -> str | None:
    if not isinstance(score, Score):
        return f"must give a Score, but gave {type(score).__name__}"
    if not score.limit > score.floor:
        return f"gave the limit {score.limit}, which must lie above the floor {score.floor}"
    for name, part in score.parts.items():
        if not isinstance(part, Score) or getattr(part.value, "shape", None) != (rows,):
            return f'{_score_flaw(part, rows)}, in its part "{name}"'
    return _shape_flaw(score.value, (rows,))


def _table_flaw(output: object, table: Table) -> str | None:
    if not isinstance(output, Table):
        return f"must give a Table, but gave {type(output).__name__}; wrap it with table.with_values"
    return _shape_flaw(output.values, (len(table), len(output.tags)))


def _output_flaw(output: object, table: Table) -> str | None:
    if isinstance(output, Score):
        return _score_flaw(output, len(table))
    if isinstance(output, Table):
        return _table_flaw(output, table)
    return f"must give a Score or a Table, but gave {type(output).__name__}"


def _advance_flaw(result: object, table: Table, _: object) -> str | None:
    if isinstance(result, tuple) and len(result) == 2:
        return _output_flaw(result[0], table)
    return f"must give the pair (output, state), but gave {type(result).__name__}"


def _labels_flaw(labels: Any, table: Table) -> str | None:
    whole = getattr(labels, "dtype", np.dtype(int)).kind in "iu"
    return _shape_flaw(labels, (len(table),)) if whole else f"must give whole numbers, but gave {labels.dtype}"


def _diagnosis_flaw(found: object, *_: object) -> str | None:
    return None if isinstance(found, Diagnosis) else f"must give a Diagnosis, but gave {type(found).__name__}"


_FLAWS: dict[str, Callable[..., str | None]] = {
    "fit": lambda fitted, *_: "must return the fitted step, but gave None" if fitted is None else None,
    "score": lambda score, table: _score_flaw(score, len(table)),
    "transform": _table_flaw,
    "advance": _advance_flaw,
    "fuse": lambda score, parts, _: _score_flaw(score, len(next(iter(parts.values())).value)),
    "assign": _labels_flaw,
    "isolate": _diagnosis_flaw,
}
"""For each method of the protocols, what is wrong with its result, given its arguments."""
