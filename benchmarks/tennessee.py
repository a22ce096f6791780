"""Tennessee Eastman (simulated) and its protocol. The files are found through ``FDFRAME_DATA``."""

import os
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import fdframe

TAGS = [f"XMEAS{n}" for n in range(1, 42)] + [f"XMV{n}" for n in range(1, 12)]
TAGS_33 = TAGS[:22] + TAGS[41:]
ONSET = 160
FAULTS_18 = [fault for fault in range(1, 22) if fault not in (3, 9, 15)]


@cache
def _values(name: str) -> np.ndarray:
    values = np.loadtxt(Path(os.environ["FDFRAME_DATA"], "tep", f"{name}.dat"))
    return values.T if name == "d00" else values


def run(name: str) -> pd.DataFrame:
    """One run, such as ``d00``, ``d00_te``, ``d06`` or ``d06_te``."""
    return pd.DataFrame(_values(name), columns=TAGS)


class Rates(NamedTuple):
    """In per cent. False alarms are pooled over the normal rows of the 21 test runs."""

    false_alarms: float
    detection_18: float
    detection_21: float
    by_fault: dict[int, float]


def rates(model: fdframe.Model) -> Rates:
    over = {fault: model.score(run(f"d{fault:02}_te"))["score"].to_numpy() > 1 for fault in range(1, 22)}
    found = {fault: 100 * float(rows[ONSET:].mean()) for fault, rows in over.items()}
    false_alarms = 100 * float(np.mean([rows[:ONSET] for rows in over.values()]))
    return Rates(false_alarms, float(np.mean([found[f] for f in FAULTS_18])), float(np.mean([*found.values()])), found)


if __name__ == "__main__":
    for recipe in sys.argv[1:] or ["default", "mahalanobis", "pca", "dpca"]:
        for training, name in (("long", "d00_te"), ("short", "d00")):
            got = rates(fdframe.fit(recipe, run(name)))
            print(
                f"{recipe}, {training} training: false alarms {got.false_alarms:.2f}%, "
                f"detection {got.detection_18:.1f}% of 18 faults, {got.detection_21:.1f}% of 21"
            )
