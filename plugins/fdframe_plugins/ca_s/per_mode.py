"""Fits and calibrates a detector for each operating mode.

The modes are found once, and each is then calibrated on folds of its own rows. Folds of the whole period
would meet a mode that they had never seen, and raise the limit until nothing alarmed.
"""

from __future__ import annotations

import attrs
import numpy as np

from fdframe.numerics.limits import empirical_limit
from fdframe.numerics.moments import mean_and_spread, varying
from fdframe.plugin import (
    Bools,
    Calibration,
    Clusterer,
    Context,
    Detector,
    FitError,
    Floats,
    HeldOut,
    Ints,
    RecipeError,
    Score,
    Table,
    counted,
    fit_step,
    listing,
    setting,
    suggest,
)
from fdframe_plugins.ca_s.drift import slices_among
from fdframe_plugins.ca_s.fringes import fringes_among
from fdframe_plugins.ca_s.mixture import Mixture
from fdframe_plugins.ca_s.modes import NO_MODE, FittedPerMode, Mode, Outline, Sorter
from fdframe_plugins.ca_s.ramps import ramps_among, stays

Fitted = FittedPerMode | HeldOut[FittedPerMode, Score]

FEWEST_ROWS = 50
FEWEST_SCORES = 10
MOST_LEFT_OUT, MOST_SPLINTERED = 0.25, 0.08
"""With a larger share of the rows in one or two modes too small to fit, or in more, the modes are of no use."""
MOST_DRIFTING = 0.3
"""Nor are they with a larger share in slices of a drift."""
HELD = 0.1
"""A held sample changes in a smaller share of the rows."""
NEW = 0.2
"""A larger share of its values never recur."""
RARE = 0.05
"""A mode with a smaller share of the rows, all in one period, is pointed out."""
SLOWER = 1.5
"""A ramp may take this many times as long as any in training."""


@attrs.frozen
class PerMode:
    """Clusters the training rows into operating modes, and fits the detector once for each."""

    detector: Detector = setting(..., "Fitted on each mode's rows. Wrap it in a pipeline to give it features.")
    by: tuple[str, ...] = setting((), "The tags that tell the modes apart. By default, all but held samples.")
    clustering: Clusterer = setting(Mixture(), "Finds the modes. It gets those tags standardised.")
    fewest_rows: int | None = setting(
        None, "A smaller mode is reported and not fitted. By default 50, or twice the tags if more.", at_least=20
    )
    calibration: Calibration | None = setting(None, "Sets each mode's limit. By default, folds of its own rows.")

    def fit(self, data: Table, context: Context, /) -> Fitted:
        sorter = self._sorter(data, context)
        clusters, seen = sorter.clusters(data), sorter.view(data).values
        ramps = ramps_among(clusters, seen, data.starts)
        steady = [int(one) for one in np.unique(clusters) if one >= 0 and one not in ramps]
        work = _Work.on(self, data, context)
        if np.isin(clusters, slices_among(clusters, seen, steady)).mean() > MOST_DRIFTING:
            context.note("The clusters are stretches of a slow drift, not modes, so one detector watches all rows.")
            return work.as_one(sorter)
        fewest = self.fewest_rows or max(FEWEST_ROWS, 2 * len(data.tags))
        fringes = fringes_among(clusters, seen, data.starts, steady, fewest)
        if fringes and len(steady) == len(fringes) + 1 and not ramps:
            context.note("The small clusters are the edge of a larger mode, so one detector watches all rows.")
            return work.as_one(sorter)
        if fringes:
            context.note(
                f"Clusters too small to fit hold {counted(int(np.isin(clusters, [*fringes]).sum()), 'row')} at the "
                "edge of a larger mode. They recur throughout training, so they are learnt as part of it."
            )
        for fringe, host in fringes.items():
            clusters = np.where(clusters == fringe, host, clusters)
            steady.remove(fringe)
        mode_of, unfit = {}, {}
        for cluster in context.each("Fitting modes", steady):
            rows = clusters == cluster
            if rows.sum() < fewest:
                unfit[cluster] = f"a mode needs {fewest}"
                continue
            try:
                mode_of[cluster] = work.add(rows, rows)
            except FitError as error:
                unfit[cluster] = str(error)
        known = np.isin(clusters, [*mode_of, *ramps])
        if not mode_of or 1 - known.mean() > (MOST_LEFT_OUT if len(unfit) < 3 else MOST_SPLINTERED):
            if len(steady) > 1:
                context.warn(
                    f"{100 - 100 * known.mean():.0f}% of the training rows are in modes too small to fit "
                    f"({listing(_periods(data, ~known), 4)}), so one detector watches all rows. "
                    "Train on a longer period, or name the tags that set the mode in by."
                )
            return _Work.on(self, data, context).as_one(sorter)
        _report(data, clusters, mode_of, unfit, context)
        mode_of |= {fringe: mode_of[host] for fringe, host in fringes.items() if host in mode_of}
        if not ramps:
            return work.result(sorter, mode_of)
        # Ramps are too few and too varied to fit on alone, so their detector learns from every mode too.
        ramping = np.isin(clusters, ramps)
        number, longest = work.add(known, ramping), int(SLOWER * stays(ramping, data.starts, 0).max()) + 2
        context.note(
            f"Mode {number} is the ramps between the others ({counted(int(ramping.sum()), 'row')}). "
            f"A stay there of over {longest} rows is an exceedance."
        )
        return work.result(sorter, mode_of | dict.fromkeys(ramps, number), longest)

    def _sorter(self, data: Table, context: Context) -> Sorter:
        absent = [tag for tag in self.by if tag not in data.tags]
        if absent and not context.is_trial:  # In a fold, a tag may well be constant.
            raise RecipeError(
                f'per_mode.by: "{absent[0]}" is not among the modelled tags (constant, duplicate and ignored ones '
                f"are left out); {suggest(absent[0], data.tags)}"
            )
        tags = tuple(sorted(set(self.by) - set(absent) or _telling(data, context)))
        sorter = Sorter(tags, *mean_and_spread(data.select(tags).values), None)
        return attrs.evolve(sorter, clusterer=self.clustering.fit(sorter.view(data), context))


