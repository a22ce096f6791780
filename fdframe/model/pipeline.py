"""Features, a detector, fusion and calibration. A pipeline is itself a detector, and so pipelines nest."""

from __future__ import annotations

from typing import Any

import attrs
import numpy as np

from fdframe.contract.protocols import Calibration, Context, Detector, Feature, Fusion, HeldOut
from fdframe.contract.score import Quadratic, Score
from fdframe.contract.table import Floats, Table
from fdframe.errors import RecipeError
from fdframe.model import steps
from fdframe.model.calibration import Folds, NoCalibration, factor_from
from fdframe.model.ensemble import Panel
from fdframe.model.features import Features
from fdframe.numerics.moments import mean_and_spread
from fdframe.wiring.settings import setting

WARM_UP_ROWS = 256
"""The most rows that features may need before their first output, if an isolator is to see through them."""


@attrs.frozen
class Pipeline:
    """Features, then a detector for all of them or for each block, then one calibrated score."""

    features: tuple[Feature, ...] = setting((), "Steps that transform the tags, in order.")
    detector: Detector | None = setting(None, "Scores the features; fitted once for each block, if there are any.")
    fusion: Fusion | None = setting(
        None, "Joins the blocks' scores, or without blocks the detector's parts. By default the largest counts."
    )
    calibration: Calibration = setting(Folds(), "Sets the limit so as to keep the false alarm rate.")

    def check(self, _: object) -> None:
        if self.detector is None:
            raise RecipeError("a pipeline needs a detector")

    def fit(self, data: Table, context: Context, /) -> FittedPipeline | HeldOut[FittedPipeline, Score]:
        features, table, rows, features_held_out = Features.fit(self.features, data, context)
        centre, spread = mean_and_spread(data.select(features.tags).values)
        if self.detector is None:
            return FittedPipeline(features, None, 1.0, centre, spread)
        if table.blocks or self.fusion is not None:
            members = {name: (self.detector, tags) for name, tags in table.blocks.items()}
            detector, own = Panel.fit(members or {"": (self.detector, table.tags)}, self.fusion, table, context)
        else:
            detector, own = steps.fit_step(self.detector, table, context)
        del table  # Lagged features are many times the size of the data, and each fold makes its own.
        # A detector's own held-out scores stand for the pipeline only if no feature saw those rows.
        own = own.placed(rows, len(data)) if own is not None and features_held_out else None
        bare = Pipeline(self.features, self.detector, self.fusion, NoCalibration())
        held_out = steps.call(self.calibration.held_out, bare, data, own, context)
        factor = 1.0 if held_out is None else factor_from(held_out.scaled, data, context)
        fitted = FittedPipeline(features, detector, factor, centre, spread)
        held_out = own if held_out is None else held_out
        return fitted if held_out is None else HeldOut(fitted, held_out.over(factor))


@attrs.frozen(eq=False)
class FittedPipeline:
    """What isolators get as ``model``. Its methods take raw tags in plant units, with no NaN."""

    features: Features
    detector: Any
    factor: float
    """The calibrated limit over the method's own."""
    centre: Floats
    spread: Floats
    """The training mean and deviation of each of ``tags``."""

    @property
    def tags(self) -> tuple[str, ...]:
        return self.features.tags

    def start(self) -> Any:
        return self.features.start(), None if self.detector is None else steps.start(self.detector)

    def advance(self, table: Table, state: Any, /) -> tuple[Score, Any]:
        features, rows, feature_state = self.features.advance(table, state[0])
        if not len(features):
            return Score(np.full(len(table), np.nan)), (feature_state, state[1])
        score, detector_state = steps.advance(self.detector, features, state[1])
        score = score.over(self.factor)
        return score if rows is None else score.placed(rows, len(table)), (feature_state, detector_state)

    def score(self, table: Table, /) -> Score:
        """The score of rows that have no past."""
        return self.advance(table, self.start())[0]

    def transform(self, table: Table, /) -> Table:
        """The features of rows that have no past, less the rows that cannot be told, such as a lag's first."""
        return self.features.advance(table, self.features.start())[0]

    def directions(self) -> tuple[Table, Floats] | None:
        """The features of a plant at rest at ``centre`` (one row), and their change for one unit of each tag.

        Found by nudging each tag, so features keep no books on units. None if they are not affine.
        """
        size = len(self.tags)
        rest = self.transform(Table.of(np.tile(self.centre, (WARM_UP_ROWS, 1)), self.tags))
        if not len(rest):
            return None
        length = WARM_UP_ROWS - len(rest) + 1
        trial = np.random.default_rng(0).normal(0, 3, (2, size))
        held = np.repeat(self.centre + np.vstack([np.eye(size), trial]) * self.spread, length, axis=0)
        moved = self.transform(Table.of(held, self.tags, np.arange(len(held)) % length == 0))
        if len(moved) != size + len(trial):
            return None
        change = moved.values - rest.values[0]
        if not np.allclose(change[size:], trial @ change[:size], rtol=1e-5, atol=1e-6 * np.abs(change).max()):
            return None
        return rest.take(slice(1)), change[:size] / self.spread[:, None]

    def quadratic(self) -> Quadratic | None:
        """The statistic of a steady plant as a quadratic form in the raw ``tags``, if it is one."""
        form = self.detector.quadratic() if hasattr(self.detector, "quadratic") else None
        found = None if form is None else self.directions()
        if form is None or found is None:
            return None
        rest, directions = found
        if hasattr(self.detector, "tags"):  # A nested pipeline speaks only of the columns that it kept.
            columns = rest.positions(self.detector.tags)
            rest, directions = rest.select(self.detector.tags), directions[:, columns]
        nudges = directions * self.spread[:, None]
        offset = np.linalg.lstsq(nudges.T, form.centre - rest.values[0])[0] * self.spread
        return Quadratic(directions @ form.matrix @ directions.T / self.factor, self.centre + offset)
