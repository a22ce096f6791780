"""From tags to a network's variables: which tags to take, and their states."""

from __future__ import annotations

from typing import ClassVar

import attrs
import numpy as np

from fdframe.plugin import Bools, Context, FitError, Floats, Table, counted, listing, setting, suggest

BANDS = ("low", "normal", "high")
MOST_STATES = 100
MAD_TO_DEVIATION = 1.4826
NARROWEST, WIDTH, WIDEST = 1.5, 2.0, 4.0
FULL_TAIL = 0.035
"""Half as much again as Gaussian noise puts beyond ``WIDTH`` deviations."""


def known(table: Table, column: int) -> Floats:
    """A column without the cells that were missing."""
    return table.values[:, column] if table.filled is None else table.values[~table.filled[:, column], column]


def require_tags(setting_name: str, wanted: tuple[str, ...], tags: tuple[str, ...]) -> None:
    for name in wanted:
        if name not in tags:
            raise FitError(
                f'{setting_name}: there is no tag "{name}", or it was left out as constant, empty, text or ignored; '
                f"{suggest(name, tags)}"
            )


def robust_cuts(values: Floats, width: float | None) -> Floats:
    """``median -+ width * 1.4826 MAD``. Where most rows hold one value the MAD is 0, and the deviation stands in."""
    median = np.median(values)
    spread = MAD_TO_DEVIATION * np.median(np.abs(values - median)) or values.std()
    z = (values - median) / spread
    return np.asarray(median + spread * np.array([-(width or _width_for(-z)), width or _width_for(z)]))


def _width_for(z: Floats) -> float:
    """The upper cut: ``WIDTH``, or midway to the upsets if the tail is too full to be noise.

    Upsets swell the MAD, and a cut that runs through them, or through the noise, blurs every table.
    """
    width = WIDTH
    if np.mean(z > WIDTH) > FULL_TAIL:
        for _ in range(3):
            width = float(np.clip(np.median(z[z > width]) / 2, NARROWEST, WIDEST))
    return width


@attrs.frozen
class Discretize:
    """Turns each tag into low, normal or high. Text, categories and a few whole numbers are states already."""

    reads_states: ClassVar[bool] = True

    limits: dict[str, tuple[float | None, float | None]] = setting(
        attrs.Factory(dict), "Engineering limits, as {tag: [low, high]}; null leaves a side open."
    )
    width: float | None = setting(
        None, "Without limits, normal is within so many robust deviations: by default 2, or midway to upsets.", above=0
    )
    whole_numbers: int = setting(
        12, "A tag with at most so many whole values keeps them as its states.", at_least=0, at_most=MOST_STATES
    )

    def check(self, _: object) -> None:
        for tag, (low, high) in self.limits.items():
            if (low, high) == (None, None) or (low is not None and high is not None and low >= high):
                raise ValueError(f'the limits of "{tag}" are {low} and {high}; give the lower one first')

    def fit(self, data: Table, context: Context, /) -> FittedDiscretize:
        if not context.is_trial:  # A fold may lack a tag that is constant within it.
            require_tags("discretize.limits", tuple(self.limits), data.tags)
        states, cuts, levels = {}, {}, {}
        for j, tag in enumerate(data.tags):
            if tag in data.states:
                if tag in self.limits:
                    raise FitError(f'discretize.limits: "{tag}" holds states and no numbers; remove its limits')
                if len(data.states[tag]) <= MOST_STATES:
                    states[tag] = data.states[tag]
                continue
            values = known(data, j)
            if tag in self.limits:
                low, high = self.limits[tag]
                cuts[tag] = np.array([-np.inf if low is None else low, np.inf if high is None else high])
            elif (values == values.round()).all() and len(found := np.unique(values)) <= self.whole_numbers:
                levels[tag] = found
            else:
                cuts[tag] = robust_cuts(values, self.width)
            states[tag] = BANDS if tag in cuts else tuple(str(int(level)) for level in levels[tag])
        if crowded := [f"{tag} ({len(data.states[tag]):,})" for tag in data.tags if tag not in states]:
            if not states:
                raise FitError(f"every column has over {MOST_STATES} states: {listing(crowded)}; group the rare ones")
            context.note(f"Left out {counted(len(crowded), 'tag')} with over {MOST_STATES} states: {listing(crowded)}.")
        return FittedDiscretize(states, cuts, levels)


