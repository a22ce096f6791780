"""Text files: their encoding, their separator, and where their values begin."""

from __future__ import annotations

import codecs
import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from typing import IO

from charset_normalizer import from_bytes

from fdframe.errors import DataError
from fdframe.reading import heading, limits, stamps
from fdframe.reading.body import Body, rows_of
from fdframe.reading.choices import SEPARATORS, Choices, Log, quoted
from fdframe.reading.columns import Grid
from fdframe.reading.numerals import decimal_mark, is_number

_BLOCK = 4 << 20
_SAMPLE = 1 << 20
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "gb18030", "cp1252"]


def read_text(stream: IO[bytes], choices: Choices, log: Log, is_decoded: bool, cells: int | None) -> Iterator[Grid]:
    """The rows in grids of about so many ``cells``, or all in one."""
    encoding = "utf-8" if is_decoded else choices.encoding or _encoding(stream)
    log.how |= {"format": "text", "encoding": encoding}
    if not choices.encoding and not encoding.startswith("utf"):
        log.note(f"Read as {encoding}. If a name looks wrong, give --encoding.")
    size = stream.seek(0, io.SEEK_END) // (2 if "16" in encoding else 1)
    stream.seek(0)
    try:
        yield from _read(_blocks(stream, encoding), size, choices, log, cells)
    except UnicodeError:
        raise DataError(f"it is not all {encoding} text; give its encoding, like --encoding cp1252") from None
    except csv.Error as error:
        raise DataError(f"it is not a table ({error}); look for a quote that is never closed") from None


def _encoding(stream: IO[bytes]) -> str:
    sample = stream.read(_SAMPLE)
    if len(sample) == _SAMPLE:  # End on a whole character, in UTF-16 too.
        end = sample.rfind(b"\n") + 1 or _SAMPLE
        sample = sample[: end + end % 2 * (b"\0" in sample)]
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=10)
    match = min(matches, key=lambda one: "utf_8" not in one.could_be_from_charset or b"\0" in sample, default=None)
    if match is None or (sample and not re.search("[ -~\n\r]", str(match)[:100])):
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


def _tabbed(block: bytes) -> bytes:
    """Runs of spaces as one tab each."""
    cut = re.compile(rb'"[^"]*"|\S+(?: [AP]M\b)?').findall if b'"' in block or b"M" in block else bytes.split
    return b"".join(b"\t".join(cut(line)) + b"\n" for line in block.splitlines())


def _separator(lines: list[str]) -> str:
    """The one that leaves the most digits in cells that are plain numbers or times."""
    if lines and (told := re.fullmatch(r'"?sep=(.)"?', lines[0].strip("\r\n"))) and told[1].isascii():
        return told[1]
    lines = [line[:400] for line in lines if line.strip()]
    has_comma_header = (
        bool(lines) and lines[0].count(",") == lines[len(lines) // 2].count(",") and not re.search(r"\d,\d", lines[0])
    )
    lines = lines[len(lines) // 2 :][:12]
    merits: dict[str, int] = {}
    for separator in SEPARATORS.values():
        rows: list[list[str]] = [next(rows_of(line.strip(" "), separator), []) for line in lines]
        if 2 * sum(len(row) > 1 for row in rows) >= len(rows) and not (separator == " " and merits.keys() - {","}):
            cells = [cell.strip() for row in rows for cell in row]
            merits[separator] = sum(len(re.findall(r"\d", c)) for c in cells if is_number(c) or stamps.kind_of(c))
    if not merits.get(" ") or (has_comma_header and "," in merits):
        merits.pop(" ", None)
    return max(merits, key=lambda separator: merits[separator], default=",")


def _read(blocks: Iterator[bytes], size: int, choices: Choices, log: Log, cells: int | None) -> Iterator[Grid]:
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
    reader = rows_of(b"".join(lines[: heading.ROWS]).decode(), separator)
    rows: list[list[str]] = []
    ends = [0]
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
    body = Body.of(sample, top, separator, decimal or ".", choices)
    body.line, body.size, body.chunk = ends[top.start] + 1, size, cells and limits.chunk_rows(cells, body.width)
    for grid in body.grids(chain([b"".join(lines[ends[top.start] :])], blocks), log):
        grid.headed, grid.decimal = top.names is not None, decimal
        top.label(grid.columns)
        yield grid


def _is_steady(rows: list[list[str]]) -> bool:
    return len({len(row) for row in rows}) == 1 and all(any(map(is_number, islice(row, 20))) for row in rows)
