"""The loop of a watch.

Lines go out before the state that follows from them is saved, so a crash repeats lines and loses none. Lines that
tell of an event are first put in the state file, so an id that has been printed never goes to another event.
"""

from __future__ import annotations

import json
import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import attrs

from fdframe.api.model import Model
from fdframe.errors import DataError, FdframeError, counted
from fdframe.live import metrics
from fdframe.live.cells import SECOND
from fdframe.live.inbox import TURN, Inbox
from fdframe.live.intake import Intake
from fdframe.live.judge import Judge, Line
from fdframe.live.links import End
from fdframe.live.outbox import Outbox
from fdframe.live.state import StateFile
from fdframe.live.tally import Tally
from fdframe.reading.choices import Choices

TICK = 0.1
BREATH = 0.02
"""Seconds for which a busy feed may pile up, since many rows cost little more than one."""
SAVE_EVERY = 0.25
SILENT_STEPS, SHORTEST_SILENCE, SILENCE_WITHOUT_STEP = 3, 5.0, 300.0
GRACE = 3.0
"""Seconds for which a connection may be down before the feed counts as silent."""


@attrs.frozen
class Plan:
    source: End
    publish: End | None = None
    state: Path | None = None
    metrics: str | None = None
    ignore: Sequence[str] = ()
    choices: Choices = attrs.Factory(Choices)
    silence: float | None = None
    wait: float = 2.0


