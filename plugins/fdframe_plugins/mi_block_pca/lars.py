"""Isolation by least angle regression, and each block's share of a fault."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import islice
from typing import Literal

import attrs
import numpy as np

from fdframe.numerics import sparse
from fdframe.numerics.limits import chi2_limit
from fdframe.numerics.relations import Relations, held_out_residuals
from fdframe.numerics.sparse import Thresholds
from fdframe.plugin import Blame, Context, Diagnosis, Figure, FitError, FittedPipeline, Floats, Table, listing, setting
from fdframe_plugins.mi_block_pca.bayes import contributions
from fdframe_plugins.mi_block_pca.path import lars_path

MOST_ROWS = 50_000
"""The last so many training rows say what is normal for a detector's statistic."""


@attrs.frozen
class Lars:
    """Finds the fewest tags, and their amplitudes, whose correction undoes a quadratic statistic."""

    statistic: Literal["relations", "detector", "block"] = setting(
        "relations",
        "What to undo: the Mahalanobis distance over all tags, the detector's own statistic, or as in the paper, "
        "that of the faulty block alone.",
    )
    refit: bool = setting(
        True, "Refit the tags that enter, and keep those that stand out. Otherwise stop at the limit, as in the paper."
    )

    def fit(self, data: Table, model: FittedPipeline, context: Context, /) -> FittedLars:
        values = data.select(model.tags).values
        if self.statistic == "relations":
            relations = Relations.fit(values)
            matrix, centre, growth = relations.precision, relations.mean, 1.0
        elif (form := model.quadratic()) is not None:
            # The training rows fit the model better than new ones will, by about the calibration's factor.
            matrix, centre = form.matrix * np.outer(model.spread, model.spread), form.centre
            growth = max(model.factor, 1.0)
        else:
            raise FitError(
                f"lars with the statistic {self.statistic} needs linear features and a detector with a quadratic "
                "statistic, such as pca; set its statistic to relations"
            )
        normal = (values[-MOST_ROWS:] - centre) / model.spread
        pulls = normal @ matrix
        if self.statistic == "relations":
            thresholds = Thresholds.fit(held_out_residuals(values) ** 2 * np.diag(matrix))
        else:
            thresholds = Thresholds.fit(growth * pulls**2 / np.maximum(np.diag(matrix), 1e-300))
        if self.statistic == "block":
            return FittedLars(matrix, centre, 1.0, thresholds, _tags_by_block(model), self.refit, context.false_alarms)
        index = growth * np.einsum("ij,ij->i", normal, pulls)
        limit = chi2_limit(index.mean(), index.var(), context.false_alarms)
        return FittedLars(matrix, centre, limit, thresholds, {}, self.refit, context.false_alarms)


def _tags_by_block(model: FittedPipeline) -> dict[str, tuple[str, ...]]:
    """The raw tags from which each block's columns are made."""
    found = model.directions()
    if found is None:
        return {}
    features, directions = found
    moves = np.abs(directions) * model.spread[:, None]
    feeds = moves > 1e-6 * moves.max(axis=0)
    return {
        name: tuple(model.tags[j] for j in np.flatnonzero(feeds[:, features.positions(columns)].any(axis=1)))
        for name, columns in features.blocks.items()
    }


