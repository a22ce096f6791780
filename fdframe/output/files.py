"""Writes files so that a failure never damages what was there."""

import json
import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from fdframe.errors import FdframeError

Content = str | bytes | Callable[[IO[bytes]], object]
_UNITS = {"D": 86_400 * 10**9, "s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def write_all(contents: Mapping[Path, Content]) -> None:
    """Write each beside its place, and move them in only when all are whole."""
    drafts: dict[Path, Path] = {}
    path = Path()
    try:
        for path, content in contents.items():
            target = prepare(path)
            drafts[target] = draft = target.with_name(f".fdframe-{secrets.token_hex(6)}.part")
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                if callable(content):
                    content(file)
                else:
                    file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise cannot_write(path, error.strerror) from None
    finally:
        for draft in drafts.values():
            if os.path.lexists(draft):
                draft.unlink()


def prepare(path: Path) -> Path:
    """The real place of a file to be written, with its folder made."""
    target = check_writable(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    return target


def check_writable(path: Path) -> Path:
    """The real place of a file to be written. Commands ask before long work, and this makes nothing."""
    try:
        target = path.resolve()
        folder = next(parent for parent in target.parents if parent.exists())
        if target.exists() and not target.is_file():
            raise cannot_write(path, "it is a folder" if target.is_dir() else "it is not a plain file")
    except RuntimeError:
        raise cannot_write(path, "its links form a loop") from None
    except (OSError, StopIteration) as error:
        raise cannot_write(path, getattr(error, "strerror", "it is a folder")) from None
    if not folder.is_dir():
        raise cannot_write(path, f"{folder} is a file, not a folder")
    if not os.access(folder, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
        raise cannot_write(path, "permission denied")
    return target


def cannot_write(path: Path, why: str | None) -> FdframeError:
    return FdframeError(f"cannot write {path}: {why}; choose another place")


def as_text(cell: object) -> str:
    """A name that a spreadsheet will not take for a formula."""
    return f"'{cell}" if re.match(r"\s*[=+\-@]|[\t\r]", str(cell)) else str(cell)


def csv_of(frame: pd.DataFrame, index: bool = True) -> Content:
    """The frame as CSV, led by its times or row numbers if ``index``. Missing cells are empty."""
    return csv_of_chunks([frame], time_unit(frame.index), index)


def time_unit(index: pd.Index) -> int:
    """The place in ``_UNITS`` of the coarsest unit in which all these times are whole."""
    if not isinstance(index, pd.DatetimeIndex):
        return 0
    ticks = index.tz_localize(None).as_unit("ns").asi8
    return next(k for k, size in enumerate(_UNITS.values()) if (k or index.tz is None) and not (ticks % size).any())


def csv_of_chunks(frames: Iterable[pd.DataFrame], unit: int, index: bool = True) -> Content:
    """As ``csv_of``, for a table that comes in parts. ``unit`` is the greatest ``time_unit`` among them."""
    import pyarrow as pa
    import pyarrow.csv

    def write(file: IO[bytes]) -> None:
        for place, frame in enumerate(frames):
            names, columns, quoting = [as_text(name) for name in frame.columns], [], "none"
            if index and isinstance(frame.index, pd.DatetimeIndex):
                names, columns = ["time", *names], [_times(frame.index, list(_UNITS)[unit])]
            elif index:
                frame, names = frame.reset_index(allow_duplicates=True), ["row", *names]
            for _, column in frame.items():
                if not pd.api.types.is_numeric_dtype(column):
                    column = column.astype("category").map(as_text, na_action="ignore")
                    quoting = "needed" if any(re.search(r'[",\r\n]', str(w)) for w in column.unique()) else quoting
                columns.append(pa.array(column))
            if not place:
                pd.DataFrame(columns=names).to_csv(file, index=False, lineterminator="\n")
            options = pyarrow.csv.WriteOptions(include_header=False, quoting_style=quoting)
            pyarrow.csv.write_csv(pa.table(columns, names=names), file, options)

    return write


def _times(index: pd.DatetimeIndex, unit: str) -> Any:
    """Times as pandas spells them, which Arrow does many times faster."""
    import pyarrow as pa
    import pyarrow.compute as pc

    wall = index.tz_localize(None)
    spelt = pa.array(wall.to_numpy().astype(f"M8[{unit}]")).cast(pa.string())
    if index.tz is None:
        return spelt
    _, firsts, codes = np.unique(wall.asi8 - index.asi8, return_index=True, return_inverse=True)
    offsets = pa.array([index[first].isoformat(timespec="seconds")[19:] for first in firsts], pa.string())
    return pc.binary_join_element_wise(spelt, offsets.take(codes), "")


def json_of(document: Any) -> str:
    return json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False) + "\n"
