"""The long layout, which has a row for each tag and time."""

from __future__ import annotations

import re

import numpy as np

from fdframe.errors import DataError, listing
from fdframe.reading import limits, quality, vocabulary
from fdframe.reading.blocks import Block, timed_rows
from fdframe.reading.choices import Choices, Log, quoted
from fdframe.reading.columns import Column, Grid, Ints
from fdframe.reading.stamps import NO_TIME
from fdframe.reading.timelines import Timeline
from fdframe.reading.vocabulary import is_named


def long_roles(grid: Grid, line: Timeline, rest: list[Column], choices: Choices) -> tuple[Column, list[Column]] | None:
    """The column of tag names and those of values, if the table has a row for each tag and time."""
    is_told = choices.layout == "long" or bool(choices.tag_column or choices.value_column)
    others = [
        column for column in rest if not _is_quality(column, grid) and not is_named(column.name, vocabulary.UNIT_HEAD)
    ]
    named = [column for column in others if is_named(column.name, vocabulary.VALUE)]
    values = [grid.find(choices.value_column)] if choices.value_column else sorted(named, key=Column.is_text)[:1]
    texts = [column for column in others if column not in values and column.is_text()]
    keys = [c for c in others if is_named(c.name, vocabulary.TAG) and (c in texts or (values and _is_whole(c)))]
    keys = [grid.find(choices.tag_column)] if choices.tag_column else sorted(keys, key=lambda c: c not in texts)
    numeric = [c for c in others if c not in texts and c not in keys and not is_named(c.name, vocabulary.TIME)]
    if len(named) > 1 and not choices.value_column and len({column.name for column in named}) == 1:
        return None
    if keys and keys[0] not in texts and not is_told and set(numeric) - set(values):
        return None  # Among other numbers, a column named "channel" or "sensor" is one more tag.
    if keys and (values or len(numeric) == 1 or is_told):
        return keys[0], values or numeric
    # With no telling names: a column of words that parts the rows which share a time, or that changes at every row.
    units = [column for column in rest if is_named(column.name, vocabulary.UNIT_HEAD) and column.is_text()]
    for key in [*keys, *texts, *units] if numeric else ():
        if (
            is_told
            or _parts_rows(key, line.times)
            or (len(numeric) == 1 and _names_levels(key, numeric[0], line.times, grid))
        ):
            return key, values or numeric
    if is_told:
        raise DataError("it shows no columns of tag names and values; give --tag-column and --value-column")
    return None


def _is_whole(column: Column) -> bool:
    return not np.nansum(column.numbers[:1000] % 1)


def _is_quality(column: Column, grid: Grid) -> bool:
    return is_named(column.name, vocabulary.QUALITY) if grid.headed else quality.shows_quality(column)


def _parts_rows(key: Column, times: Ints) -> bool:
    assert key.codes is not None
    rows = np.flatnonzero((times != NO_TIME) & (key.codes >= 0))
    if 2 * len(rows) <= len(times) or 2 * len(key.words) > len(rows):
        return False
    rows = rows[np.argsort(times[rows], kind="stable")[:20_000]]
    moments = np.unique(times[rows], return_inverse=True)[1]
    pairs = len(np.unique(moments * len(key.words) + key.codes[rows]))
    return bool(pairs > 1.3 * (moments.max() + 1) and pairs > 0.9 * len(rows))


def _names_levels(key: Column, values: Column, times: Ints, grid: Grid) -> bool:
    """Whether the words look like the names of tags, such as FIC101.PV, rather than like states."""
    if len(key.words) < 2 or 2 * len(key.words) > len(key):
        return False
    is_taglike = all(re.search(r"[\d_.:]", word) for word in key.words[:50].to_pylist())
    if not is_named(values.name, vocabulary.VALUE):
        return is_taglike and not grid.headed
    assert key.codes is not None
    return is_taglike or bool(np.mean(np.diff(key.codes[np.argsort(times, kind="stable")]) != 0) > 0.3)


def long_blocks(
    grid: Grid, line: Timeline, rest: list[Column], key: Column, values: list[Column], choices: Choices, log: Log
) -> list[Block]:
    log.how["layout"] = "long"
    held = listing(map(grid.called, values))
    log.note(f"Read a row for each tag and time: the tag in {grid.called(key)}, the value in {held} (--layout).")
    others = [column for column in rest if column is not key and column not in values]
    qualities = sorted((c for c in others if _is_quality(c, grid)), key=lambda c: not quality.shows_quality(c))[:1]
    units = [column for column in others if is_named(column.name, vocabulary.UNIT_HEAD)][:1]
    if unused := [grid.called(column) for column in others if column not in (*qualities, *units)]:
        log.note(f"Left out {listing(unused)}, as neither tag, time, value nor quality.")
    rows = np.arange(len(key))[timed_rows(grid, line, [key, *values], log)]
    codes, names = key.labels()
    limits.check_shape(0, len(names) * len(values))
    # WinCC logs its own starts and stops under names like $RT_OFF$.
    is_tag = np.array([*(not re.fullmatch(r"\$RT_\w+\$", name) for name in names), False])[codes[rows]]
    if not is_tag.all():
        first = f"{grid.place(rows[is_tag.argmin()])}: {quoted(key.cell(rows[is_tag.argmin()]))}"
        log.tally("Dropped {count} naming no tag, from {first}.", np.count_nonzero(~is_tag), first=first)
    rows = rows[is_tag]
    rows = rows[np.argsort(codes[rows].astype(np.int16), kind="stable")]
    table = Block(line.times, values, line.zone).take(rows)
    for column in qualities:
        table.columns = [quality.judged(one, column.take(rows), choices, log) for one in table.columns]
    edges = np.searchsorted(codes[rows], np.arange(len(names) + 1))
    blocks = []
    for name, start, stop in zip(names, edges, edges[1:], strict=False):
        if stop > start:
            block = table.take(slice(start, stop))
            for column in block.columns:
                column.name = name if len(values) == 1 else f"{name}.{column.name or block.columns.index(column)}"
                column.unit = _one_unit(units[0].take(rows[start:stop]), name) if units else column.unit
            blocks.append(block)
    return blocks


def _one_unit(column: Column, tag: str) -> str:
    units = column.labels()[1]
    if len(units) > 1:
        raise DataError(f'the tag "{tag}" comes in several units: {listing(units)}; convert it to one')
    return units[0] if units else ""
