"""What a live source is told, and what it hands over."""

from __future__ import annotations

import ipaddress
from collections.abc import Mapping
from datetime import datetime
from typing import Any, Protocol
from urllib.parse import SplitResult, urlsplit

import attrs

from fdframe.errors import RecipeError


@attrs.frozen
class Link:
    """Where to connect, and as whom."""

    url: str
    """It never holds a password."""
    user: str | None = attrs.field(default=None, repr=False)
    password: str | None = attrs.field(default=None, repr=False)
    name: str = ""
    """Unique to this watch. It stays the same across restarts if ``lasting``."""
    lasting: bool = False
    tags: Mapping[str, str] = attrs.field(factory=dict)
    """The tag for each topic or node."""

    @property
    def parts(self) -> SplitResult:
        return urlsplit(self.url, allow_fragments=False)

    def keep_secret(self, fix: str) -> None:
        """To be called before a connection that is not encrypted. It refuses to let a password leave the machine."""
        host = self.parts.hostname or ""
        try:
            is_local = ipaddress.ip_address(host).is_loopback
        except ValueError:
            is_local = host == "localhost"
        if self.password is not None and not is_local:
            raise RecipeError(f"the password would cross the network unencrypted; {fix}, or set plain_password: true")


class Feed(Protocol):
    """The watch, as a source sees it. Handing over blocks while the queue is full, and returns a rising number."""

    position: Any
    """The last ``position`` that was handed over, in this run or before the state was saved; at first None."""
    saved: int
    """All that was handed over up to this number is in the state file, so it may be acknowledged."""

    def stopping(self, wait: float = 0) -> bool:
        """Whether the watch is ending. Waits up to so many seconds for that."""

    def connected(self) -> None:
        """The source works. This resets the back-off."""

    def lines(self, text: bytes, position: Any = None) -> int:
        """Whole lines of CSV or JSON. ``position``, of plain values, tells the source where to go on after them."""

    def message(self, topic: str, payload: bytes, retained: bool = False) -> int:
        """A bare value or JSON. A ``retained`` message was kept for newcomers, and may be of any age."""

    def value(self, address: str, value: Any, at: datetime | None, first: bool = False) -> int:
        """A value that holds until the next, or None for a bad one. The ``first`` since connecting may be old."""

    def hurry(self) -> None:
        """Have the state saved now, since nothing more can come until something is acknowledged."""

    def complain(self, problem: str, text: str) -> None:
        """Count and report something that does not end the connection: ``malformed``, ``lost`` or ``unmapped``."""


class Source(Protocol):
    """Live data, registered under its URL's scheme with ``-`` for a dot.

    It may also have ``prepare(link)``, to refuse a link before the watch starts, and ``publish(link, messages)``,
    which returns once the far end has taken them all.
    """

    def listen(self, link: Link, feed: Feed, /) -> None:
        """Hand data over until it ends or ``feed.stopping()``. After any exception this is called again."""
