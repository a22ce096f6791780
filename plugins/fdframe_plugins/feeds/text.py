"""Lines of text: from standard input, or from a file that grows and is rotated."""

import os
import sys
import zlib
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote

import attrs

from fdframe.plugin import Feed, Link, RecipeError, setting

BLOCK = 64 << 10
LONGEST_LINE = 1 << 20
MARK = 256
"""A place in a file is known again by so many bytes before it."""


class Cutter:
    """Cuts blocks of bytes at their last line end, and drops lines that pass the limit."""

    def __init__(self, feed: Feed) -> None:
        self._feed, self._skipping = feed, False
        self.rest = b""

    def whole(self, block: bytes) -> bytes:
        if self._skipping:
            _, end, block = block.partition(b"\n")
            self._skipping = not end
        text = self.rest + block
        cut = max(text.rfind(b"\n"), text.rfind(b"\r")) + 1
        self.rest = text[cut:]
        if len(self.rest) > LONGEST_LINE:
            self._feed.complain("malformed", "a line is longer than 1 MB, which is the limit")
            self.rest, self._skipping = b"", True
        return text[:cut]


@attrs.frozen
class StandardInput:
    """CSV with a header, or JSON lines, from standard input."""

    def listen(self, link: Link, feed: Feed, /) -> None:
        # A thread that waits in the buffered reader would hold its lock, and Python could not exit.
        stream, cutter = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer), Cutter(feed)
        feed.connected()
        while not feed.stopping() and (block := stream.read(BLOCK)) != b"":
            if block is None:
                feed.stopping(0.02)
            elif text := cutter.whole(block):
                feed.lines(text)
        feed.lines(cutter.rest)


@attrs.frozen
class GrowingFile:
    """CSV with a header, or JSON lines, from a file that grows. It may be renamed away, replaced or emptied."""

    poll: float = setting(0.1, "Seconds between looks at the file.", above=0, at_most=3600)

    def prepare(self, link: Link) -> None:
        path = _path(link)
        if not path.parent.is_dir() or (path.exists() and not path.is_file()):
            raise RecipeError(f"cannot follow {path}: it is no plain file, or its folder is missing; check the path")

    def listen(self, link: Link, feed: Feed, /) -> None:
        path = _path(link)
        while not feed.stopping():
            file, offset = _resumed(path, feed.position)
            with file:
                feed.connected()
                self._follow(path, file, offset, feed)

    def _follow(self, path: Path, file: BinaryIO, offset: int, feed: Feed) -> None:
        """Returns once this file has been emptied, or has been read out and another stands at ``path``."""
        cutter, inode, mark, is_last = Cutter(feed), os.fstat(file.fileno()).st_ino, _mark(file, offset), False
        while not feed.stopping():
            if _mark(file, offset) != mark:
                break
            if block := file.read(BLOCK):
                offset += len(block)
                mark = _mark(file, offset)
                if text := cutter.whole(block):
                    end = offset - len(cutter.rest)
                    feed.lines(text, (inode, end, _mark(file, end)))
            elif is_last:
                feed.lines(cutter.rest, ())
                return
            elif not (is_last := _is_replaced(path, inode)):
                feed.stopping(self.poll)
        else:
            return
        feed.lines(b"", ())


def _path(link: Link) -> Path:
    return Path(unquote(link.url.partition(":")[2].removeprefix("//")))


def _mark(file: BinaryIO, offset: int) -> int:
    """A checksum of the bytes before ``offset``, where it leaves the file."""
    file.seek(max(offset - MARK, 0))
    return zlib.crc32(file.read(min(offset, MARK)))


def _is_replaced(path: Path, inode: int) -> bool:
    """A writer may go on with the renamed file for a while, so the new one counts only once it has content."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return False
    return status.st_ino != inode and status.st_size > 0


def _resumed(path: Path, position: tuple[int, int, int] | None) -> tuple[BinaryIO, int]:
    """The file in which reading stopped, even if it has been renamed since; or else the present one from its start."""
    if position:
        inode, offset, mark = position
        with os.scandir(path.resolve().parent) as entries:
            same = [Path(entry) for entry in entries if entry.inode() == inode and entry.is_file()]
        for candidate in same:
            file = candidate.open("rb", buffering=0)
            if _mark(file, offset) == mark:
                return file, offset
            file.close()
    return path.open("rb", buffering=0), 0
