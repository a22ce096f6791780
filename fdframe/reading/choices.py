"""What the user settles about a file, and the record of what was decided for them."""

from __future__ import annotations

import codecs
import zoneinfo
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, SupportsInt

import pandas as pd

from fdframe.errors import RecipeError, counted, listing, suggest

SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}
MARKS = {"point": ".", "comma": ","}
_AMONG = {
    "dates": ("day-first", "month-first", "year-first"),
    "decimal": (*MARKS, *MARKS.values()),
    "layout": ("wide", "long", "transposed"),
    "ragged": ("drop", "pad"),
    "repeats": ("spread", "first", "last", "keep"),
}


@dataclass(frozen=True)
class Choices:
    """The options of ``read``. What is left at None is decided from the file."""

    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    header: int | None = None
    """The line of names, from 1; 0 for none."""
    ragged: str | None = None
    time: str | None = None
    dates: str | None = None
    timezone: str | None = None
    repeats: str | None = None
    layout: str | None = None
    tag_column: str | None = None
    value_column: str | None = None
    good: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    step: int | None = None
    """In microseconds, as all times are while a file is read."""
    hold: int | None = None

    @classmethod
    def of(cls, options: dict[str, Any]) -> Choices:
        known = [one.name for one in fields(cls)]
        for name in options.keys() - known:
            raise RecipeError(f'read has no option "{name}"; {suggest(name, known)}')
        return cls(**{name: _checked(name, value) for name, value in options.items() if value is not None})


def _checked(name: str, value: Any) -> Any:
    if name in ("good", "missing"):
        many = isinstance(value, Sequence) and not isinstance(value, str)
        return tuple(str(one).strip() for one in (value if many else [value]))
    text, wrong = str(value), f'--{name} cannot be "{value}"'
    if name in _AMONG and text not in _AMONG[name]:
        raise RecipeError(f"{wrong}; {suggest(text, _AMONG[name])}")
    if name == "decimal":
        return MARKS.get(text, text)
    if name == "separator":
        text = SEPARATORS.get(text, text).replace("\\t", "\t")
        if len(text) != 1 or not text.isascii() or text in '"\r\n\0':
            raise RecipeError(f"{wrong}; give one character, or one of {listing(SEPARATORS)}")
    if name == "header":
        if text != "none" and not (text.isdecimal() and 0 < int(text) <= 1000):
            raise RecipeError(f'{wrong}; give the line of the names, from 1 to 1000, or "none"')
        return 0 if text == "none" else int(text)
    if name in ("step", "hold"):
        return _duration(text, wrong, may_be_none=name == "hold")
    try:
        if name == "encoding":
            "".encode(text)
            return codecs.lookup(text).name
        if name == "timezone":
            zoneinfo.ZoneInfo(text)
    except (LookupError, ValueError, OSError):
        raise RecipeError(f"{wrong}; give a name like {'cp1252' if name == 'encoding' else 'Europe/Berlin'}") from None
    return text


def _duration(text: str, wrong: str, may_be_none: bool) -> int:
    if may_be_none and text in ("0", "none", "always"):
        return 1 << 60 if text == "always" else 0
    try:
        length = int(pd.Timedelta(text).value) // 1000
    except (ValueError, OverflowError):
        length = 0
    if length <= 0 or text.replace(".", "").isdecimal():
        raise RecipeError(f"{wrong}; give a length of time like 30s, 5min or 1h")
    return length


@dataclass
class Log:
    """How one file was read."""

    how: dict[str, Any] = field(default_factory=dict)
    missing: dict[str, dict[str, int]] = field(default_factory=dict)
    """For each tag, the cells that each status word, quality code or marker made missing."""
    doubt: str = ""
    """Why these rows, if they are only a part of the file, might be read otherwise than within the whole."""
    loose_end: str = ""
    """The same, but only if more rows follow."""
    _notes: dict[str, tuple[int, str, str] | None] = field(default_factory=dict)

    def note(self, sentence: str) -> None:
        self._notes[sentence] = None

    def tally(self, sentence: str, count: SupportsInt, noun: str = "row", first: object = "") -> None:
        """A note whose ``{count}`` adds up over the blocks of a file, with the ``{first}`` place it applies to."""
        if count:
            before, _, place = self._notes.get(sentence) or (0, noun, str(first))
            self._notes[sentence] = (before + int(count), noun, place)

    def absorb(self, part: Log) -> None:
        """Takes in the log of some more rows. Those have the same columns, so counts of columns do not add up."""
        self.how |= part.how
        for tag, words in part.missing.items():
            self.missing[tag] = dict(Counter(self.missing.get(tag)) + Counter(words))
        for sentence, tally in part._notes.items():
            if tally is None:
                self.note(sentence)
            elif sentence not in self._notes or tally[1] not in ("tag", "name", "column"):
                self.tally(sentence, *tally)

    @property
    def notes(self) -> list[str]:
        return [
            sentence if tally is None else sentence.format(count=counted(*tally[:2]), first=tally[2])
            for sentence, tally in self._notes.items()
        ]


def quoted(text: object) -> str:
    """A piece of the file, short enough for a message."""
    text = " ".join(str(text)[:400].split())
    return f'"{text if len(text) <= 60 else text[:57] + "..."}"'
