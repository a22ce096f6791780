"""Publishes events' lines from a thread of its own, so that a broker that is down cannot hold up scoring."""

import threading
from collections.abc import Iterable

from fdframe.live.inbox import Backoff, reason
from fdframe.live.links import End
from fdframe.live.tally import Tally

CAPACITY = 10_000
"""Lines that may wait. Beyond them new ones are not published, though they are still printed."""
BATCH = 100


class Outbox:
    def __init__(self, end: End, tally: Tally) -> None:
        self._end, self._tally = end, tally
        self._lines: list[str] = []
        self._changed, self._stop = threading.Condition(), threading.Event()
        threading.Thread(target=self._publish, name="publisher", daemon=True).start()

    def waiting(self) -> list[str]:
        """The lines that the broker has not taken yet."""
        with self._changed:
            return list(self._lines)

    def add(self, lines: Iterable[str]) -> None:
        with self._changed:
            for line in lines:
                if len(self._lines) < CAPACITY:
                    self._lines.append(line)
                else:
                    self._tally.complain("lost", f"{CAPACITY:,} lines wait to be published, so this one will not be")
            self._changed.notify_all()

    def drain(self, wait: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._lines, wait)

    def close(self) -> None:
        self._stop.set()
        self.add(())

    def _publish(self) -> None:
        backoff = Backoff()
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._lines or self._stop.is_set())
                batch = self._lines[:BATCH]
            if self._stop.is_set():
                return
            try:
                self._end.plugin.publish(self._end.link, [line.encode() for line in batch])
            except Exception as error:
                self._tally.complain("publish", f"{self._end.link.url}: {reason(error)}; trying again")
                self._stop.wait(backoff.next())
                continue
            backoff = Backoff()
            with self._changed:
                del self._lines[: len(batch)]
                self._changed.notify_all()
