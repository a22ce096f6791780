"""A fitted ``per_mode``: sends each row to its mode's detector."""

from __future__ import annotations

from typing import Any

import attrs
import numpy as np

from fdframe.numerics.moments import mean_and_covariance, ridge, varying
from fdframe.numerics.relations import Relations
from fdframe.plugin import Floats, Ints, Score, Table, advance, start
from fdframe_plugins.ca_s.ramps import stays

NO_MODE = 10.0
"""The least score of a row in no known mode: far enough over 1 to stay there under a later calibration."""
MOVED = 0.1
"""A tag that is constant in a mode has left it once it moves by this share of its deviation over all modes."""


@attrs.frozen(eq=False)
class Outline:
    """One Gaussian over a mode's rows. It fills missing cells, and finds the nearest mode to a row in none."""

    relations: Relations
    volume: float
    """The log determinant of the covariance."""
    leeway: Floats
    """How far each tag may be from its mean: infinite, unless it is constant in the mode."""

    @classmethod
    def fit(cls, values: Floats, overall: Floats) -> Outline:
        mean, covariance = mean_and_covariance(values)
        moves = varying(values)
        covariance += np.diag(np.where(moves, 0, (MOVED / 10 * overall) ** 2))
        spread = np.sqrt(np.diag(covariance))
        correlation = covariance / np.outer(spread, spread) + ridge(*values.shape) * np.eye(len(mean))
        volume = np.linalg.slogdet(correlation)[1] + 2 * np.log(spread / overall).sum()
        relations = Relations(mean, spread, np.asarray(np.linalg.inv(correlation), float))
        return cls(relations, float(volume), np.where(moves, np.inf, MOVED * overall))

    def misfit(self, values: Floats) -> Floats:
        """``-2 ln(density)``, less a constant."""
        pulls = self.relations.pulls(values)
        return np.asarray(np.einsum("ij,ij->i", pulls, self.relations.standardize(values)) + self.volume)


@attrs.frozen(eq=False)
class Mode:
    outline: Outline
    tags: tuple[str, ...]
    """Those that vary in this mode."""
    detector: Any
    """None if no tag does, as in a plant at a standstill."""
    factor: float

    def start(self) -> Any:
        return None if self.detector is None else start(self.detector)

    def advance(self, table: Table, state: Any) -> tuple[Score, Any]:
        if self.detector is None:
            return Score(np.zeros(len(table))), state
        score, state = advance(self.detector, table.select(self.tags), state)
        return score.over(self.factor), state


@attrs.frozen(eq=False)
class Sorter:
    """The fitted clusterer, and the standardised tags that it reads."""

    tags: tuple[str, ...]
    mean: Floats
    spread: Floats
    clusterer: Any

    def view(self, table: Table) -> Table:
        chosen = table.select(self.tags)
        return chosen.with_values((chosen.values - self.mean) / self.spread)

    def clusters(self, table: Table) -> Ints:
        if self.clusterer is None:
            return np.zeros(len(table), np.int64)
        return np.asarray(self.clusterer.assign(self.view(table)), np.int64)


@attrs.frozen(eq=False)
class FittedPerMode:
    sorter: Sorter
    mode_of: dict[int, int]
    """The mode of each cluster that has one."""
    modes: tuple[Mode, ...]
    longest_ramp: int
    """If not 0, the last mode is the ramps between the others, and a stay of over so many rows there is a fault."""
    columns: dict[str, bool]
    """What the modes' detectors report, and whether each is a label."""
    no_mode: float
    """The least score of a row in no mode. NaN in a calibration fold, which may never have seen a normal mode."""

    def start(self) -> tuple[Any, ...]:
        """Each detector's state, the mode that scored the last row, and the rows that a ramp has lasted."""
        return tuple(mode.start() for mode in self.modes), -1, 0

    def advance(self, table: Table, state: Any, /) -> tuple[Score, Any]:
        pasts, last, ramped = list(state[0]), state[1], state[2]
        table = self._refilled(table)
        labels = self._labels(table)
        scorers = labels.copy()
        if (lost := labels < 0).any():
            scorers[lost] = np.argmin([mode.outline.misfit(table.values[lost]) for mode in self.modes], axis=0)
        # A detector that needs the past gets a seam wherever the plant enters its mode.
        entered = attrs.evolve(table, starts=table.starts | (np.diff(scorers, prepend=last) != 0))
        value = np.empty(len(table))
        columns = {name: np.full(len(table), -1 if label else np.nan) for name, label in self.columns.items()}
        for number in np.unique(scorers):
            rows = np.flatnonzero(scorers == number)
            own = entered if len(rows) == len(table) else entered.take(rows)
            score, pasts[number] = self.modes[number].advance(own, pasts[number])
            value[rows] = score.scaled
            for name, column in score.columns().items():
                if name in columns:
                    columns[name][rows] = column
        if self.longest_ramp and len(table):
            lasted = stays(scorers == len(self.modes) - 1, table.starts, ramped)
            labels[lasted > self.longest_ramp], ramped = -1, int(lasted[-1])
        strayed = np.where(labels < 0, self.no_mode, 0.0)
        value = np.where(labels < 0, np.maximum(np.nan_to_num(value), strayed), value)
        parts = {name: Score(column) for name, column in columns.items() if not self.columns[name]}
        inner = {f"inner_{name}": column for name, column in columns.items() if self.columns[name]}
        score = Score(value, parts=parts | {"no_mode": Score(strayed)}, labels={"mode": labels} | inner)
        return score, (tuple(pasts), int(scorers[-1]) if len(table) else last, ramped)

    def named_detectors(self) -> dict[str, Any]:
        return {f"mode {number}": mode.detector for number, mode in enumerate(self.modes)}

    def _labels(self, table: Table) -> Ints:
        clusters, labels = self.sorter.clusters(table), np.full(len(table), -1)
        for cluster, number in self.mode_of.items():
            rows, outline = np.flatnonzero(clusters == cluster), self.modes[number].outline
            if np.isfinite(outline.leeway).any():
                rows = rows[(np.abs(table.values[rows] - outline.relations.mean) <= outline.leeway).all(axis=1)]
            labels[rows] = number
        return labels

    def _refilled(self, table: Table) -> Table:
        """The core fills a missing cell from one line through all modes. The likeliest mode's own is closer."""
        if table.filled is None or len(self.modes) == 1:
            return table
        rows = np.flatnonzero(table.filled.any(axis=1))
        values, least = np.array(table.values), np.full(len(rows), np.inf)
        for mode in self.modes:
            filled = mode.outline.relations.fill(table.values[rows], table.filled[rows])
            misfit = mode.outline.misfit(filled)
            values[rows[misfit < least]], least = filled[misfit < least], np.minimum(misfit, least)
        return attrs.evolve(table, values=values)
