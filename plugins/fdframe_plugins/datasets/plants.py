"""Public plant records under their protocols, and a plain function for each that gives one record."""

from __future__ import annotations

from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, ClassVar, Literal

import attrs
import numpy as np

from fdframe.plugin import Bools, Case, KnownFault, setting
from fdframe_plugins.datasets.downloads import facts, fetch, manifest

if TYPE_CHECKING:
    from pandas import DataFrame

CRACKER_FAULTS = {
    "CAB_valveLeak": (19,),
    "deltaP_increase": (4, 21, 23),
    "UAf_decrease": (8, 28),
    "condEff_decrease": (18, 27, 34),
    "Fhn_sensorDrift": (36,),
}
"""Each fault's file, and the columns that its author plots for it. Column 0 is the minute."""
CRACKER_LAST_ROWS = 200
WINDOW_STEP = 1000


def _records(*folders: str) -> dict[str, Path]:
    """The files in these folders, by their names within the data set. Numbers stand in their own order."""
    names = [
        name
        for folder in folders
        for name in sorted(manifest(), key=lambda name: (PurePosixPath(name).stem.zfill(9), name))
        if name.startswith(f"{folder}/")
    ]
    return {name.partition("/")[2].removesuffix(".csv"): path for name, path in zip(names, fetch(*names), strict=True)}


def _rows_between(rows: DataFrame, start: str, stop: str) -> Bools:
    return np.asarray((rows.index >= start) & (rows.index < stop))


def _stretches(name: str, faulty: Bools) -> tuple[KnownFault, ...]:
    ends = np.flatnonzero(np.diff(faulty, prepend=False, append=False)).reshape(-1, 2)
    return tuple(KnownFault(name, start, stop) for start, stop in ends.tolist())


def skab_record(name: str) -> DataFrame:
    """One record, such as ``valve1/0`` or ``anomaly-free/anomaly-free``, with its label columns."""
    import pandas as pd

    return pd.read_csv(fetch(f"skab/{name}.csv")[0], sep=";", index_col="datetime", parse_dates=True)


@attrs.frozen
class Skab:
    """34 records of a real pump rig. Each is fitted on its first 400 rows, and judged on the rest."""

    credit: ClassVar[str] = "SKAB, by Katser and Kozitsin"
    licence: ClassVar[str] = "GPL-3.0"

    def cases(self, seed: int, /) -> list[Case]:
        cases = []
        for name in _records("skab/valve1", "skab/valve2", "skab/other"):
            record = skab_record(name)
            rows, faulty = record.drop(columns=["anomaly", "changepoint"]), record["anomaly"].to_numpy() > 0
            cases.append(Case(name, rows.iloc[:400], rows.iloc[400:], _stretches("anomaly", faulty[400:])))
        return cases


def petrobras_export() -> DataFrame:
    """The whole export. Status words are missing cells."""
    import pandas as pd

    rows = pd.read_csv(fetch("petrobras/real_process_data.csv")[0], index_col=0, parse_dates=True)
    return pd.DataFrame({tag: pd.to_numeric(column, errors="coerce") for tag, column in rows.items()})


@attrs.frozen
class Petrobras:
    """A real historian export of 108 tags: a week to fit on, a normal day, and a fault of three hours."""

    credit: ClassVar[str] = "Petrobras, through BibMon"
    licence: ClassVar[str] = "Apache-2.0 and CC BY 4.0"

    def cases(self, seed: int, /) -> list[Case]:
        rows = petrobras_export()
        training = rows[_rows_between(rows, "2017-12-24 12:00", "2018-01-01")]
        test = rows[_rows_between(rows, "2018-01-01", "2018-01-02 09:00")]  # Later rows hold unlabelled upsets.
        faulty = _rows_between(test, "2018-01-02 06:00", "2018-01-02 09:00")
        fault = KnownFault("tag100 falls to its floor", int(faulty.argmax()), len(test), ("tag100",))
        return [
            Case("export", training, test, (fault,), judged=faulty | _rows_between(test, "2018-01-01", "2018-01-02"))
        ]


def well_record(name: str) -> DataFrame:
    """One record, such as ``1/WELL-00006_20170802123000``, with its label column ``class``."""
    import pandas as pd

    return pd.read_csv(fetch(f"wells/{name}.csv")[0], index_col="timestamp", parse_dates=True)


