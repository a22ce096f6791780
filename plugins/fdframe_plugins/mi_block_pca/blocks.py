"""Groups the tags that share information, so that each group gets a detector of its own."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import Any, Literal

import attrs
import numpy as np

from fdframe.numerics.moments import mean_and_covariance
from fdframe.plugin import Context, Figure, FitError, Floats, Ints, Table, counted, listing, setting
from fdframe_plugins.mi_block_pca.graph import Spectrum, modularity

MOST_ROWS = 100_000
"""A longer table's information is counted on a random sample of so many rows."""
FEWEST_TRIED = 15
"""Modularity has one broad peak, so the search ends at this many blocks or twice the best count so far."""
MOST_CELLS = 200
"""The figure of a larger matrix shows evenly spaced tags."""


@attrs.frozen
class MiBlocks:
    """Splits the columns into blocks, by spectral clustering of their mutual information. Values pass unchanged."""

    count: int | None = setting(None, "How many blocks. By default the rule chooses.", at_least=1)
    rule: Literal["modularity", "spe"] = setting(
        "modularity", "Choose the count with the largest modularity, or as the paper does, the least mean SPE."
    )
    most: int = setting(100, "The most blocks that the rule tries.", at_least=1, at_most=1000)
    variance: float = setting(0.85, "For the rule spe, the share that each block's PCA holds.", above=0, at_most=1)
    bins: int | None = setting(
        None, "Equally full bins for each tag. By default the cube root of the rows, from 4 to 16.",
        at_least=2, at_most=256,
    )  # fmt: skip

    def fit(self, data: Table, context: Context, /) -> FittedMiBlocks:
        information = information_matrix(data.values, self.bins, context.seed)
        # Ties are settled by position, so the graph takes an order that the columns' own cannot change.
        degrees = information.sum(axis=1).round(8)
        order = np.lexsort((np.array(data.tags), -degrees))
        linked, loners = order[degrees[order] > 0], order[degrees[order] == 0]
        labels, tried = np.zeros(len(order), np.int64), dict[int, float]()
        if len(linked):
            cut, tried = self._cut(information[np.ix_(linked, linked)], data.values, linked)
            labels[linked] = _numbered(cut, [data.tags[j] for j in linked])
            labels[loners] = labels.max()
        if len(linked) and len(loners):
            names = listing(data.tags[j] for j in loners)
            context.note(f"These share no information with any other tag, and joined the smallest block: {names}.")
        blocks = {
            f"block{label + 1}": tuple(data.tags[j] for j in np.flatnonzero(labels == label))
            for label in range(labels.max() + 1)
        }
        if self.count not in (None, len(blocks)):
            context.note(
                f"mi_blocks made {counted(len(blocks), 'block')}, not {self.count}: "
                "the information between the tags gives that many groups."
            )
        return FittedMiBlocks(data.tags, information, blocks, self.rule, tuple(tried.items()))

    def _cut(self, affinity: Floats, values: Floats, columns: Ints) -> tuple[Ints, dict[int, float]]:
        """The block of each of ``columns``, and the rule's figure for each count that was allowed."""
        if self.count is not None:
            if self.count > len(columns):
                raise FitError(
                    f"mi_blocks cannot make {self.count} blocks of the {len(columns)} tags that share information "
                    "with another; ask for fewer, or leave count unset"
                )
            return Spectrum.of(affinity, self.count).cut(self.count), {}
        most = min(self.most, len(columns) // 2)
        spectrum = Spectrum.of(affinity, most)
        if self.rule == "modularity":
            return best_cut(spectrum, lambda labels: modularity(affinity, labels), most, FEWEST_TRIED)
        covariance = mean_and_covariance(values)[1][np.ix_(columns, columns)]
        spread = np.sqrt(np.diag(covariance))
        correlation = covariance / np.outer(spread, spread)
        cut, merits = best_cut(spectrum, lambda labels: -mean_spe(correlation, labels, self.variance), most, most)
        return cut, {count: -merit for count, merit in merits.items()}


def _numbered(cut: Ints, tags: list[str]) -> Ints:
    """The same groups, numbered from the largest, and among equals by their tags' names."""
    members = [[tags[j] for j in np.flatnonzero(cut == label)] for label in range(cut.max() + 1)]
    return np.argsort(sorted(range(len(members)), key=lambda label: (-len(members[label]), min(members[label]))))[cut]


def information_matrix(values: Floats, bins: int | None, seed: int) -> Floats:
    """The information between binned columns, less what chance would show, with 0 on the diagonal."""
    from fdframe.numerics.information import bin_count, equal_frequency_codes, pairwise_information

    if len(values) > MOST_ROWS:
        values = values[np.sort(np.random.default_rng(seed).choice(len(values), MOST_ROWS, replace=False))]
    codes = equal_frequency_codes(values, bins or bin_count(len(values)))
    information = pairwise_information(codes, corrected=True)
    np.fill_diagonal(information, 0)
    return information.round(10)  # The last digits depend on which column of a pair comes first.


def best_cut(
    spectrum: Spectrum, merit: Callable[[Ints], float], most: int, fewest_tried: int
) -> tuple[Ints, dict[int, float]]:
    """The cut of greatest merit among those with two or more nodes in every group, and the merit of each of those.

    The paper has no least size, but a lone tag has no SPE, so its rule would make a block of every tag.
    """
    best, merits = spectrum.cut(1), dict[int, float]()
    for count in range(1, most + 1):
        if count > max(fewest_tried, 2 * (best.max() + 1)):
            break
        labels = spectrum.cut(count)
        sizes = np.bincount(labels)
        if sizes.min() >= 2 and len(sizes) not in merits:
            merits[len(sizes)] = merit(labels)
            if merits[len(sizes)] > merits[int(best.max()) + 1] + 1e-9:
                best = labels
    return best, merits


def mean_spe(correlation: Floats, labels: Ints, variance: float) -> float:
    """The paper's criterion: the mean over blocks of the training SPE, which is the sum of discarded eigenvalues."""
    errors = []
    for label in range(labels.max() + 1):
        inside = labels == label
        eigenvalues = np.linalg.eigvalsh(correlation[np.ix_(inside, inside)])[::-1]
        kept = int(np.searchsorted(np.cumsum(eigenvalues) / eigenvalues.sum(), variance)) + 1
        errors.append(eigenvalues[min(kept, len(eigenvalues) - 1) :].sum())
    return float(np.mean(errors))


@attrs.frozen(eq=False)
class FittedMiBlocks:
    tags: tuple[str, ...]
    information: Floats
    blocks: dict[str, tuple[str, ...]]
    rule: str
    tried: tuple[tuple[int, float], ...]
    """Each count that the rule weighed, and its figure."""

    def transform(self, table: Table, /) -> Table:
        return table.with_blocks(self.blocks)

    def files(self) -> dict[str, dict[str, Any]]:
        members = [(name, tag) for name, tags in self.blocks.items() for tag in tags]
        corner = "tag"
        while corner in self.tags:
            corner += "_"
        return {
            "blocks.csv": {"block": [name for name, _ in members], "tag": [tag for _, tag in members]},
            "mutual_information.csv": {corner: self.tags, **dict(zip(self.tags, self.information, strict=True))},
        }

    def figures(self) -> list[Figure]:
        return [self._matrix_figure(), *([self._count_figure()] if len(self.tried) > 1 else [])]

    def _matrix_figure(self) -> Figure:
        stride = -(-len(self.tags) // MOST_CELLS)
        shown = [tags[::stride] for tags in self.blocks.values()]
        names = [tag for tags in shown for tag in tags]
        columns = [self.tags.index(tag) for tag in names]
        heatmap = {
            "type": "heatmap",
            "x": names,
            "y": names,
            "z": self.information[np.ix_(columns, columns)].round(4),
            "colorscale": [[0, "#ffffff"], [0.15, "#9cc3e6"], [1, "#08306b"]],
            "zmin": 0,
            "colorbar": {"title": {"text": "nats"}},
        }
        edges = (np.cumsum([0, *map(len, shown)]) - 0.5).tolist()
        frames = [
            {"type": "rect", "x0": low, "x1": high, "y0": low, "y1": high, "line": {"color": "#c2410c", "width": 1.5}}
            for low, high in pairwise(edges)
        ]
        axis = {"type": "category", "automargin": True, "showgrid": False}
        layout = {"xaxis": axis, "yaxis": axis | {"autorange": "reversed"}, "shapes": frames, "height": 560}
        caption = " ".join(f"{name}: {listing(tags, 30)}." for name, tags in self.blocks.items())
        thinned = f"One tag in {stride} is drawn. " if stride > 1 else ""
        return Figure("Mutual information, and the blocks", [heatmap], layout, thinned + caption)

    def _count_figure(self) -> Figure:
        counts, figures = zip(*self.tried, strict=True)
        name, best = ("modularity", "largest") if self.rule == "modularity" else ("mean SPE", "least")
        trace = {"type": "scatter", "mode": "lines+markers", "x": counts, "y": figures, "name": name}
        layout = {"xaxis": {"title": {"text": "blocks"}}, "yaxis": {"title": {"text": name}}, "showlegend": False}
        caption = (
            f"The {name} is {best} with {counted(len(self.blocks), 'block')}. "
            "Counts that leave a tag alone in a block are passed over."
        )
        return Figure("The number of blocks", [trace], layout, caption)