def _telling(data: Table, context: Context) -> list[str]:
    """The tags but those that hold ever new values, as a laboratory's do. Each value would be a mode, seen once."""
    held = []
    for j, tag in enumerate(data.tags):
        column = data.values[:, j] if data.filled is None else data.values[~data.filled[:, j], j]
        levels = column[np.diff(column, prepend=np.nan) != 0]
        if len(levels) < HELD * len(column):
            recurrences = np.unique(levels, return_counts=True)[1]
            if len(recurrences) > 2 and np.count_nonzero(recurrences == 1) > NEW * len(levels):
                held.append(tag)
    if len(held) in (0, len(data.tags)):
        return list(data.tags)
    context.note(f"Tags that hold ever new values are watched, but set no mode unless by names them: {listing(held)}.")
    return [tag for tag in data.tags if tag not in held]


@attrs.define(eq=False)
class _Work:
    """The modes fitted so far."""

    settings: PerMode
    data: Table
    context: Context
    overall: Floats
    held_out: Floats
    modes: list[Mode] = attrs.Factory(list)
    columns: dict[str, bool] = attrs.Factory(dict)

    @classmethod
    def on(cls, settings: PerMode, data: Table, context: Context) -> _Work:
        return cls(settings, data, context, mean_and_spread(data.values)[1], np.full(len(data), np.nan))

    def result(self, sorter: Sorter, mode_of: dict[int, int], longest_ramp: int = 0) -> Fitted:
        no_mode = np.nan if self.context.is_trial else NO_MODE
        fitted = FittedPerMode(sorter, mode_of, tuple(self.modes), longest_ramp, self.columns, no_mode)
        return fitted if np.isnan(self.held_out).all() else HeldOut(fitted, Score(self.held_out))

    def as_one(self, sorter: Sorter) -> Fitted:
        """All rows as one mode, which no row can leave."""
        every = np.ones(len(self.data), bool)
        return self.result(attrs.evolve(sorter, clusterer=None), {0: self.add(every, every)})

    def add(self, learn_from: Bools, members: Bools) -> int:
        """Fits a detector on some rows, sets its limit on the ``members`` among them, and gives the mode's number."""
        number, rows = len(self.modes), self.data.take(learn_from)
        outline = Outline.fit(rows.values, self.overall)
        tags = tuple(tag for tag, moves in zip(rows.tags, varying(rows.values), strict=True) if moves)
        if not tags:
            self.modes.append(Mode(outline, tags, None, 1.0))
            self.held_out[members] = 0
            return number
        said = self.context
        context = attrs.evolve(
            said,
            note=lambda text: said.note(f"Mode {number}: {text}"),
            warn=lambda text: said.warn(f"Mode {number}: {text}"),
        )
        detector, own = fit_step(self.settings.detector, rows.select(tags), context)
        calibration = self.settings.calibration or context.registry.find("calibration", "folds")()
        held_out = calibration.held_out(self.settings.detector, rows.select(tags), own, context)
        factor = 1.0
        if held_out is not None:
            scores = held_out.scaled[members[learn_from]]
            factor = _factor(scores, held_out.scaled, context.false_alarms)
            self.held_out[members] = scores / factor
        self.modes.append(mode := Mode(outline, tags, detector, factor))
        shown = mode.advance(rows.take(slice(-300, None)), mode.start())[0]
        self.columns |= {name: column.dtype.kind == "i" for name, column in shown.columns().items()}
        return number