@attrs.frozen
class Wells:
    """12 events in real offshore oil wells. Each record is fitted on the first 60% of its normal rows.

    Each event comes last, so a mere clock would do well: read the result beside the quiet windows.
    """

    credit: ClassVar[str] = "the 3W data set, version 1, by Vargas and others, Petrobras"
    licence: ClassVar[str] = "CC BY 4.0"

    def cases(self, seed: int, /) -> list[Case]:
        cases = []
        for name in sorted(_records("wells")):
            rows = well_record(name)
            label = rows.pop("class").to_numpy(float)
            normal = np.flatnonzero(label == 0)
            first = normal[int(0.6 * len(normal))]
            faulty = np.flatnonzero(label[first:] > 0)
            event = KnownFault(f"class {name.partition('/')[0]}", int(faulty[0]), int(faulty[-1]) + 1)
            cases.append(Case(name, rows.iloc[:first], rows.iloc[first:], (event,), judged=~np.isnan(label[first:])))
        return cases


def batadal_file(name: str) -> DataFrame:
    """``dataset03``, ``dataset04`` or ``test_dataset``, without its partial labels."""
    import pandas as pd

    (path,) = fetch(f"batadal/BATADAL_{name}.{'zip' if name == 'test_dataset' else 'csv'}")
    rows = pd.read_csv(path, skipinitialspace=True, index_col="DATETIME")
    rows.index = pd.to_datetime(rows.index, format="%d/%m/%y %H")
    return rows.drop(columns="ATT_FLAG", errors="ignore")


@attrs.frozen
class Batadal:
    """A simulated water network: a normal year, then 14 events in two files that are rounded more coarsely."""

    credit: ClassVar[str] = "BATADAL, by Taormina and others; the events' times are model-transcribed from their tables"
    licence: ClassVar[str] = "CC BY 4.0"

    def cases(self, seed: int, /) -> list[Case]:
        training, cases = batadal_file("dataset03"), []
        for name in ("dataset04", "test_dataset"):
            rows, faults = batadal_file(name), list[KnownFault]()
            for event in facts("batadal_events.csv"):
                during = (rows.index >= event["start"]) & (rows.index <= event["end_inclusive"])
                faults += _stretches(f"event {event['id']}", np.asarray(during))
            cases.append(Case(name, training, rows, tuple(faults)))
        return cases


def cracker_run(name: str) -> DataFrame:
    """One run, such as ``NOC_stableFeedFlow``. Its signals are named by their columns, ``s1`` to ``s46``."""
    import pandas as pd

    rows = pd.read_csv(fetch(f"fccu/{name}_outputs.csv")[0], header=None).iloc[:, 1:]
    return rows.set_axis([f"s{j}" for j in rows.columns], axis=1)


@attrs.frozen
class Cracker:
    """A simulated catalytic cracker with five faults, for isolation from the last 200 rows of each.

    The onsets are not published, so no row counts towards a rate.
    """

    credit: ClassVar[str] = "Ankur Kumar, on the model of Santander and others"
    licence: ClassVar[str] = "MIT"

    def cases(self, seed: int, /) -> list[Case]:
        training, cases = cracker_run("NOC_stableFeedFlow"), []
        for name, signals in CRACKER_FAULTS.items():
            rows = cracker_run(name)
            fault = KnownFault(name, len(rows) - CRACKER_LAST_ROWS, len(rows), tuple(f"s{j}" for j in signals))
            cases.append(Case(name, training, rows, (fault,), judged=np.zeros(len(rows), bool)))
        return cases


@attrs.frozen
class QuietWindows:
    """Normal rows alone, for false alarms: fit on some, judge the next, and move on by 1,000 rows."""

    plant: Literal["cracker", "pump", "water"] = setting(
        "pump", "The simulated cracker under a varying feed, SKAB's real pump rig, or BATADAL's simulated network."
    )

    @property
    def _source(self) -> type[Cracker | Skab | Batadal]:
        return Cracker if self.plant == "cracker" else Skab if self.plant == "pump" else Batadal

    @property
    def credit(self) -> str:
        return self._source.credit

    @property
    def licence(self) -> str:
        return self._source.licence

    def cases(self, seed: int, /) -> list[Case]:
        if self.plant == "cracker":
            rows, fitted, judged = cracker_run("NOC_varyingFeedFlow"), 2000, 1000
        elif self.plant == "pump":
            rows, fitted, judged = skab_record("anomaly-free/anomaly-free"), 1000, 500
        else:
            rows, fitted, judged = batadal_file("dataset03"), 1000, 500
        return [
            Case(f"from row {first}", rows.iloc[first:][:fitted], rows.iloc[first + fitted :][:judged])
            for first in range(0, len(rows) - fitted - judged + 1, WINDOW_STEP)
        ]
