"""From cells' outcomes to the long table, its pooled summary, and the paired comparisons."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np
import pandas as pd

from fdframe.studies import intervals
from fdframe.studies.cases import Trial
from fdframe.studies.measuring import Outcome
from fdframe.studies.metrics import METRICS, detection_metrics, limits_at
from fdframe.studies.plan import Fit, Plan
from fdframe.studies.study import ALWAYS, MAHALANOBIS, Study

CELL = ["recipe", "dataset", "case", "seed"]
CURVE_RATES = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5)
ALL_PAIRS_UP_TO = 30
"""Of more recipes than this, each is compared only with the first and with the floors."""


@attrs.define
class Tally:
    """Takes each fit's outcomes as they come, so that no more than one fit's scores are in memory."""

    study: Study
    plan: Plan
    _values: list[tuple[Any, ...]] = attrs.field(factory=list)
    _failures: list[tuple[Any, ...]] = attrs.field(factory=list)
    _faults: list[tuple[Any, ...]] = attrs.field(factory=list)
    _curves: dict[tuple[str, str], Any] = attrs.field(factory=dict)

    def add(self, fit: Fit, outcomes: Mapping[str, Outcome]) -> None:
        groups: dict[tuple[str, str], list[tuple[Trial, Outcome]]] = {}
        for variant, trial, key in fit.uses:
            if outcomes[key].failure:
                self._failures.append((variant.name, trial.dataset, trial.case.name, trial.seed, outcomes[key].failure))
            else:
                groups.setdefault((variant.name, trial.dataset), []).append((trial, outcomes[key]))
        for (recipe, dataset), cells in groups.items():
            normal = [one.scores[trial.truth.normal] for trial, one in cells if one.scores is not None]
            rates = (self.study.settings.rate, *CURVE_RATES)
            limits = limits_at(np.concatenate(normal), rates) if sum(map(len, normal)) else None
            for trial, outcome in cells:
                ratios, truth, scores = dict(outcome.ratios), trial.truth, outcome.scores
                if scores is not None:
                    ratios |= detection_metrics(scores, truth, self.study.settings.consecutive)
                    for name, start, stop in truth.spans:
                        rows = scores[start:stop][truth.faulty[start:stop]]
                        fault = name if name == trial.case.name or len(truth.spans) > 1 else trial.case.name
                        self._faults.append((recipe, dataset, name, fault, np.count_nonzero(rows > 1), len(rows)))
                if scores is not None and limits is not None:
                    faulty = scores[truth.faulty]
                    counts = np.array([*(np.count_nonzero(faulty > limit) for limit in limits), len(faulty)])
                    ratios["detection_at_equal_rate"] = (counts[0], len(faulty))
                    self._curves[recipe, dataset] = self._curves.get((recipe, dataset), 0) + counts[1:]
                cell = (recipe, dataset, trial.case.name, trial.seed, trial.tested_on)
                self._values += [(*cell, name, *ratios[name]) for name in self.study.metrics if name in ratios]

    def _ordered(self, frame: pd.DataFrame) -> pd.DataFrame:
        """In the study's own order, whichever cell finished first."""
        orders: dict[str, Any] = {
            "recipe": [variant.name for variant in self.study.variants],
            "dataset": [entry.name for entry in self.study.data],
            "case": [(trial.dataset, trial.case.name) for trial in self.plan.trials],
            "seed": self.study.settings.seeds,
            "metric": self.study.metrics,
        }
        keys = []
        for column, order in orders.items():
            if column in frame:
                place = {value: i for i, value in enumerate(dict.fromkeys(order))}
                values = frame[column].tolist()
                pairs = zip(frame["dataset"].tolist(), values, strict=True)
                keys.append([place[value] for value in (pairs if column == "case" else values)])
        return frame.iloc[np.lexsort(keys[::-1])].reset_index(drop=True)

    def values(self) -> pd.DataFrame:
        """A row for each cell and metric. ``unit`` tells which cells saw the same test rows."""
        frame = pd.DataFrame(self._values, columns=[*CELL, "unit", "metric", "part", "whole"])
        frame = self._ordered(frame.astype({"seed": int, "part": float, "whole": float}))
        one_case = frame.groupby("dataset")["unit"].transform("nunique") == 1
        by_seed = one_case & (frame["metric"].map({name: one.task for name, one in METRICS.items()}) == "clustering")
        frame["unit"] = frame["unit"].mask(by_seed, frame["seed"].astype(str))
        return frame.assign(value=frame["part"] / frame["whole"].where(frame["whole"] > 0))

    def failures(self) -> pd.DataFrame:
        return self._ordered(pd.DataFrame(self._failures, columns=[*CELL, "reason"]))

    def by_fault(self) -> pd.DataFrame:
        """Each recipe's detection of each fault. A fault goes by its case's name where that says more."""
        frame = pd.DataFrame(self._faults, columns=["recipe", "dataset", "name", "case", "part", "whole"])
        named = frame.groupby("dataset")["name"].transform("nunique") > 1
        frame["fault"] = frame["name"].where(named, frame["case"])
        sums = frame.groupby(["recipe", "dataset", "fault"], as_index=False)[["part", "whole"]].sum()
        return self._ordered(sums.assign(detection=sums["part"] / sums["whole"]).drop(columns=["part", "whole"]))

    def curves(self) -> pd.DataFrame:
        """Detection at each of several equal rates."""
        rows = [
            (*pair, rate, hits / counts[-1])
            for pair, counts in self._curves.items()
            for rate, hits in zip(CURVE_RATES, counts, strict=False)
            if counts[-1]
        ]
        return self._ordered(pd.DataFrame(rows, columns=["recipe", "dataset", "false_alarms", "detection"]))


