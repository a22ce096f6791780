"""The rows of a text file below its header, parsed a block at a time."""

from __future__ import annotations

import csv
import io
from collections import deque
from collections.abc import Iterable, Iterator, Set
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fdframe.errors import DataError, counted
from fdframe.reading import heading, limits, stamps, vocabulary
from fdframe.reading.choices import Choices, Log, quoted
from fdframe.reading.columns import Grid, Piece, Store, split
from fdframe.reading.numerals import value_of

_AHEAD = 4


def rows_of(text: str, separator: str) -> Any:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


@dataclass
class Body:
    """The rows below the header. Arrow parses each block; one with ragged rows goes through the csv module."""

    separator: str
    decimal: str
    fields: int
    """In a usual row. There may be more columns than that, or some empty ones at the end."""
    wordy: set[int]
    may_end: set[int]
    """The lengths at which a row is whole."""
    ragged: str | None
    width: int
    store: Store
    line: int = 1
    size: int = 0
    """The file's bytes, from which its rows are guessed."""
    size_read: int = 0
    chunk: int | None = None
    """The rows after which to hand over what has been read. None for all at once."""
    broken: list[tuple[int, int]] = field(default_factory=list)
    """Each ragged row, and its length."""
    padded: int = 0
    blank: int = 0

    @property
    def rows(self) -> int:
        return self.store.rows

    @classmethod
    def of(cls, sample: list[list[str]], top: heading.Heading, separator: str, decimal: str, choices: Choices) -> Body:
        lengths = sorted(len(row) for row in sample)
        fields = width = lengths[len(lengths) // 2]
        used = sorted(map(_length, sample))[len(sample) // 2]
        timed = [j for j, cell in enumerate(sample[0]) if stamps.kind_of(cell)]
        if top.names is not None:
            _name_the_lead(top.names, used, timed, sample)
            width = max(len(top.names), min(width, used))
            if used > len(top.names):
                raise DataError(
                    f"its header has {counted(len(top.names), 'name')}, but rows like "
                    f"{quoted(separator.join(sample[len(sample) // 2]))} have {used} cells; "
                    "name every column, or give --separator or --header"
                )
        needed = max(_length(top.names), min(used, width)) if top.names else width
        # Blocks that stand side by side may end at different rows.
        may_end = {*range(needed, width + 1), *(j - gap for j in timed if j > timed[0] + 1 for gap in (0, 1))}
        wordy = {j for row in sample[:10] for j, cell in enumerate(row) if cell and not _is_plain(cell, decimal)}
        return cls(separator, decimal, fields, wordy, may_end, choices.ragged, width, Store(width))

    def grids(self, blocks: Iterable[bytes], log: Log) -> Iterator[Grid]:
        """Parses a few blocks ahead, a thread each. Arrow's own threads would take twice the CPU for the same work."""
        ahead: deque[tuple[bytes, Future[list[Piece] | None]]] = deque()
        with ThreadPoolExecutor(min(pa.cpu_count(), _AHEAD)) as pool:
            for block in filter(None, map(self._solid, blocks)):
                ahead.append((block, pool.submit(self._parsed, block, frozenset(self.wordy))))
                if len(ahead) > _AHEAD:
                    block, parsing = ahead.popleft()
                    self._add(block, parsing.result())
                    if self.chunk and self.rows >= self.chunk:
                        yield self._hand_over(log, is_last=False)
            while ahead:
                block, parsing = ahead.popleft()
                self._add(block, parsing.result())
        yield self._hand_over(log, is_last=True)

    def _hand_over(self, log: Log, is_last: bool) -> Grid:
        dropped, store = self._settle_ragged(log), self.store
        grid = Grid(store.columns(), first_line=self.line, spare=store.numbers, dropped=dropped, is_last=is_last)
        self.line, self.store, self.broken = self.line + store.rows, Store(self.width), []
        self.padded = self.blank = 0
        if is_last:
            pa.default_memory_pool().release_unused()
        return grid

    def _solid(self, block: bytes) -> bytes:
        """Each line takes a full row of memory, so a wide table must not go on in lines that hold next to nothing."""
        if self._is_hollow(block):
            lines = block.splitlines(keepends=True)
            kept = [line for line in lines if line.strip()]
            block, self.blank = b"".join(kept), self.blank + len(lines) - len(kept)
            if self._is_hollow(block):
                raise DataError(f"most of its rows are far shorter than its {self.width:,} columns; export it again")
        return block

    def _is_hollow(self, block: bytes) -> bool:
        lines = np.count_nonzero(np.frombuffer(block, np.uint8) == 10) or block.count(b"\r")
        return bool(lines * self.width > 16 * len(block) + 1_000_000)

    def _parsed(self, block: bytes, wordy: Set[int]) -> list[Piece] | None:
        cells = self._by_arrow(block, wordy) or self._by_arrow(block, None)
        return cells and self._pieces(cells)

    def _pieces(self, cells: list[Any]) -> list[Piece]:
        return [split(one, self.decimal) if one.type == pa.string() else (one, None) for one in cells[: self.width]]

    def _add(self, block: bytes, pieces: list[Piece] | None) -> None:
        if pieces is None:
            # Closing in on a ragged row spares its neighbours the slow way.
            half = block.find(b"\n", len(block) // 2) + 1
            if 1 << 16 < half < len(block) and not block.count(b'"', 0, half) % 2:
                for part in (block[:half], block[half:]):
                    self._add(part, self._parsed(part, self.wordy))
                return
            pieces = self._pieces(self._by_python(block))
        added = len(next(part for part in pieces[0] if part is not None))
        has_quotes = b'"' in block
        for j, (_, words) in enumerate(pieces):
            if words is not None:
                self.wordy.add(j)
                if has_quotes:
                    self._check_quotes(words.dictionary)
        self.size_read, rows = self.size_read + len(block), self.rows + added
        expected = min(rows * self.size / self.size_read, self.size / self.width)
        if self.chunk:
            expected = self.chunk + (_AHEAD + 1) * added
        # A file that is heading far past the limit is refused before it fills the memory.
        limits.check_shape(int(expected) if expected * self.width > 1.5 * limits.CELLS else rows, self.width)
        self.store.add(pieces, added, int(1.1 * expected))

    def _check_quotes(self, words: Any) -> None:
        rest = rf"[\r\n](.*\x{{{ord(self.separator):x}}}){{{min(self.fields - 1, 5)}}}.*\d"
        for word in words.filter(pc.match_substring_regex(words, rest))[:1]:
            raise DataError(f"the quote before {quoted(word)} is never closed; close it or remove it")

    def _by_arrow(self, block: bytes, wordy: Set[int] | None) -> list[Any] | None:
        """The columns, with all but the ``wordy`` ones as numbers. None if the block does not fit."""
        if self.fields not in self.may_end and self.fields < self.width:
            return None
        names = [str(j) for j in range(self.fields)]
        types = {name: pa.string() if wordy is None or j in wordy else pa.float64() for j, name in enumerate(names)}
        at_once = max(limits.LINE_BYTES, 10_000 * self.fields)  # Smaller pieces stay in the processor's cache.
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(block),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=at_once),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator, newlines_in_values=b'"' in block, ignore_empty_lines=False
                ),
                pyarrow.csv.ConvertOptions(column_types=types, null_values=[""], decimal_point=self.decimal),
            )
        except pa.ArrowInvalid:
            return None
        columns: list[Any] = table.columns
        if any(extra.null_count < len(extra) for extra in columns[self.width :]):
            return None
        return columns

    def _by_python(self, block: bytes) -> list[Any]:
        width, rows = self.width, list[list[str]]()
        for row in rows_of(block.decode(), self.separator):
            is_short = len(row) < width and len(row) not in self.may_end
            is_long = len(row) > width and _length([cell.strip() for cell in row]) > width
            if is_short and self.ragged == "pad":
                self.padded += any(row)
            elif (is_short or is_long) and any(cell.strip() for cell in row):
                self.broken.append((self.rows + len(rows), len(row)))
                row = []
            rows.append(row[:width])
            limits.check_shape(len(rows), width, max(limits.WORKBOOK_CELLS, len(block)))
        columns = list(zip_longest(*rows, fillvalue="")) or [("",) * len(rows)]
        return [pa.array(cells, pa.string()) for cells in columns]

    def _settle_ragged(self, log: Log) -> list[int]:
        """Nothing tells which cell a ragged row lacks. A few such rows are dropped; many are for the user to judge."""
        log.tally("Dropped {count}.", self.blank, "empty row")
        log.tally("Filled up {count} with missing cells at the end, as asked.", self.padded, "short row")
        if not self.broken:
            return []
        (row, length), width = self.broken[0], self.width
        first = f"line {self.line + row} has {counted(length, 'cell')}, not {width}"
        within = sum(row < self.rows - 5 for row, _ in self.broken)
        if self.ragged != "drop" and (within > max(2, self.rows // 100) or 2 * len(self.broken) > self.rows):
            raise DataError(
                f"{counted(len(self.broken), 'row')} of {self.rows:,} do not fit the table: {first}; give --ragged pad "
                "if short rows only lack their last cells, --ragged drop to do without them, or the right --separator"
            )
        log.tally("Dropped {count} cut off or ragged: {first} (--ragged).", len(self.broken), first=first)
        return [row for row, _ in self.broken]


def _is_plain(cell: str, decimal: str) -> bool:
    return cell.replace(decimal, "", 1).lstrip("-").isdecimal() or (
        "e" in cell.lower() and value_of(cell, decimal) is not None
    )


def _length(row: list[str]) -> int:
    """Without the empty cells at its end."""
    return next((j + 1 for j in reversed(range(len(row))) if row[j]), 0)


def _name_the_lead(names: list[str], used: int, timed: list[int], sample: list[list[str]]) -> None:
    """R leaves its row labels out of the header, and a space parts a date from its time under one name."""
    if used != len(names) + 1:
        return
    has_time = vocabulary.is_named(names[0], vocabulary.TIME)
    if has_time and timed[:2] == [0, 1]:
        names.insert(1, "")
    elif (timed[:1] == [0] and not has_time) or [row[0] for row in sample[:3]] == ["1", "2", "3"]:
        names.insert(0, "")
