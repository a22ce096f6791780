"""Chooses the common times of several blocks, and the row of each block that stands at each of them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from fdframe.reading import holding, limits
from fdframe.reading.blocks import Block
from fdframe.reading.choices import Choices, Log
from fdframe.reading.columns import Ints
from fdframe.reading.stamps import SECOND


def parted_if_sparse(block: Block, choices: Choices, log: Log) -> list[Block]:
    """A wide table of tags logged on change has no tag in every row, and most of its cells are empty."""
    shares = []
    for column in block.columns:
        shares.append(column.filled().mean())
        if shares[-1] > 0.9 and choices.hold is None:
            return [block]
    logged = [share for share in shares if share]
    is_sparse = len(logged) > 1 and sum(logged) < max(0.5 * len(logged), 1.2) and _rows_have_values(block)
    if choices.hold == 0 or not (is_sparse or choices.hold) or not logged:
        return [block]
    log.how["layout"] = "wide, logged on change"
    return [Block(block.times, [column], block.zone).take(column.filled()) for column in block.columns]


def _rows_have_values(block: Block) -> bool:
    """Rows that are wholly empty show an outage, since logging on change would not have written them."""
    return bool(np.logical_or.reduce([column.filled() for column in block.columns]).mean() > 0.99)


def merged(logs: list[Ints], tags: int, choices: Choices, log: Log) -> tuple[Ints, Iterator[Ints | None]]:
    """The common times, and for each block its row at each (-1 for none), or None if it has just those rows."""
    if choices.step is None and all(np.array_equal(times, logs[0]) for times in logs[1:]):
        return logs[0], iter([None] * len(logs))
    moments = np.sort(pd.unique(np.concatenate(logs)))
    grid, lead = _common_times(moments, logs, tags, choices.step, log)
    limits.check_shape(len(grid), tags)
    return grid, (_rows(times, grid, lead, len(moments), choices.hold, log) for times in logs)


def _common_times(moments: Ints, logs: list[Ints], tags: int, step: int | None, log: Log) -> tuple[Ints, int]:
    """The grid, and how late a polled value may come and still count for the time before."""
    busiest = max(logs, key=len)
    polled = holding.polled_step(busiest)
    is_scanned = np.median([len(times) for times in logs]) >= 0.9 * len(moments)
    if step is None and (is_scanned or len(moments) < 3 or (polled and len(busiest) == len(moments))):
        return moments, 0
    origin = lead = 0
    if step is None:
        pauses = np.diff(busiest if len(busiest) > 2 else moments)
        usual, finest = max(float(np.median(pauses)), 1), int(np.gcd.reduce(np.diff(moments)))
        if finest >= usual / 10 and (finest > SECOND or finest >= usual / 2):  # All lie on one step: none is lost.
            step, origin = finest, int(moments[0])
        else:
            step = holding.round_step(usual, SECOND)
            lead = step // 10 if polled else 0
    firsts, rows = holding.stretches(moments - lead, step, origin)
    limits.check_shape(int(rows.sum()), tags)
    log.how["step"] = every = f"{step / SECOND:g} s"
    log.note(f"Laid the tags on a common step of {every} (--step).")
    return holding.grid_of(firsts, rows, step), lead


def _rows(times: Ints, grid: Ints, lead: int, moments: int, hold: int | None, log: Log) -> Ints:
    step = holding.polled_step(times)
    if hold is None:
        # A polled tag that falls silent is missing, and must not pass for steady.
        is_in_every_scan = len(grid) == moments and len(times) >= 0.9 * moments and not lead
        hold = 0 if is_in_every_scan else step - 1 + 2 * lead if step else holding.ALWAYS
    lead = lead if step else 0
    rows = holding.latest(times - lead, grid, hold)
    used = rows[rows >= 0]
    distinct = np.count_nonzero(np.diff(used, prepend=-1))
    log.tally("Where a tag has no value of its own, it holds its last: {count} (--hold).", len(used) - distinct, "time")
    log.tally("Passed over {count} that a later one replaced within the step (--step).", len(times) - distinct, "value")
    return rows
