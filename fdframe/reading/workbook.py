"""Excel workbooks: the choice of a sheet, and its cells."""

from __future__ import annotations

import re
import zipfile
import zlib
from typing import IO, Any

from python_calamine import CalamineError, CalamineWorkbook

from fdframe.errors import DataError, listing, suggest
from fdframe.reading import heading, limits
from fdframe.reading.choices import Choices, Log
from fdframe.reading.columns import Grid, of_objects
from fdframe.reading.numerals import decimal_mark, is_number

_LOOKED_AT = 200


def read_workbook(stream: IO[bytes], choices: Choices, log: Log) -> Grid:
    try:
        _check_size(stream)
        stream.seek(0)
        rows = _rows(CalamineWorkbook.from_filelike(stream), choices.sheet, log)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError) as error:
        raise DataError(f"the workbook cannot be opened ({error}); save it again, with no password") from None
    top = heading.find_heading([[_text(cell) for cell in row] for row in rows[:_LOOKED_AT]], choices.header, log)
    cells = list(zip(*rows[top.start :], strict=True))
    if not cells:
        raise DataError("it has no rows of values below its header; export it again, with a period that has data")
    spelt = ([cell.strip() for cell in column[:_LOOKED_AT] if isinstance(cell, str)] for column in cells)
    decimal = choices.decimal or decimal_mark(spelt, None)
    if decimal == ",":
        log.note("Took the comma as the decimal mark of numbers stored as text (--decimal).")
    columns = [of_objects(column, decimal or ".") for column in cells]
    top.label(columns)
    return Grid(columns, top.names is not None, top.start + 1, decimal)


def _text(cell: Any) -> str:
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell).strip()


def _check_size(stream: IO[bytes]) -> None:
    """A sheet is held as a full rectangle, so one stray cell in its far corner would take all the memory."""
    if not zipfile.is_zipfile(stream):
        return
    archive = zipfile.ZipFile(stream)
    members = archive.infolist()
    limits.check_bytes(
        sum(one.file_size for one in members), sum(one.compress_size for one in members), limits.WORKBOOK_BYTES
    )
    for member in members:
        if "sheets/" in member.filename:
            rows, last, rest = 0, b"", b""
            with archive.open(member) as xml:
                while piece := xml.read(1 << 22):
                    places = re.findall(rb"""\sr=["']([A-Z]{0,9})(\d{1,12})["']""", rest + piece)
                    rows = max([rows, *map(int, {row for _, row in places})])
                    last, rest = max({last, *(name for name, _ in places)}, key=lambda n: (len(n), n)), piece[-32:]
                    columns = sum((letter - 64) * 26**k for k, letter in enumerate(reversed(last)))
                    limits.check_shape(rows, columns, limits.WORKBOOK_CELLS)


def _rows(book: CalamineWorkbook, wanted: str | None, log: Log) -> list[list[Any]]:
    names = book.sheet_names
    if wanted is None and len(names) > 1:
        wanted = _sheet_of_values(book)
        log.note(f'Read the sheet "{wanted}", of {len(names)} (--sheet).')
    elif wanted is not None and wanted not in names:
        raise DataError(f'it has no sheet "{wanted}"; {suggest(wanted, names)}')
    if not names:
        raise DataError("it is empty; export it again")
    log.how |= {"format": "workbook", "sheet": wanted or names[0]}
    return _cells(book, wanted or names[0])


def _cells(book: CalamineWorkbook, sheet: str, rows: int | None = None) -> list[list[Any]]:
    return book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(skip_empty_area=False, nrows=rows)


def _sheet_of_values(book: CalamineWorkbook) -> str:
    counts = {
        name: sum(is_number(_text(c)) for row in _cells(book, name, _LOOKED_AT) for c in row)
        for name in book.sheet_names
    }
    tables = [name for name, count in counts.items() if 5 * count >= max(counts.values())]
    if len(tables) > 1:
        raise DataError(f'several sheets may hold the data: {listing(tables)}; choose one, like --sheet "{tables[0]}"')
    return tables[0]
