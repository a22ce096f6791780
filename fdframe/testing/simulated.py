"""A small simulated plant for tests and first trials."""

import numpy as np
import pandas as pd

FACTORS, MEMORY, NOISE = 3, 0.5, 0.2
MODES_APART = 8.0


def plant(rows: int = 600, tags: int = 8, seed: int = 0, modes: int = 1) -> pd.DataFrame:
    """Normal rows a minute apart, of ``tag0``, ``tag1``, ... Every seed gives a new run of the same plant.

    Three hidden factors drive the tags. With several ``modes``, the plant spends an equal stretch in each, and
    ``attrs["modes"]`` lists each row's.
    """
    fixed, rng = np.random.default_rng(tags), np.random.default_rng([seed, tags])
    factors = rng.normal(size=(rows, FACTORS))
    for row in range(1, rows):
        factors[row] = MEMORY * factors[row - 1] + np.sqrt(1 - MEMORY**2) * factors[row]
    values = factors @ fixed.normal(size=(FACTORS, tags)) + NOISE * rng.normal(size=(rows, tags))
    mode = np.arange(rows) * modes // max(rows, 1)
    values += 200 + 10 * np.arange(tags) + MODES_APART * fixed.normal(size=(modes, tags))[mode]
    index = pd.date_range("2026-01-01", periods=rows, freq="min", name="time")
    frame = pd.DataFrame(values, index, [f"tag{j}" for j in range(tags)])
    if modes > 1:
        frame.attrs["modes"] = mode.tolist()
    return frame
