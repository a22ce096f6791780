"""Quality codes: which of them mean that a value is good."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow as pa

from fdframe.errors import DataError, listing
from fdframe.reading import vocabulary
from fdframe.reading.choices import Choices, Log
from fdframe.reading.columns import Column
from fdframe.reading.vocabulary import is_named

_OPC_GOOD = 192


def shows_quality(column: Column) -> bool:
    """Whether the cells are plainly quality codes, and not, say, the quality of the steam."""
    if len(np.unique(column.numbers[:2000])) > 20 or (column.codes is not None and len(column.words) > 40):
        return False
    names = column.labels()[1]
    if column.is_text():
        others = [name for name in names if not vocabulary.GOOD.fullmatch(name)]
        # OK beside Alarm is the state of the plant, and must not blank the very rows that matter.
        return len(others) < len(names) and all(
            vocabulary.STATUS.fullmatch(name) or name.isdecimal() for name in others
        )
    if is_named(column.name, vocabulary.VALIDITY):
        return True
    return str(_OPC_GOOD) in names and all(name.isdecimal() and not 92 < int(name) < _OPC_GOOD for name in names)


def judged(values: Column, quality: Column, choices: Choices, log: Log) -> Column:
    """The values, with each that is not good replaced by a word that gives its quality."""
    codes, names = quality.labels()
    good = _good(names, quality.name, choices.good)
    is_bad = np.append([name not in good for name in names], False).astype(bool)[codes]
    log.note(f"Took {listing(sorted(good)) or 'nothing'} as good quality; other codes make a cell missing (--good).")
    if not is_bad.any():
        return values
    words = [] if values.codes is None else values.words.to_pylist()
    own = -1 if values.codes is None else values.codes
    reasons = [name if vocabulary.STATUS.fullmatch(name) else f"bad quality {name}" for name in names]
    return replace(
        values,
        numbers=np.where(is_bad, np.nan, values.numbers),
        codes=np.where(is_bad, codes + len(words), own).astype(np.int32),
        words=pa.array(words + reasons, pa.string()),
    )


def _number(name: str) -> int | None:
    try:
        return int(name, 0)
    except ValueError:
        return None


def _good(names: list[str], column: str, told: tuple[str, ...]) -> set[str]:
    if told:
        return {name for name in names if "all" in told or name.casefold() in map(str.casefold, told)}
    numbers = {name: number for name in names if (number := _number(name)) is not None}
    if column.lower() == "questionable":
        return {name for name in names if name.lower() in ("0", "false", "no")}
    if is_named(column, vocabulary.VALIDITY):
        return {name for name in names if name.lower() in ("1", "true", "yes") or vocabulary.GOOD.fullmatch(name)}
    if words := {name for name in names if vocabulary.GOOD.fullmatch(name)}:
        return words | {name for name, number in numbers.items() if number == _OPC_GOOD}
    if any(number >= 1 << 30 for number in numbers.values()):  # OPC UA: the two top bits tell uncertain and bad.
        return {name for name, number in numbers.items() if 0 <= number < 1 << 30}
    if classic := {name for name, number in numbers.items() if number > 0 and number & _OPC_GOOD == _OPC_GOOD}:
        return classic
    if 0x80 in numbers.values():  # PROFIBUS, and so WinCC.
        return {name for name, number in numbers.items() if 0x80 <= number < _OPC_GOOD}
    if all(map(vocabulary.STATUS.fullmatch, names)):
        return set()
    if len(names) == 1:
        return set(names)
    raise DataError(
        f'nothing tells which codes in "{column}" mean a good value: it has {listing(names)}; '
        f"name each, like --good {names[0]}, or give --good all"
    )


def with_quality(columns: list[Column], choices: Choices, log: Log) -> list[Column]:
    """Applies each column of quality codes to the tag before it, or a lone one of OPC codes to them all."""
    named = [column for column in columns[1:] if is_named(column.name, vocabulary.QUALITY)]
    found = [column for column in named if shows_quality(column)]
    if not found:
        return columns
    # A tag that was bad throughout shows no good code, but its column is named as the others are.
    endings = {column.name[-6:].lower() for column in found}
    found = [c for c in named if c in found or (len(found) > 1 and c.name[-6:].lower() in endings and _is_all_bad(c))]
    kept: list[Column] = []
    for column in columns:
        if column not in found:
            kept.append(column)
        elif len(found) > 1 or len(columns) == 2 or (kept[-1].name and column.name.startswith(kept[-1].name)):
            if not column.is_text() or not column.name.lower().endswith("status") or not kept[-1].is_text():
                kept[-1] = judged(kept[-1], column, choices, log)
        elif column.is_text():  # Good and Bad, once for many tags, may as well be a verdict on the product.
            kept.append(column)
        else:
            return [judged(other, column, choices, log) for other in columns if other is not column]
    return kept


def _is_all_bad(column: Column) -> bool:
    return all(name == "0" or vocabulary.STATUS.fullmatch(name) for name in column.labels()[1])
