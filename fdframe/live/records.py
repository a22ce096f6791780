"""Turns lines and messages into records: some of the model's tags, at one time."""

from __future__ import annotations

import csv
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from fdframe.errors import DataError, listing
from fdframe.live.cells import Times, Values, plain
from fdframe.live.tally import Tally
from fdframe.model.trained import Trained
from fdframe.reading import stamps, vocabulary
from fdframe.reading.choices import Choices, quoted
from fdframe.reading.limits import LINE_BYTES
from fdframe.reading.numerals import decimal_mark, is_number
from fdframe.reading.sheet import same_unit
from fdframe.reading.vocabulary import is_named

LONGEST_ADDRESS = 1000
_UNREADABLE = (DataError, ValueError, RecursionError, csv.Error)
_WITH_UNIT = re.compile(r"(.+?) ?[(\[]([^(\[]{1,20})[)\]]")


class Record(NamedTuple):
    time: int | None
    values: dict[int, float]
    """By place among the model's inputs."""
    is_row: bool
    """Whether it came as a row of tags, rather than as one tag's value."""


class Layout(NamedTuple):
    """What each field of a header, or of a JSON object, is for. All are places among the fields."""

    times: list[int]
    tags: list[tuple[int, int]]
    """A field, and its place among the model's inputs."""
    qualities: dict[int, int]
    """For a field of values, that of its quality."""
    name: int | None
    value: int | None


