"""The bounded queue between a source's thread and the watch, and the retrying of a source that fails."""

from __future__ import annotations

import random
import threading
import time
from collections import deque
from datetime import datetime
from typing import Any, NamedTuple

from fdframe.live.links import End
from fdframe.live.tally import Tally

CAPACITY = 8 << 20
"""Bytes that may wait. Beyond them the source is made to wait, and the backlog stays where it came from."""
TURN = 128 << 10
OVERHEAD = 200
SHORTEST_RETRY, LONGEST_RETRY = 0.25, 15.0


class Item(NamedTuple):
    kind: str
    """``lines``, ``message``, ``value``; or ``hurry``, ``lost`` and ``end``, which tell of the source itself."""
    content: tuple[Any, ...]
    size: int
    number: int
    arrived: float
    """By the monotonic clock."""


class Backoff:
    """Doubles up to a limit, with jitter so that the watches of one plant do not all knock at once."""

    def __init__(self) -> None:
        self._ceiling = SHORTEST_RETRY

    def next(self) -> float:
        wait, self._ceiling = random.uniform(0.5, 1) * self._ceiling, min(2 * self._ceiling, LONGEST_RETRY)
        return wait


def reason(error: Exception) -> str:
    return (str(error) or type(error).__name__).rstrip(".")


class Inbox:
    """The ``Feed`` that a source gets."""

    def __init__(self, source: End, tally: Tally, position: Any) -> None:
        self._source, self._tally, self._backoff = source, tally, Backoff()
        self._items: deque[Item] = deque()
        self._changed, self._stop = threading.Condition(), threading.Event()
        self._thread = threading.Thread(target=self._listen, name="source", daemon=True)
        self._number = self.size = self.saved = 0
        self.position, self.is_connected = position, False
        self.down_since: float | None = None
        """When the source failed, if it has not worked since."""

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        """Gives a source a moment to acknowledge what was saved. One that waits for input is left behind."""
        self._stop.set()
        with self._changed:
            self._changed.notify_all()
        self._thread.join(1)

    def take(self, wait: float) -> list[Item]:
        with self._changed:
            self._changed.wait_for(lambda: self._items, wait)
            taken, size = [], 0
            while self._items and size < TURN:
                taken.append(self._items.popleft())
                size += taken[-1].size
            self.size -= size
            self._changed.notify_all()
        return taken

    def stopping(self, wait: float = 0) -> bool:
        return self._stop.wait(wait) if wait else self._stop.is_set()

    def connected(self) -> None:
        if not self.is_connected and self._source.link.parts.scheme != "stdin":
            self._tally.note(f"Listening to {self._source.link.url}")
        self.is_connected, self.down_since, self._backoff = True, None, Backoff()

    def lines(self, text: bytes, position: Any = None) -> int:
        self.position = self.position if position is None else position
        return self._put("lines", (text, self.position), len(text))

    def message(self, topic: str, payload: bytes, retained: bool = False) -> int:
        return self._put("message", (topic, payload, retained, time.time_ns()), len(topic) + len(payload))

    def value(self, address: str, value: Any, at: datetime | None, first: bool = False) -> int:
        return self._put("value", (address, value, at, first, time.time_ns()), 0)

    def hurry(self) -> None:
        self._put("hurry", (), 0)

    def complain(self, problem: str, text: str) -> None:
        self._tally.complain(problem, text)

    def _put(self, kind: str, content: tuple[Any, ...], size: int) -> int:
        with self._changed:
            while self.size > CAPACITY and not self._stop.is_set():
                self._changed.wait()
            self._number += 1
            self._items.append(Item(kind, content, size + OVERHEAD, self._number, time.monotonic()))
            self.size += size + OVERHEAD
            if len(self._items) == 1:
                self._changed.notify_all()
            return self._number

    def _listen(self) -> None:
        while not self.stopping():
            try:
                self._source.plugin.listen(self._source.link, self)
            except Exception as error:
                if self.stopping():
                    return
                if self.down_since is None:
                    self.down_since = time.monotonic()
                self.is_connected = False
                self._put("lost", (), 0)
                self._tally.complain("connection", f"{self._source.link.url}: {reason(error)}; trying again")
                self.stopping(self._backoff.next())
            else:
                self._put("end", (), 0)
                return
