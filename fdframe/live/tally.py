"""Counts what goes wrong with a feed, and reports it without flooding the log."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable

PROBLEMS = ("late", "repeated", "malformed", "unmapped", "stale", "off_step", "lost", "connection", "publish", "state")
QUIET = 60
"""Seconds between two reports of one kind of problem, after its first few."""
FIRST_FEW = 3


class Tally:
    """Any thread may use it. Every note passes through here, so that none can carry a secret."""

    def __init__(self, say: Callable[[str], None], secrets: Iterable[str | None] = ()) -> None:
        self._say, self._secrets, self._lock = say, [secret for secret in secrets if secret], threading.Lock()
        self._said: dict[str, float] = {}
        self.counts = Counter(dict.fromkeys(PROBLEMS, 0))

    def note(self, text: str) -> None:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        self._say(text[:500])

    def complain(self, problem: str, text: str) -> None:
        with self._lock:
            self.counts[problem] += 1
            count, now = self.counts[problem], time.monotonic()
            if count <= FIRST_FEW or now - self._said[problem] >= QUIET:
                self._said[problem] = now
                self.note(f"{problem}: {text} ({count:,} so far)")

    def summary(self) -> str:
        return ", ".join(f"{count:,} {problem}" for problem, count in self.counts.items() if count)
