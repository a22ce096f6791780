"""A foreign estimator as a detector, a feature or a clusterer."""

from __future__ import annotations

from functools import cached_property, partial
from typing import Any

import attrs
import numpy as np

from fdframe.numerics.lags import MOST_COLUMNS
from fdframe.numerics.moments import nearest
from fdframe.plugin import Context, FitError, Floats, Ints, Score, Table
from fdframe_plugins.bridges.estimators import Bridged, rows_of
from fdframe_plugins.bridges.shortcuts import Scorer, shortcut
from fdframe_plugins.bridges.stored import Stored, thaw

LIMIT_ROWS = 2000
"""A method's own limit is only a start for calibration, so it is placed on this many training rows at most."""
REACH = 2.0
"""A row is in no cluster when it lies this many times as far from the cluster's mean as any training row did."""


@attrs.frozen(eq=False)
class Foreign:
    """Every use goes through the stored form, so a model does after loading just what it did before."""

    stored: Stored
    holds_plant_data: bool

    @cached_property
    def estimator(self) -> Any:
        return thaw(self.stored)

    @cached_property
    def scorer(self) -> Scorer:
        return shortcut(self.stored.key, self.estimator) or partial(outlyingness, self.estimator)


def outlyingness(estimator: Any, rows: Floats) -> Floats:
    """Larger is worse, as in PyOD. scikit-learn has it the other way round."""
    from sklearn import config_context

    rows = np.ascontiguousarray(rows)
    with config_context(assume_finite=True), np.errstate(all="ignore"):
        if type(estimator).__module__.startswith("pyod."):
            return np.asarray(estimator.decision_function(rows), float).ravel()
        return -np.asarray(estimator.score_samples(rows), float)


def floor_and_limit(scores: Floats, rate: float) -> tuple[float, float]:
    """Foreign scores have no known least value, so the floor goes a little under that of the training rows."""
    finite = scores[np.isfinite(scores)]
    if not len(finite):
        raise FitError("the estimator gives no finite score for its training rows; choose another")
    low, middle, limit = np.quantile(finite, [0, 0.5, 1 - rate])
    floor = low - max(middle - low, 1e-9 * (1 + abs(low)))
    return float(floor), float(limit)


@attrs.frozen
class BridgedDetector(Bridged):
    def fit(self, data: Table, context: Context, /) -> FittedForeignDetector:
        estimator, stored = self.storable(data, context)
        if hasattr(estimator, "decision_scores_"):  # A neighbour method leaves each row itself out of these.
            scores = np.ravel(estimator.decision_scores_)
        elif hasattr(estimator, "negative_outlier_factor_"):
            scores = -estimator.negative_outlier_factor_
        else:
            scores = outlyingness(estimator, data.values[:: -(-len(data) // LIMIT_ROWS)])
        floor, limit = floor_and_limit(scores, context.false_alarms)
        return FittedForeignDetector(context.registry.name_of(self), Foreign(stored, self.KEEPS_ROWS), floor, limit)


@attrs.frozen(eq=False)
class FittedForeignDetector:
    step_name: str
    foreign: Foreign
    floor: float
    limit: float

    def score(self, table: Table, /) -> Score:
        value = self.foreign.scorer(table.values)
        return Score(np.maximum(value, self.floor), self.limit, self.floor)


@attrs.frozen
class BridgedFeature(Bridged):
    def fit(self, data: Table, context: Context, /) -> FittedForeignFeature:
        from sklearn.base import OneToOneFeatureMixin

        estimator, stored = self.storable(data, context)
        if getattr(estimator, "n_output_features_", 0) > MOST_COLUMNS:
            raise FitError(f"{context.registry.name_of(self)} would give over {MOST_COLUMNS:,} columns; use fewer tags")
        same_columns = isinstance(estimator, OneToOneFeatureMixin)
        tags = None if same_columns else tuple(map(str, estimator.get_feature_names_out(data.tags)))
        return FittedForeignFeature(context.registry.name_of(self), Foreign(stored, self.KEEPS_ROWS), tags)


@attrs.frozen(eq=False)
class FittedForeignFeature:
    step_name: str
    foreign: Foreign
    tags: tuple[str, ...] | None
    """None if each column stays the same tag, and so in its block."""

    def transform(self, table: Table, /) -> Table:
        values = np.asarray(self.foreign.estimator.transform(rows_of(table)), float)
        return table.with_values(values.reshape(len(table), -1), self.tags)  # SparsePCA flattens a lone row.


@attrs.frozen
class BridgedClusterer(Bridged):
    def fit(self, data: Table, context: Context, /) -> FittedForeignClusterer:
        rows = np.array(data.values, order="C")
        if self.KEEPS_ROWS:  # The estimator cannot label new rows, so nothing of it is needed but its labels.
            foreign, labels = None, np.asarray(self.fitted(data, context).labels_, np.int64).clip(-1)
        else:
            estimator, stored = self.storable(data, context)
            foreign, labels = Foreign(stored, False), estimator.predict(rows)
        if labels.max() < 0:
            raise FitError(
                f"{context.registry.name_of(self)} finds no cluster; let it take rows that lie further apart"
            )
        centres, reach = np.zeros((labels.max() + 1, rows.shape[1])), np.zeros(labels.max() + 1)
        for label in np.unique(labels[labels >= 0]):
            members = rows[labels == label]
            centres[label] = members.mean(axis=0)
            reach[label] = REACH * np.linalg.norm(members - centres[label], axis=1).max() + 1e-6
        return FittedForeignClusterer(
            context.registry.name_of(self), foreign or Neighbours(rows, labels), centres, reach
        )


@attrs.frozen(eq=False)
class Neighbours:
    """Gives a new row the label of the nearest training row."""

    rows: Floats
    labels: Ints
    holds_plant_data = True


@attrs.frozen(eq=False)
class FittedForeignClusterer:
    step_name: str
    labeller: Foreign | Neighbours
    centres: Floats
    reach: Floats

    def assign(self, table: Table, /) -> Ints:
        rows = rows_of(table)
        if isinstance(self.labeller, Neighbours):
            labels = self.labeller.labels[nearest(rows, self.labeller.rows)[0]]
        else:
            labels = self.labeller.estimator.predict(rows).astype(np.int64)
        # A component that no training row fell to lies past the last centre, or has no reach.
        known = np.minimum(labels, len(self.reach) - 1)
        within = np.linalg.norm(rows - self.centres[known], axis=1) <= self.reach[known]
        return np.where(within & (labels == known), labels, -1)
