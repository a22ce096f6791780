"""Puts a block's rows in time order, each at a time of its own."""

from __future__ import annotations

from dataclasses import replace
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from fdframe.errors import DataError
from fdframe.reading.blocks import Block
from fdframe.reading.choices import Choices, Log
from fdframe.reading.columns import Bools, Ints
from fdframe.reading.stamps import DAY, HOUR, NO_TIME, SECOND, shown


def in_order(block: Block, choices: Choices, log: Log) -> Block:
    assert block.times is not None
    pauses = np.diff(block.times)
    if np.count_nonzero(pauses < 0) > np.count_nonzero(pauses > 0):
        block = block.take(slice(None, None, -1))
        log.note("Turned the rows round, as the newest came first.")
        log.doubt = "the newest rows come first"
    times = block.times
    assert times is not None
    if choices.timezone:
        zone = ZoneInfo(choices.timezone)
        times, block = times if block.zone else _in_utc(times, zone), replace(block, zone=zone)
    elif block.zone is None:
        times = _with_both_hours(times, log)
    block = replace(block, times=times)
    if (back := np.diff(times) < 0).any():
        log.tally(
            "Sorted the rows by time, which stepped back {count}, first at {first}.",
            back.sum(),
            "time",
            shown(times[back.argmax()]),
        )
        block = block.take(np.argsort(times, kind="stable"))
    return block


def _second_passes(times: Ints) -> list[tuple[slice, int]]:
    """The rows of each clock hour that is gone through twice, and the row at which it begins again."""
    hours, found = times // HOUR, []
    back = np.flatnonzero((np.diff(times) < 0) & (np.diff(hours) == 0)) + 1
    for row in back if len(back) < 200 else ():
        rows = np.flatnonzero(hours == hours[row])
        if rows[-1] - rows[0] + 1 == len(rows) and np.count_nonzero(hours[back] == hours[row]) == 1:
            found.append((slice(rows[0], rows[-1] + 1), int(row)))
    return found


def _with_both_hours(times: Ints, log: Log) -> Ints:
    """With no zone to tell them apart, the two hours at the end of daylight saving share the one on the clock."""
    for rows, again in _second_passes(times):
        start = times[again] // HOUR * HOUR
        at = pd.Timestamp(start, unit="us")
        if at.hour in (23, 0, 1, 2, 3) and at.month in (2, 3, 4, 9, 10, 11):
            times = times.copy()
            if rows.start == 0 or rows.stop == len(times):
                log.doubt = "its clock goes through an hour twice"
            times[again : rows.stop] += HOUR
            times[rows] = start + (times[rows] - start) // 2
            log.note(
                f"The hour from {shown(start)} comes twice, as when daylight saving ends. Both are kept, in order, "
                "at half the step; --timezone gives them their true times."
            )
    return times


def _in_utc(times: Ints, zone: ZoneInfo) -> Ints:
    is_first = np.diff(times, prepend=times[:1] - 1) != 0
    for rows, again in _second_passes(times):
        is_first[rows] = np.arange(rows.start, rows.stop) < again
    local = pd.DatetimeIndex(times.view("M8[us]")).tz_localize(zone, ambiguous=is_first, nonexistent="NaT")
    utc: Ints = local.asi8
    if (skipped := utc == NO_TIME).any():
        raise DataError(
            f"the time {shown(times[skipped.argmax()])} does not exist in {zone}, whose clocks skip that hour; "
            "give the --timezone that the file was written in, or none"
        )
    return utc


def without_repeats(block: Block, how: str | None, log: Log) -> Block:
    """Copies of a row are dropped. Rows that share a time and differ are all kept, and spread up to the next."""
    assert block.times is not None
    again = np.diff(block.times, prepend=block.times[:1] - 1) == 0
    if not again.any():
        return block
    first = shown(block.times[again.argmax()])
    if how == "keep":
        log.tally("Kept {count} at the time of the row before, as asked.", again.sum())
        return block
    if how in ("first", "last"):
        log.tally(f"Dropped {{count}} at a repeated time, keeping the {how} as asked.", again.sum())
        return block.take(~again if how == "first" else ~np.roll(again, -1))
    copies = _copies(block, again)
    # Where stamps are cut short, nearly all repeat, and equal rows are just a steady plant.
    is_cut = 3 * again.sum() > len(again) and not copies[again].all()
    if how is None and not is_cut and copies.any():
        log.tally(
            "Dropped {count} with the time and values of another, from {first} (--repeats).", copies.sum(), first=first
        )
        block, again = block.take(~copies), again[~copies]
    assert block.times is not None
    if again.any():
        log.tally(
            "Spread out {count} with the time of the row before, from {first}, evenly up to the next time (--repeats).",
            again.sum(),
            first=shown(block.times[again.argmax()]),
        )
        log.doubt = "some rows share a time (--repeats)"
        block = replace(block, times=_spread(block.times, again))
    return block


def _copies(block: Block, again: Bools) -> Bools:
    rows = np.flatnonzero(again)
    for column in block.columns:
        for cells in (column.numbers, column.codes):
            if cells is not None:
                now, before = cells[rows], cells[rows - 1]
                rows = rows[(now == before) | (np.isnan(now) & np.isnan(before))]
    copies = np.zeros(len(again), bool)
    copies[rows] = True
    return copies


def _spread(times: Ints, again: Bools) -> Ints:
    firsts = np.flatnonzero(~again)
    sizes, pauses = np.diff(firsts, append=len(times)), np.diff(times[firsts])
    unit = next((unit for unit in (DAY, 60 * SECOND, SECOND) if not (times[firsts] % unit).any()), 1000)
    width = int(np.sort(pauses)[(len(pauses) - 1) // 2]) if len(pauses) else unit
    usual = int(np.median(sizes[1:-1])) if len(sizes) > 2 else sizes.max()
    slots = np.maximum(sizes, usual)
    places = np.arange(len(times)) - np.repeat(firsts, sizes)
    if len(sizes) > 1:  # A file that begins within a minute holds that minute's last rows.
        places[: sizes[0]] += slots[0] - sizes[0]
    widths = np.minimum(np.append(pauses, width), width)
    return np.asarray(times + places * np.repeat(widths, sizes) // np.repeat(slots, sizes))