class Watch:
    def __init__(
        self, model: Model, plan: Plan, write: Callable[[list[Line]], None], say: Callable[[str], None]
    ) -> None:
        self._model, self._plan, self._write = model, plan, write
        self.tally = Tally(say, [end.link.password for end in (plan.source, plan.publish) if end])
        self.judge = Judge(model, plan.ignore, self.tally)
        self.intake = Intake(model.trained, plan.source.link.tags, plan.ignore, plan.choices, plan.wait, self.tally)
        self._name = f"fdframe{secrets.token_hex(7)}"
        self._file: StateFile | None = None
        self._outbox: Outbox | None = None
        self._unpublished: list[str] = []
        """Lines from the state file, kept for a later run if this one publishes nothing."""
        self._taken = self._saved_waiting = 0
        self._next_save = self._next_unknown = 0.0
        self._is_saved, self._is_stopping = True, False
        self.last_row = time.monotonic()

    def stop(self) -> None:
        """Safe in a signal handler."""
        self._is_stopping = True

    def run(self) -> None:
        plan = self._plan
        with ExitStack() as stack:
            unprinted: list[Line] = []
            if plan.state is not None:
                self._file = stack.enter_context(StateFile(plan.state, self._model))
                unprinted = self._file.recall(self._recall) or []
            self.inbox = Inbox(self._named(plan.source), self.tally, self.intake.position)
            if plan.metrics is not None:
                stack.enter_context(metrics.served(plan.metrics, self))
            if self._file is not None:  # A broker must not hear a name that a crash could make us forget.
                self._file.save(self._memory(unprinted))
            if plan.publish is not None:
                self._outbox = Outbox(self._named(plan.publish), self.tally)
                stack.callback(self._outbox.close)
                self._outbox.add(self._unpublished)
            self._emit(unprinted)
            self.inbox.start()
            stack.callback(self.inbox.close)
            self.last_row = time.monotonic()
            while not self._is_stopping and self._turn():
                pass
            if self._outbox is not None:
                self._outbox.drain(5)
            if self._file is not None:
                self._file.save(self._memory([]))
            self.inbox.saved = self._taken
        self._conclude()

    def waiting(self) -> list[str]:
        """The events' lines that have yet to be published."""
        return self._unpublished if self._outbox is None else self._outbox.waiting()

    def _turn(self) -> bool:
        """Whether the source has more to give."""
        intake, items = self.intake, self.inbox.take(TICK)
        now = time.monotonic()
        for item in items:
            intake.add(item)
        at_end, is_behind = bool(items) and items[-1].kind == "end", sum(item.size for item in items) >= TURN
        rows = intake.rows(items[-1].arrived if is_behind else now, at_end)
        lines = self.judge.rows(rows, bool(intake.timed), intake.decoder.times.zone)
        if items:
            self._taken, self._is_saved = items[-1].number, False
        if self._announce(lines if rows or at_end else self._silence(now)) and rows:
            self.last_row, self._next_unknown = time.monotonic(), 0.0
        if intake.skipped and not rows and is_behind:  # Catching up with where it stopped is not silence.
            self.last_row = now
        is_urgent = any(item.kind == "hurry" for item in items)
        if (is_urgent or now >= self._next_save) and not (
            self._is_saved and len(self.waiting()) == self._saved_waiting
        ):
            self._save([])
        if len(items) > 1 and not (is_behind or is_urgent or at_end):
            time.sleep(BREATH)
        return not at_end

    def _silence(self, now: float) -> list[Line]:
        step, down = max(self.judge.pace, self.intake.step or 0), self.inbox.down_since
        usual = max(SILENT_STEPS * step / SECOND + self._plan.wait, SHORTEST_SILENCE) if step else SILENCE_WITHOUT_STEP
        quiet = now - self.last_row
        is_down = down is not None and min(now - down, quiet) > GRACE
        if now < self._next_unknown or not (quiet > (self._plan.silence or usual) or is_down):
            return []
        step = step or 60 * SECOND
        self._next_unknown = now + max(step / SECOND, 1)
        return self.judge.silent(quiet, step, self.intake.timed, self.intake.decoder.times.zone)

    def _announce(self, lines: list[Line]) -> bool:
        if self._file is not None and any("event" in line for line in lines):
            self._save(lines)
        self._emit(lines)
        return bool(lines)

    def _emit(self, lines: list[Line]) -> None:
        if lines:
            self._write(lines)
            self._is_saved = False
            if self._outbox is not None:
                self._outbox.add(json.dumps(line) for line in lines if "event" in line)

    def _save(self, unprinted: list[Line]) -> None:
        """A full disk does not stop the watch. Messages then stay unacknowledged, so the broker keeps them."""
        began = time.monotonic()
        try:
            if self._file is not None:
                self._file.save(memory := self._memory(unprinted))
                self._saved_waiting = len(memory["unpublished"])
            self.inbox.saved, self._is_saved = self._taken, True
        except FdframeError as error:
            self.tally.complain("state", str(error))
        if self._file is not None and not unprinted:
            self._next_save = began + max(SAVE_EVERY, min(10 * (time.monotonic() - began), 2))

    def _memory(self, unprinted: list[Line]) -> dict[str, Any]:
        return {
            "name": self._name,
            "source": self._plan.source.link.url,
            "intake": self.intake.memory(),
            "judge": self.judge.memory(),
            "unprinted": json.dumps(unprinted),
            "unpublished": self.waiting(),
        }

    def _recall(self, memory: dict[str, Any]) -> list[Line]:
        is_same = memory["source"] == self._plan.source.link.url
        self._name, self._unpublished = memory["name"] if is_same else self._name, memory["unpublished"]
        self.intake.recall(memory["intake"], is_same)
        self.judge.recall(memory["judge"])
        return list(json.loads(memory["unprinted"]))

    def _named(self, end: End) -> End:
        return attrs.evolve(end, link=attrs.evolve(end.link, name=self._name, lasting=self._file is not None))

    def _conclude(self) -> None:
        counts = self.tally.counts
        if self.intake.skipped:
            self.tally.note(f"Skipped {counted(self.intake.skipped, 'record')} from before the last stop.")
        if summary := self.tally.summary():
            self.tally.note(f"Problems in all: {summary}.")
        if waiting := self._outbox and self._outbox.waiting():
            fate = "the state file keeps them" if self._file else "--state would keep them"
            self.tally.note(f"{counted(len(waiting), 'line')} of events could not be published; {fate}.")
        if not self._is_stopping and self.intake.last is None and counts["malformed"] + counts["unmapped"]:
            raise DataError("the input held no row that could be read; give CSV with a header, or JSON lines")
