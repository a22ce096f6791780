"""The most that is read, set well above what plants bring. Each is checked before the memory is spent."""

from fdframe.errors import DataError

FILE_BYTES = 8 << 30
"""A file, as stored or unpacked."""
WORKBOOK_BYTES = 1 << 30
"""A workbook, unpacked. Its cells pass through Python objects, which take far more room than text."""
WORKBOOK_CELLS = 30_000_000
LINE_BYTES = 1 << 20
TAGS = 20_000
CELLS = 1_000_000_000
PACKING = 200
"""Past ``FREELY_PACKED`` bytes, a file may unpack to this many times its size. Plant data reaches 3 to 30."""
FREELY_PACKED = 256 << 20

CHUNK_CELLS = 10_000_000
"""How much of a long file ``monitor`` holds at once."""

BAD_VALUE = 3.4e38
"""Historians mark a bad value with the largest float32. Anything of that size is a missing cell."""


def chunk_rows(cells: int, columns: int) -> int:
    """A row's time and verdict take as much room as some twenty cells."""
    return max(cells // (columns + 20), 1)


def check_bytes(size: int, packed: int | None = None, most: int | None = None) -> None:
    most = most or FILE_BYTES
    if size > most:
        raise DataError(
            f"it {'unpacks to' if packed else 'holds'} over {most / (1 << 30):.3g} GB, which is the limit; "
            "export it in shorter periods, and give those as several files"
        )
    if packed and size > max(FREELY_PACKED, PACKING * packed):
        raise DataError(
            f"it unpacks to over {PACKING} times its size, which is the limit; if it is plant data, unpack it first"
        )


def check_shape(rows: int, columns: int, most: int | None = None) -> None:
    most = most or CELLS
    if columns > TAGS:
        raise DataError(f"it has {columns:,} tags or columns, and the limit is {TAGS:,}; export fewer tags")
    if rows * columns > most:
        raise DataError(
            f"{rows:,} rows of {columns:,} columns pass the limit of {most:,} cells; "
            "export fewer tags, a shorter period or a longer step"
        )
