"""From a path, standard input or an open file to plain bytes, unpacked within the limits."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import os
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from fdframe.errors import DataError, listing
from fdframe.reading import limits
from fdframe.reading.choices import Log

_PACKED: dict[bytes, tuple[str, Any]] = {
    b"\x1f\x8b": ("gzip", gzip.open),
    **{b"BZh%d1AY" % level: ("bzip2", bz2.open) for level in range(1, 10)},
    b"\xfd7zXZ": ("xz", lzma.open),
    b"\x28\xb5\x2f\xfd": ("zstd", lambda stream: pa.CompressedInputStream(stream, "zstd")),
}
_DAMAGED = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError, pa.ArrowException)


def name_of(source: Any) -> str:
    if isinstance(source, str) and source == "-":
        return "standard input"
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    return Path(name).name if isinstance(name, str | os.PathLike) else ""


@contextmanager
def opened(source: Any, log: Log) -> Iterator[tuple[str, IO[bytes]]]:
    """The kind of file (text, workbook or parquet), told by its content, and its bytes from the start."""
    with ExitStack() as stack:
        stream = _seekable(source, stack)
        limits.check_bytes(_size(stream))
        try:
            stream = _unpacked(stream, stack, log)
            kind = _kind(stream)
        except _DAMAGED as error:
            raise DataError(f"it cannot be unpacked ({error}); copy or export it again") from None
        stream.seek(0)
        yield kind, stream


def _seekable(source: Any, stack: ExitStack) -> IO[bytes]:
    try:
        if isinstance(source, str) and source == "-":
            source = sys.stdin.buffer
        elif isinstance(source, str | os.PathLike):
            source = stack.enter_context(Path(source).expanduser().open("rb"))
            if source.seekable() and _size(source):
                return source  # type: ignore[no-any-return]
        return _spooled(source, stack)
    except UnicodeError as error:
        raise DataError(f'it is not text in the encoding it was opened with ({error}); open it with "rb"') from None
    except (OSError, ValueError) as error:
        raise DataError(f"{getattr(error, 'strerror', None) or error}; check the path") from None


def _spooled(stream: Any, stack: ExitStack, packed: IO[bytes] | None = None) -> IO[bytes]:
    """A copy that can be read twice. A large one goes to disk, so a refusal costs no memory."""
    copy = stack.enter_context(tempfile.SpooledTemporaryFile(32 << 20))  # noqa: SIM115
    while piece := stream.read(1 << 22):
        copy.write(piece.encode() if isinstance(piece, str) else piece)
        limits.check_bytes(copy.tell(), packed.tell() if packed else None)
    copy.seek(0)
    return copy


def _size(stream: IO[bytes]) -> int:
    size = stream.seek(0, io.SEEK_END)
    stream.seek(0)
    return size


def _start(stream: IO[bytes]) -> bytes:
    stream.seek(0)
    start = stream.read(8)
    stream.seek(0)
    return start


def _unpacked(stream: IO[bytes], stack: ExitStack, log: Log) -> IO[bytes]:
    start, size = _start(stream), _size(stream)
    for magic, (name, unpack) in _PACKED.items():
        if start.startswith(magic):
            log.how["packing"] = name
            return _spooled(unpack(stream), stack, stream)
    if not start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return stream
    archive = zipfile.ZipFile(stream)
    if "xl/workbook.xml" in archive.namelist():
        return stream
    members = [
        one
        for one in archive.infolist()
        if not one.is_dir() and not Path(one.filename).name.startswith(".") and "__MACOSX" not in one.filename
    ]
    if len(members) != 1:
        held = listing((one.filename for one in members), 4) or "nothing"
        raise DataError(f"it is a zip that holds {held}; give one CSV, xlsx or Parquet file, or a zip of just one")
    limits.check_bytes(members[0].file_size, size)
    log.how["packing"] = "zip"
    return _spooled(archive.open(members[0]), stack)


def _kind(stream: IO[bytes]) -> str:
    start = _start(stream)
    if start.startswith(b"PK\x03\x04") and "xl/workbook.xml" in zipfile.ZipFile(stream).namelist():
        return "workbook"
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        return "workbook"
    if start.startswith((b"PK\x03\x04", *_PACKED)):
        raise DataError("it is packed twice over; unpack it first")
    return "parquet" if start.startswith(b"PAR1\x15") else "text"
