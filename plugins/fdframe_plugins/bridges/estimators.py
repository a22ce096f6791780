"""What all bridged steps share: their settings, and fitting the library's estimator."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import attrs
import numpy as np

from fdframe.numerics.kernels import spread_sample
from fdframe.plugin import Context, FitError, Floats, Table, setting, suggest
from fdframe_plugins.bridges.stored import Stored, freeze
from fdframe_plugins.bridges.trusted import NO_PYOD, class_of, is_installed

LONG_FIT_ROWS, REHEARSAL_ROWS = 2000, 200

_COUNT, _SIZE = {"at_least": 1, "at_most": 10_000}, {"above": 0}
MOST_KEPT = 50_000
"""A search among more rows than this would make time grow with their square."""
_SETTINGS: Mapping[str, tuple[Any, str, Mapping[str, Any]]] = {
    "bandwidth": (float | Literal["scott", "silverman"], "The kernel's width.", _SIZE),
    "degree": (int, "The highest power.", {"at_least": 1, "at_most": 4}),
    "eps": (float, "Rows within this distance are neighbours.", _SIZE),
    "gamma": (float | None, "The kernel's sharpness. By default 1 over the columns.", _SIZE),
    "kernel": (Literal["rbf", "linear", "poly", "sigmoid", "cosine"], "The kernel.", {}),
    "max_samples": (int | Literal["auto"], "How many rows each member is fitted on.", {"at_least": 2}),
    "method": (Literal["largest", "mean", "median"], "Which of the neighbours' distances counts.", {}),
    "min_cluster_size": (int, "The fewest rows that make a cluster.", {"at_least": 2}),
    "min_samples": (int, "The fewest neighbours of a row in a cluster's core.", _COUNT),
    "n_bins": (int, "How many bins each histogram has.", _COUNT),
    "n_clusters": (int, "How many clusters.", _COUNT),
    "n_components": (int | None, "How many components.", _COUNT),
    "n_estimators": (int, "How many members.", _COUNT),
    "n_neighbors": (int, "How many neighbours.", _COUNT),
    "nu": (float, "The share of training rows that may lie outside the boundary.", {"above": 0, "at_most": 1}),
    "support_fraction": (
        float | None,
        "The share of rows to trust. By default just over half.",
        {"above": 0, "at_most": 1},
    ),
}
_FIXED = {"copy": True, "include_bias": False, "novelty": True}
_OURS = (*_FIXED, "contamination", "copy_X", "copy_x", "memory", "n_jobs", "random_state", "verbose")
"""fdframe sets the limit, the seed and the threads, and a step may write to no table, folder or terminal."""


@attrs.frozen
class Bridged:
    """The settings of one foreign estimator."""

    KEY: ClassVar[str]
    MOST_ROWS: ClassVar[int | None]
    """For methods whose time or memory grows with the square of the rows."""
    KEEPS_ROWS: ClassVar[bool]

    def check(self, _: object) -> None:
        if not is_installed(self.KEY):
            raise ValueError(NO_PYOD)
        more = self._parameters()[1]
        if not more:
            return
        own = attrs.fields_dict(type(self))
        allowed = [name for name in inspect.signature(class_of(self.KEY)).parameters if name not in (*_OURS, *own)]
        for name, value in more.items():
            if name in own:
                raise ValueError(f"{name} is a setting of its own; move it out of more")
            if name in _OURS or value == "precomputed":
                raise ValueError(f"more.{name} cannot be {value}: fdframe sees to that; remove it")
            if name not in allowed:
                raise ValueError(f'{self.KEY} has no parameter "{name}"; {suggest(name, allowed)}')

    def _parameters(self) -> tuple[dict[str, Any], dict[str, Any]]:
        named = attrs.asdict(self)
        return named, named.pop("more")

    def fitted(self, data: Table, context: Context) -> Any:
        """The library's estimator, fitted on the rows."""
        name = context.registry.name_of(self)
        if self.MOST_ROWS and len(data) > self.MOST_ROWS:
            raise FitError(
                f"{name} takes at most {self.MOST_ROWS:,} rows, and there are {len(data):,}; give a shorter period"
            )
        rows = data.values
        if self.KEEPS_ROWS and len(data) > MOST_KEPT:
            context.note(f"{name} keeps an even sample of {MOST_KEPT:,} of the {len(data):,} training rows.")
            rows = rows[spread_sample(len(data), MOST_KEPT, context.seed)]
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                estimator = self._new(context.seed).fit(np.array(rows, order="C"))
        except (ValueError, np.linalg.LinAlgError) as error:
            raise FitError(
                f"{name} cannot be fitted on {len(data):,} rows of {len(data.tags)} columns: {error}"
            ) from error
        for warning in caught:
            if issubclass(warning.category, UserWarning):
                context.note(f"{name}: {' '.join(str(warning.message).split())}")
        return estimator

    def storable(self, data: Table, context: Context) -> tuple[Any, Stored]:
        """The fitted estimator and its stored form. A long fit is rehearsed, so that a refusal comes at once."""
        if len(data) > LONG_FIT_ROWS and not context.is_trial:
            try:
                rehearsed = self.fitted(data.take(slice(0, None, len(data) // REHEARSAL_ROWS)), context.trial())
            except FitError:
                rehearsed = None  # The settings may need more rows than a rehearsal has.
            self._frozen(rehearsed, context)
        estimator = self.fitted(data, context)
        return estimator, self._frozen(estimator, context)

    def _frozen(self, estimator: Any, context: Context) -> Any:
        try:
            return freeze(estimator)
        except TypeError as error:
            raise FitError(
                f"with these settings {context.registry.name_of(self)} holds {error}, which cannot be stored safely; "
                "change what is under more"
            ) from None

    def _new(self, seed: int) -> Any:
        cls, (named, more) = class_of(self.KEY), self._parameters()
        taken = inspect.signature(cls).parameters
        ours = {name: value for name, value in {**_FIXED, "random_state": seed}.items() if name in taken}
        return cls(**{name: value for name, value in named.items() if value is not None}, **more, **ours)


def bridged(
    base: type, key: str, summary: str, /, *, keeps_rows: bool = False, most_rows: int | None = None, **defaults: Any
) -> type:
    """The settings class of a step. ``defaults`` names the estimator's main parameters; ``more`` takes the rest."""
    library, _, name = key.partition(".")
    title = {"sklearn": "scikit-learn", "pyod": "PyOD"}[library]
    body = {
        "__doc__": f"{title}'s {name}: {summary}.",
        "__module__": base.__module__,
        "__annotations__": {**{one: _SETTINGS[one][0] for one in defaults}, "more": Mapping[str, Any]},
        **{one: setting(default, _SETTINGS[one][1], **_SETTINGS[one][2]) for one, default in defaults.items()},
        "more": setting({}, f"Other parameters of {name}, as {title} names them."),
        "KEY": key,
        "MOST_ROWS": most_rows,
        "KEEPS_ROWS": keeps_rows,
    }
    return attrs.frozen(type(f"{library.capitalize()}{name}{base.__name__.removeprefix('Bridged')}", (base,), body))


def rows_of(table: Table) -> Floats:
    """Some estimators have a quick path only for rows that lie end to end."""
    return np.ascontiguousarray(table.values)
