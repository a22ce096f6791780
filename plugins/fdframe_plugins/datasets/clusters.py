"""Labelled sets for clustering. Each is fitted on the rows that it labels."""

from typing import ClassVar, Literal

import attrs
import numpy as np

from fdframe.plugin import Case, Floats, Ints, setting
from fdframe_plugins.datasets.downloads import fetch

_LICENCE = "for research use"


def labelled(name: str) -> tuple[Floats, Ints]:
    """``aggregation``, ``aggregation2`` (its classes of 273, 34 and 34 rows), ``compound`` or ``new-thyroid``."""
    if name == "new-thyroid":
        table = np.loadtxt(fetch("clusters/thy.arff")[0], delimiter=",", comments=["%", "@"])
        return table[:, :-1], table[:, -1].astype(np.int64)
    stem = name.removesuffix("2")
    places = fetch(f"clusters/{stem}.data.gz", f"clusters/{stem}.labels0.gz")
    values, labels = np.loadtxt(places[0]), np.loadtxt(places[1], np.int64)
    kept = np.isin(labels, [1, 6, 7]) | (name == stem)
    return values[kept], labels[kept]


def _cases(name: str) -> list[Case]:
    import pandas as pd

    values, labels = labelled(name)
    rows = pd.DataFrame(values, columns=[f"x{j + 1}" for j in range(values.shape[1])])
    return [Case(name, rows, rows, labels=labels)]


@attrs.frozen
class Aggregation:
    """Seven artificial clusters in a plane, some of them joined by bridges."""

    credit: ClassVar[str] = "Gionis, Mannila and Tsaparas, through Gagolewski's collection"
    licence: ClassVar[str] = _LICENCE

    classes: Literal[7, 3] = setting(7, "All the classes, or the three of 273, 34 and 34 rows (Aggregation2).")

    def cases(self, seed: int, /) -> list[Case]:
        return _cases("aggregation" if self.classes == 7 else "aggregation2")


@attrs.frozen
class Compound:
    """Six artificial clusters in a plane, of unlike shapes and densities."""

    credit: ClassVar[str] = "Zahn, through Gagolewski's collection"
    licence: ClassVar[str] = _LICENCE

    def cases(self, seed: int, /) -> list[Case]:
        return _cases("compound")


@attrs.frozen
class NewThyroid:
    """Five real laboratory tests of 215 patients, in three classes of unequal size."""

    credit: ClassVar[str] = "the UCI repository, through Barton's collection"
    licence: ClassVar[str] = _LICENCE

    def cases(self, seed: int, /) -> list[Case]:
        return _cases("new-thyroid")
