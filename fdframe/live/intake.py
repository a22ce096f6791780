"""From all that a source hands over to rows in time order."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta, timezone
from typing import Any

from fdframe.live.cells import SECOND, spelt
from fdframe.live.gathering import PENDING, Gatherer
from fdframe.live.inbox import Item
from fdframe.live.records import Decoder, Record
from fdframe.live.tally import Tally
from fdframe.model.health import NEVER
from fdframe.model.trained import Trained
from fdframe.reading.choices import Choices

FAR_AHEAD = 86_400 * SECOND
"""A time this far past both the last row and the machine's clock is refused, or all that follows would be late."""

Row = tuple[int, list[float]]


class Intake:
    def __init__(
        self,
        trained: Trained,
        tags: Mapping[str, str],
        ignore: Sequence[str],
        choices: Choices,
        wait: float,
        tally: Tally,
    ) -> None:
        self._tags, self._tally = trained.inputs, tally
        self.decoder = Decoder(trained, tags, choices, tally)
        self.step = choices.step * 1000 if choices.step else trained.clock.step
        self._needed = [j for j, tag in enumerate(trained.inventory.watched) if tag not in ignore]
        self._moving = {j for j, patience in enumerate(trained.health.patience) if patience < NEVER}
        self._gatherer = Gatherer(len(self._tags), self._needed, self.step or SECOND, wait)
        self._rows: list[Row] = []
        self._resumed: int | None = None
        self.gathers: bool | None = None
        """Whether values come tag by tag. None until the feed shows it."""
        self.timed: bool | None = None
        self.last: int | None = None
        """The last row's time, or its number in a feed without times."""
        self.position: Any = None
        self.values = self.skipped = 0

    def add(self, item: Item) -> None:
        if item.kind == "lines":
            text, self.position = item.content
            self._add(self.decoder.lines(text), item, None, False)
        elif item.kind == "message":
            topic, payload, retained, arrival = item.content
            self._add(self.decoder.message(topic, payload), item, arrival, retained)
        elif item.kind == "value":
            address, value, at, first, arrival = item.content
            self._add(self.decoder.value(address, value, at), item, arrival, first)
        elif item.kind == "lost":
            self._gatherer.interrupt()

    def rows(self, now: float, at_end: bool) -> list[Row]:
        """The rows that have become whole since the last call."""
        if self.gathers:
            times, values = self._gatherer.due(now, at_end)
            for at, row in zip(times.tolist(), values.tolist(), strict=True):
                self._accept(at, row)
        rows, self._rows = self._rows, []
        return rows

    def _add(self, records: Iterable[Record], item: Item, arrival: int | None, is_old: bool) -> None:
        for at, values, is_row in records:
            self.values += len(values)
            is_whole = is_row and (item.kind == "lines" or self._is_whole(values))
            if is_old and item.kind == "message" and (at is None or not is_whole):
                self._retained(values)
                continue
            if at is None and (arrival or not is_whole):
                at = self.decoder.times.arrival(arrival or time.time_ns())
            if self.timed not in (None, at is not None):
                self._tally.complain("malformed", "some rows have a time and some have none; give all one, or none")
            elif at is not None and self.last is not None and at > max(self.last, time.time_ns()) + FAR_AHEAD:
                self._tally.complain("malformed", f"{self._spelt(at)} lies in the future; check the sender's clock")
            elif at is None or (is_whole and not self.gathers):
                self.gathers = False
                self._accept(at, [values.get(j, math.nan) for j in range(len(self._tags))])
            elif self.step is None:
                self._tally.complain("malformed", "values come tag by tag, and the model has no time step; give --step")
            else:
                self._gather(at, values, item, is_old)

    def _is_whole(self, values: Mapping[int, float]) -> bool:
        """Several devices may each send their share of the tags. Once whole rows come, one may lack a few."""
        named = sum(j in values for j in self._needed)
        return named == len(self._needed) or (self.gathers is False and 2 * named > len(self._needed))

    def _retained(self, values: Mapping[int, float]) -> None:
        for column, value in values.items():
            if column in self._moving:
                self._tally.counts["stale"] += 1  # Expected at each connection, so not worth a note.
            else:
                self._gatherer.hold(column, value)

    def _gather(self, at: int, values: Mapping[int, float], item: Item, is_old: bool) -> None:
        if not self.gathers:
            self.gathers, self._gatherer.closed = True, self.last
        for column, value in values.items():
            problem = self._gatherer.add(column, at, value, item.arrived, item.kind == "value", is_old)
            if problem and self._resumed is not None and at <= self._resumed:
                self.skipped += 1
            elif problem:
                why = {"late": "came after its row was scored; raise --wait", "repeated": "came twice"}
                reason = why.get(problem, f"is over {PENDING:,} values ahead of the others")
                self._tally.complain(problem, f'"{self._tags[column]}" at {self._spelt(at)} {reason}')

    def _accept(self, at: int | None, row: list[float]) -> None:
        self.timed = at is not None
        if at is None:
            at = 0 if self.last is None else self.last + 1
        if self.last is None or at > self.last:
            self._rows.append((at, row))
            self.last = at
        elif self._resumed is not None and at <= self._resumed:
            self.skipped += 1
        elif at == self.last:
            self._tally.complain("repeated", f"the row of {self._spelt(at)} came twice, and the first counts")
        else:
            self._tally.complain("late", f"the row of {self._spelt(at)} came after that of {self._spelt(self.last)}")

    def _spelt(self, at: int) -> str:
        return spelt(at, self.decoder.times.zone)

    def memory(self) -> dict[str, Any]:
        decoder = self.decoder
        offset = decoder.times.zone.utcoffset(None) if decoder.times.zone else None
        return {
            "rows": (self.gathers, self.timed, self.last),
            "position": self.position,
            "text": (decoder.header, decoder.separator, decoder.decimal, decoder.times.order),
            "offset": None if offset is None else offset.total_seconds(),
            "gathered": self._gatherer.memory(),
        }

    def recall(self, memory: Mapping[str, Any], same_source: bool) -> None:
        decoder, times = self.decoder, self.decoder.times
        self.gathers, self.timed, self.last = memory["rows"]
        self._resumed = self.last
        self._gatherer.recall(memory["gathered"])
        if same_source:
            self.position, (decoder.header, decoder.separator, mark, order) = memory["position"], memory["text"]
            decoder.decimal, times.order = decoder.decimal or mark, times.order or order
        else:
            self.gathers = None
        if times.zone is None and memory["offset"] is not None:
            times.zone = timezone(timedelta(seconds=memory["offset"]))
        times.latest = self.last or 0
