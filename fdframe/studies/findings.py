"""A finished study."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import attrs
import pandas as pd

from fdframe.errors import counted
from fdframe.studies.study import Study
from fdframe.studies.tally import CELL


@attrs.frozen(eq=False, repr=False)
class Comparison:
    """What ``compare`` found. Shares run from 0 to 1."""

    study: Study
    counts: pd.DataFrame
    """As ``results``, with the ``part`` and the ``whole`` whose ratio each value is."""
    summary: pd.DataFrame
    """Each recipe on each data set, pooled over cases and seeds, with its interval and rank."""
    comparisons: pd.DataFrame
    """Differences between two recipes, paired by case."""
    failures: pd.DataFrame
    """The cells that gave nothing, and why."""
    by_fault: pd.DataFrame
    curves: pd.DataFrame
    record: Mapping[str, Any]
    """Versions, seeds, recipes, data hashes and credits."""
    ran: int
    reused: int
    """How many cells were run, and how many did not need to be."""

    @property
    def results(self) -> pd.DataFrame:
        """``recipe``, ``dataset``, ``case``, ``seed``, ``metric`` and ``value``, wherever a metric is defined."""
        return self.counts.loc[self.counts["whole"] > 0, [*CELL, "metric", "value"]].reset_index(drop=True)

    def __repr__(self) -> str:
        cells = counted(self.ran + self.reused, "cell")
        return f"<fdframe.Comparison {self.study.name}: {cells}, {len(self.failures):,} failed>"
