"""``read``: takes a source through each stage, from its bytes to a DataFrame."""

from __future__ import annotations

import io
import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any, overload

import numpy as np
import pandas as pd

from fdframe.errors import DataError, counted, listing
from fdframe.reading import delimited, frames, layout, merging, names, order, sources
from fdframe.reading.blocks import Block
from fdframe.reading.choices import Choices, Log
from fdframe.reading.columns import Floats, Grid, Ints
from fdframe.reading.stamps import shown
from fdframe.reading.tags import Tag, tag_of

Source = str | os.PathLike[str] | IO[Any] | pd.DataFrame | np.ndarray[Any, Any]
Grids = Callable[[Choices, Log, int | None], Iterator[Grid]]
"""Reads an open source from its start, in grids of about so many cells or all in one."""
_WORDS_NAMED = 6
_YEARS = (-9 * 10**15, 9 * 10**15)


@overload
def read(source: list[Any] | tuple[Any, ...], **options: Any) -> list[pd.DataFrame]: ...
@overload
def read(source: Source, **options: Any) -> pd.DataFrame: ...
def read(source: Any, **options: Any) -> pd.DataFrame | list[pd.DataFrame]:
    """A historian's export as a DataFrame: one column a tag, indexed by time when the file has times.

    ``source`` is a path, ``"-"`` for standard input, an open file, a DataFrame or an array. A list of them gives a
    list of frames, as separate runs. Status words and bad values are NaN, and a column of states is a Categorical.
    ``attrs`` holds the ``units``, the ``source``, the ``notes`` on every decision and change, ``how`` it was read,
    and the cells ``missing`` by status word.

    The options overrule those decisions, as on the command line: ``encoding``, ``separator``, ``decimal``, ``sheet``,
    ``header``, ``ragged``, ``time``, ``dates``, ``timezone``, ``repeats``, ``layout``, ``tag_column``,
    ``value_column``, ``good``, ``missing``, ``step`` and ``hold``.
    """
    choices = Choices.of(options)
    if isinstance(source, list | tuple):
        return [_read_one(one, choices) for one in source]
    return _read_one(source, choices)


def _read_one(source: Any, choices: Choices) -> pd.DataFrame:
    source = source.to_frame() if isinstance(source, pd.Series) else source
    with opened(source) as grids:
        log = Log()
        with naming(source):
            frame = frame_of(next(grids(choices, log, None)), choices, log)[0]
    frame.attrs |= account(source, log, len(frame))
    return frame


def _name(source: Any) -> str:
    return str(source.attrs.get("source", "")) if isinstance(source, pd.DataFrame) else sources.name_of(source)


@contextmanager
def naming(source: Any) -> Iterator[None]:
    """Puts the source's name to each error."""
    name = _name(source)
    try:
        yield
    except DataError as error:
        path = source if isinstance(source, str | os.PathLike) and source != "-" else name
        raise DataError(f"cannot read {path or 'the data'}: {error}") from None
    except MemoryError:
        raise DataError(f"{name or 'the data'} does not fit in memory; export fewer tags or a shorter period") from None


def account(source: Any, log: Log, rows: int) -> dict[Any, Any]:
    """The ``attrs`` that tell how it was read."""
    missing, notes = {}, log.notes
    for tag, counts in log.missing.items():
        named = dict(Counter(counts).most_common(_WORDS_NAMED))
        others = sum(counts.values()) - sum(named.values())
        missing[tag] = named | ({"other words": others} if others else {})
    if missing:
        words = sum(map(Counter, missing.values()), Counter[str]())
        notes.append(
            f"Took {counted(words.total(), 'cell')} as missing in {listing(missing, 5)}: "
            f"{listing((f'{word} ({count:,})' for word, count in words.most_common()), 5)}."
        )
    return {"source": _name(source), "notes": notes, "how": log.how | {"rows": rows}, "missing": missing}


@contextmanager
def opened(source: Any) -> Iterator[Grids]:
    unpacking = Log()

    def grids(choices: Choices, log: Log, cells: int | None) -> Iterator[Grid]:
        log.absorb(unpacking)
        if isinstance(source, pd.DataFrame):
            return iter([frames.read_frame(source, choices, log)])
        if isinstance(source, np.ndarray):
            return iter([frames.read_array(source, choices, log)])
        stream.seek(0)
        if kind == "workbook":
            from fdframe.reading.workbook import read_workbook

            return iter([read_workbook(stream, choices, log)])
        if kind == "parquet":
            return frames.read_parquet(stream, choices, log, cells)
        return delimited.read_text(stream, choices, log, isinstance(source, io.TextIOBase), cells)

    with ExitStack() as stack:
        with naming(source):
            if isinstance(source, pd.DataFrame | np.ndarray):
                pass
            elif isinstance(source, str | os.PathLike) or hasattr(source, "read"):
                kind, stream = stack.enter_context(sources.opened(source, unpacking))
            else:
                what = type(source).__name__
                raise DataError(f"it is of type {what}; give a path, an open file, a DataFrame or an array")
        yield grids


