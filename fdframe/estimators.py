"""Any recipe as a scikit-learn estimator, for ``Pipeline``, ``clone`` and ``GridSearchCV``."""

from __future__ import annotations

import io
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClusterMixin, OutlierMixin
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from fdframe.api.model import Model, fit
from fdframe.contract.table import Floats, Ints
from fdframe.model import storage
from fdframe.model.recipe import RecipeSource
from fdframe.model.training import FEWEST_ROWS
from fdframe.wiring.registry import installed

__all__ = ["ORDERED_ROWS", "RecipeClusterer", "RecipeDetector"]

ORDERED_ROWS = {
    "check_methods_sample_order_invariance": "a recipe that looks at past rows scores shuffled rows differently",
    "check_methods_subset_invariance": "a recipe that looks at past rows cannot score a row without them",
}
"""scikit-learn's checks that cannot apply to rows in time order, for ``expected_failed_checks``."""


class _RecipeEstimator(BaseEstimator):  # type: ignore[misc]
    _NEEDS: ClassVar[tuple[str, str]]
    recipe: RecipeSource
    settings: Mapping[str, Any] | None
    random_state: Any
    plugins: Sequence[object]

    def set_params(self, **params: Any) -> Self:
        """A name such as ``detector__pca__variance`` is a path into the recipe, and is kept in ``settings``."""
        paths = {name.replace("__", "."): params.pop(name) for name in list(params) if "__" in name}
        super().set_params(**params)
        if paths:
            self.settings = {**(self.settings or {}), **paths}
        return self

    def _fit(self, X: Any, false_alarms: float | None) -> None:
        rows = self._rows(X, reset=True)
        copies = -(-FEWEST_ROWS // max(len(rows), 1))
        if copies > 1:
            warnings.warn(
                f"{len(rows)} rows are too few to hold any out, so the limit is set on the training rows themselves "
                f"and new rows will pass it too often; give at least {FEWEST_ROWS}",
                stacklevel=3,
            )
        is_seed = isinstance(self.random_state, int | np.integer)
        model = fit(
            self.recipe,
            [rows] * copies,
            false_alarms=false_alarms,
            settings=self.settings,
            seed=self.random_state if is_seed else check_random_state(self.random_state).randint(2**31),
            plugins=self.plugins,
        )
        model.trained.require(*self._NEEDS)
        self.model_ = model

    def _rows(self, X: Any, reset: bool = False) -> Any:
        """A DataFrame goes through whole, with its times, units and status words."""
        if not reset:
            check_is_fitted(self)
        if isinstance(X, pd.DataFrame):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(
            self, X, reset=reset, dtype=float, ensure_all_finite="allow-nan", ensure_min_samples=1 + reset
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """A model refers to its plugins' modules, so it travels to another process as its file."""
        state = dict(super().__getstate__())
        if "model_" in state:
            storage.save(self.model_.trained, self.model_.registry, file := io.BytesIO())
            state["model_"] = file.getvalue()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if file := state.get("model_"):
            registry = installed().extended(self.plugins)
            self.model_ = Model(storage.read(io.BytesIO(file), registry), registry)


class RecipeDetector(OutlierMixin, _RecipeEstimator):  # type: ignore[misc]
    """A recipe with a detector, as an outlier detector. The rows must be in time order.

    Args:
        recipe: A recipe's name, a path to one, or a dict.
        false_alarms: The share of normal rows allowed above the limit. 0.01, unless the recipe says otherwise.
        settings: Overrides of the recipe, such as ``{"detector.pca.variance": 0.9}``.
        random_state: The seed.
        plugins: Marked classes or paths of files, beside the installed plugins.

    Attributes:
        model_: The ``fdframe.Model``, which also monitors, diagnoses and saves.
    """

    _NEEDS = ("detector", "score")

    def __init__(
        self,
        recipe: RecipeSource = "default",
        *,
        false_alarms: float | None = None,
        settings: Mapping[str, Any] | None = None,
        random_state: Any = 0,
        plugins: Sequence[object] = (),
    ) -> None:
        self.recipe = recipe
        self.false_alarms = false_alarms
        self.settings = settings
        self.random_state = random_state
        self.plugins = plugins

    def fit(self, X: Any, y: object = None) -> Self:
        """``X`` is one run of normal operation. ``y`` is not used."""
        self._fit(X, self.false_alarms)
        self.offset_ = -1.0
        return self

    def score_samples(self, X: Any) -> Floats:
        """Minus the score. scikit-learn has no "cannot tell", so such a row lies just past the limit."""
        rows = self._rows(X)
        return -np.nan_to_num(self.model_.score(rows)["score"].to_numpy(), nan=np.nextafter(1, 2))

    def decision_function(self, X: Any) -> Floats:
        """Negative for an exceedance."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Ints:
        """-1 for an exceedance and 1 for the rest, before the alarm rule."""
        return np.where(self.decision_function(X) < 0, -1, 1)


class RecipeClusterer(ClusterMixin, _RecipeEstimator):  # type: ignore[misc]
    """A recipe with a clustering, as a clusterer. The arguments are those of ``RecipeDetector``."""

    _NEEDS = ("clustering", "assign clusters")

    def __init__(
        self,
        recipe: RecipeSource = "kmeans",
        *,
        settings: Mapping[str, Any] | None = None,
        random_state: Any = 0,
        plugins: Sequence[object] = (),
    ) -> None:
        self.recipe = recipe
        self.settings = settings
        self.random_state = random_state
        self.plugins = plugins

    def fit(self, X: Any, y: object = None) -> Self:
        self._fit(X, None)
        self.labels_ = self.predict(X)
        return self

    def predict(self, X: Any) -> Ints:
        """Each row's cluster, or -1 for "cannot tell"."""
        rows = self._rows(X)
        return np.array(self.model_.assign(rows), np.int64)
