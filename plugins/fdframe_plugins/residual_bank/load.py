"""The plant's load: the slow movement that most of its tags share, and the points at which training saw it."""

from __future__ import annotations

import attrs
import numpy as np

from fdframe.numerics.moments import chunks
from fdframe.plugin import Bools, Floats, Ints, Table
from fdframe_plugins.residual_bank.habits import DRIFTING, SLOW_ROWS, Habits
from fdframe_plugins.residual_bank.regressions import LAGS, Regressions

POINTS = 64
FARTHEST = 30.0
ALIKE = 0.5
"""Two points are one load if half the tags differ by less."""
MOST_SENSITIVE = 10.0


@attrs.frozen(eq=False)
class Load:
    """It has no columns in a plant that did not change load in training."""

    columns: Ints
    points: Floats
    """Columns x points: the mean of each of some equal stretches of the training rows."""
    excess: Floats
    """How much noisier each column is than most, so that its noise casts no vote for a move."""
    familiar: float = 0.0
    farthest: float = 0.0
    """The median and the largest novelty in training."""
    calm: float = 0.0
    """Twice the median jolt in training."""
    variety: float = 1.0
    """About how many distinct loads training saw."""

    @property
    def credible(self) -> float:
        """Past this novelty, what moved the tags is not taken for a load. It is Student's bound for one more draw."""
        return float(min(self.farthest + 2.6 + 20 / max(self.variety - 1, 0.1) ** 1.5, FARTHEST))

    @classmethod
    def fit(cls, data: Table, habits: Habits) -> Load:
        from fdframe_plugins.residual_bank.loops.motion import JOLT, NOVELTY

        columns = np.flatnonzero(habits.follows_load)
        means = np.array([stretch.mean(axis=0) for stretch in np.array_split(data.values, min(POINTS, len(data) // 2))])
        points, noise = np.ascontiguousarray(habits.standardize(means)[:, columns].T), habits.noise[columns]
        if not len(columns):
            return cls(columns, points, noise)
        load = cls(columns, points, 1.5 * np.maximum(noise - 2 * np.median(noise), 0))
        state, pieces = load.start(), chunks(*data.values.shape)
        moves = np.vstack([load.motion(habits.standardize(data.values[at]), data.starts[at], state) for at in pieces])
        novelty, calm = moves[:, NOVELTY], 2 * float(np.median(moves[:, JOLT]))
        variety = 1 / float(np.mean(np.median(np.abs(points[:, :, None] - points[:, None]), axis=0) < ALIKE))
        return attrs.evolve(
            load, familiar=float(np.median(novelty)), farthest=float(novelty.max()), calm=calm, variety=variety
        )

    def without(self, rows: slice, length: int) -> Load:
        """The load as it would be known without these of the ``length`` training rows."""
        middles = (np.arange(self.points.shape[1]) + 0.5) * length / self.points.shape[1]
        return attrs.evolve(self, points=np.compress((middles < rows.start) | (middles >= rows.stop), self.points, 1))

    def start(self) -> Floats:
        return np.zeros((4, len(self.columns)))

    def motion(self, z: Floats, starts: Bools, state: Floats) -> Floats:
        from fdframe_plugins.residual_bank.loops.motion import motion

        return motion(z.take(self.columns, axis=1), starts, self.points, self.excess, self.calm, state)


@attrs.frozen(eq=False)
class Exposure:
    """How far the load can move the residuals, for a move of one deviation in most of its tags."""

    sensitivity: Floats
    """For each tag. One that has hardly moved yet may move by as many times its noise as the others do."""
    doubt: float
    """From 1 where training saw only a few loads, down towards 0 where it has tried the relations at many."""
    changes: Floats
    """Columns of ``[z(t), z(t-1), z(t-2)]`` x 2 x a sample of rows: the change over one row, and over twenty."""

    @classmethod
    def fit(cls, data: Table, habits: Habits) -> Exposure:
        load = habits.follows_load
        if not load.any():
            return cls(np.zeros(len(load)), 0.0, np.zeros(((LAGS + 1) * len(load), 2, 1)))
        doubt = min(1.0, float(np.median(habits.slowness[load])) / DRIFTING)
        by_noise = np.clip(habits.noise / max(np.median(habits.noise[load]), 1e-9), 1, MOST_SENSITIVE)
        sensitivity = np.maximum(doubt * by_noise, load)
        rows = np.arange(LAGS + SLOW_ROWS, len(data), 1 + len(data) // 1200)[:, None] - np.arange(LAGS + 1)
        now, *earlier = (
            habits.standardize(data.values[rows - back]).reshape(len(rows), -1) for back in (0, 1, SLOW_ROWS)
        )
        return cls(sensitivity * ~habits.trends, doubt, np.ascontiguousarray((now - earlier).transpose(2, 0, 1)))

    def gains(self, regressions: Regressions) -> Floats:
        """For each residual: its gain at rest and in a move, and its deviation over a row, twenty rows and all."""
        terms, weights, size = regressions.terms, regressions.weights, len(self.sensitivity)
        doubt = np.repeat([1.0, self.doubt, self.doubt], size)
        net = doubt * np.linalg.norm(regressions.at_rest() * self.sensitivity, axis=1)
        gross = doubt * np.linalg.norm(weights * self.sensitivity[terms % size], axis=1)
        changes = np.abs(
            [np.tensordot(w[t >= 0], self.changes[t[t >= 0]], 1) for t, w in zip(terms, weights, strict=True)]
        )
        noise = np.maximum(np.sqrt(np.mean(changes[:, 0] ** 2, axis=1) / 2), 1e-3)
        wander = np.maximum(np.median(changes[:, 1], axis=1) / 0.954, noise)
        return np.array([net * (net > 1e-3 * gross), gross, noise, wander, regressions.spread])