def frame_of(grid: Grid, choices: Choices, log: Log) -> tuple[pd.DataFrame, list[str]]:
    """The table, and the names of the columns that might have been its tags. This uses up the grid."""
    blocks = _blocks(grid, choices, log)
    spare = grid.spare if len(blocks) == 1 and log.how["layout"] == "wide" and not choices.step else None
    grid.columns, grid.spare = [], None
    candidates = [column.name for block in blocks for column in block.columns]
    frame, units = _frame(blocks, spare, choices, log)
    frame.attrs = {"units": units}
    return frame, candidates


def _blocks(grid: Grid, choices: Choices, log: Log) -> list[Block]:
    """The tags, named, in blocks whose rows are in time order."""
    blocks = [block for block in layout.blocks_of(grid, choices, log) if block.columns]
    if not blocks:
        raise DataError("it has no column of numbers; export the tags' values too, or give --separator or --header")
    if not any(len(block.columns[0]) for block in blocks):
        raise DataError("it has no rows of values; export it again, with a period that has data")
    names.name_tags(blocks, grid.headed, log)
    if blocks[0].times is None:
        return blocks
    if len({block.zone is None for block in blocks}) > 1:
        raise DataError("some of its columns of times name their zone and others do not; export them alike")
    blocks = [order.in_order(block, choices, log) for block in blocks]
    if log.how["layout"] == "wide":
        blocks = merging.parted_if_sparse(blocks[0], choices, log)
    return [order.without_repeats(block, choices.repeats, log) for block in blocks]


def _frame(
    blocks: list[Block], spare: Floats | None, choices: Choices, log: Log
) -> tuple[pd.DataFrame, dict[str, str]]:
    count = sum(len(block.columns) for block in blocks)
    placings: Iterator[Ints | None] = iter([None])
    index: pd.Index = pd.RangeIndex(len(blocks[0].columns[0]))
    if logs := [block.times for block in blocks if block.times is not None]:
        times, placings = merging.merged(logs, count, choices, log)
        if times[0] < _YEARS[0] or times[-1] > _YEARS[1]:
            raise DataError(f"its times run from {shown(times[0])} to {shown(times[-1])}; correct the wrong year")
        index = pd.DatetimeIndex(times.view("M8[us]"), name="time")
        index = index if blocks[0].zone is None else index.tz_localize("UTC").tz_convert(blocks[0].zone)
    # Tags keep the order of their columns, so each moves up in the spare array, over none that is still to come.
    room = np.empty(count * len(index)) if spare is None else spare.ravel()[: count * len(index)]
    values, tags, texts = room.reshape(count, len(index)), dict[str, Tag](), []
    for block, rows in zip(blocks, placings, strict=True):
        while block.columns:  # Each column's memory goes as soon as it is copied.
            column = block.columns.pop(0)
            if (tag := tag_of(column, choices, log)) is None:
                texts.append(f'"{column.name[:60]}"')
                continue
            row = values[len(tags)]
            row[:] = tag.values if rows is None else np.append(tag.values, np.nan)[rows]
            if (twin := tags.setdefault(tag.name, tag._replace(values=row))).values is not row:
                if twin.states != tag.states or not np.array_equal(twin.values, row, equal_nan=True):
                    raise DataError(f'two columns are named "{tag.name[:60]}", and differ; rename or remove one')
                log.tally("Left out {count} with the name and values of another: {first}.", 1, "column", tag.name)
    if not tags:
        raise DataError(
            f"it has no column of numbers, only text in {listing(texts, 4)}; "
            "export the tags' values too, or give --separator or --header"
        )
    if texts:
        log.note(f"Left out {listing(texts)}: free text, neither numbers nor a few states.")
    frame = pd.DataFrame(values[: len(tags)].T, index, list(tags), copy=False)
    if states := {name: tag for name, tag in tags.items() if tag.states is not None}:
        log.note(f"Read {listing(states)} as states in words.")
        coded = {
            name: pd.Categorical.from_codes(np.nan_to_num(tag.values, nan=-1).astype(int), pd.Index(tag.states or []))
            for name, tag in states.items()
        }
        frame = pd.concat([frame.drop(columns=list(states)), pd.DataFrame(coded, index)], axis=1)[list(tags)]
    return frame, {name: tag.unit for name, tag in tags.items() if tag.unit}
