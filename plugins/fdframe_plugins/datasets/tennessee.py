"""Tennessee Eastman: a simulated chemical plant, with a row every three minutes and 21 faults."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, Literal

import attrs
import numpy as np

from fdframe.plugin import Case, KnownFault, setting
from fdframe_plugins.datasets.downloads import fetch

if TYPE_CHECKING:
    from pandas import DataFrame

TAGS = [f"XMEAS{n}" for n in range(1, 42)] + [f"XMV{n}" for n in range(1, 12)]
TAGS_33 = TAGS[:22] + TAGS[41:]
"""Without the analysers."""
ONSET = 160
FAULTS = tuple(range(1, 22))
FAULTS_18 = tuple(fault for fault in FAULTS if fault not in (3, 9, 15))
"""Those three leave next to no trace in the tags."""
NORMAL_RUNS = {"long": "d00_te", "short": "d00"}


def runs(*names: str) -> list[DataFrame]:
    """Runs by their files' names: ``d00`` and ``d00_te`` are normal, ``d06`` is faulty, and ``d06_te`` turns so."""
    import pandas as pd

    values = [np.loadtxt(path) for path in fetch(*(f"tep/{name}.dat" for name in names))]
    return [
        pd.DataFrame(one.T if name == "d00" else one, columns=TAGS) for name, one in zip(names, values, strict=True)
    ]


def run(name: str) -> DataFrame:
    return runs(name)[0]


@attrs.frozen
class Tennessee:
    """Tennessee Eastman, a simulated chemical plant. Each test run has 160 normal rows, then 800 of one fault."""

    credit: ClassVar[str] = "Downs and Vogel 1993; the runs of Russell, Chiang and Braatz, University of Illinois"
    licence: ClassVar[str] = "the University of Illinois's open source licence"

    training: tuple[Literal["long", "short"], ...] = setting(
        ("long",), "The normal runs to fit on: long has 960 rows, and short 500."
    )
    faults: tuple[int, ...] = setting(
        FAULTS, "The test runs. 0 is the normal run that is not fitted on.", at_least=0, at_most=21
    )
    tags: Literal[52, 33] = setting(52, "All the tags, or the 33 that are not analysers.")
    library: bool = setting(False, "Give the model another run of each of these faults, as its fault library.")
    upsets: int = setting(
        0,
        "Fit so many times, each with every tag of 10 adjacent training rows moved by 10 deviations.",
        at_least=0,
        at_most=100,
    )

    def check(self, _: object) -> None:
        for name, chosen in (("training", self.training), ("faults", self.faults)):
            if not chosen or len(set(chosen)) < len(chosen):
                raise ValueError(f"{name} must name at least one run, and none twice")
        if 0 in self.faults and len(self.training) == len(NORMAL_RUNS):
            raise ValueError("both normal runs are fitted on, so none is left to be the test run 0")

    def cases(self, seed: int, /) -> list[Case]:
        spare = NORMAL_RUNS["long" if "short" in self.training else "short"]
        normal = [NORMAL_RUNS[name] for name in self.training]
        tests = {fault: f"d{fault:02}_te" if fault else spare for fault in self.faults}
        examples = {f"fault {fault}": f"d{fault:02}" for fault in self.faults if fault and self.library}
        names = [*normal, *tests.values(), *examples.values()]
        rows = {name: one if self.tags == 52 else one[TAGS_33] for name, one in zip(names, runs(*names), strict=True)}
        first, *others = (rows[name] for name in normal)
        draws = {f", upset {k + 1}": _upset(first, np.random.default_rng([seed, k])) for k in range(self.upsets)}
        library = {fault: rows[name] for fault, name in examples.items()}
        return [
            Case(
                (f"fault {fault}" if fault else "normal") + suffix,
                training,
                rows[name],
                (KnownFault(f"fault {fault}", ONSET, len(rows[name])),) if fault else (),
                further_training=tuple(others),
                library=library,
            )
            for suffix, training in (draws or {"": first}).items()
            for fault, name in tests.items()
        ]


def _upset(normal: DataFrame, rng: np.random.Generator) -> DataFrame:
    rows, first = normal.copy(), int(rng.integers(len(normal) - 10))
    rows.iloc[first : first + 10] += 10 * rows.std() * rng.choice([-1, 1], rows.shape[1])
    return rows
