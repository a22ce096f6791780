"""Scaling and lagging."""

from __future__ import annotations

import attrs

from fdframe.numerics.lags import MOST_COLUMNS, Window, lagged_names, whole_rows, window_moments
from fdframe.numerics.moments import mean_and_spread, scaled
from fdframe.numerics.relations import Relations
from fdframe.plugin import Context, FitError, Floats, Table, setting


@attrs.frozen
class Standardize:
    """Takes each column's training mean off, and divides by its training deviation."""

    def fit(self, data: Table, context: Context, /) -> FittedStandardize:
        mean, spread = mean_and_spread(data.values)
        return FittedStandardize(mean, 1 / spread)


@attrs.frozen(eq=False)
class FittedStandardize:
    mean: Floats
    gain: Floats

    def transform(self, table: Table, /) -> Table:
        return table.with_values(scaled(table.values, self.mean, self.gain))


@attrs.frozen
class Lag:
    """Puts each row's predecessors beside it. The first rows after a seam have none, and are not scored."""

    lags: int = setting(2, "How many earlier rows.", at_least=0, at_most=100)

    def fit(self, data: Table, context: Context, /) -> FittedLag:
        if len(data.tags) * (self.lags + 1) > MOST_COLUMNS:
            raise FitError(f"{self.lags} lags of {len(data.tags):,} tags are over {MOST_COLUMNS:,} columns; use fewer")
        blocks = {name: lagged_names(tags, self.lags) for name, tags in data.blocks.items()}
        rows = len(whole_rows(data, self.lags))
        if rows < 2:
            raise FitError(f"no run is longer than the {self.lags} lags; give longer unbroken runs, or use fewer lags")
        relations = Relations.of(*window_moments(data, self.lags), rows)
        return FittedLag(Window(self.lags, relations), lagged_names(data.tags, self.lags), blocks)


@attrs.frozen(eq=False)
class FittedLag:
    window: Window
    tags: tuple[str, ...]
    blocks: dict[str, tuple[str, ...]]

    def start(self) -> tuple[Floats, Floats]:
        return self.window.start()

    def advance(self, table: Table, state: tuple[Floats, Floats], /) -> tuple[Table, tuple[Floats, Floats]]:
        values, state = self.window.advance(table, state)
        return table.with_values(values, self.tags).with_blocks(self.blocks), state