def summarised(values: pd.DataFrame, failures: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The summary and the comparisons. A recipe with a failed cell has been spared a case, so it is not ranked."""
    failed = failures.groupby(["recipe", "dataset"]).size().to_dict()
    summary, comparisons = list[tuple[Any, ...]](), list[tuple[Any, ...]]()
    for (dataset, name), group in values.groupby(["dataset", "metric"], sort=False):
        metric = METRICS[str(name)]
        rows, recipes = pd.factorize(group["recipe"])
        columns, units = pd.factorize(group["unit"])
        parts, wholes = np.zeros((2, len(recipes), len(units)))
        np.add.at(parts, (rows, columns), group["part"].to_numpy())
        np.add.at(wholes, (rows, columns), group["whole"].to_numpy())
        if metric.title == "F1" and parts.sum() == 0:
            continue  # There is no fault to find.
        kept = np.flatnonzero(wholes.any(axis=1))
        names, parts, wholes = (
            list(recipes[kept]),
            parts[kept][:, wholes.any(axis=0)],
            wholes[kept][:, wholes.any(axis=0)],
        )
        if not names:
            continue
        pooled, influence = intervals.influences(parts, wholes)
        whole = np.array([(recipe, dataset) not in failed for recipe in names])
        for i, recipe in enumerate(names):
            seen = wholes[i] > 0
            reach = float(intervals.half_width(intervals.standard_error(influence[i, seen]), int(seen.sum())))
            low, high = np.clip([pooled[i] - reach, pooled[i] + reach], *metric.bounds)
            each = parts[i, seen] / wholes[i, seen]
            ahead = np.count_nonzero(metric.better * (pooled[whole] - pooled[i]) > 1e-12)
            rank = 1 + ahead if whole[i] and metric.better else np.nan
            worst = each.min() if metric.better > 0 else each.max()
            summary.append(
                (recipe, dataset, name, pooled[i], low, high, worst, rank, seen.sum(), failed.get((recipe, dataset), 0))
            )
        if metric.task != "cost" and metric.better and name != "unjudged":
            complete = [recipe for recipe, is_whole in zip(names, whole, strict=True) if is_whole]
            pairs = _paired(complete, parts[whole], wholes[whole], metric.better) if len(complete) > 1 else ()
            comparisons += [(dataset, name, *pair) for pair in pairs]
    heads = ["recipe", "dataset", "metric", "value", "low", "high", "worst", "rank", "cases", "failed"]
    paired = [
        "dataset",
        "metric",
        "recipe",
        "against",
        "difference",
        "low",
        "high",
        "wins",
        "ties",
        "losses",
        "p",
        "p_holm",
    ]
    return pd.DataFrame(summary, columns=heads), pd.DataFrame(comparisons, columns=paired)


def _paired(names: list[str], parts: Any, wholes: Any, better: int) -> Iterator[tuple[Any, ...]]:
    pooled, influence = intervals.influences(parts, wholes)
    one, other = np.triu_indices(len(names), 1)
    if len(names) > ALL_PAIRS_UP_TO:
        kept = (one == 0) | np.isin(np.array(names)[other], [ALWAYS, MAHALANOBIS])
        one, other = one[kept], other[kept]
    count, difference = parts.shape[1], pooled[one] - pooled[other]
    error = intervals.standard_error(influence[one] - influence[other])
    reach, p = intervals.half_width(error, count), intervals.p_values(difference, error, count)
    each = parts / np.where(wholes > 0, wholes, np.nan)
    lead = better * (each[one] - each[other])
    scores = [(lead > 1e-12).sum(axis=1), (np.abs(lead) <= 1e-12).sum(axis=1), (lead < -1e-12).sum(axis=1)]
    recipes = [[names[i] for i in places] for places in (one, other)]
    return zip(*recipes, difference, difference - reach, difference + reach, *scores, p, intervals.holm(p), strict=True)
