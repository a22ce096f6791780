"""The residual bank's settings and fitted model."""

from __future__ import annotations

from typing import ClassVar

import attrs
import numpy as np

from fdframe.numerics.moments import chunks, mean_and_spread
from fdframe.numerics.threads import ahead
from fdframe.plugin import Context, Figure, Floats, Ints, Score, Table, counted, listing, setting
from fdframe_plugins.residual_bank.folds import Folds
from fdframe_plugins.residual_bank.habits import Habits
from fdframe_plugins.residual_bank.limits import Limits
from fdframe_plugins.residual_bank.signals import KINDS, Gathered, Reading, Signals
from fdframe_plugins.residual_bank.upsets import Upset, find_upsets, rows_outside

State = tuple[Floats, ...]

LISTED_UPSETS = 20
DRAWN_TAGS = 60
FINER = 4
"""Rows are scored in pieces this much smaller than usual, so that two threads can overlap."""


@attrs.frozen
class ResidualBank:
    """Watches each tag's level, relations and roughness over several spans. It sets its own held-out limits."""

    reads_counters: ClassVar[bool] = True

    leave_out_upsets: bool = setting(True, "Find short upsets in the training rows, list them and fit without them.")

    def fit(self, data: Table, context: Context, /) -> FittedResidualBank:
        spread = mean_and_spread(data.values)[1]
        folds = Folds.fit(data, spread, context)
        survey = folds.survey()
        if self.leave_out_upsets and (upsets := find_upsets(folds, survey)):
            _list_upsets(upsets, data, context)
            del survey
            folds = Folds.fit(data.take(rows_outside(upsets, len(data))), spread, context)
            survey = folds.survey()
        _list_habits(folds.whole.habits, data.tags, context)
        return FittedResidualBank(data.tags, folds.whole, Limits.fit(folds, survey, context.false_alarms))


def _list_upsets(upsets: list[Upset], data: Table, context: Context) -> None:
    for upset in upsets:
        context.upset(data.take(slice(upset.start, upset.stop)))
    for start, stop, tags in upsets[:LISTED_UPSETS]:
        period = data.when(start) if stop == start + 1 else f"{data.when(start)} to {data.when(stop - 1)}"
        names = listing((data.tags[j] for j in tags), 5)
        context.note(f"Left out an upset in the training rows: {period} ({counted(stop - start, 'row')}), in {names}.")
    if rest := upsets[LISTED_UPSETS:]:
        context.note(f"Left out {counted(len(rest), 'more upset')}, at {listing(data.when(u.start) for u in rest)}.")


def _list_habits(habits: Habits, tags: tuple[str, ...], context: Context) -> None:
    if habits.follows_load.any():
        context.note(
            f"The plant changes load: {int(habits.follows_load.sum())} of {len(tags)} tags move slowly. "
            "A move that most of them share is not taken for a fault."
        )
    if habits.trends.any():
        names = listing(tags[j] for j in np.flatnonzero(habits.trends))
        context.note(f"Counters and trends, which may go on as they did and explain no other tag: {names}.")


@attrs.frozen(eq=False)
class FittedResidualBank:
    names: tuple[str, ...]
    signals: Signals
    limits: Limits

    def start(self) -> State:
        spans, signals = self.limits.channels.shape
        return np.zeros((spans + 1, signals)), *self.signals.start()

    def advance(self, table: Table, state: State, /) -> tuple[Score, State]:
        from fdframe_plugins.residual_bank.loops.averaging import second_largest, watch

        limits, state = self.limits, tuple(part.copy() for part in state)
        parts, (outside, moves) = np.empty((len(KINDS), len(table))), np.empty((2, len(table)), np.int64)
        pieces = chunks(len(table), FINER * len(limits.scale))

        def gather(rows: slice) -> Gathered:
            filled = None if table.filled is None else table.filled[rows]
            return self.signals.gather(table.values[rows], filled, np.array(table.starts[rows]), state[1:])

        gathered = map(gather, pieces)
        for rows, piece in zip(pieces, ahead(gathered) if len(pieces) > 1 else gathered, strict=True):
            reading, starts = self.signals.excuse(piece, state[1:]), piece.starts
            u = (reading.signals - limits.centre) / limits.scale
            parts[:, rows] = watch(u, starts, limits.spans, limits.channels, limits.give, state[0])
            if len(limits.drifting) > 1:
                parts[0, rows] = np.maximum(
                    parts[0, rows], second_largest(reading.signals, limits.drifting) / limits.pair
                )
            parts[1, rows] = np.maximum(parts[1, rows], (reading.steps / limits.steps).max(axis=1, initial=0))
            outside[rows], moves[rows] = self._is_outside(reading), reading.lurch > self.signals.load.calm
        named = {kind: Score(part) for kind, part in zip(KINDS, parts, strict=True)}
        labels = {"outside_range": outside} | ({"load_moves": moves} if len(self.signals.load.columns) else {})
        return Score(parts.max(axis=0), parts=named, labels=labels), state

    def _is_outside(self, reading: Reading) -> Ints:
        """Whether over a third of the tags are outside their range, or the load is far from any that training saw."""
        habits = self.signals.habits
        steady = ~habits.trends
        beyond = ((reading.z < habits.low - 0.1) | (reading.z > habits.high + 0.1)) & steady
        return np.asarray(
            (3 * beyond.sum(axis=1) > steady.sum()) | (reading.novelty > 1.5 * self.signals.load.farthest)
        )

    def smallest_biases(self) -> Floats:
        """For each tag, in its deviations, the least lasting bias that takes some channel to its limit."""
        net = np.abs(self.signals.regressions.at_rest())
        reach = (self.limits.channels.min(axis=0) * self.limits.scale)[: len(net)]
        return np.asarray(1 / (net / reach[:, None]).max(axis=0))

    def figures(self) -> list[Figure]:
        biases = self.smallest_biases()
        order = np.argsort(-biases)[:DRAWN_TAGS]
        return [
            Figure(
                "The smallest bias that shows",
                [{"type": "bar", "x": [self.names[j] for j in order], "y": biases[order].tolist()}],
                {"xaxis": {"type": "category"}, "yaxis": {"type": "log", "title": {"text": "training deviations"}}},
                "A lasting bias of this size in one tag takes the score to its limit, at a known operating point. "
                "The least closely watched tags come first.",
            )
        ]

    def files(self) -> dict[str, dict[str, list[object]]]:
        fit, size = self.signals.regressions, len(self.names)
        explained_by = [" ".join(self.names[c] for c in terms[1:] if c >= 0) for terms in fit.terms[size : 2 * size]]
        return {
            "sensitivity.csv": {
                "tag": list(self.names),
                "smallest_bias": (self.smallest_biases() * self.signals.habits.spread).tolist(),
                "explained_by": list(explained_by),
            }
        }