class Decoder:
    """What cannot be read is counted, and gives no record."""

    def __init__(self, trained: Trained, tags: Mapping[str, str], choices: Choices, tally: Tally) -> None:
        self._trained, self._map, self._choices, self._tally = trained, tags, choices, tally
        self._places = {tag: j for j, tag in enumerate(trained.inputs)}
        self._columns = set(trained.inventory.columns)
        self.times, self._values = Times(choices), Values(trained, choices)
        self._layout = lru_cache(64)(self._find_layout)
        self._tag_of_topic = lru_cache(50_000)(self._find_tag)
        self.header: tuple[str, ...] = ()
        self.separator, self.decimal = ",", choices.decimal

    def lines(self, text: bytes) -> Iterator[Record]:
        for raw in text.splitlines():
            if line := raw.decode(self._choices.encoding or "utf-8", "replace").strip("\ufeff\0 "):
                try:
                    yield from self._json(json.loads(line), "") if line[0] == "{" else self._csv(line)
                except _UNREADABLE as error:
                    self._refuse(line, error)

    def message(self, topic: str, payload: bytes) -> Iterator[Record]:
        try:
            if len(payload) > LINE_BYTES:
                raise DataError("it is longer than 1 MB, which is the limit")
            text = payload.decode("utf-8-sig").strip()
            if text[:1] in ("{", "["):
                document = json.loads(text)
                for one in document if isinstance(document, list) else [document]:
                    yield from self._json(one, topic)
            elif text:  # An empty message only clears a retained one.
                yield from self.value(topic, text.strip('"'), None)
        except _UNREADABLE as error:
            self._refuse(topic, error)

    def value(self, address: str, cell: Any, time: Any, quality: Any = None, decimal: str = ".") -> Iterator[Record]:
        tag = self._tag_of_topic(address[:LONGEST_ADDRESS])
        if tag is None:
            self._tally.complain("unmapped", f"{quoted(address)} is no tag of the model; name its tag in --map")
        elif (column := self._places.get(tag)) is not None:
            try:
                at = None if time is None else self.times.of(time)
            except DataError as error:
                return self._refuse(address, error)
            yield Record(at, {column: self._number(column, cell, quality, decimal)}, False)
        return None

    def _refuse(self, where: str, error: Exception) -> None:
        why = "it is nested too deeply" if isinstance(error, RecursionError) else error
        self._tally.complain("malformed", f"{quoted(where)}: {why}")

    def _number(self, column: int, cell: Any, quality: Any, decimal: str) -> float:
        """A cell that cannot be read is missing, and the rest of its row still counts."""
        try:
            is_good = quality is None or self._values.is_good(quality)
            return self._values.of(column, cell, decimal) if is_good else math.nan
        except DataError as error:
            self._tally.complain("malformed", str(error))
            return math.nan

    def _json(self, document: Any, topic: str) -> Iterator[Record]:
        if not isinstance(document, dict):
            raise DataError("it is no JSON object")
        if isinstance(inner := document.get("values"), dict):
            document = {key: value for key, value in document.items() if key != "values"} | inner
        return self._record(self._layout(tuple(document)), list(document.values()), topic, ".")

    def _csv(self, line: str) -> Iterator[Record]:
        cells = self._cells(line, self.separator)
        is_words = not any(is_number(cell) or stamps.kind_of(cell) for cell in reversed(cells))
        if is_words or not self.header or tuple(cells) == self.header:
            separator = self._choices.separator or max(",;\t|", key=line.count)
            names = self._cells(line, separator)
            if (layout := self._layout(tuple(names))).tags or layout.name is not None:
                self.header, self.separator, self.decimal = tuple(names), separator, self._choices.decimal
                return
            if layout.times and len(names) > 1 and not any(map(vocabulary.is_unit, names)):
                self.header = ()  # The header of another table, whose rows must not be read as ours.
            if not self.header:
                raise DataError(f"it is no header with the model's tags, such as {listing(self._places, 3)}")
            if 2 * sum(map(vocabulary.is_unit, cells)) >= len(cells):
                return
        if len(cells) < len(self.header) or any(cells[len(self.header) :]):
            raise DataError(f"it has {len(cells):,} cells, and the header has {len(self.header):,}")
        layout = self._layout(self.header)
        is_unnamed = not layout.times and not self._choices.time and self.header[0] not in self._columns
        if is_unnamed and stamps.kind_of(cells[0]) in ("stamp", "date"):
            layout = layout._replace(times=[0])
        if self.decimal is None:
            fields = [k for k, _ in layout.tags] or [layout.value or 0]
            self.decimal = decimal_mark(([plain(cells[k])] for k in fields), "," if self.separator == ";" else None)
        yield from self._record(layout, cells, "", self.decimal or ".")

    @staticmethod
    def _cells(line: str, separator: str) -> list[str]:
        if '"' not in line:
            return line.split(separator)
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))

    def _record(self, layout: Layout, cells: Sequence[Any], topic: str, decimal: str) -> Iterator[Record]:
        time = cells[layout.times[0]] if layout.times else None
        if len(layout.times) > 1:
            kinds = {stamps.kind_of(str(cells[k]).strip()): str(cells[k]).strip() for k in layout.times}
            time = f"{kinds['date']} {kinds['clock']}" if kinds.keys() >= {"date", "clock"} else time
        qualities = {field: cells[k] for field, k in layout.qualities.items()}
        if layout.tags:
            at = self.times.of(time) if layout.times else None
            yield Record(at, {j: self._number(j, cells[k], qualities.get(k), decimal) for k, j in layout.tags}, True)
        elif layout.value is not None and (topic or layout.name is not None):
            is_known = layout.name is None or (topic and self._tag_of_topic(topic[:LONGEST_ADDRESS]))
            address = topic if is_known or layout.name is None else str(cells[layout.name]).strip()
            yield from self.value(address, cells[layout.value], time, qualities.get(layout.value), decimal)
        else:
            where = quoted(topic) if topic else "a line"
            self._tally.complain("unmapped", f"{where} has no tag of the model, such as {listing(self._places, 3)}")

    def _find_tag(self, address: str) -> str | None:
        """By the map, or else the longest run of the topic's last levels that names a tag which the map does not."""
        if address in self._map:
            return self._map[address]
        levels = address.split("/")[-20:]
        endings = ("/".join(levels[k:]) for k in range(len(levels)))
        return next((tag for tag in endings if tag in self._columns and tag not in self._map.values()), None)

    def _find_layout(self, fields: tuple[str, ...]) -> Layout:
        names = [field.strip() for field in fields]
        tags = [self._tag_of_field(name) for name in names]

        def named(kind: re.Pattern[str]) -> list[int]:
            return [k for k, name in enumerate(names) if tags[k] is None and is_named(name, kind)]

        columns = [(k, self._places[tag]) for k, tag in enumerate(tags) if tag in self._places]
        if len({j for _, j in columns}) < len(columns):
            raise DataError("it names one tag twice")
        value = next(iter(named(vocabulary.VALUE)), None)
        qualities = {}
        for k in named(vocabulary.QUALITY):
            if not columns and value is not None:
                qualities[value] = k
            elif k and tags[k - 1] and names[k].startswith(str(tags[k - 1])):
                qualities[k - 1] = k
            elif names[k].casefold() in ("quality", "q"):
                is_alone = names.count(names[k]) == 1
                qualities |= {field: k for field, _ in columns} if is_alone else {k - 1: k}
        name = None if value is None else next(iter(named(vocabulary.TAG)), None)
        told = self._choices.time
        times = (
            [k for k, one in enumerate(names) if one in (told, *told.split("+"))] if told else named(vocabulary.TIME)
        )
        if told and told != "none" and columns and not times:
            raise DataError(f'it has no field "{told}", which --time names')
        return Layout(times, columns, qualities, name, value)

    def _tag_of_field(self, name: str) -> str | None:
        if (tag := self._map.get(name, name)) in self._columns:
            return tag
        parts = _WITH_UNIT.fullmatch(name[:300])
        if parts is None or (tag := self._map.get(parts[1], parts[1])) not in self._columns:
            return None
        if not same_unit(unit := self._trained.inventory.units.get(tag) or parts[2], parts[2]):
            self._tally.complain(
                "malformed", f'"{tag}" is in {parts[2]}, not {unit} as learnt, so it counts as missing'
            )
            return None
        return tag
