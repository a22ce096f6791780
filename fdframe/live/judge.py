"""From rows, and from their absence, to the lines that a watch gives."""

from __future__ import annotations

import math
import time
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from datetime import UTC, tzinfo
from typing import Any

import numpy as np

from fdframe.api.model import Model
from fdframe.api.stream import Stream
from fdframe.contract.findings import Blame, Diagnosis
from fdframe.live.cells import SECOND, spelt
from fdframe.live.intake import Row
from fdframe.live.tally import Tally
from fdframe.model.clock import spoken
from fdframe.model.scoring import STATUSES, UNKNOWN
from fdframe.output.events import Notice
from fdframe.reading.sheet import Reader

Line = dict[str, Any]

CHUNK = 1000
"""Rows that are scored together. An event's diagnoses along the way are exact only below 2,048 less 300."""
PAUSES = 21
MOST_SERIES = 1000
"""Rows in one of the model's steps. Any more are unknown."""


class Judge:
    def __init__(self, model: Model, ignore: Sequence[str], tally: Tally) -> None:
        self._trained, self._ignore, self._tally = model.trained, ignore, tally
        self._model, self._streams = model, {0: model.stream(ignore=ignore)}
        self._pauses: deque[int] = deque(maxlen=PAUSES)
        self._slot: tuple[int, int, int] | None = None
        """In a feed that is finer than the model's step: the first row's time, and the last row's step and series."""
        self._last: int | None = None
        self.silence: Line | None = None
        """The event of a feed that has stopped."""
        self.open: dict[int, str] = {}
        self.statuses, self.kinds = Counter(dict.fromkeys(STATUSES, 0)), Counter({"process": 0, "sensor": 0})
        self.latest: Line = {"score": None, "status": "unknown"}

    @property
    def pace(self) -> int:
        """The feed's usual step lately; 0 if it is not known."""
        return sorted(self._pauses)[(len(self._pauses) - 1) // 2] if self._pauses else 0

    def rows(self, rows: Sequence[Row], timed: bool, zone: tzinfo | None) -> list[Line]:
        lines = []
        if rows and self.silence:
            lines.append({"event": "closed", "time": _at(rows[0][0], timed, zone), **self.silence, "ongoing": False})
            self.silence = None
        for first in range(0, len(rows), CHUNK):
            lines += self._chunk(rows[first : first + CHUNK], timed, zone)
        return self._counted(lines)

    def silent(self, seconds: float, step: int, timed: bool | None, zone: tzinfo | None) -> list[Line]:
        """For a feed that has given no row for so long. The stream is left alone, so a backlog can still be scored."""
        if self._last is None:
            start = now = spelt(time.time_ns() // SECOND * SECOND, zone or UTC)
        else:
            later = (step, step * max(int(seconds * SECOND) // step, 1)) if timed else (1, 1)
            start, now = (_at(self._last + ahead, bool(timed), zone) for ahead in later)
        lines: list[Line] = [{"time": now, "score": None, "status": "unknown", "silence": True}]
        if self.silence is None:
            inventory = self._trained.inventory
            tags = [tag for tag in inventory.watched if tag not in self._ignore]
            blame = [Blame(tag, 1 / len(tags), None, inventory.units.get(tag, ""), (), "missing") for tag in tags]
            self.silence = {
                "id": self._streams[0].claim_id(),
                "kind": "sensor",
                "start": start,
                "end": now,
                "peak": None,
            }
            self.silence |= {"silence": True, "diagnosis": Diagnosis(blame).as_dict()}
            lines += [_line(what, now, self.silence) for what in ("opened", "diagnosed")]
        self.silence["end"] = now
        return self._counted(lines)

    def _chunk(self, rows: Sequence[Row], timed: bool, zone: tzinfo | None) -> list[Line]:
        times, values = np.array([at for at, _ in rows], np.int64), np.array([row for _, row in rows])
        series: dict[int, list[int]] = {}
        for k, (at, _) in enumerate(rows):
            rank, is_usable = self._keep_step(at) if timed else (0, True)
            if not is_usable:
                values[k] = np.nan
            if rank < MOST_SERIES:
                series.setdefault(rank, []).append(k)
            self._last = at
        scores, statuses = np.full(len(rows), np.nan), np.full(len(rows), UNKNOWN)
        news: dict[int, list[Notice]] = {}
        for rank, own in series.items():
            reader = Reader(self._trained.inputs, times[own].view("M8[ns]" if timed else np.int64), zone, values[own])
            verdicts, notices = self._stream(rank).judge(reader, events=rank == 0)
            scores[own], statuses[own] = verdicts.score, verdicts.status
            for notice in notices:
                news.setdefault(own[notice.row], []).append(notice)
        lines: list[Line] = []
        for k, (score, status) in enumerate(zip(scores.clip(-1e300, 1e300).tolist(), statuses.tolist(), strict=True)):
            shown = _at(rows[k][0], timed, zone)
            lines.append({"time": shown, "score": None if math.isnan(score) else score, "status": STATUSES[status]})
            lines += [_line(notice.what, shown, notice.event.as_dict()) for notice in news.get(k, ())]
        return lines

    def _stream(self, rank: int) -> Stream:
        if rank not in self._streams:
            self._streams[rank] = self._model.stream(ignore=self._ignore)
        return self._streams[rank]

    def _keep_step(self, at: int) -> tuple[int, bool]:
        """A row's series, and whether its values can be used.

        As in ``monitor``, a finer feed is several interleaved series at the model's step, and the first gives events.
        """
        clock = self._trained.clock
        if self._last is not None:
            self._pauses.append(at - self._last)
        pace, is_sure = self.pace, len(self._pauses) >= PAUSES // 2
        ratio = 1 if not pace or clock.step is None or clock.keeps_step(pace) else clock.step / pace
        divides = ratio >= 1 and abs(ratio / round(ratio) - 1) <= 0.1
        is_usable = clock.any_step or divides or not is_sure
        rank, step = 0, clock.step or 0
        if ratio > 1 and (divides or is_sure):
            origin, last, rank = self._slot or (self._last or 0, 0, 0)
            slot = (at - origin + pace // 2) // step
            self._slot = origin, slot, (rank := 0 if slot != last else rank + 1)
        else:
            self._slot = None
        if not is_usable or rank >= MOST_SERIES:
            both = f"the feed has a row every {spoken(pace)}, and the model was trained on one every {spoken(step)}"
            self._tally.complain("off_step", f"{both}, so rows cannot be judged; send them at the model's step")
        return rank, is_usable

    def _counted(self, lines: list[Line]) -> list[Line]:
        for line in lines:
            if "status" in line:
                self.statuses[line["status"]] += 1
                self.latest = line
            elif line["event"] == "opened":
                self.kinds[line["kind"]] += 1
                self.open = self.open | {line["id"]: line["kind"]}
            elif line["event"] == "closed":
                self.open = {id: kind for id, kind in self.open.items() if id != line["id"]}
        return lines

    def memory(self) -> dict[str, Any]:
        return {
            "streams": {rank: stream.memory() for rank, stream in self._streams.items()},
            "step": (tuple(self._pauses), self._slot, self._last),
            "silence": self.silence,
            "open": self.open,
        }

    def recall(self, memory: Mapping[str, Any]) -> None:
        for rank, stream in memory["streams"].items():
            self._stream(rank).recall(stream)
        pauses, self._slot, self._last = memory["step"]
        self._pauses.extend(pauses)
        self.silence, self.open = memory["silence"], memory["open"]


def _at(at: int, timed: bool, zone: tzinfo | None) -> Any:
    return spelt(at, zone) if timed else at


def _line(what: str, at: Any, event: Line) -> Line:
    withheld = {"opened": ("end", "peak", "ongoing", "diagnosis"), "diagnosed": ("end", "peak", "ongoing")}.get(
        what, ()
    )
    return {"event": what, "time": at} | {key: value for key, value in event.items() if key not in withheld}
