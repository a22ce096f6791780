"""Text files: their encoding and separator, and their cells, read a block at a time."""

from __future__ import annotations

import codecs
import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice, zip_longest
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from charset_normalizer import from_bytes

from fdframe.errors import DataError, counted
from fdframe.reading import heading, limits, stamps, vocabulary
from fdframe.reading.choices import SEPARATORS, Choices, Log, quoted
from fdframe.reading.columns import Grid, Piece, joined, split
from fdframe.reading.numerals import decimal_mark, is_number, value_of

_BLOCK = 16 << 20
_SAMPLE = 1 << 20
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "gb18030", "cp1252"]


def read_text(stream: IO[bytes], choices: Choices, log: Log, is_decoded: bool = False) -> Grid:
    encoding = "utf-8" if is_decoded else choices.encoding or _encoding(stream)
    log.how |= {"format": "text", "encoding": encoding}
    try:
        return _read(_blocks(stream, encoding), choices, log)
    except UnicodeError:
        raise DataError(f"it is not all {encoding} text; give its encoding, like --encoding cp1252") from None
    except csv.Error as error:
        raise DataError(f"it is not a table ({error}); look for a quote that is never closed") from None


def _encoding(stream: IO[bytes]) -> str:
    sample = stream.read(_SAMPLE)
    stream.seek(0)
    if len(sample) == _SAMPLE:  # End on a whole character, in UTF-16 too.
        end = sample.rfind(b"\n") + 1 or _SAMPLE
        sample = sample[: end + end % 2 * (b"\0" in sample)]
    match = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=10).best()
    if match is None:
        raise _not_text()
    return codecs.lookup(match.encoding).name


def _not_text() -> DataError:
    return DataError("it is not text, a workbook or Parquet; export it as CSV, or give --encoding if it is text")


def _blocks(stream: IO[bytes], encoding: str) -> Iterator[bytes]:
    """The file as UTF-8, in pieces that end where a row does."""
    decoder, rest, size = codecs.getincrementaldecoder(encoding)(), b"", 2 * limits.LINE_BYTES
    while raw := stream.read(size):
        is_plain = encoding == "utf-8" and raw.isascii() and not decoder.getstate()[0]
        text, size = rest + (raw if is_plain else decoder.decode(raw).encode()), _BLOCK
        end = text.rfind(b"\n") + 1 or text.rfind(b"\r", 0, -1) + 1
        if b'"' in text and text.count(b'"', 0, end) % 2:  # The last line end may lie within quotes.
            end = text.rfind(b"\n", 0, text.rfind(b'"', 0, end)) + 1 or end
        if len(text) - end > limits.LINE_BYTES:
            end = text.rfind(b"\n") + 1
        if len(text) - end > limits.LINE_BYTES:
            raise DataError("it has a line of over 1 MB, which is the limit; check that it is a table, saved as CSV")
        is_last = not stream.read(1)
        if is_last:
            decoder.decode(b"", final=True)
            yield text.rstrip(b"\0\x1a")
            return
        stream.seek(-1, io.SEEK_CUR)
        rest = text[end:]
        yield text[:end]


def _rows(text: str, separator: str) -> Any:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _tabbed(block: bytes) -> bytes:
    """Runs of spaces as one tab each."""
    cut = re.compile(rb'"[^"]*"|\S+(?: [AP]M\b)?').findall if b'"' in block or b"M" in block else bytes.split
    return b"".join(b"\t".join(cut(line)) + b"\n" for line in block.splitlines())