@attrs.frozen(eq=False)
class FittedDiscretize:
    states: dict[str, tuple[str, ...]]
    cuts: dict[str, Floats]
    """The lowest and highest normal value of each tag that is cut into bands."""
    levels: dict[str, Floats]
    """The values of each tag of whole numbers."""

    def transform(self, table: Table, /) -> Table:
        """A number that is none of its tag's levels takes a neighbouring one, and is marked as missing."""
        table = table.select(tuple(self.states))
        if not self.cuts and not self.levels:
            return attrs.evolve(table, states=self.states)
        codes = np.empty(table.values.shape, order="F")
        filled: Bools = np.zeros(codes.shape, bool, "F") if table.filled is None else table.filled.copy()
        for j, (tag, values) in enumerate(zip(table.tags, table.values.T, strict=True)):
            if tag in self.cuts:
                codes[:, j] = 1.0 + (values > self.cuts[tag][1]) - (values < self.cuts[tag][0])
            elif tag in self.levels:
                codes[:, j] = places = np.searchsorted(self.levels[tag][:-1], values)
                filled[:, j] |= self.levels[tag][places] != values
            else:
                codes[:, j] = values
        return attrs.evolve(table, values=codes, filled=filled if filled.any() else None, units={}, states=self.states)

    def files(self) -> dict[str, dict[str, list[str] | list[float]]]:
        low, high = np.reshape(list(self.cuts.values()), (-1, 2)).T.tolist()
        return {"limits.csv": {"tag": list(self.cuts), "low": low, "high": high}} if self.cuts else {}


@attrs.frozen
class Correlated:
    """Keeps the tags that are most correlated with a target."""

    reads_states: ClassVar[bool] = True

    target: str | None = setting(None, "The tag to explain. Without one, every tag stays.")
    least: float = setting(0.1, "The smallest absolute Pearson correlation that keeps a tag.", at_least=0, at_most=1)
    most: int = setting(30, "The most tags to keep for their correlation.", at_least=1)
    keep: tuple[str, ...] = setting((), "Tags that stay, however weakly they are correlated.")

    def fit(self, data: Table, context: Context, /) -> FittedCorrelated:
        if self.target is None:
            return FittedCorrelated(data.tags, np.empty(0))
        require_tags("correlated.target", (self.target,), data.tags)
        require_tags("correlated.keep", self.keep, data.tags)
        target = _unit_columns(data, data.tags.index(self.target))
        strengths = np.array([np.abs(target @ _unit_columns(data, j).T).max() for j in range(len(data.tags))])
        ranked = [data.tags[j] for j in np.argsort(-strengths, kind="stable") if strengths[j] >= self.least]
        chosen = {self.target, *self.keep, *[tag for tag in ranked if tag != self.target][: self.most]}
        if len(chosen) == 1:
            raise FitError(f'no tag has a correlation of {self.least:g} with "{self.target}"; lower correlated.least')
        if dropped := [tag for tag in data.tags if tag not in chosen]:
            context.note(
                f"Left out {counted(len(dropped), 'tag')} (too little correlated with {self.target}): "
                f"{listing(dropped, 20)}."
            )
        tags = tuple(tag for tag in data.tags if tag in chosen)
        return FittedCorrelated(tags, strengths[data.positions(tags)])


def _unit_columns(data: Table, column: int) -> Floats:
    """A tag as rows of mean 0 and length 1, whose products are correlations. A missing cell counts for nothing.

    States have no order, so each gives a row that marks it.
    """
    values, states = data.values[None, :, column], data.states.get(data.tags[column])
    if states is not None:
        values = (values == np.arange(len(states) if len(states) <= MOST_STATES else 1)[:, None]).astype(float)
    seen = np.ones(len(data), bool) if data.filled is None else ~data.filled[:, column]
    centred = (values - values.mean(axis=1, keepdims=True, where=seen)) * seen
    return np.asarray(centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-300))


@attrs.frozen(eq=False)
class FittedCorrelated:
    tags: tuple[str, ...]
    strengths: Floats
    """Each tag's absolute correlation with the target; empty without one."""

    def transform(self, table: Table, /) -> Table:
        return table.select(self.tags)

    def files(self) -> dict[str, dict[str, tuple[str, ...] | Floats]]:
        return {"correlations.csv": {"tag": self.tags, "correlation": self.strengths}} if len(self.strengths) else {}
