"""How numbers are spelt: the decimal mark, groups of thousands, and digits of other widths."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from fdframe.errors import DataError
from fdframe.reading.choices import Log, quoted
from fdframe.reading.columns import Column, Grid

_OTHER = {".": ",", ",": "."}
_DECIMAL = {mark: re.compile(rf"[-+]?(\d+[{mark}]?\d*|[{mark}]\d+)([eE][-+]?\d+)?") for mark in ".,"}
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}((,\d\d)*[{other}' ’]\d{{3}})+([{mark}]\d*)?")
    for mark, other in _OTHER.items()
}
_SPELLINGS = (*_DECIMAL.values(), *_GROUPED.values())
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}([ '’]\d{3})*[.,]\d{3}")


def value_of(text: str, mark: str) -> float | None:
    if len(text) < 60 and (_DECIMAL[mark].fullmatch(text) or _GROUPED[mark].fullmatch(text)):
        return float(re.sub(f"[{_OTHER[mark]}' ’]", "", text).replace(",", "."))
    return None


def is_number(text: str) -> bool:
    return len(text) < 60 and any(spelling.fullmatch(text) for spelling in _SPELLINGS)


def decimal_mark(columns: Iterable[Sequence[str]], usual: str | None) -> str | None:
    """The mark that these cells show. If all could be read either way, it is the ``usual`` one or a refusal."""
    votes, doubtful, suspect = {".": 0, ",": 0}, {}, None
    for cells in columns:
        either, has_hundreds = None, False
        for cell in cells:
            if "." not in cell and "," not in cell:
                has_hundreds |= len(cell) == 3 and cell.isdecimal()
                continue
            if _EITHER.fullmatch(cell):
                either = doubtful["," if "," in cell else "."] = cell
                continue
            marks = [mark for mark in ".," if value_of(cell, mark) is not None]
            if len(marks) == 1:
                votes[marks[0]] += 1
        # 987 beside 1.023 is what a group of thousands looks like.
        suspect = suspect or (either if has_hundreds else None)
        if max(votes.values()) > 20 and not min(votes.values()):
            break
    if any(votes.values()):
        return max(votes, key=lambda mark: votes[mark])
    if suspect and (usual == "," or "," in suspect):
        raise _ambiguous(suspect)
    if "," in doubtful and (usual != "," or "." in doubtful):
        raise _ambiguous(doubtful[","])
    return "," if "," in doubtful else None


def _ambiguous(cell: str) -> DataError:
    return DataError(
        f"nothing tells whether {quoted(cell)} is {value_of(cell, '.'):g} or {value_of(cell, ','):g}; "
        "give --decimal point for the first, or --decimal comma for the second"
    )


def respell(column: Column, grid: Grid, log: Log) -> None:
    """Turns the words of a column that are numbers after all into those numbers."""
    if column.codes is None or column.is_states:
        return
    words = [unicodedata.normalize("NFKC", word).replace("−", "-").strip(" \"'") for word in column.words.to_pylist()]
    spelt = [word for word in words if is_number(word)]
    if not spelt:
        return
    own = grid.decimal
    if own is None or any(value_of(word, own) is None for word in spelt):
        own = decimal_mark([spelt], None) or "."
        if any(value_of(word, ".") != value_of(word, ",") for word in spelt):
            log.doubt = f"the decimal mark of {grid.called(column)} is not plain from its first rows (--decimal)"
    values = np.array([value_of(word, own) for word in words], float)
    found = column.by_word(values, np.nan)
    rows = np.flatnonzero(~np.isnan(found))
    if len(rows):
        column.numbers = np.where(np.isnan(found), column.numbers, found)
        example = f"{quoted(column.cell(rows[0]))} as {found[rows[0]]:.15g}"
        log.tally("Read {count} spelt another way, such as {first} (--decimal).", len(rows), "number", example)
        column.codes[rows] = -1
