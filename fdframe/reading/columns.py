"""A file's cells, before anything is known of what they mean: each is a number, a word or empty."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fdframe.errors import DataError, suggest

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Rows = Ints | Bools | slice

_NUMBER = r"(?i)^[-+]?((\d+[MARK]?\d*|[MARK]\d+)(e[-+]?\d+)?|inf|infinity)$"


@dataclass(eq=False)
class Column:
    numbers: Floats
    """NaN where the cell is a word, or empty."""
    codes: NDArray[np.integer[Any]] | None = None
    """Each cell's place in ``words``, or -1. None if there are no words."""
    words: Any = None
    """The distinct words, as an Arrow array, since the times of a long file are millions."""
    stamps: pd.DatetimeIndex | None = None
    """For a column that came as times already."""
    name: str = ""
    unit: str = ""
    group: str = ""
    """What stands above the name, in a header of several rows."""
    is_states: bool = False

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: Rows) -> Column:
        codes = None if self.codes is None else self.codes[rows]
        stamps = None if self.stamps is None else self.stamps[rows]
        numbers = (
            self.numbers[rows] if codes is None or self.numbers.strides[0] else np.broadcast_to(np.nan, len(codes))
        )
        return replace(self, numbers=numbers, codes=codes, stamps=stamps)

    def filled(self) -> Bools:
        if self.stamps is not None:
            return np.asarray(self.stamps.notna())
        return ~np.isnan(self.numbers) if self.codes is None else (self.codes >= 0) | ~np.isnan(self.numbers)

    def is_text(self) -> bool:
        return self.codes is not None and bool(np.count_nonzero(self.codes >= 0) > np.isfinite(self.numbers).sum())

    def word_counts(self) -> tuple[Ints, Ints]:
        """The codes in use, and how many cells have each."""
        if self.codes is None:
            return np.empty(0, np.int64), np.empty(0, np.int64)
        counts = np.bincount(self.codes[self.codes >= 0])
        used = np.flatnonzero(counts)
        return used, counts[used]

    def by_word(self, answers: NDArray[Any], otherwise: Any) -> NDArray[Any]:
        """From an answer for each word to one for each cell."""
        return np.full(len(self), otherwise) if self.codes is None else np.append(answers, otherwise)[self.codes]

    def labels(self) -> tuple[Ints, list[str]]:
        """Every cell as a name, numbers too: its code (-1 if empty), and the names in order of first use."""
        if self.codes is not None and not self.numbers.strides[0]:  # Words alone.
            used = pd.unique(self.codes)
            used, places = used[used >= 0], np.full(len(self.words), -1)
            places[used] = np.arange(len(used))
            return self.by_word(places, -1), self.words.take(used).to_pylist()
        keys, numbers = pd.factorize(self.numbers)
        names = [f"{number:.15g}" for number in numbers]
        if self.codes is not None:
            keys = np.where(self.codes >= 0, self.codes.astype(np.int64) + len(names), keys)
            names += self.words.to_pylist()
        codes = np.full(len(self), -1)
        codes[keys >= 0], used = pd.factorize(keys[keys >= 0])
        return codes, [names[key] for key in used]

    def cell(self, row: int) -> str:
        if self.codes is not None and self.codes[row] >= 0:
            return str(self.words[int(self.codes[row])])
        return "" if np.isnan(self.numbers[row]) else f"{self.numbers[row]:.15g}"


@dataclass(eq=False)
class Grid:
    columns: list[Column]
    headed: bool = True
    first_line: int | None = None
    """The first row's line in the file, from 1."""
    decimal: str | None = None
    """The decimal mark, if the file has shown it."""
    spare: Floats | None = None
    """The array whose rows hold the columns' numbers, if it is ours to write over."""
    dropped: list[int] = field(default_factory=list)
    """Rows that were emptied, and have had their note."""
    first_row: int = 0
    is_last: bool = True
    """A long file may come as several grids."""

    def place(self, row: int | np.integer[Any]) -> str:
        return f"row {self.first_row + row}" if self.first_line is None else f"line {self.first_line + row}"

    def called(self, column: Column) -> str:
        return f'"{column.name[:60]}"' if column.name else f"column {self.columns.index(column) + 1}"

    def find(self, name: str) -> Column:
        """The column that an option names, or numbers from 1."""
        for column in self.columns:
            if column.name.casefold() == name.strip().casefold():
                return column
        if name.isdecimal() and 0 < int(name) <= len(self.columns):
            return self.columns[int(name) - 1]
        raise DataError(f'it has no column "{name}"; {suggest(name, filter(None, (c.name for c in self.columns)))}')


Piece = tuple[Any, Any]
"""Some rows of a column, as two Arrow arrays: its numbers and its dictionary-coded words. Either may be None."""


