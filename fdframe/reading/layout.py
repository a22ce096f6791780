"""Decides what each column is for, and cuts the table into blocks of tags that share their times."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fdframe.errors import listing
from fdframe.reading.blocks import Block, counts_rows, timed_rows
from fdframe.reading.choices import Choices, Log
from fdframe.reading.columns import Column, Grid
from fdframe.reading.long import long_blocks, long_roles
from fdframe.reading.numerals import respell
from fdframe.reading.quality import with_quality
from fdframe.reading.stamps import NO_TIME
from fdframe.reading.timelines import Timeline, find_timelines
from fdframe.reading.untimed import untimed_block


def blocks_of(grid: Grid, choices: Choices, log: Log) -> list[Block]:
    lines = find_timelines(grid, choices, log)
    timed = {column for line in lines for column in line.columns}
    rest = [column for column in grid.columns if column not in timed and (column.name or _holds_a_tag(column, grid))]
    for column in rest:
        respell(column, grid, log)
    if not lines:
        return [untimed_block(grid, rest, choices, log)]
    main = lines[0] if len(lines) == 1 else _main(lines)
    log.how["time"] = " + ".join(grid.called(column).strip('"') for column in main.columns)
    if rest and grid.columns.index(rest[0]) < grid.columns.index(main.columns[0]) and counts_rows(rest[0], grid):
        log.note(f"Left out {grid.called(rest.pop(0))}, which counts the rows.")
    if choices.layout != "wide" and (roles := long_roles(grid, main, rest, choices)):
        return long_blocks(grid, main, rest, *roles, choices, log)
    shares = _side_by_side(grid, main, lines, rest)
    if unused := [grid.called(line.columns[0]) for line in lines if line not in shares]:
        log.note(f"Took the times from {grid.called(main.columns[0])}, and left out {listing(unused)} (--time).")
    log.how["layout"] = "wide" if len(shares) == 1 else "side by side"
    if len(shares) > 1:
        log.note(f"Read {len(shares)} blocks side by side, each with its own times (--time).")
    blocks = []
    for line, columns in shares.items():
        rows = timed_rows(grid, line, columns, log, len(shares) == 1)
        block = Block(line.times, columns, line.zone).take(rows)
        blocks.append(replace(block, columns=with_quality(block.columns, choices, log)))
    return blocks


def _holds_a_tag(column: Column, grid: Grid) -> bool:
    """With no header, an empty column between others is an empty tag, so that the rest keep their numbers."""
    return bool(column.filled().any()) or (not grid.headed and column is not grid.columns[-1])


def _distinct_share(line: Timeline) -> float:
    times = line.times[line.times != NO_TIME][:5000]
    return len(np.unique(times)) / max(len(times), 1)


def _main(lines: list[Timeline]) -> Timeline:
    """The first that moves about as often as any, which the date of the export does not."""
    shares = [_distinct_share(line) for line in lines]
    return next(line for line, share in zip(lines, shares, strict=True) if 2 * share >= max(shares))


def _side_by_side(
    grid: Grid, main: Timeline, lines: list[Timeline], rest: list[Column]
) -> dict[Timeline, list[Column]]:
    """Each timeline with the columns that follow it, or precede it if the last column is one of times."""
    starts = {
        line.columns[0]: line
        for line in lines
        if line is main
        or 2 * _distinct_share(line) > _distinct_share(main)
        or line.columns[0].name == main.columns[0].name
    }
    if len(starts) == 1:
        return {main: rest}
    values = set(rest)
    columns = [column for column in grid.columns if column in starts or column in values]
    shares: dict[Timeline, list[Column]] = {}
    line, follows_times = main, False
    for column in columns[:: -1 if columns[0] not in starts and columns[-1] in starts else 1]:
        if column in values:
            shares.setdefault(line, []).append(column)
        elif not follows_times:  # Of a start and an end, or local time and UTC, the first is taken.
            line = starts[column]
        follows_times = column in starts
    shares = dict(sorted(shares.items(), key=lambda share: lines.index(share[0])))
    shares = {line: sorted(tags, key=grid.columns.index) for line, tags in shares.items()}
    return shares if len(shares) > 1 else {main: rest}
