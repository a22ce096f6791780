"""The data sets on which detectors are measured, each as trials under its protocol.

Public files are found through ``FDFRAME_DATA``. A limit never sees a judged row.
"""

import os
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks import tennessee
from fdframe_plugins.residual_bank.load_steps import LoadSteps

NORMAL, FAULTY, UNJUDGED = 0, 1, -1

CRACKER_FAULTS = {
    "CAB_valveLeak": (19,),
    "deltaP_increase": (4, 21, 23),
    "UAf_decrease": (8, 28),
    "condEff_decrease": (18, 27, 34),
    "Fhn_sensorDrift": (36,),
}
"""Each fault's file, and the signals that its author plots for it, counted from 0 with the minute left out."""


class Run(NamedTuple):
    """Rows to monitor, and for each ``NORMAL``, ``FAULTY`` or ``UNJUDGED``."""

    name: str
    rows: pd.DataFrame
    truth: np.ndarray


class Trial(NamedTuple):
    """One fit, and the runs that it is tried on."""

    training: pd.DataFrame | list[pd.DataFrame]
    runs: Sequence[Run]


def _path(*parts: str) -> Path:
    return Path(os.environ["FDFRAME_DATA"], *parts)


def _after(name: str, rows: pd.DataFrame, faulty: np.ndarray, training: int) -> Trial:
    """Fit on a record's first rows, monitor all of it, and judge the rest."""
    truth = np.where(np.arange(len(rows)) < training, UNJUDGED, faulty).astype(int)
    return Trial(rows.iloc[:training], [Run(name, rows, truth)])


def tennessee_eastman(*training: str, upset: bool = False, seed: int = 0) -> Iterator[Trial]:
    """The 21 test runs. ``upset`` moves every tag of 10 adjacent training rows by 10 deviations, up or down."""
    normal = [tennessee.run(name) for name in training]
    if upset:
        rng, rows = np.random.default_rng(seed), normal[0].copy()
        first = int(rng.integers(len(rows) - 10))
        rows.iloc[first : first + 10] += 10 * rows.std() * rng.choice([-1, 1], rows.shape[1])
        normal[0] = rows
    truth = (np.arange(960) >= tennessee.ONSET).astype(int)
    yield Trial(normal, [Run(str(fault), tennessee.run(f"d{fault:02}_te"), truth) for fault in range(1, 22)])


def _skab_record(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep=";", index_col="datetime", parse_dates=True)


def skab() -> Iterator[Trial]:
    """Each of the pump rig's 34 records, fitted on its first 400 rows."""
    for folder in ("valve1", "valve2", "other"):
        for path in sorted(_path("skab", folder).glob("*.csv"), key=lambda path: int(path.stem)):
            record = _skab_record(path)
            rows = record.drop(columns=["anomaly", "changepoint"])
            yield _after(f"{folder}/{path.stem}", rows, record["anomaly"].to_numpy(), 400)


def _water(name: str) -> pd.DataFrame:
    rows = pd.read_csv(_path("batadal", name), skipinitialspace=True, index_col="DATETIME")
    rows.index = pd.to_datetime(rows.index, format="%d/%m/%y %H")
    return rows.drop(columns="ATT_FLAG", errors="ignore")


def batadal() -> Iterator[Trial]:
    """A year of a simulated water network, and its two test files, which are rounded more coarsely."""
    events = pd.read_csv(_path("batadal", "events.csv"), parse_dates=["start", "end_inclusive"])
    runs = []
    for name in ("BATADAL_dataset04.csv", "BATADAL_test_dataset.zip"):
        rows = _water(name)
        during = [(rows.index >= event.start) & (rows.index <= event.end_inclusive) for event in events.itertuples()]
        runs.append(Run(name, rows, np.any(during, axis=0).astype(int)))
    yield Trial(_water("BATADAL_dataset03.csv"), runs)


def wells() -> Iterator[Trial]:
    """Each of 12 oil well records, fitted on the first 60% of its normal rows."""
    for path in sorted(_path("wells").glob("*/*.csv")):
        record = pd.read_csv(path, index_col="timestamp", parse_dates=True)
        label = record.pop("class").to_numpy()
        normal = np.flatnonzero(label == 0)
        truth = np.where(np.isnan(label), UNJUDGED, label > 0)
        yield _after(f"{path.parent.name}/{path.stem}", record, truth, normal[int(0.6 * len(normal))])


def petrobras() -> Iterator[Trial]:
    """A historian export with a normal day and a three-hour fault. Status words are missing cells."""
    rows = pd.read_csv(_path("petrobras", "real_process_data.csv"), index_col=0, parse_dates=True)
    rows = rows.apply(pd.to_numeric, errors="coerce")

    def within(start: str, stop: str) -> np.ndarray:
        return np.asarray((rows.index >= start) & (rows.index < stop))

    judged = [within("2018-01-01", "2018-01-02"), within("2018-01-02 06:00", "2018-01-02 09:00")]
    truth = np.select(judged, [NORMAL, FAULTY], UNJUDGED)
    yield Trial(rows[within("2017-12-24 12:00", "2018-01-01")], [Run("export", rows, truth)])


@cache
def cracker_run(name: str) -> pd.DataFrame:
    """One run of the simulated catalytic cracker. Its signals are named ``s0`` to ``s45``."""
    rows = pd.read_csv(_path("fccu", f"{name}_outputs.csv"), header=None).iloc[:, 1:]
    return rows.set_axis([f"s{j}" for j in range(rows.shape[1])], axis=1)


def cracker() -> Iterator[Trial]:
    """Five faults, whose onsets are not published, so no row is judged."""
    runs = [Run(name, rows := cracker_run(name), np.full(len(rows), UNJUDGED)) for name in CRACKER_FAULTS]
    yield Trial(cracker_run("NOC_stableFeedFlow"), runs)


def quiet_windows(plant: str) -> Iterator[Trial]:
    """Normal rows alone of the ``cracker``, ``pump`` or ``water`` plant, in windows 1,000 rows apart."""
    if plant == "cracker":
        rows, training, judged = cracker_run("NOC_varyingFeedFlow"), 2000, 1000
    elif plant == "pump":
        rows, training, judged = _skab_record(_path("skab", "anomaly-free", "anomaly-free.csv")), 1000, 500
    else:
        rows, training, judged = _water("BATADAL_dataset03.csv"), 1000, 500
    size = training + judged
    for first in range(0, len(rows) - size + 1, 1000):
        yield _after(f"from row {first}", rows.iloc[first : first + size], np.zeros(size), training)


def load_steps(fault: str, plants: int = 96, seed: int = 0) -> Iterator[Trial]:
    """Simulated plants that change load, with the fault ``none``, ``one_tag``, ``ramp`` or ``three_tags``."""
    for case in LoadSteps(fault, plants).cases(seed):
        rows, training = pd.concat([case.training, case.test]), len(case.training)
        faulty = np.zeros(len(rows))
        for known in case.faults:
            faulty[training + known.start : training + known.stop] = FAULTY
        yield _after(case.name, rows, faulty, training)