def split(cells: Any, decimal: str) -> Piece:
    """Text cells as numbers and words."""
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    # A tag with a status word here and there is mostly plain numbers, which need no dictionary and no pattern.
    is_plain = pc.and_not(pc.equal(pc.ascii_ltrim(cells, f"-0123456789{decimal}"), ""), pc.equal(cells, ""))
    if 2 * is_plain.true_count > len(cells):
        with suppress(pa.ArrowInvalid):  # Dates are made of the same characters.
            plain = _numbers(pc.if_else(is_plain, cells, None), decimal)
            numbers, words = _split_distinct(pc.if_else(is_plain, None, cells), decimal)
            words = words if words is not None and len(words.dictionary) else None
            return plain if numbers is None else pc.coalesce(plain, numbers), words
    return _split_distinct(cells, decimal)


def _numbers(spelt: Any, decimal: str) -> Any:
    return (spelt if decimal == "." else pc.replace_substring(spelt, ",", ".")).cast(pa.float64())


def _split_distinct(cells: Any, decimal: str) -> Piece:
    coded = pc.ascii_trim_whitespace(cells).dictionary_encode()
    distinct = coded.dictionary
    is_number = pc.match_substring_regex(distinct, _NUMBER.replace("MARK", decimal))
    is_word = pc.and_not(pc.not_equal(distinct, ""), is_number)
    numbers = words = None
    if is_number.true_count:
        numbers = _numbers(pc.if_else(is_number, distinct, None), decimal).take(coded.indices)
    if is_word.true_count or numbers is None:
        places = pc.if_else(is_word, pc.subtract(pc.cumulative_sum(is_word.cast(pa.int32())), 1), None)
        words = pa.DictionaryArray.from_arrays(places.cast(pa.int32()).take(coded.indices), distinct.filter(is_word))
    return numbers, words


class Store:
    """Gathers pieces into columns. All numbers go into one array, which the table itself can then take over.

    Fresh memory costs about as much time as parsing does. Room that is never written to costs nothing.
    """

    def __init__(self, width: int) -> None:
        self.numbers, self.rows = np.empty((width, 0)), 0
        self._numeric: set[int] = set()
        self._words: list[list[tuple[int, Any]]] = [[] for _ in range(width)]

    def add(self, pieces: Sequence[Piece], rows: int, expected: int = 0) -> None:
        """``rows`` more rows, as a piece for each of the first columns. ``expected`` is a guess at the total."""
        start, stop = self.rows, self.rows + rows
        if stop > self.numbers.shape[1]:
            before, self.numbers = self.numbers, np.empty((len(self.numbers), max(stop, expected, start * 3 // 2)))
            for j in self._numeric:
                self.numbers[j, :start] = before[j, :start]
        for j, row in enumerate(self.numbers):
            numbers, words = pieces[j] if j < len(pieces) else (None, None)
            if numbers is not None:
                if j not in self._numeric:
                    row[:start] = np.nan
                    self._numeric.add(j)
                at = start
                for chunk in numbers.chunks if isinstance(numbers, pa.ChunkedArray) else [numbers]:
                    row[at : (at := at + len(chunk))] = chunk.to_numpy(zero_copy_only=False)
            elif j in self._numeric:
                row[start:stop] = np.nan
            if words is not None and len(words.dictionary):
                self._words[j].append((start, words))
        self.rows = stop

    def columns(self) -> list[Column]:
        columns = []
        for j, wordy in enumerate(self._words):
            column = Column(self.numbers[j, : self.rows] if j in self._numeric else np.broadcast_to(np.nan, self.rows))
            if wordy:
                chunks = pa.chunked_array([words for _, words in wordy]).unify_dictionaries().chunks
                column.words = chunks[0].dictionary
                column.codes = np.full(self.rows, -1, np.int8 if len(column.words) < 128 else np.int32)
                for (start, _), chunk in zip(wordy, chunks, strict=True):
                    column.codes[start : start + len(chunk)] = chunk.indices.fill_null(-1).to_numpy()
                wordy.clear()
            columns.append(column)
        return columns


def of_text(cells: Any, decimal: str) -> Column:
    """From an Arrow array of text."""
    store = Store(1)
    for start in range(0, len(cells), 1_000_000):
        piece = cells[start : start + 1_000_000].cast(pa.string())
        store.add([split(piece, decimal)], len(piece), len(cells))
    return store.columns()[0]


def of_objects(cells: Sequence[Any], decimal: str) -> Column:
    """From a workbook's cells or a DataFrame's objects, where a number need not be spelt at all."""
    is_number = [isinstance(cell, float | int) and not isinstance(cell, bool) for cell in cells]
    text = [None if number or cell is None else str(cell) for cell, number in zip(cells, is_number, strict=True)]
    column = of_text(pa.array(text, pa.string()), decimal)
    column.numbers = np.array(column.numbers)
    column.numbers[is_number] = [cell for cell, number in zip(cells, is_number, strict=True) if number]
    return column
