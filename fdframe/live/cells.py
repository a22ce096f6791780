"""One time, value or quality code at a time, read by the words and spellings that files are read by."""

from __future__ import annotations

import math
import unicodedata
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from fdframe.errors import DataError
from fdframe.model.trained import Trained
from fdframe.reading import stamps, vocabulary
from fdframe.reading.choices import Choices, quoted
from fdframe.reading.limits import BAD_VALUE
from fdframe.reading.numerals import value_of
from fdframe.reading.tags import MARKERS

SECOND = 10**9
"""All live times are nanoseconds since 1970."""
_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)
_OPC_GOOD = range(192, 256)


def spelt(time: int, zone: tzinfo | None) -> str:
    clock = _EPOCH + time // 1000 * _MICROSECOND
    return (clock if zone is None else clock.replace(tzinfo=UTC).astimezone(zone)).isoformat()


def plain(cell: str) -> str:
    """With ordinary digits, spaces and minus signs."""
    return unicodedata.normalize("NFKC", cell).replace("−", "-").strip()


class Times:
    """Reads times, and keeps the zone in which to show them."""

    def __init__(self, choices: Choices) -> None:
        self._told = ZoneInfo(choices.timezone) if choices.timezone else None
        self._cell: Any = None
        self.latest, self.order = 0, choices.dates
        self.zone: tzinfo | None = self._told

    def of(self, cell: Any) -> int:
        if cell != self._cell or cell is None:  # The tags of one scan share their time.
            clock = cell if isinstance(cell, datetime) else self._parsed(cell)
            if not 1678 < clock.year < 2261:
                raise DataError(f"{quoted(cell)} is no time of a plant")
            self.latest, self._cell = self._ticks(clock), cell
        return self.latest

    def arrival(self, time: int) -> int:
        """For data that brings no time of its own."""
        self.zone = self._told or UTC
        return time // 1000 * 1000

    def _ticks(self, clock: datetime) -> int:
        self.zone, wall = self._told or clock.tzinfo, clock.replace(tzinfo=None) - _EPOCH
        offsets = [clock.utcoffset()]
        if (
            clock.tzinfo is None and self._told
        ):  # In autumn an hour comes twice, and the one nearer the last row counts.
            offsets = [clock.replace(tzinfo=self._told, fold=fold).utcoffset() for fold in (0, 1)]
        readings = [(wall - (offset or timedelta())) // _MICROSECOND * 1000 for offset in offsets]
        return min(readings, key=lambda time: abs(time - self.latest))

    def _parsed(self, cell: Any) -> datetime:
        text = str(cell).strip()[:60]
        if (number := value_of(text, ".")) is not None:
            found = stamps.of_numbers(np.array([number]))
            parsed = found[0] if found else None
        else:
            try:
                return datetime.fromisoformat(text)
            except ValueError:
                parsed = stamps.parse(pa.array([text]), self.order) if stamps.kind_of(text) else None
        if parsed is None or parsed.wall[0] == stamps.NO_TIME:
            raise DataError(f"{quoted(text)} is no time; write it like 2026-03-12T23:00:00Z, or give --time")
        if number is None and parsed.order in ("day-first", "month-first"):
            self.order = parsed.order
        clock = _EPOCH + int(parsed.wall[0]) * _MICROSECOND
        if number is not None and found and found[1].endswith("UTC") and self._told:
            return clock.replace(tzinfo=UTC)
        return clock if parsed.offsets is None else clock.replace(tzinfo=timezone(timedelta(seconds=parsed.offsets[0])))


class Values:
    """Reads the values of a model's inputs. What stands for no value gives NaN, and nonsense raises."""

    def __init__(self, trained: Trained, choices: Choices) -> None:
        inventory, self._tags = trained.inventory, trained.inputs
        self._states = [{word: k for k, word in enumerate(inventory.states.get(tag, ()))} for tag in self._tags]
        self._good, self._words = ({word.casefold() for word in told} for told in (choices.good, choices.missing))
        told = {number for word in choices.missing if (number := value_of(word, ".")) is not None}
        lows = dict(zip(inventory.watched, trained.health.low.tolist(), strict=True))
        self._markers = [
            told if choices.missing else {marker for marker in MARKERS if lows.get(tag, 0) > marker / 2}
            for tag in self._tags
        ]

    def of(self, column: int, cell: Any, decimal: str = ".") -> float:
        if states := self._states[column]:
            word = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()
            return states.get(word, math.nan)
        try:
            value = float(cell if decimal == "." else cell.translate({44: ".", 46: ","}))
        except (TypeError, ValueError, OverflowError):
            value = self._of_word(column, cell, decimal)
        if -BAD_VALUE < value < BAD_VALUE and value not in self._markers[column]:
            return value
        if math.isinf(value):
            raise DataError(f'the tag "{self._tags[column]}" is infinite')
        return math.nan

    def _of_word(self, column: int, cell: Any, decimal: str) -> float:
        word = plain(cell[:200]).casefold() if isinstance(cell, str) else None
        if cell is None or word == "" or word in self._words or (word and vocabulary.STATUS.fullmatch(word)):
            return math.nan
        if word in ("true", "false"):
            return float(word == "true")
        if word and (value := value_of(word, decimal)) is not None:
            return value
        raise DataError(f'the tag "{self._tags[column]}" has the value {quoted(cell)}, which is no number')

    def is_good(self, quality: Any) -> bool:
        """One code alone cannot show which convention it follows, and 0 is good in OPC UA but bad in classic OPC."""
        word = str(quality).strip().casefold()[:80]
        if self._good:
            return "all" in self._good or word in self._good
        if word == "0":
            raise DataError("nothing tells whether the quality 0 is good or bad; give --good 0 or --good 192")
        is_code = word.isdecimal() and int(word) in _OPC_GOOD
        return quality is None or word in ("", "true") or is_code or vocabulary.GOOD.fullmatch(word) is not None
