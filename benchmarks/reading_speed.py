"""Reading simulated exports beside ``pandas.read_csv``: time, peak memory, and growth in the long layout."""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import fdframe
from benchmarks.timing import race
from fdframe.model.audit import audit

YEAR = 525_600
# Arrow's memory is hidden from tracemalloc, so a fresh process reports its own high-water mark (Linux).
_PEAK = """
import re, sys, fdframe.reading
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
before = peak()
table = fdframe.reading.read(sys.argv[1]).memory_usage().sum()
grown = peak() - before
print(f"  peak memory {grown / 1e6:.0f} MB, {grown / table:.2f}x the table's {table / 1e6:.0f} MB")
"""


def simulated(rows: int, tags: int) -> tuple[pd.DatetimeIndex, dict[str, np.ndarray]]:
    rng = np.random.default_rng(0)
    times = pd.date_range("2025-01-01", periods=rows, freq="min")
    return times, {f"tag{j}": (rng.normal(size=rows) * 10 + 5 * j).round(3) for j in range(tags)}


def write(path: Path, columns: dict[str, object], separator: str = ",") -> Path:
    options = pyarrow.csv.WriteOptions(delimiter=separator, quoting_style="none")
    pyarrow.csv.write_csv(pa.table(columns), path, options)
    return path


def memory(path: Path) -> None:
    sys.stdout.flush()
    subprocess.run([sys.executable, "-c", _PEAK, path], check=True)


def wide(folder: Path, rows: int, tags: int, rounds: int) -> None:
    times, values = simulated(rows, tags)
    path = write(folder / "clean.csv", {"time": times.astype(str), **values})
    peer = partial(pd.read_csv, path, index_col=0, parse_dates=True)
    race(f"clean, {rows:,} x {tags}", partial(fdframe.read, path), peer, "pandas.read_csv", rounds)
    if rows * tags < 10**7:
        return
    memory(path)
    frame, began = fdframe.read(path), time.process_time()
    audit(frame)
    print(f"  audit {time.process_time() - began:.2f} s of CPU")


def messy(folder: Path, rows: int, tags: int) -> None:
    """Semicolons, decimal commas, day-first dates, and status words in every tenth tag."""
    times, values = simulated(rows, tags)
    columns: dict[str, object] = {"time": times.strftime("%d/%m/%Y %H:%M"), **values}
    for tag in list(values)[::10]:
        columns[tag] = np.where(np.arange(rows) % 5000 == 4999, "Bad", values[tag].astype(str))
    path = write(folder / "messy.csv", columns, ";")
    path.write_bytes(path.read_bytes().replace(b".", b","))
    told = {"sep": ";", "decimal": ",", "na_values": ["Bad"], "date_format": "%d/%m/%Y %H:%M"}
    peer = partial(pd.read_csv, path, index_col=0, parse_dates=True, **told)
    assert np.allclose(fdframe.read(path), peer(), equal_nan=True), "the two must read the same values"
    race(f"messy, {rows:,} x {tags}", partial(fdframe.read, path), peer, "pandas.read_csv, told the format", 2)
    memory(path)


def long(folder: Path, rows: int, tags: int) -> None:
    times, values = simulated(rows, tags)
    columns = {
        "tag": pa.array(list(values)).take(np.repeat(np.arange(tags), rows)),
        "time": pa.array(times.astype(str)).take(np.tile(np.arange(rows), tags)),
        "value": np.concatenate(list(values.values())),
        "quality": np.full(rows * tags, 192),
    }
    path = write(folder / "long.csv", columns)

    def pivoted() -> pd.DataFrame:
        return pd.read_csv(path, parse_dates=["time"]).pivot(index="time", columns="tag", values="value")

    race(f"long, {rows * tags:,} rows", partial(fdframe.read, path), pivoted, "pandas.read_csv and pivot", 1)
    memory(path)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        wide(Path(name), 1_000, 20, 20)
        wide(Path(name), YEAR, 100, 2)
        messy(Path(name), YEAR, 100)
        for length in (10_000, 40_000, 160_000):
            long(Path(name), length, 100)
