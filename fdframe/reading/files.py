"""Reads a historian's CSV export."""

import csv
import io
import os
from pathlib import Path

import pandas as pd
from charset_normalizer import from_bytes

from fdframe.errors import DataError


def read(path: str | os.PathLike[str]) -> pd.DataFrame:
    """The file as a DataFrame: one column a tag, indexed by time when the file has times."""
    try:
        raw = Path(path).read_bytes()
    except OSError as error:
        raise DataError(f"cannot open {path}: {error.strerror}; check the path") from None
    text = str(from_bytes(raw, cp_isolation=["utf_8", "utf_16", "gb18030", "cp1252"]).best() or "")
    if not text.strip():
        raise DataError(f"{path} is empty; export it again")
    try:
        separator = csv.Sniffer().sniff(text.partition("\n")[0], ",;\t").delimiter
    except csv.Error:
        separator = ","
    frame: pd.DataFrame = pd.read_csv(io.StringIO(text), sep=separator, low_memory=False)
    if not pd.api.types.is_numeric_dtype(frame.iloc[:, 0]):
        times = pd.to_datetime(frame.iloc[:, 0], format="ISO8601", errors="coerce")
        if times.notna().all():
            frame = frame.iloc[:, 1:].set_axis(pd.DatetimeIndex(times, name="time"))
    frame = pd.DataFrame(frame.apply(pd.to_numeric, errors="coerce").astype(float))
    frame.attrs = {"source": Path(path).name, "units": {}, "notes": []}
    return frame
