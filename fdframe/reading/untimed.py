"""Tables with no times, whose rows are numbered."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np

from fdframe.errors import DataError
from fdframe.reading import limits, stamps, vocabulary
from fdframe.reading.blocks import Block, any_filled, as_rows, check_names, counts_rows
from fdframe.reading.choices import Choices, Log, quoted
from fdframe.reading.columns import Bools, Column, Grid
from fdframe.reading.quality import with_quality
from fdframe.reading.vocabulary import is_named


def untimed_block(grid: Grid, columns: list[Column], choices: Choices, log: Log) -> Block:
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
    kept = any_filled(columns, len(grid.columns[0]))
    log.tally("Dropped {count}.", np.count_nonzero(~kept) - len(grid.dropped), "empty row")
    headers = np.logical_and.reduce([_is_word(c, re.escape(c.name)) for c in columns[:20] if c.name] or [kept & False])
    if columns and columns[0].codes is not None and not columns[0].is_text():
        check_names(grid, np.flatnonzero(_is_word(columns[0], "|".join(re.escape(c.name) for c in columns))))
    totals = (
        _is_word(columns[0], vocabulary.TOTAL.pattern) & (np.arange(len(kept)) >= len(kept) - 8) if columns else headers
    )
    if columns and columns[0].is_text():
        totals = headers
    if (extra := headers | totals).any():
        log.tally(
            "Dropped {count} of totals or repeated names, from {first}.", extra.sum(), first=grid.place(extra.argmax())
        )
    rows = as_rows(kept & ~extra)
    if len(columns) > 1 and choices.time is None and counts_rows(columns[0].take(rows), grid):
        log.note(f"Left out {grid.called(columns.pop(0))}, which counts the rows or the time (--time none keeps it).")
    block = Block(None, columns).take(rows)
    if choices.layout == "transposed" or (choices.layout is None and not grid.headed and _is_transposed(block.columns)):
        log.how["layout"] = "transposed"
        log.note("Took each line as a tag, and each column as a sample (--layout).")
        limits.check_shape(len(columns), len(block.columns[0]))
        return _transposed(block.columns)
    return replace(block, columns=with_quality(block.columns, choices, log))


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
