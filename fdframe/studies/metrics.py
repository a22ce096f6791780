"""The metrics. Each cell gives a part and a whole, so that cells pool by adding both."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal

import attrs
import numpy as np

from fdframe.contract.protocols import Case
from fdframe.contract.table import Bools, Floats, Ints

Ratio = tuple[float, float]


@attrs.frozen
class Metric:
    title: str
    task: Literal["detection", "diagnosis", "clustering", "structure", "cost"]
    better: int
    """1 if more is better, -1 if less is, and 0 if neither."""
    unit: str = "%"
    """A metric in % is a share from 0 to 1, which tables for reading show in per cent."""

    @property
    def heading(self) -> str:
        return f"{self.title}, {self.unit}" if self.unit else self.title

    @property
    def bounds(self) -> tuple[float, float]:
        return (-1.0, 1.0) if self.title == "ARI" else (0.0, 1.0 if self.unit == "%" else math.inf)

    def shown(self, value: float) -> str:
        if math.isnan(value):
            return "–"
        if self.unit == "%":
            return f"{100 * value:.{2 if 0 < abs(value) < 0.01 else 1}f}"
        if self.title == "ARI":
            return f"{value:.3f}"
        return f"{value:.1f}" if abs(value) >= 10 or self.task != "cost" else f"{value:.2g}"


METRICS = {
    "detection": Metric("Detection", "detection", 1),
    "false_alarms": Metric("False alarms", "detection", -1),
    "false_events": Metric("False events", "detection", -1, "in 1,000 rows"),
    "detection_at_equal_rate": Metric("Detection at an equal rate*", "detection", 1),
    "f1": Metric("F1", "detection", 1),
    "errors": Metric("Wrong rows", "detection", -1),
    "delay": Metric("Delay", "detection", -1, "rows"),
    "events_found": Metric("Events found", "detection", 1),
    "unjudged": Metric("Unjudged", "detection", -1),
    "isolation": Metric("Isolation", "diagnosis", 1),
    "exact_isolation": Metric("Exact isolation", "diagnosis", 1),
    "naming": Metric("Naming", "diagnosis", 1),
    "best_match": Metric("Best match", "diagnosis", 1),
    "root_cause": Metric("Root cause", "diagnosis", 1),
    "ari": Metric("ARI", "clustering", 1, ""),
    "worst_class_f1": Metric("F1 of the worst class", "clustering", 1),
    "clusters": Metric("Clusters", "clustering", 0, ""),
    "wrong_edges": Metric("Wrong edges", "structure", -1, ""),
    "fit_seconds": Metric("Fit", "cost", -1, "s"),
    "score_seconds": Metric("Score", "cost", -1, "s"),
    "peak_memory": Metric("Peak memory", "cost", -1, "MB"),
}
EQUAL_RATE_MARK = "* Uses test rows: each model's limit is moved until at most {:g}% of its normal test rows exceed it."


@attrs.frozen(eq=False)
class Truth:
    """Which of a case's test rows are judged, and which of those are faulty."""

    normal: Bools
    faulty: Bools
    spans: tuple[tuple[str, int, int], ...]

    @classmethod
    def of(cls, case: Case) -> Truth:
        judged = np.ones(len(case.test), bool) if case.judged is None else np.asarray(case.judged, bool)
        faulty = np.zeros(len(judged), bool)
        for fault in case.faults:
            faulty[fault.start : fault.stop] = True
        spans = tuple((one.name, one.start, one.stop) for one in case.faults if judged[one.start : one.stop].any())
        return cls(judged & ~faulty, judged & faulty, spans)


def detection_metrics(scores: Floats, truth: Truth, consecutive: int) -> dict[str, Ratio]:
    """Row by row: finding a fault once earns none of its other rows. A row without a score is not an exceedance."""
    over = scores > 1
    caught = over & truth.faulty
    hits, false = int(caught.sum()), int((over & truth.normal).sum())
    faulty, normal = int(truth.faulty.sum()), int(truth.normal.sum())
    firsts = [first_run(caught[start:stop], consecutive) for _, start, stop in truth.spans]
    delays = [first for first in firsts if first is not None]
    return {
        "detection": (hits, faulty),
        "false_alarms": (false, normal),
        "f1": (2 * hits, hits + false + faulty),
        "errors": (false + faulty - hits, faulty + normal),
        "delay": (sum(delays), len(delays)),
        "events_found": (len(delays), len(firsts)),
        "unjudged": (int(np.isnan(scores[truth.faulty | truth.normal]).sum()), faulty + normal),
    }


def false_events(alarm: Bools, truth: Truth) -> Ratio:
    """Alarms raised on normal rows, for each 1,000 of them. ``alarm`` may begin before the test rows do."""
    raised = np.diff(alarm, prepend=False) & alarm
    return int((raised[-len(truth.normal) :] & truth.normal).sum()), int(truth.normal.sum()) / 1000


def first_run(over: Bools, length: int) -> int | None:
    """Where the first ``length`` exceedances in a row begin."""
    counts = np.cumsum(np.r_[0, over])
    starts = np.flatnonzero(counts[length:] - counts[:-length] == length)
    return int(starts[0]) if len(starts) else None


def limits_at(normal: Floats, rates: Sequence[float]) -> Floats:
    """For each rate, the lowest limit that at most that share of these scores exceed."""
    falling = np.sort(np.where(np.isnan(normal), -np.inf, normal))[::-1]
    return np.asarray(falling[np.floor(np.array(rates) * len(normal) + 1e-9).astype(int)])


def cluster_metrics(labels: Ints, truth: Ints) -> dict[str, Ratio]:
    """Hubert and Arabie's adjusted Rand index, in which "cannot tell" counts as one more cluster."""
    found, columns = np.unique(labels, return_inverse=True)
    rows = np.unique(truth, return_inverse=True)[1]
    cells, both = np.unique(rows * len(found) + columns, return_counts=True)
    row, column = np.divmod(cells, len(found))
    true_sizes, sizes = np.bincount(rows), np.bincount(columns)
    agreed, in_truth, in_found, every = (
        float(np.sum(count * (count - 1.0) / 2)) for count in (both, true_sizes, sizes, np.array(len(labels)))
    )
    by_chance = in_truth * in_found / max(every, 1)
    room = (in_truth + in_found) / 2 - by_chance
    best = np.zeros(len(true_sizes))  # ARI hides a lost small class, and this does not.
    np.maximum.at(best, row, (found[column] >= 0) * 2 * both / (true_sizes[row] + sizes[column]))
    return {
        "ari": ((agreed - by_chance) / room if room else 1.0, 1),
        "worst_class_f1": (float(best.min()), 1),
        "clusters": (int(np.count_nonzero(found >= 0)), 1),
    }
