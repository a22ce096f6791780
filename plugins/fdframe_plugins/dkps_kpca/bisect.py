"""Tunes one numeric setting of any detector, by bisection on its false alarms."""

from __future__ import annotations

import math
from typing import Any, Literal

import attrs
import numpy as np

from fdframe.numerics.limits import empirical_limit
from fdframe.plugin import (
    Context,
    Detector,
    Figure,
    FitError,
    HeldOut,
    Ints,
    Quadratic,
    RecipeError,
    Registry,
    Score,
    Table,
    advance,
    counted,
    fit_step,
    run,
    start,
    vary,
)
from fdframe.plugin import setting as field
from fdframe_plugins.dkps_kpca.guard import blindness
from fdframe_plugins.dkps_kpca.search import Trace, bisection, percent

WHOLE_SPAN = 100
"""Between whole numbers this far apart, only whole numbers are tried, as in the paper."""
FEWEST_ROWS = 20
MOST_VALIDATION_ROWS, STRETCH = 10_000, 500
"""A longer validation set is thinned to evenly spaced stretches."""


@attrs.frozen
class Bisect:
    """Searches one numeric setting of a detector for a value that puts its false alarms in a band."""

    setting: str = field(..., "The setting's path, from the detector's name on, such as kpca.width.")
    between: tuple[int | float, int | float] = field(..., "The lowest and the highest value to try.")
    detector: Detector = field(..., "What to tune. Put scaling inside it, in a pipeline with calibration none.")
    false_alarms: tuple[float, float] = field(
        (0.005, 0.01), "The band of false alarm rates to reach on the validation rows.", at_least=0, below=1
    )
    validation: float = field(
        0.3, "The share at the end of a single run to validate on. Of several runs, the last is.", above=0, below=1
    )
    refit: bool = field(False, "Fit the chosen value again on all rows, the validation rows included.")
    guard: bool = field(True, "Reject a result that misses gross faults.")
    on_failure: Literal["fallback", "error"] = field("fallback", "What to do if no value is found, or it is blind.")
    fallback: Detector | None = field(None, "The detector to fall back on. By default, the tuned one as written.")

    def check(self, registry: Registry) -> None:
        if not (all(map(math.isfinite, self.between)) and self.between[0] < self.between[1]):
            raise ValueError(f"between must hold two finite numbers, the lower first, but is {list(self.between)}")
        if self.false_alarms[0] > self.false_alarms[1] or not self.false_alarms[1]:
            raise ValueError(f"false_alarms must be a band such as [0.005, 0.01], but is {list(self.false_alarms)}")
        for end in self.between:
            try:
                vary(self.detector, self.setting, end, registry)
            except RecipeError as error:
                raise ValueError(f"its setting cannot be {end:g}: {error}") from None

    def fit(self, data: Table, context: Context, /) -> FittedBisect | HeldOut[FittedBisect, Score]:
        """Brings held-out scores of its result, so that a calibration round it need not repeat the search."""
        training, rows = self._split(data)
        trace, latest = self._search(training, data.take(rows), context)
        if not trace.failure:
            try:
                fitted, held_out = self._settle(trace.values[-1], latest, data, rows, context)
            except FitError as error:
                trace = trace.failed(f"the search ended at {trace.values[-1]:g}, but there {error}")
        factor = 1.0
        if trace.failure:
            fitted, held_out, factor = self._fall_back(trace.failure, data, context)
        result = FittedBisect(self.setting, trace, getattr(fitted, "tags", data.tags), fitted, factor)
        context.note(result.summary())
        return result if held_out is None else HeldOut(result, held_out.over(factor))

    def _split(self, data: Table) -> tuple[Table, Ints]:
        """The rows that trials are fitted on, and the places of those that they are measured on."""
        if data.runs is not None and data.runs[0] != data.runs[-1]:
            first = int(np.argmax(data.runs == data.runs[-1]))
        else:
            first = len(data) - round(self.validation * len(data))
        rows = np.arange(len(data) - first)
        stride = max(math.ceil(len(rows) / MOST_VALIDATION_ROWS), 1)
        return data.take(slice(first)), first + rows[rows // STRETCH % stride == 0]

    def _search(self, training: Table, validation: Table, context: Context) -> tuple[Trace, list[Any]]:
        """Also gives the last trial's fitted detector and its scores of the validation rows."""
        latest: list[Any] = []
        if min(len(training), len(validation)) < FEWEST_ROWS:
            rows = f"{counted(len(training), 'row')} to fit on and {len(validation):,} to validate on"
            return Trace(self.false_alarms, failure=f"it has {rows}, and needs {FEWEST_ROWS} of each"), latest

        def rate_at(value: float) -> float:
            context.progress(f"Trying {self.setting} = {value:g}", 0, 1)
            fitted, _ = fit_step(vary(self.detector, self.setting, value, context.registry), training, context.trial())
            latest[:] = fitted, run(fitted, validation)
            context.progress(f"Trying {self.setting} = {value:g}", 1, 1)
            return self._rate(latest[1])

        return bisection(rate_at, self.between, self.false_alarms, self._is_whole(context.registry)), latest

    def _rate(self, scores: Score) -> float:
        known = scores.scaled[~np.isnan(scores.value)]
        low, high = self.false_alarms
        if len(known) < FEWEST_ROWS or math.ceil(low * len(known) - 1e-9) > high * len(known) + 1e-9:
            raise FitError(
                f"{counted(len(known), 'validation row')} could be scored, too few to measure a rate "
                f"between {percent(low)} and {percent(high)}"
            )
        return float(np.mean(known > 1))

    def _is_whole(self, registry: Registry) -> bool:
        low, high = self.between
        if not (isinstance(low, int) and isinstance(high, int)):
            return False
        try:
            vary(self.detector, self.setting, low + 0.5, registry)
        except RecipeError:
            return True
        return high - low >= WHOLE_SPAN

    def _settle(
        self, value: float, latest: list[Any], data: Table, rows: Ints, context: Context
    ) -> tuple[Any, Score | None]:
        """The detector at the chosen value and its held-out scores, unless it is blind."""
        fitted, held_out, notes = latest[0], latest[1].placed(rows, len(data)), list[str]()
        if self.refit:
            tuned = vary(self.detector, self.setting, value, context.registry)
            fitted, own = fit_step(tuned, data, attrs.evolve(context, note=notes.append))
            held_out = None if context.is_trial else _folds(tuned, data, own, context)
        # A calibration may yet raise the limit, and a kernel detector must not go blind there either.
        limit = 1.0 if held_out is None else max(_limit(held_out, context.false_alarms), 1.0)
        if self.guard and (evidence := blindness(fitted, limit, data, data.take(rows))):
            raise FitError(f"the detector is blind: {evidence}")
        for note in notes:
            context.note(note)
        return fitted, held_out

    def _fall_back(self, why: str, data: Table, context: Context) -> tuple[Any, Score, float]:
        """The fallback fitted on all rows, its held-out scores, and the limit that puts them mid-band."""
        if self.on_failure == "error":
            raise FitError(
                f"bisect found no usable {self.setting}: {why}. Change between or false_alarms, give other "
                "validation rows, or set on_failure to fallback"
            )
        detector = self.fallback or self.detector
        fitted, own = fit_step(detector, data, context)
        held_out = _folds(detector, data, own, context)
        return fitted, held_out, _limit(held_out, sum(self.false_alarms) / 2)


def _folds(detector: Detector, data: Table, own: Score | None, context: Context) -> Score:
    scores: Score = context.registry.find("calibration", "folds")().held_out(detector, data, own, context)
    return scores


def _limit(held_out: Score, rate: float) -> float:
    known = held_out.scaled[~np.isnan(held_out.value)]
    limit = empirical_limit(known, rate) if len(known) else 1.0
    return limit if 0 < limit < math.inf else 1.0


@attrs.frozen(eq=False)
class FittedBisect:
    setting: str
    trace: Trace
    tags: tuple[str, ...]
    """The columns that ``quadratic`` speaks of."""
    detector: Any
    factor: float
    """The fallback's limit over its own; 1 if the search succeeded."""

    def start(self) -> Any:
        return start(self.detector)

    def advance(self, table: Table, state: Any, /) -> tuple[Score, Any]:
        score, state = advance(self.detector, table, state)
        return score.over(self.factor), state

    def quadratic(self) -> Quadratic | None:
        form = self.detector.quadratic() if hasattr(self.detector, "quadratic") else None
        return None if form is None else Quadratic(form.matrix / self.factor, form.centre)

    def summary(self) -> str:
        trace = self.trace
        if trace.failure:
            return (
                f"bisect found no usable {self.setting}: {trace.failure}. It used the fallback, with a limit from "
                "held-out rows."
            )
        return (
            f"bisect chose {self.setting} = {trace.values[-1]:g} in {counted(len(trace.values), 'trial')}. Its "
            f"{percent(trace.rates[-1])} false alarms on the validation rows are tuned, and so optimistic."
        )

    def figures(self) -> list[Figure]:
        return [self.trace.figure(self.setting, self.summary())] if self.trace.values else []

    def files(self) -> dict[str, dict[str, list[float]]]:
        return {"bisection.csv": {"value": list(self.trace.values), "false_alarms": list(self.trace.rates)}}
