"""Independent components, plain or dynamic, in a dominant and a residual block."""

from __future__ import annotations

import math

import attrs
import numpy as np

from fdframe.numerics.kernels import spread_sample
from fdframe.numerics.lags import Window, whole_windows
from fdframe.numerics.relations import Relations
from fdframe.plugin import Context, Figure, FitError, Floats, Table, counted, setting
from fdframe_plugins.dic_ocsvm.unmixing import Whitening, independent_rotation

MOST_COLUMNS = 2_000
ROWS_PER_COLUMN = 1.25
ROTATION_ROWS = 5_000
"""Whitening uses every row. The rotation, which only decides each component's block, uses a sample."""


@attrs.frozen
class Ica:
    """Independent components of the columns, in two blocks: dominant and residual."""

    dominant: float = setting(0.3, "The share of the components that are dominant.", above=0, at_most=1)
    iterations: int = setting(200, "The most FastICA steps.", at_least=1, at_most=100_000)

    def fit(self, data: Table, context: Context, /) -> FittedDica:
        return Dica(0, self.dominant, self.iterations).fit(data, context)


@attrs.frozen
class Dica:
    """Independent components of each row and its predecessors, in two blocks: dominant and residual."""

    lags: int = setting(2, "How many earlier rows.", at_least=0, at_most=100)
    dominant: float = setting(0.3, "The share of the components that are dominant.", above=0, at_most=1)
    iterations: int = setting(200, "The most FastICA steps.", at_least=1, at_most=100_000)

    def fit(self, data: Table, context: Context, /) -> FittedDica:
        values = self._rows(data)
        whitening = Whitening.fit(values)
        rank, size = whitening.rank, values.shape[1]
        if not rank:
            raise FitError("ICA got only constant columns; train on a longer period")
        if rank < size:
            context.note(
                f"Left out of ICA: {counted(size - rank, 'direction')} in which the columns never vary, since some "
                "repeat or add up to others. The residual block watches that this stays so."
            )
        if data.blocks:
            context.note("ICA mixes all columns, so earlier blocks are dropped. To keep them, nest it in a pipeline.")
        sample = values[spread_sample(len(values), max(ROTATION_ROWS, 10 * size), context.seed)]
        rotation, settled = independent_rotation(whitening.apply(sample)[:, :rank], self.iterations, context.seed)
        if not settled:
            context.note(
                f"ICA did not converge in {counted(self.iterations, 'step')}, as is usual when many components are "
                "nearly Gaussian. The model holds: the rotation only decides which block watches a direction."
            )
        unmixing = whitening.matrix[:, :rank] @ rotation
        unmixing = unmixing[:, np.argsort(-np.linalg.norm(unmixing, axis=0), kind="stable")]
        unmixing = np.hstack([unmixing, whitening.matrix[:, rank:]])
        # The residual block needs one component that varies, if it is to hold any.
        dominant = size if rank == 1 or self.dominant == 1 else min(max(round(self.dominant * rank), 1), rank - 1)
        tags = tuple(f"IC{number + 1}" for number in range(size))
        blocks = {name: some for name, some in (("dominant", tags[:dominant]), ("residual", tags[dominant:])) if some}
        relations = Relations(whitening.mean, whitening.spread, unmixing @ unmixing.T)
        return FittedDica(Window(self.lags, relations), unmixing / whitening.spread[:, None], tags, blocks)

    def _rows(self, data: Table) -> Floats:
        """The lagged rows that have all their predecessors."""
        size = len(data.tags) * (self.lags + 1)
        columns = f"{size:,} columns" + (f" ({len(data.tags):,} tags, {counted(self.lags, 'lag')})" * bool(self.lags))
        fewer = "use fewer lags or tags" if self.lags else "use fewer tags"
        if size > MOST_COLUMNS:
            raise FitError(f"ICA got {columns}, over its limit of {MOST_COLUMNS:,}; {fewer}")
        values = whole_windows(data, self.lags)
        if len(values) < (needed := max(math.ceil(ROWS_PER_COLUMN * size), 10)):
            raise FitError(
                f"ICA got {columns} and only {counted(len(values), 'row')}, but needs at least {needed:,}; "
                f"give longer runs, or {fewer}"
            )
        return values


@attrs.frozen(eq=False)
class FittedDica:
    window: Window
    unmixing: Floats
    """Lagged columns x components."""
    tags: tuple[str, ...]
    blocks: dict[str, tuple[str, ...]]

    def start(self) -> tuple[Floats, Floats]:
        return self.window.start()

    def advance(self, table: Table, state: tuple[Floats, Floats], /) -> tuple[Table, tuple[Floats, Floats]]:
        values, state = self.window.advance(table, state)
        values -= self.window.relations.mean
        return table.with_values(values @ self.unmixing, self.tags).with_blocks(self.blocks), state

    def figures(self) -> list[Figure]:
        norms = dict(zip(self.tags, np.sqrt(self.window.relations.spread**2 @ self.unmixing**2), strict=True))
        traces = [
            {"type": "bar", "x": list(tags), "y": [norms[tag] for tag in tags], "name": name}
            for name, tags in self.blocks.items()
        ]
        layout = {"xaxis": {"nticks": 12}, "yaxis": {"title": {"text": "norm of the unmixing row"}, "type": "log"}}
        caption = (
            f"{len(self.blocks['dominant']):,} of {len(self.tags):,} components are dominant. A large norm means "
            "a tight relation among the tags, in which a small change shows."
        )
        return [Figure("Independent components", traces, layout, caption)]
