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
from fdframe.contract.findings import Blame, Diagnosis
from fdframe.live.cells import SECOND, spelt
from fdframe.live.intake import Row
from fdframe.live.tally import Tally
from fdframe.model.clock import SAME_STEP, spoken
from fdframe.model.scoring import STATUSES
from fdframe.reading.sheet import Reader

Line = dict[str, Any]

CHUNK = 1000
"""Rows that are scored together. An event's diagnoses along the way are exact only below 2,048 less 300."""
PAUSES = 21


class Judge:
    def __init__(self, model: Model, ignore: Sequence[str], tally: Tally) -> None:
        self._trained, self._ignore, self._tally = model.trained, ignore, tally
        self._stream = model.stream(ignore=ignore)
        self._pauses: deque[int] = deque(maxlen=PAUSES)
        self._slot: tuple[int, int] | None = None
        """In a feed that is finer than the model's step: the first row's time, and the last step that was scored."""
        self._last: int | None = None
        self._verdict: tuple[float | None, str] = (None, "unknown")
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
            self.silence = {"id": self._stream.claim_id(), "kind": "sensor", "start": start, "end": now, "peak": None}
            self.silence |= {"silence": True, "diagnosis": Diagnosis(blame).as_dict()}
            lines += [_line(what, now, self.silence) for what in ("opened", "diagnosed")]
        self.silence["end"] = now
        return self._counted(lines)

    def _chunk(self, rows: Sequence[Row], timed: bool, zone: tzinfo | None) -> list[Line]:
        times, values = np.array([at for at, _ in rows], np.int64), np.array([row for _, row in rows])
        scored = np.ones(len(rows), bool)
        for k, (at, _) in enumerate(rows):
            if timed:
                scored[k], is_usable = self._keep_step(at)
                if not is_usable:
                    values[k] = np.nan
            self._last = at
        reader = Reader(self._trained.inputs, times[scored].view("M8[ns]" if timed else np.int64), zone, values[scored])
        verdicts, notices = self._stream.judge(reader)
        results = enumerate(zip(verdicts.score.tolist(), verdicts.status.tolist(), strict=True))
        lines, news = list[Line](), deque(notices)
        for (at, _), is_scored in zip(rows, scored.tolist(), strict=True):
            row, shown = -1, _at(at, timed, zone)
            if is_scored:
                row, (score, status) = next(results)
                self._verdict = (None if math.isnan(score) else max(min(score, 1e300), -1e300), STATUSES[status])
            lines.append({"time": shown, "score": self._verdict[0], "status": self._verdict[1]})
            while news and news[0].row == row:
                notice = news.popleft()
                lines.append(_line(notice.what, shown, notice.event.as_dict()))
        return lines

    def _keep_step(self, at: int) -> tuple[bool, bool]:
        """Whether a row is to be scored, and whether its values can be used. The rules are those of ``monitor``."""
        clock = self._trained.clock
        if self._last is not None:
            self._pauses.append(at - self._last)
        if not (pace := self.pace) or clock.step is None:
            return True, True
        ratio = clock.step / pace
        is_finer = ratio > SAME_STEP
        is_wrong = ratio * SAME_STEP < 1 or (is_finer and abs(ratio / round(ratio) - 1) > 0.1)
        is_usable = clock.any_step or not is_wrong or len(self._pauses) < PAUSES // 2
        if not is_usable:
            both = (
                f"the feed has a row every {spoken(pace)}, and the model was trained on one every {spoken(clock.step)}"
            )
            self._tally.complain("off_step", f"{both}. The recipe looks at past rows, so these cannot be judged")
        if not is_finer:
            self._slot = None
            return True, is_usable
        origin, last = self._slot or (self._last or 0, 0)
        self._slot = origin, (at - origin + pace // 2) // clock.step
        return self._slot[1] > last, is_usable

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
            "stream": self._stream.memory(),
            "step": (tuple(self._pauses), self._slot, self._last, self._verdict),
            "silence": self.silence,
            "open": self.open,
        }

    def recall(self, memory: Mapping[str, Any]) -> None:
        self._stream.recall(memory["stream"])
        pauses, self._slot, self._last, self._verdict = memory["step"]
        self._pauses.extend(pauses)
        self.silence, self.open = memory["silence"], memory["open"]


def _at(at: int, timed: bool, zone: tzinfo | None) -> Any:
    return spelt(at, zone) if timed else at


def _line(what: str, at: Any, event: Line) -> Line:
    withheld = {"opened": ("end", "peak", "ongoing", "diagnosis"), "diagnosed": ("end", "peak", "ongoing")}.get(
        what, ()
    )
    return {"event": what, "time": at} | {key: value for key, value in event.items() if key not in withheld}