def _separator(lines: list[str]) -> str:
    """The one that leaves the most digits in cells that are plain numbers or times."""
    if lines and (told := re.fullmatch(r'"?sep=(.)"?', lines[0].strip("\r\n"))) and told[1].isascii():
        return told[1]
    lines = [line[:2000] for line in lines if line.strip()]
    lines = lines[len(lines) // 2 :][:40]
    merits: dict[str, int] = {}
    for separator in SEPARATORS.values():
        rows = [next(_rows(line.strip(" "), separator), []) for line in lines]
        if 2 * sum(len(row) > 1 for row in rows) >= len(rows) and not (separator == " " and merits.keys() - {","}):
            cells = [cell.strip() for row in rows for cell in row]
            merits[separator] = sum(len(re.findall(r"\d", c)) for c in cells if is_number(c) or stamps.kind_of(c))
    if merits.get(" ") == 0:
        del merits[" "]
    return max(merits, key=lambda separator: merits[separator], default=",")


def _read(blocks: Iterator[bytes], choices: Choices, log: Log) -> Grid:
    first = next(blocks, b"").removeprefix(codecs.BOM_UTF8)
    if len(first[:4096]) - len(first[:4096].translate(None, bytes([*range(9), *range(14, 26)]))) > 2:
        raise _not_text()
    if re.match(rb'\s*(<[?!a-zA-Z][^\n,;]*>\s*[<\n]|\[?\s*\{\s*"|%PDF)', first):
        raise DataError("it is a web page, XML, JSON or PDF, and no table; export it as CSV, xlsx or Parquet")
    if log.how["encoding"] != "utf-8":  # Showing some of the text lets the reader see a wrong guess.
        unusual = re.search(r"[^\s,;]{0,20}[^\0-\x7f][^\s,;]*", first[:20_000].decode(errors="ignore"))
        example = f", which gives {quoted(unusual[0])}" if unusual else ""
        log.note(f"Read the text as {log.how['encoding']}{example} (--encoding).")
    separator = choices.separator or _separator([line.decode() for line in first.splitlines()[: heading.ROWS]])
    log.how["separator"] = name = next((name for name, one in SEPARATORS.items() if one == separator), separator)
    if separator != ",":
        log.note(f"Took {name if name in SEPARATORS else quoted(name)} as the separator (--separator).")
    if separator == " ":
        first, blocks, separator = _tabbed(first), map(_tabbed, blocks), "\t"
    lines = first.splitlines(keepends=True)
    reader = _rows(b"".join(lines[: heading.ROWS]).decode(), separator)
    rows, ends = [], [0]
    for row in reader:
        limits.check_shape(0, len(row))
        rows.append([cell.strip() for cell in row])
        ends.append(reader.line_num)
        # A table that is plainly under way needs no more looking at.
        if len(rows) % 100 == 0 and len(rows) > (choices.header or 0) + 50 and _is_steady(rows[-60:]):
            break
    top = heading.find_heading(rows, choices.header, log)
    sample = [row for row in rows[top.start :] if any(row)]
    if not sample:
        raise DataError("it has no rows of values below its header; export it again, with a period that has data")
    decimal = choices.decimal or decimal_mark(zip_longest(*sample, fillvalue=""), "," if separator == ";" else None)
    log.how["decimal"] = "comma" if decimal == "," else "point"
    if decimal == ",":
        log.note("Took the comma as the decimal mark (--decimal).")
    body = _Body.of(sample, top, separator, decimal or ".", choices)
    body.line = ends[top.start] + 1
    grid = Grid([], top.names is not None, body.line, decimal)
    for block in chain([b"".join(lines[ends[top.start] :])], blocks):
        body.add(block)
    grid.dropped = body.settle_ragged(log)
    while body.pieces:
        grid.columns.append(joined(body.pieces.pop(0)))
    pa.default_memory_pool().release_unused()
    top.label(grid.columns)
    return grid


def _is_steady(rows: list[list[str]]) -> bool:
    return len({len(row) for row in rows}) == 1 and all(any(map(is_number, islice(row, 20))) for row in rows)


@dataclass
class _Body:
    """The rows below the header. Arrow parses each block; one with ragged rows goes through the csv module."""

    separator: str
    decimal: str
    fields: int
    """In a usual row. There may be more columns than that, or some empty ones at the end."""
    wordy: set[int]
    may_end: set[int]
    """The lengths at which a row is whole."""
    ragged: str | None
    pieces: list[list[Piece]]
    line: int = 1
    rows: int = 0
    broken: list[tuple[int, int]] = field(default_factory=list)
    """Each ragged row, and its length."""
    padded: int = 0

    @classmethod
    def of(cls, sample: list[list[str]], top: heading.Heading, separator: str, decimal: str, choices: Choices) -> _Body:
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
        wordy = {j for row in sample for j, cell in enumerate(row) if cell and not _is_plain(cell, decimal)}
        return cls(separator, decimal, fields, wordy, may_end, choices.ragged, [[] for _ in range(width)])

    def add(self, block: bytes) -> None:
        if not block:
            return
        cells = self._by_arrow(block, self.wordy) or self._by_arrow(block, None) or self._by_python(block)
        rows = len(cells[0])
        limits.check_shape(self.rows + rows, len(self.pieces))
        for j, pieces in enumerate(self.pieces):
            piece = self._piece(cells[j]) if j < len(cells) else (pa.nulls(rows, pa.float64()), None)
            if piece[1] is not None:
                self.wordy.add(j)
                self._check_quotes(piece[1].dictionary, block)
            pieces.append(piece)
        self.rows += rows

    def _piece(self, cells: Any) -> Piece:
        return split(cells, self.decimal) if cells.type == pa.string() else (cells, None)

    def _check_quotes(self, words: Any, block: bytes) -> None:
        if b'"' in block:
            rest = rf"[\r\n](.*\x{{{ord(self.separator):x}}}){{{min(self.fields - 1, 5)}}}.*\d"
            for word in words.filter(pc.match_substring_regex(words, rest))[:1]:
                raise DataError(f"the quote before {quoted(word)} is never closed; close it or remove it")

    def _by_arrow(self, block: bytes, wordy: set[int] | None) -> list[Any] | None:
        """The columns, with all but the ``wordy`` ones as numbers. None if the block does not fit."""
        if self.fields not in self.may_end and self.fields < len(self.pieces):
            return None
        names = [str(j) for j in range(self.fields)]
        types = {name: pa.string() if wordy is None or j in wordy else pa.float64() for j, name in enumerate(names)}
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(block),
                pyarrow.csv.ReadOptions(column_names=names, block_size=max(2 << 20, self.fields << 12)),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator, newlines_in_values=b'"' in block, ignore_empty_lines=False
                ),
                pyarrow.csv.ConvertOptions(column_types=types, null_values=[""], decimal_point=self.decimal),
            )
        except pa.ArrowInvalid:
            return None
        columns: list[Any] = table.columns
        if any(extra.null_count < len(extra) for extra in columns[len(self.pieces) :]):
            return None
        return columns

    def _by_python(self, block: bytes) -> list[Any]:
        width, rows = len(self.pieces), []
        for row in _rows(block.decode(), self.separator):
            is_short = len(row) < width and len(row) not in self.may_end
            is_long = len(row) > width and _length([cell.strip() for cell in row]) > width
            if is_short and self.ragged == "pad":
                self.padded += any(row)
            elif (is_short or is_long) and any(cell.strip() for cell in row):
                self.broken.append((self.rows + len(rows), len(row)))
                row = []
            rows.append(row[:width])
            limits.check_shape(len(rows), width, max(limits.WORKBOOK_CELLS, len(block)))
        columns = list(zip_longest(*rows, fillvalue="")) or [[""] * len(rows)]
        return [pa.array(cells, pa.string()) for cells in columns]

    def settle_ragged(self, log: Log) -> list[int]:
        """Nothing tells which cell a ragged row lacks. A few such rows are dropped; many are for the user to judge."""
        log.tally("Filled up {count} with missing cells at the end, as asked.", self.padded, "short row")
        if not self.broken:
            return []
        (row, length), width = self.broken[0], len(self.pieces)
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
