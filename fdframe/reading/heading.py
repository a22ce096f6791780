"""Tells the titles, names and units at the top of a table from its first row of values."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from fdframe.errors import DataError, counted
from fdframe.reading import stamps, vocabulary
from fdframe.reading.choices import Log, quoted
from fdframe.reading.columns import Column
from fdframe.reading.numerals import is_number
from fdframe.reading.vocabulary import is_named, is_unit

ROWS = 1100
"""The table must begin within this many rows."""
_JUDGED = 60
"""Of a wider table, this many columns are enough to tell one kind of row from another."""

Row = Sequence[str]


@dataclass
class Heading:
    start: int
    """The first row of values."""
    names: list[str] | None = None
    units: Row = ()
    groups: Row = ()

    def label(self, columns: Sequence[Column]) -> None:
        group = ""
        for j, column in enumerate(columns):
            group = _at(self.groups, j) or group
            column.name, column.unit, column.group = (
                " ".join(_at(self.names or (), j).split()),
                _at(self.units, j),
                group,
            )
            if column.unit[:1] + column.unit[-1:] in ("[]", "()"):
                column.unit = column.unit[1:-1].strip()
            column.unit = "" if column.unit == "-" else column.unit


def find_heading(rows: Sequence[Row], header: int | None, log: Log) -> Heading:
    """``rows`` are the first of the file, with their cells stripped. ``header`` is the user's choice of line."""
    if header and (header > len(rows) or not any(rows[header - 1])):
        raise DataError(f"it has nothing on line {header}; give --header the line of the column names")
    kinds = [[_kind(cell) for cell in row[:_JUDGED]] for row in rows]
    if not any(map(any, rows)):
        raise DataError("it is empty; export it again")
    _refuse_times_along_a_row(kinds)
    anchor = _time_column(kinds)
    start = _first_values(rows, kinds, anchor, header)
    used = sorted({j for row in kinds[start : start + 50] for j, kind in enumerate(row) if kind} - {anchor})
    above = [k for k in range(start) if any(rows[k])]
    names = header - 1 if header else None if header == 0 else _names_row(rows, above, used, anchor)
    heading = Heading(start)
    log.how["header"] = "none" if names is None else f"line {names + 1}"
    if names is None:
        log.note("Found no header, so the tags are numbered from 0 (--header).")
    else:
        heading.names = [re.sub(r"^[#;] ?(?=\w)", "", name) if j == 0 else name for j, name in enumerate(rows[names])]
        heading.groups = rows[names - 1] if names else ()
        above.remove(names)
        units = _units_row(rows, [k for k in above if k >= names - 1], names, used)
        if units is not None:
            heading.units = ["" if is_named(cell, vocabulary.UNIT_HEAD) else cell for cell in rows[units]]
            above.remove(units)
            log.note(f"Took the units from line {units + 1}.")
    if above:
        first = quoted(" ".join(rows[above[0]]))
        log.note(f"Passed over {counted(len(above), 'line')} above the values, starting with {first} (--header).")
    return heading


def _at(row: Row, j: int | None) -> str:
    return row[j] if j is not None and j < len(row) else ""


def _kind(cell: str) -> str:
    if not cell:
        return ""
    if is_number(cell) or cell.lower().lstrip("+-") in ("inf", "infinity"):
        return "number"
    return "time" if stamps.kind_of(cell) else "status" if vocabulary.STATUS.fullmatch(cell[:80]) else "word"


def _refuse_times_along_a_row(kinds: Sequence[Row]) -> None:
    timed = [row for row in kinds if "time" in row]
    if len(timed) == 1 < len(kinds) and timed[0].count("time") > max(2, len(timed[0]) / 2):
        raise DataError("its times run along a row; transpose it, so that each row is a time and each column a tag")


def _time_column(kinds: Sequence[Row]) -> int | None:
    counts = Counter(j for row in kinds for j, kind in enumerate(row) if kind == "time")
    if not counts:
        return None
    j, count = counts.most_common(1)[0]
    first = next(k for k, row in enumerate(kinds) if _at(row, j) == "time")
    return j if 2 * count > sum("number" in row for row in kinds[first:]) - 3 * (first > 0 and count > 1) else None


