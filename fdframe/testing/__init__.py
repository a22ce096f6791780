"""The conformance suite: what a step must do for fdframe to calibrate, stream, save and report it.

    @pytest.mark.parametrize("check", checks("detector", "mine"), ids=str)
    def test_conformance(check):
        check()

In a notebook, ``verify("detector", "mine", plugins=[Mine])`` runs them all.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import attrs

from fdframe.errors import FdframeError, RecipeError, suggest
from fdframe.testing import isolators, models, rows
from fdframe.testing.simulated import plant
from fdframe.testing.trial import Flaw, Trial

__all__ = ["Check", "checks", "plant", "verify"]

_ROWS = (
    rows.rows_in_equal_rows_out,
    rows.same_for_a_seed,
    rows.no_looking_ahead,
    rows.any_chunking,
    rows.input_unchanged,
)
_FITTED = (*_ROWS, rows.seams, rows.nothing_kept_while_scoring, models.missing_cells, models.save_and_load)
_SUITES: Mapping[str, tuple[Callable[[Trial], None], ...]] = {
    "feature": _FITTED,
    "detector": (*_FITTED, rows.larger_is_worse, models.gross_fault_alarms, models.false_alarm_rate),
    "fusion": (*_ROWS, rows.missing_parts, rows.larger_is_worse, models.save_and_load, models.gross_fault_alarms),
    "isolator": (
        isolators.findings_in_order,
        isolators.same_for_a_seed,
        isolators.input_unchanged,
        isolators.seams,
        isolators.missing_cells,
        isolators.save_and_load,
        isolators.gross_fault_is_found,
    ),
    "clusterer": (*_FITTED, models.modes_are_told_apart),
}


@attrs.frozen
class Check:
    """One check of one step. Calling it raises AssertionError, with what is wrong and how to mend it."""

    _trial: Trial
    _run: Callable[[Trial], None]

    def __str__(self) -> str:
        return self._run.__name__

    def __call__(self) -> None:
        __tracebackhide__ = True
        lead = f"{self._trial} fails {self}"
        try:
            self._run(self._trial)
        except Flaw as flaw:
            raise AssertionError(f"{lead}: {flaw}") from None
        except FdframeError as error:
            raise AssertionError(f"{lead}: {error}") from error


def checks(
    kind: str,
    step: str | Mapping[str, Any],
    *,
    plugins: Iterable[object] = (),
    recipe: Mapping[str, Any] | None = None,
) -> list[Check]:
    """The checks for a step. Nothing is fitted until one is called, and they share their fits.

    Args:
        kind: ``feature``, ``detector``, ``fusion``, ``isolator`` or ``clusterer``.
        step: As a recipe writes it: ``"mine"``, or ``{"mine": {"window": 5}}``.
        plugins: As for ``fdframe.fit``, if the step is not installed.
        recipe: Other slots that the step needs, such as ``{"detector": "mahalanobis"}`` for an isolator.
    """
    if kind not in _SUITES:
        raise RecipeError(f'there are no checks for the kind "{kind}"; {suggest(kind, _SUITES)}')
    trial = Trial(kind, step, plugins, recipe or {})
    return [Check(trial, run) for run in _SUITES[kind]]


def verify(
    kind: str,
    step: str | Mapping[str, Any],
    *,
    plugins: Iterable[object] = (),
    recipe: Mapping[str, Any] | None = None,
) -> None:
    """Run every check, and raise one AssertionError that lists all the failures."""
    failures: dict[str, str] = {}
    for check in checks(kind, step, plugins=plugins, recipe=recipe):
        try:
            check()
        except AssertionError as failure:
            failures.setdefault(str(failure.__cause__ or failure), str(failure))  # One crash fails many checks.
    if failures:
        raise AssertionError("\n".join(failures.values()))