def _factor(scores: Floats, others: Floats, rate: float) -> float:
    """The limit on a mode's held-out ``scores``. Where they are very few, the ``others`` keep it from being too low."""
    scores, others = scores[~np.isnan(scores)], others[~np.isnan(others)]
    if len(others) < FEWEST_SCORES:
        raise FitError(f"only {len(others)} of its held-out rows could be scored; give longer unbroken runs")
    enough = len(scores) >= FEWEST_SCORES
    limit = empirical_limit(scores, rate) if enough else max(empirical_limit(others, rate), scores.max(initial=0))
    if not np.isfinite(limit):
        raise FitError("too many of its held-out rows score as infinitely bad to set a limit; choose another detector")
    return limit if limit > 0 else 1.0


def _report(data: Table, clusters: Ints, mode_of: dict[int, int], unfit: dict[int, str], context: Context) -> None:
    for cluster, number in mode_of.items():
        rows = clusters == cluster
        size, periods = counted(int(rows.sum()), "row"), _periods(data, rows)
        if rows.mean() < RARE and len(periods) == 1:
            context.warn(
                f"Mode {number} occurs only once, for {size}: {periods[0]}. It is now learnt as normal; "
                "if it was a fault, keep it out with --exclude."
            )
        else:
            context.note(f"Mode {number} has {size}: {listing(periods, 3)}.")
    for cluster, reason in unfit.items():
        rows = clusters == cluster
        context.warn(
            f"A mode of {counted(int(rows.sum()), 'row')} is too small to fit ({reason}): "
            f"{listing(_periods(data, rows), 4)}. It may be a fault inside the training data. Rows like these are "
            "exceedances; if they are normal, train on more of them."
        )
    if (strays := clusters < 0).any():
        tell = context.warn if strays.mean() > context.false_alarms / 2 else context.note
        tell(
            f"Left out {counted(int(strays.sum()), 'training row')} in no mode: {listing(_periods(data, strays), 4)}. "
            "Rows like these are exceedances."
        )


def _periods(data: Table, marked: Bools) -> list[str]:
    """The marked rows as periods, with breaks of a few rows passed over."""
    rows = np.flatnonzero(marked)
    cuts = np.flatnonzero(np.diff(rows) > 10)
    ends = zip(rows[np.r_[0, cuts + 1]], rows[np.r_[cuts, -1]], strict=True)
    return [data.when(first) + (f" to {data.when(last)}" if last > first else "") for first, last in ends]