@attrs.frozen(eq=False)
class FittedLars:
    matrix: Floats
    """The statistic's matrix, for tags in units of their deviation."""
    centre: Floats
    limit: float
    thresholds: Thresholds
    blocks: dict[str, tuple[str, ...]]
    """Each block's raw tags, if only the faulty block is to be searched."""
    refit: bool
    prior: float

    def isolate(self, rows: Table, model: FittedPipeline, /) -> Diagnosis:
        rows = rows.select(model.tags)
        blocks = model.transform(rows).blocks
        shares = block_shares(rows, model, tuple(blocks), self.prior)
        tags = self.blocks.get(max(shares, key=shares.__getitem__, default=""), model.tags)
        x = (rows.values - self.centre) / model.spread
        # Among tags that the statistic cannot tell apart, LARS takes the first: let that be the one furthest out.
        columns = np.array(rows.positions(tags))
        columns = columns[np.argsort(-(x[:, columns] ** 2).sum(axis=0), kind="stable")]
        found = self._blame(
            self.matrix[np.ix_(columns, columns)],
            x[:, columns],
            self.thresholds.over(len(rows))[columns],
            rows.select(tuple(model.tags[j] for j in columns)),
            model.spread[columns],
        )
        return Diagnosis(found, shares=shares, figures=[_shares_figure(shares, blocks)] if len(shares) > 1 else [])

    def _blame(self, matrix: Floats, x: Floats, thresholds: Floats, rows: Table, scale: Floats) -> list[Blame]:
        matrix, pulls = sparse.without_filled(matrix, x @ matrix, rows)
        if self.refit:
            chosen = refitted(matrix, pulls, thresholds)
            return sparse.blame(matrix, pulls, thresholds, chosen, rows, scale) if chosen else []
        chosen, fault = stopped_at_limit(matrix, x, self.limit)
        if not chosen:
            return []
        moved = {rows.tags[tag]: sparse.describe(move * scale[tag]) for tag, move in zip(chosen, fault.T, strict=True)}
        return [
            attrs.evolve(one, change=moved[one.name][0], amplitude=moved[one.name][1])
            for one in sparse.blame(matrix, pulls, thresholds, chosen, rows, scale)
        ]


def stopped_at_limit(matrix: Floats, x: Floats, limit: float) -> tuple[list[int], Floats]:
    """The paper's rule: the first step after which ``(x - f)' M (x - f)`` is within the limit, on average."""
    pulls = x @ matrix
    chosen, fault, index = list[int](), x[:, :0], np.vdot(x, pulls)
    for chosen, fault in islice(lars_path(matrix, pulls), sparse.MOST_TAGS):
        explained = np.vdot(fault, 2 * pulls[:, chosen] - fault @ matrix[np.ix_(chosen, chosen)])
        if index - explained <= limit * len(x):
            break
    return chosen, fault


def refitted(matrix: Floats, pulls: Floats, thresholds: Floats) -> list[int]:
    """The tags that pay their thresholds in a least squares fit, among the suspects that LARS lets in.

    LARS never drops a tag, and one that stands in for several faulty ones enters early. So it only names suspects.
    """
    suspects: list[int] = []
    for suspects, _ in lars_path(matrix, pulls):
        if len(suspects) >= 2 * sparse.MOST_TAGS:
            break
    if not suspects:
        return []
    kept = sparse.smallest_set(matrix[np.ix_(suspects, suspects)], pulls[:, suspects], thresholds[suspects])
    return [suspects[place] for place in kept]


def block_shares(rows: Table, model: FittedPipeline, names: tuple[str, ...], prior: float) -> dict[str, float]:
    """Each block's part of the paper's fused statistic, summed over the rows. The largest is the faulty block."""
    parts = model.score(rows).parts if names and model.detector is not None else {}
    if not parts or any(name not in parts for name in names):
        return {}
    totals = contributions(np.array([parts[name].scaled for name in names]), prior).sum(axis=1)
    if not totals.sum() > 0:
        return {}
    return dict(sorted(zip(names, (totals / totals.sum()).tolist(), strict=True), key=lambda pair: -pair[1]))


def _shares_figure(shares: dict[str, float], blocks: Mapping[str, tuple[str, ...]]) -> Figure:
    bars = {"type": "bar", "x": list(shares), "y": [round(100 * share, 1) for share in shares.values()]}
    layout = {"xaxis": {"type": "category"}, "yaxis": {"title": {"text": "share, %"}}, "showlegend": False}
    faulty = next(iter(shares))
    return Figure("Each block's share", [bars], layout, f"The largest is that of {faulty}: {listing(blocks[faulty])}.")
