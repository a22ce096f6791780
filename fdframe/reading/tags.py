"""From a column's cells to a tag's values: numbers with missing cells, or states."""

from __future__ import annotations

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from fdframe.reading import vocabulary
from fdframe.reading.choices import Choices, Log, quoted
from fdframe.reading.columns import Column, Floats
from fdframe.reading.limits import BAD_VALUE
from fdframe.reading.numerals import decimal_mark, is_number, value_of

MOST_STATES = 100
MARKERS = (-999.25, -9999.0, -32768.0, -99999.0, -999999.0)
"""Loggers write these for no value. One counts as that only where no real value comes near it."""


class Tag(NamedTuple):
    name: str
    unit: str
    values: Floats
    """For states, each one's place among them."""
    states: list[str] | None = None


def tag_of(column: Column, choices: Choices, log: Log) -> Tag | None:
    """None for a column of free text."""
    missing: Counter[str] = Counter()
    tag = Tag(column.name, column.unit, column.numbers)
    used, counts = column.word_counts()
    if len(used):
        words = dict(zip(used.tolist(), column.words.take(used).to_pylist(), strict=True))
        told = {word.casefold() for word in choices.missing} - {"none"}
        real = {
            code: word
            for code, word in words.items()
            if word.casefold() not in told and not vocabulary.STATUS.fullmatch(word[:80])
        }
        tag, taken = _with_words(column, real, log)
        if tag.states is not None and not column.is_states and _is_free_text(tag):
            return None
        for (code, word), count in zip(words.items(), counts.tolist(), strict=True):
            if code not in taken:
                missing[word[:60]] += count
    if tag.states is None:
        tag = tag._replace(values=_without_markers(tag.values, choices.missing, missing))
    if missing:
        log.missing[tag.name] = dict(missing)
    return tag


def _with_words(column: Column, words: dict[int, str], log: Log) -> tuple[Tag, dict[int, float]]:
    """The tag, and the value of each word that has one. ``words`` are those that are no status words."""

    def valued(
        taken: dict[int, float], unit: str = "", states: list[str] | None = None
    ) -> tuple[Tag, dict[int, float]]:
        answers = np.full(len(column.words), np.nan)
        answers[list(taken)] = list(taken.values())
        values = np.where(np.isnan(column.numbers), column.by_word(answers, np.nan), column.numbers)
        return Tag(column.name, column.unit or unit, values, states), taken

    if not words:
        return Tag(column.name, column.unit, column.numbers), {}
    if column.is_states:
        return valued({code: k for k, code in enumerate(words)}, states=list(words.values()))
    numbers = np.unique(column.numbers[~np.isnan(column.numbers)][:5000])
    if {word.lower() for word in words.values()} <= {"true", "false"} and set(numbers) <= {0, 1}:
        log.tally("Read True and False as 1 and 0 in {count}, such as {first}.", 1, "tag", quoted(column.name))
        return valued({code: word.lower() == "true" for code, word in words.items()})
    if measured := _with_one_unit(words):
        log.tally("Parted the unit from the values of {count}, such as {first}.", 1, "tag", quoted(column.name))
        return valued(*measured)
    if len(numbers) and (len(numbers) >= len(words) or (numbers % 1).any() or not column.is_text()):
        return Tag(column.name, column.unit, column.numbers), {}
    codes, names = column.labels()
    states = sorted({*words.values(), *filter(is_number, names)})
    places = {state: k for k, state in enumerate(states)}
    values = np.array([*(places.get(name, np.nan) for name in names), np.nan], float)[codes]
    return Tag(column.name, column.unit, values, states), dict.fromkeys(words, 0.0)


def _with_one_unit(words: dict[int, str]) -> tuple[dict[int, float], str] | None:
    """Cells like ``12.5 kPa`` or ``40%``."""
    parts = {code: part for code, word in words.items() if (part := re.fullmatch(r"([-+]?[\d.,]+) ?(\D.*)", word[:60]))}
    units = {part[2] for part in parts.values()}
    if 2 * len(parts) <= len(words) or len(units) != 1 or not vocabulary.is_unit(unit := units.pop()):
        return None
    mark = decimal_mark([[part[1] for part in parts.values()]], None) or "."
    return {code: value for code, part in parts.items() if (value := value_of(part[1], mark)) is not None}, unit


def _is_free_text(tag: Tag) -> bool:
    count, cells = len(tag.states or ()), np.count_nonzero(~np.isnan(tag.values))
    return bool(count > MOST_STATES or (count > 5 and 2 * count > cells) or count == cells == len(tag.values) > 2)


def _without_markers(values: Floats, told: tuple[str, ...], missing: Counter[str]) -> Floats:
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    markers = [marker for word in told if (marker := value_of(word, ".")) is not None]
    if low > MARKERS[0] and high < BAD_VALUE and not markers:
        return values
    is_marked = (np.isfinite(values) & (np.abs(values) >= BAD_VALUE)) | np.isin(values, markers)
    lowest = np.fmin.reduce(values[~is_marked], initial=np.inf)
    if not told and lowest in MARKERS and not ((values > lowest) & (values < lowest / 2)).any():
        is_marked |= values == lowest
    for marker, count in zip(*np.unique(values[is_marked], return_counts=True), strict=True):
        missing[f"{marker:.6g}"] += int(count)
    return np.where(is_marked, np.nan, values)