def _first_values(rows: Sequence[Row], kinds: Sequence[Row], anchor: int | None, header: int | None) -> int:
    filled = [k for k in range(header or 0, len(rows)) if any(rows[k])]
    later = Counter(cell for k in filled[len(filled) // 2 :] for cell in enumerate(kinds[k]))
    numeric = [j for j in range(_JUDGED) if later[j, "number"] > later[j, "word"]]

    def has_values(k: int) -> bool:
        if anchor is not None:
            return _at(kinds[k], anchor) == "time" or (kinds[k].count("time") > 0 and "word" not in kinds[k])
        seen = [_at(kinds[k], j) for j in numeric]
        if "word" in seen:
            return any(kind == "number" and not rows[k][j].isdecimal() for j, kind in zip(numeric, seen, strict=True))
        return any(seen) and (k > filled[0] or header is not None or not _numbers_its_columns(rows, k))

    values = [k for k in filled if has_values(k)]
    if not values:  # A table of words alone begins below its first full row.
        widths = [sum(map(bool, rows[k])) for k in filled]
        full = [k for k, width in zip(filled, widths, strict=True) if width >= sorted(widths)[len(widths) // 2]]
        return header or (full[0] + (header is None))
    start = values[0]
    if header is None:
        # Details such as "Exported, 2026-03-14" look like values, until a fuller row of names follows them.
        fullest = max((kinds[k].count("word") for k in range(start)), default=0)
        for k in range(start, values[min(12, len(values) - 1)]):
            words = kinds[k].count("word")
            named = [is_named(_at(row, anchor), vocabulary.TIME) for row in rows[: k + 1]]
            is_fuller = words > fullest or (words == fullest and named[k] and not any(named[:k]))
            following = next(row for row in values if row > k)
            is_wide = 2 * words > sum(map(bool, kinds[following]))
            if k not in values and is_fuller and is_wide and rows[k] not in rows[:k]:
                start, fullest = following, words
    return start


def _numbers_its_columns(rows: Sequence[Row], k: int) -> bool:
    """The header that pandas writes for an array: 0, 1, 2."""
    cells = [cell for cell in rows[k] if cell]
    is_plain = len(cells) > 3 or not all(cell.isdecimal() for row in rows[k + 1 : k + 9] for cell in row)
    return len(cells) > 1 and is_plain and cells == [str(j) for j in range(len(cells))]


def _is_units(row: Row, used: Sequence[int]) -> bool:
    cells = [cell for j in used if (cell := _at(row, j))]
    known = sum(is_unit(cell) or cell == "-" or cell[0] + cell[-1] in ("[]", "()") for cell in cells)
    return bool(cells) and (2 * known > len(cells) or is_named(row[0], vocabulary.UNIT_HEAD))


def _names_row(rows: Sequence[Row], above: list[int], used: Sequence[int], anchor: int | None) -> int | None:
    fill = {k: sum(bool(_at(rows[k], j)) for j in used) for k in above}
    full = [k for k in above if 2 * fill[k] >= len(used)]

    def merit(k: int) -> tuple[bool, bool, int, int, int]:
        is_units = _is_units(rows[k], used) and fill.get(k - 1, 0) >= fill[k]
        is_timed = any(is_named(cell, vocabulary.TIME) for cell in (_at(rows[k], anchor), rows[k][0]))
        names = {cell for j in used if (cell := _at(rows[k], j)) and not is_number(cell)}
        # Of like rows, the first holds the tags and the rest describe them; but titles end at an empty row.
        is_attached = all(any(rows[later]) for later in range(k, above[-1])) and len(rows[k]) >= len(rows[above[-1]])
        return (
            not is_units,
            is_timed and is_attached,
            len(names),
            is_attached,
            k if len(used) < 3 and anchor is None else -k,
        )

    return max(full, key=merit, default=None)


def _units_row(rows: Sequence[Row], near: list[int], names: int, used: Sequence[int]) -> int | None:
    known = [k for k in near if _is_units(rows[k], used)]
    if known:
        return known[-1]
    below = [k for k in near if k > names]
    if len(below) == 1 and any(is_unit(_at(rows[below[0]], j)) for j in used):
        return below[0]
    return None
