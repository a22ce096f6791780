"""Decides what each column is for, and cuts the table into blocks of tags that share their times."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, replace
from datetime import tzinfo

import numpy as np

from fdframe.errors import DataError, counted, listing
from fdframe.reading import limits, quality, stamps, vocabulary
from fdframe.reading.choices import Choices, Log, quoted
from fdframe.reading.columns import Bools, Column, Grid, Ints, Rows
from fdframe.reading.numerals import respell
from fdframe.reading.stamps import NO_TIME
from fdframe.reading.timelines import Timeline, find_timelines
from fdframe.reading.vocabulary import is_named


@dataclass(eq=False)
class Block:
    times: Ints | None
    columns: list[Column]
    zone: tzinfo | None = None

    def take(self, rows: Rows) -> Block:
        return Block(None if self.times is None else self.times[rows], [c.take(rows) for c in self.columns], self.zone)


def blocks_of(grid: Grid, choices: Choices, log: Log) -> list[Block]:
    lines = find_timelines(grid, choices, log)
    timed = {column for line in lines for column in line.columns}
    rest = [column for column in grid.columns if column not in timed and (column.name or _holds_a_tag(column, grid))]
    for column in rest:
        respell(column, grid, log)
    if not lines:
        return [_untimed(grid, rest, choices, log)]
    main = lines[0] if len(lines) == 1 else _main(lines)
    log.how["time"] = " + ".join(grid.called(column).strip('"') for column in main.columns)
    if rest and grid.columns.index(rest[0]) < grid.columns.index(main.columns[0]) and _counts_rows(rest[0], grid):
        log.note(f"Left out {grid.called(rest.pop(0))}, which counts the rows.")
    if choices.layout != "wide" and (roles := _long_roles(grid, main, rest, choices)):
        return _long(grid, main, rest, *roles, choices, log)
    shares = _side_by_side(grid, main, lines, rest)
    if unused := [grid.called(line.columns[0]) for line in lines if line not in shares]:
        log.note(f"Took the times from {grid.called(main.columns[0])}, and left out {listing(unused)} (--time).")
    log.how["layout"] = "wide" if len(shares) == 1 else "side by side"
    if len(shares) > 1:
        log.note(f"Read {len(shares)} blocks side by side, each with its own times (--time).")
    blocks = []
    for line, columns in shares.items():
        rows = _timed_rows(grid, line, columns, log, len(shares) == 1)
        block = Block(line.times, columns, line.zone).take(rows)
        blocks.append(replace(block, columns=_with_quality(block.columns, choices, log)))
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


def _counts_rows(column: Column, grid: Grid) -> bool:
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


def _untimed(grid: Grid, columns: list[Column], choices: Choices, log: Log) -> Block:
    log.how |= {"time": "none", "layout": "wide"}
    if choices.layout == "long" or choices.tag_column or choices.step or choices.hold:
        raise DataError("it has no column of times, which a long layout, --step and --hold need; name one with --time")
    for column in columns if choices.time is None else ():
        if is_named(column.name, vocabulary.TIME) and column.is_text():
            cell = column.cell(int(column.filled().argmax()))
            if stamps.kind_of(cell) != "clock":
                raise DataError(
                    f"{grid.called(column)} holds {quoted(cell)}, which is no known spelling of a time; "
                    "write it like 2026-03-12 23:00, or give --time none to number the rows"
                )
            log.note(f"Left out {grid.called(column)}, whose times have no date; the rows are numbered from 0.")
            columns = [other for other in columns if other is not column]
    kept = _any_filled(columns, len(grid.columns[0]))
    log.tally("Dropped {count}.", np.count_nonzero(~kept) - len(grid.dropped), "empty row")
    headers = np.logical_and.reduce([_is_word(c, re.escape(c.name)) for c in columns[:20] if c.name] or [kept & False])
    totals = (
        _is_word(columns[0], vocabulary.TOTAL.pattern) & (np.arange(len(kept)) >= len(kept) - 8) if columns else headers
    )
    if columns and columns[0].is_text():
        totals = headers
    if (extra := headers | totals).any():
        log.tally(
            "Dropped {count} of totals or repeated names, from {first}.", extra.sum(), first=grid.place(extra.argmax())
        )
    rows = _rows(kept & ~extra)
    if len(columns) > 1 and choices.time is None and _counts_rows(columns[0].take(rows), grid):
        log.note(f"Left out {grid.called(columns.pop(0))}, which counts the rows or the time (--time none keeps it).")
    block = Block(None, columns).take(rows)
    if choices.layout == "transposed" or (choices.layout is None and not grid.headed and _is_transposed(block.columns)):
        log.how["layout"] = "transposed"
        log.note("Took each line as a tag, and each column as a sample (--layout).")
        limits.check_shape(len(columns), len(block.columns[0]))
        return _transposed(block.columns)
    return replace(block, columns=_with_quality(block.columns, choices, log))


def _is_word(column: Column, pattern: str) -> Bools:
    words = [] if column.codes is None else column.words.to_pylist()
    return column.by_word(np.array([bool(re.fullmatch(pattern, word, re.I)) for word in words], bool), False)


def _is_transposed(columns: list[Column]) -> bool:
    """Far more columns than lines, and each line keeps to a level of its own."""
    if not columns or not 3 <= len(columns[0]) <= len(columns) / 2:
        return False
    values = np.array([column.numbers for column in columns[:200]])
    if not (np.abs(values) < limits.BAD_VALUE).all():
        return False
    return bool(np.median(values.std(axis=0)) < 0.02 * np.median(np.abs(np.diff(np.median(values, axis=0)))) * 5)


def _transposed(columns: list[Column]) -> Block:
    names = [columns[0].cell(row) for row in range(len(columns[0]))] if columns[0].is_text() else None
    values = np.array([column.numbers for column in columns[names is not None :]])
    return Block(None, [Column(row, name=names[j] if names else "") for j, row in enumerate(values.T)])


def _any_filled(columns: list[Column], rows: int) -> Bools:
    filled = np.zeros(rows, bool)
    for column in columns:
        if filled.all():
            break
        filled |= column.filled()
    return filled


def _rows(kept: Bools) -> Rows:
    """As a slice where that will do, since it copies nothing."""
    count = int(np.count_nonzero(kept))
    return slice(count) if kept[:count].all() else kept


def _timed_rows(grid: Grid, line: Timeline, columns: list[Column], log: Log, is_alone: bool = True) -> Rows:
    """The rows that have a time. Totals and footers do not; but many rows without one mean a misreading."""
    timed = line.times != NO_TIME
    others = np.flatnonzero(~timed)
    if not len(others):
        return slice(None)
    cells = [column.take(others) for column in (*line.columns, *columns)]
    filled = others[_any_filled(cells, len(others))]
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
    return _rows(timed)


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
    return shares if len(shares) > 1 else {main: rest}


def _with_quality(columns: list[Column], choices: Choices, log: Log) -> list[Column]:
    """Applies each column of quality codes to the tag before it, or a lone one of OPC codes to them all."""
    named = [column for column in columns[1:] if is_named(column.name, vocabulary.QUALITY)]
    found = [column for column in named if quality.shows_quality(column)]
    if not found:
        return columns
    # A tag that was bad throughout shows no good code, but its column is named as the others are.
    endings = {column.name[-6:].lower() for column in found}
    found = [c for c in named if c in found or (len(found) > 1 and c.name[-6:].lower() in endings and _is_all_bad(c))]
    kept: list[Column] = []
    for column in columns:
        if column not in found:
            kept.append(column)
        elif len(found) > 1 or len(columns) == 2 or (kept[-1].name and column.name.startswith(kept[-1].name)):
            if not column.is_text() or not column.name.lower().endswith("status") or not kept[-1].is_text():
                kept[-1] = quality.judged(kept[-1], column, choices, log)
        elif column.is_text():  # Good and Bad, once for many tags, may as well be a verdict on the product.
            kept.append(column)
        else:
            return [quality.judged(other, column, choices, log) for other in columns if other is not column]
    return kept


def _is_all_bad(column: Column) -> bool:
    return all(name == "0" or vocabulary.STATUS.fullmatch(name) for name in column.labels()[1])


def _long_roles(grid: Grid, line: Timeline, rest: list[Column], choices: Choices) -> tuple[Column, list[Column]] | None:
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
    if keys and (values or len(numeric) == 1 or is_told):
        return keys[0], values or numeric
    # With no telling names: a column of words that parts the rows which share a time, or that changes at every row.
    units = [column for column in rest if is_named(column.name, vocabulary.UNIT_HEAD) and column.is_text()]
    for key in [*keys, *texts, *units] if numeric else ():
        if is_told or _parts_rows(key, line.times) or (len(numeric) == 1 and _names_levels(key, numeric[0], grid)):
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


def _names_levels(key: Column, values: Column, grid: Grid) -> bool:
    """Whether the words look like the names of tags, such as FIC101.PV, rather than like states."""
    if len(key.words) < 2 or 2 * len(key.words) > len(key):
        return False
    is_taglike = all(re.search(r"[\d_.:]", word) for word in key.words[:50].to_pylist())
    return is_named(values.name, vocabulary.VALUE) or (is_taglike and not grid.headed)


def _long(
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
    rows = np.arange(len(key))[_timed_rows(grid, line, [key, *values], log)]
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


def name_tags(blocks: list[Block], headed: bool, log: Log) -> None:
    """Gives every column a name of its own, with the help of the row above the names where that is needed."""
    columns = [column for block in blocks for column in block.columns]
    counts = Counter(column.name for column in columns)
    for place, column in enumerate(columns):
        if column.group and (not column.name or counts[column.name] > 1):
            is_bare = not column.name or is_named(column.name, vocabulary.VALUE)
            column.name = column.group if is_bare else f"{column.group}.{column.name}"
            log.note("Took the row above the names into those that are repeated or empty.")
        elif not column.name:
            column.name = str(place)
            log.tally("Numbered {count} with no name, by place among the tags.", headed, "column")
    parts = [re.fullmatch(r"(.+?) ?[\[(]([^\[(]+)[\])]", column.name[:300]) for column in columns]
    stems = Counter(part[1] if part else column.name for column, part in zip(columns, parts, strict=True))
    for column, part in zip(columns, parts, strict=True):
        if part and stems[part[1]] == 1 and not column.unit and vocabulary.is_unit(part[2]):
            log.tally("Parted the unit from {count}, such as {first}.", 1, "name", quoted(column.name))
            column.name, column.unit = part[1], part[2]
