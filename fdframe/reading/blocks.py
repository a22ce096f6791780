"""Tags that share their times, and the rows of a file that belong among them."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import tzinfo

import numpy as np

from fdframe.errors import DataError, counted
from fdframe.reading import stamps, vocabulary
from fdframe.reading.choices import Log, quoted
from fdframe.reading.columns import Bools, Column, Grid, Ints, Rows
from fdframe.reading.stamps import NO_TIME
from fdframe.reading.timelines import Timeline
from fdframe.reading.vocabulary import is_named


@dataclass(eq=False)
class Block:
    times: Ints | None
    columns: list[Column]
    zone: tzinfo | None = None

    def take(self, rows: Rows) -> Block:
        return Block(None if self.times is None else self.times[rows], [c.take(rows) for c in self.columns], self.zone)


def any_filled(columns: list[Column], rows: int) -> Bools:
    filled = np.zeros(rows, bool)
    for column in columns:
        if filled.all():
            break
        filled |= column.filled()
    return filled


def as_rows(kept: Bools) -> Rows:
    """As a slice where that will do, since it copies nothing."""
    count = int(np.count_nonzero(kept))
    return slice(count) if kept[:count].all() else kept


def check_names(grid: Grid, rows: Ints) -> None:
    """Exports that were pasted one below another may not have the same columns. ``rows`` may be their headers."""
    names = [column.name for column in grid.columns]
    for row in rows[:200]:
        cells = [" ".join(column.cell(row).split()) for column in grid.columns]
        if cells != names and set(filter(None, cells)) & set(names) and 2 * sum(map(bool, cells)) > len(cells):
            raise DataError(
                f"{grid.place(row)} begins a table with other columns: {quoted(' '.join(cells))}; "
                "save each table as a file of its own"
            )


def timed_rows(grid: Grid, line: Timeline, columns: list[Column], log: Log, is_alone: bool = True) -> Rows:
    """The rows that have a time. Totals and footers do not; but many rows without one mean a misreading."""
    timed = line.times != NO_TIME
    others = np.flatnonzero(~timed)
    if not len(others):
        return slice(None)
    cells = [column.take(others) for column in (*line.columns, *columns)]
    filled = others[any_filled(cells, len(others))]
    if timed.any():
        check_names(grid, filled[filled < len(timed) - timed[::-1].argmax()])
    if len(filled) and not timed[filled[-1] :].any():
        log.loose_end = f"{grid.place(filled[-1])} has no time"
    if is_alone:
        log.tally("Dropped {count}.", len(others) - len(filled) - len(grid.dropped), "empty row")
    valued = others[np.logical_or.reduce([~np.isnan(column.numbers) for column in cells])]
    spelt = [(row, " ".join(column.cell(row) for column in line.columns).strip()) for row in valued[:1000]]
    wrong = [(row, cell) for row, cell in spelt if stamps.kind_of(cell) in ("date", "stamp")]
    if wrong or len(valued) > max(6, len(timed) // 100) or len(valued) > timed.sum():
        row, cell = (wrong or spelt)[0]
        raise DataError(
            f"{grid.place(row)} has values, but {f'{quoted(cell)} is no' if cell else 'no'} time "
            f"({counted(len(valued), 'row')} in all); correct it, or give --dates or --time"
        )
    if len(filled):
        text = " ".join(column.cell(filled[0]) for column in (*line.columns, *columns[:5]))
        log.tally(
            "Dropped {count} with no time, from {first}.", len(filled), first=f"{grid.place(filled[0])}: {quoted(text)}"
        )
    return as_rows(timed)


def counts_rows(column: Column, grid: Grid) -> bool:
    steps = np.diff(column.numbers[~np.isnan(column.numbers)])
    if column.is_text() or not len(steps):
        return False
    if is_named(column.name, vocabulary.TIME) or (column.name != "T" and is_named(column.name, vocabulary.ELAPSED)):
        return bool((steps >= 0).all() and steps.any())
    if grid.headed and not is_named(column.name, vocabulary.COUNTER):
        return False
    if grid.headed and not (steps % 1).any() and (not column.name or (steps > 0).all() or (steps < 0).all()):
        return bool(steps.all())
    return (
        len(steps) > 3 and steps[0] != 0 and bool(np.mean(np.isclose(steps, np.median(steps))) > 0.99 and steps.all())
    )
