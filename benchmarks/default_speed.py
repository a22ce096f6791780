"""Fitting and scoring with ``default``, beside ``pandas.read_csv`` on the same table. The rows are simulated."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from scipy.signal import lfilter

import fdframe

Result = TypeVar("Result")


def plant(rows: int, tags: int, memory: float) -> pd.DataFrame:
    """Ten hidden factors with this autocorrelation. A slow plant counts as changing load, which is more work."""
    rng = np.random.default_rng(0)
    factors = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=(rows, 10)), axis=0)
    mixing = rng.normal(size=(10, tags)) * np.geomspace(1, 0.1, 10)[:, None]
    values = (100 + factors @ mixing + 0.1 * rng.normal(size=(rows, tags))).round(4)
    return pd.DataFrame(values, pd.date_range("2026-01-01", periods=rows, freq="min")).add_prefix("t")


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    began = time.perf_counter()
    return work(), time.perf_counter() - began


def compare(rows: int, tags: int, memory: float) -> None:
    data = plant(rows, tags, memory)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "plant.csv")
        pyarrow.csv.write_csv(pa.Table.from_pandas(data, preserve_index=False), path)
        reading = min(timed(lambda: pd.read_csv(path))[1] for _ in range(2))
    model, fitting = timed(lambda: fdframe.fit("default", data))
    scoring = min(timed(lambda: model.score(data))[1] for _ in range(2))
    stream, some = model.stream(), data.to_numpy()[:1000]
    pushing = timed(lambda: [stream.push(row) for row in some])[1] / len(some)
    print(
        f"{rows:,} x {tags}, autocorrelation {memory}: read_csv {reading:.2f} s, "
        f"fit {fitting:.2f} s ({fitting / reading:.1f}x), score {scoring:.2f} s ({scoring / reading:.1f}x), "
        f"one row {pushing * 1e6:.0f} us",
        flush=True,
    )


if __name__ == "__main__":
    warm = plant(2000, 20, 0.998)
    fdframe.fit("default", warm).score(warm)  # Loads the compiled loops.
    for shape in (2_000, 50), (525_600, 100), (20_000, 1_000):
        for memory in 0.5, 0.998:
            compare(*shape, memory)
