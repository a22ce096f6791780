"""The little that a report needs of many rows, gathered a chunk at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from datetime import tzinfo
from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray

from fdframe.contract.table import Bools, Floats, Ints
from fdframe.model.diagnosis import expected
from fdframe.model.lead_in import marked
from fdframe.model.scoring import DEGRADED, STATUSES, UNKNOWN, Verdicts
from fdframe.model.trained import Trained
from fdframe.output.events import Event

BUCKETS, EVENT_BUCKETS = 1500, 250
"""A long line is drawn through the lowest and highest point of each of so many stretches."""


class Points(NamedTuple):
    times: NDArray[Any]
    runs: Ints
    """The seams so far. A line breaks where this changes."""
    values: Floats

    @classmethod
    def joined(cls, parts: Sequence[Points]) -> Points:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Outline(NamedTuple):
    rows: int
    zone: tzinfo | None
    period: list[Any]
    """The earliest and latest time; empty if there are no rows."""
    statuses: dict[str, int]
    judged: int
    exceeding: int
    outside: int
    score: Points
    stretches: dict[str, NDArray[Any]]
    """The first and last time of each stretch that is ``degraded``, ``unknown`` or ``outside`` the training range."""


class _Chunk(NamedTuple):
    verdicts: Verdicts
    first: int
    """The rows before it."""
    seams: int

    def points(self, rows: Ints, values: Floats) -> Points:
        runs = self.seams + np.searchsorted(np.flatnonzero(self.verdicts.starts), rows, "right")
        return Points(self.verdicts.reader.times[rows], runs, values)


def _placed(chunks: Iterable[Verdicts]) -> Iterator[_Chunk]:
    first = seams = 0
    for verdicts in chunks:
        yield _Chunk(verdicts, first, seams)
        first, seams = first + len(verdicts.score), seams + int(np.count_nonzero(verdicts.starts))


def extremes(values: Floats, buckets: int = BUCKETS, total: int | None = None) -> Ints:
    """The rows to draw, so that no peak or trough is lost. A stretch with no value keeps a row, and so a gap.

    The values may be only a part of a line of ``total`` rows.
    """
    total = total or len(values)
    if total <= 2 * buckets or not len(values):
        return np.arange(len(values))
    width = -(-total // buckets)
    padded = np.r_[values, np.full(-len(values) % width, np.nan)].reshape(-1, width)
    lows = np.where(np.isnan(padded), np.inf, padded).argmin(axis=1)
    highs = np.where(np.isnan(padded), -np.inf, padded).argmax(axis=1)
    firsts = np.arange(len(padded)) * width
    return np.unique(np.r_[0, firsts + lows, firsts + highs, len(values) - 1])


def _stretches(chosen: Bools, total: int) -> Ints:
    """The first and last row of each. Those too close to tell apart on a screen are joined."""
    rows = np.flatnonzero(chosen)
    if not len(rows):
        return np.empty((0, 2), np.int64)
    cuts = np.flatnonzero(np.diff(rows) > max(total // (2 * BUCKETS), 1))
    return np.column_stack([rows[np.r_[0, cuts + 1]], rows[np.r_[cuts, -1]]])


def outline_of(chunks: Iterable[Verdicts]) -> Outline:
    total = sum(len(verdicts.score) for verdicts in chunks)
    statuses, counts = np.zeros(len(STATUSES), np.int64), np.zeros(3, np.int64)
    line, ends, stretches = [], [], dict[str, list[NDArray[Any]]]()
    for chunk in _placed(chunks):
        verdicts = chunk.verdicts
        times, score = verdicts.reader.times, verdicts.score
        outside = marked(verdicts.parts, "outside_range", len(score))
        rows = extremes(score, total=total)
        line.append(chunk.points(rows, score[rows]))
        ends += [times.min(), times.max()] if len(times) else []
        statuses += np.bincount(verdicts.status, minlength=len(STATUSES))
        counts += [np.count_nonzero(some) for some in (~np.isnan(score), score > 1, outside)]
        marks = {"degraded": verdicts.status == DEGRADED, "unknown": verdicts.status == UNKNOWN, "outside": outside}
        for name, some in marks.items():
            stretches.setdefault(name, []).append(times[_stretches(some, total)])
    judged, exceeding, outside_rows = counts.tolist()
    return Outline(
        total,
        verdicts.reader.zone,
        [min(ends), max(ends)] if ends else [],
        dict(zip(STATUSES, statuses.tolist(), strict=True)),
        judged,
        exceeding,
        outside_rows,
        Points.joined(line),
        {name: np.concatenate(parts) for name, parts in stretches.items()},
    )


def _surroundings(chunks: Iterable[Verdicts], events: Sequence[Event]) -> dict[int, range]:
    """For each event's id, the rows from some time before it to some time after."""
    found: dict[int, tuple[int, int, int]] = {}
    total = 0
    for verdicts, before, _ in _placed(chunks):
        times, total = verdicts.reader.times, before + len(verdicts.score)
        for event in events:
            start, end = (at if isinstance(at, int) else at.to_datetime64() for at in (event.start, event.end))
            if len(inside := np.flatnonzero((times >= start) & (times <= end))):
                first, _, count = found.get(event.id, (before + int(inside[0]), 0, 0))
                found[event.id] = first, before + int(inside[-1]), count + len(inside)
    return {
        key: range(max(first - max(count // 2, 30), 0), min(last + max(count // 2, 30) + 1, total))
        for key, (first, last, count) in found.items()
    }


def event_curves(
    trained: Trained, chunks: Iterable[Verdicts], events: Sequence[Event], most: int
) -> dict[int, dict[str, dict[str, Points]]]:
    """By event id and tag, the ``measured`` and ``expected`` values of the first blamed tags round the event."""
    watched, around = trained.inventory.watched, _surroundings(chunks, events)
    parts: dict[int, dict[str, list[tuple[Points, Points]]]] = {event.id: {} for event in events}
    for chunk in _placed(chunks):
        verdicts = chunk.verdicts
        for event in events:
            whole = around.get(event.id, range(0))
            here = slice(max(whole.start - chunk.first, 0), min(whole.stop - chunk.first, len(verdicts.score)))
            blamed = [blame.name for blame in event.diagnosis.tags if blame.name in watched]
            local = attrs.evolve(trained, relations=event.relations or trained.relations)
            for place, tag in enumerate(blamed[:most] if here.start < here.stop else ()):
                measured = verdicts.reader.only(tag).read(here)[0][:, 0]
                rows = extremes(measured, EVENT_BUCKETS, len(whole))
                should = expected(local, verdicts.usable(here.start + rows, len(watched)), blamed)
                points = chunk.points(here.start + rows, measured[rows])
                parts[event.id].setdefault(tag, []).append((points, points._replace(values=should[:, place].copy())))
    return {
        key: {
            tag: dict(zip(("measured", "expected"), map(Points.joined, zip(*pairs, strict=True)), strict=True))
            for tag, pairs in tags.items()
        }
        for key, tags in parts.items()
    }
