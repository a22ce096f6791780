"""From a recipe and runs of normal rows to a trained model."""

from __future__ import annotations

from collections.abc import Sequence

import attrs
import numpy as np

from fdframe.contract.protocols import Context, HeldOut
from fdframe.contract.table import Table, has_nan
from fdframe.errors import DataError, FitError, counted, listing
from fdframe.model import lead_in, steps
from fdframe.model.audit import audit, short_form
from fdframe.model.clock import Clock, ClockState, is_timed
from fdframe.model.counters import counters_among
from fdframe.model.health import Health, outages
from fdframe.model.inventory import Inventory
from fdframe.model.library import Library
from fdframe.model.pipeline import FittedPipeline
from fdframe.model.probe import synthetic_rows
from fdframe.model.recipe import Recipe
from fdframe.model.running import Running
from fdframe.model.trained import Period, Record, Trained, too_few
from fdframe.model.yardstick import Yardstick
from fdframe.numerics.limits import rows_needed
from fdframe.numerics.moments import varying
from fdframe.numerics.relations import Relations
from fdframe.reading.periods import Span, outside
from fdframe.reading.sheet import Sheet
from fdframe.wiring.settings import plain, walk

FEWEST_ROWS = 50
MOST_TAGS = 5_000
AUDITED_RUNS = 20
GROSS, LARGE = 1000, 10
"""Faults on every tag, in deviations: a model must alarm on the first, and should on the second."""


@attrs.frozen
class Selection:
    """What to keep out of training."""

    exclude: Sequence[Span] = ()
    ignore: Sequence[str] = ()
    running: Running | None = None


def train(name: str, recipe: Recipe, runs: Sequence[Sheet], selection: Selection, context: Context) -> Trained:
    notes: list[str] = []
    warnings: list[str] = []
    upsets: list[Table] = []
    context = attrs.evolve(context, note=notes.append, warn=warnings.append, upset=upsets.append)
    context.progress("Fitting", 0, 1)
    clock = Clock.fit([run.times for run in runs], recipe.gap)
    columns, left_out, data = _gather(recipe, runs, selection, clock, context)
    if recipe.detector is not None and not any(getattr(step, "reads_counters", False) for step in walk(recipe)):
        data, left_out = _without_counters(data, left_out)
    inventory = Inventory.fit(data, columns, left_out, recipe.detector is not None, context)
    data = data.select(inventory.watched)
    if recipe.detector is not None:
        data = _without_outages(data, context)
    health = Health.fit(data.values, recipe.detector is not None)
    data, relations = _complete(data, inventory, context)
    if recipe.detector is not None and len(data) < rows_needed(context.false_alarms):
        context.warn(
            f"{len(data):,} training rows are too few to support {context.false_alarms * 100:g}% false alarms, so "
            f"that rate is not assured. {rows_needed(context.false_alarms):,} rows would support it."
        )

    fitted = recipe.fit(data, context)
    pipeline = fitted.fitted if isinstance(fitted, HeldOut) else fitted
    if upsets and len(calm := _without(upsets, data)) >= FEWEST_ROWS:
        data, relations = calm, Relations.fit(calm.values)
    parts: dict[str, bool] = {}
    if pipeline.detector is not None:
        _check_that_it_alarms(pipeline, relations, data, context)
        probe = synthetic_rows(relations, inventory)
        score, alone = pipeline.score(probe), pipeline.score(attrs.evolve(probe, starts=np.ones(len(probe), bool)))
        clock = attrs.evolve(clock, any_step=np.allclose(score.scaled, alone.scaled))
        parts = {part: column.dtype.kind == "i" for part, column in score.columns().items()}
        parts |= {"duplicates": False} if inventory.twins else {}
    else:
        probe = synthetic_rows(relations, inventory)
        joined, single = (
            pipeline.transform(attrs.evolve(probe, starts=probe.starts | apart)) for apart in (False, True)
        )
        clock = attrs.evolve(clock, any_step=np.array_equal(joined.values, single.values))
    yardstick = None if pipeline.detector is None else Yardstick.fit(data, relations)
    follows_load = any(part.rpartition(".")[2] == lead_in.LABEL for part in parts)
    isolators = tuple(steps.call(isolator.fit, data, pipeline, context) for isolator in recipe.isolation)
    clusterer = recipe.clustering and steps.call(recipe.clustering.fit, pipeline.transform(data), context)
    if any(getattr(part, "holds_plant_data", False) for part in walk((pipeline, isolators, clusterer))):
        context.note("This method keeps training rows, so the model file holds plant data.")

    record = Record(
        name,
        plain(recipe, Recipe, context.registry),
        context.false_alarms,
        context.seed,
        _periods(data, runs),
        tuple(dict.fromkeys(notes)),
        tuple(dict.fromkeys(warnings)),
        _audits(runs, selection),
    )
    context.progress("Fitting", 1, 1)
    return Trained(
        record=record,
        inventory=inventory,
        clock=clock,
        running=selection.running,
        health=health,
        relations=relations,
        yardstick=yardstick,
        changes=lead_in.Changes.fit(data, pipeline, relations, yardstick) if yardstick and follows_load else None,
        pipeline=pipeline,
        parts=parts,
        alarm=recipe.alarm,
        isolators=isolators,
        library=Library(),
        clusterer=clusterer,
    )


def _gather(
    recipe: Recipe, runs: Sequence[Sheet], selection: Selection, clock: Clock, context: Context
) -> tuple[tuple[str, ...], dict[str, str], Table]:
    """Every column's name, the columns that cannot be used, and the rest as one table of the chosen rows."""
    columns = tuple(dict.fromkeys(tag for run in runs for tag in run.tags))
    if len(columns) > MOST_TAGS:
        raise DataError(
            f"the data has {len(columns):,} columns, over the limit of {MOST_TAGS:,}; split the plant into units"
        )
    if columns and not set(columns).intersection(*(run.tags for run in runs)):
        raise DataError("the training runs share no tag; give runs of the same plant, with the same column names")
    states = Sheet.states_in(runs)
    left_out = dict.fromkeys(Sheet.named(selection.ignore, columns), "ignored")
    if not any(getattr(step, "reads_states", False) for step in walk(recipe)):
        left_out, states = dict.fromkeys(states, "text") | left_out, {}
    rule = selection.running
    tags = tuple(tag for tag in columns if tag not in left_out)
    if not tags:
        raise DataError(
            f"the data has no numeric column (it has {listing(columns) or 'none'}); give a column for each tag"
        )

    keep = outside(selection.exclude, runs)
    for span in selection.exclude:
        context.note(f"Excluded from training: {span}.")
    if rule is not None:
        rule.column(columns)
        gauges = [run.reader((rule.tag,), {}).read(slice(None))[0][:, 0] for run in runs]
        if all(np.isnan(gauge).all() for gauge in gauges):
            raise DataError(f'the rule {rule} needs numbers, and "{rule.tag}" has none; choose a tag such as the load')
        stopped = [rule.stopped(gauge) for gauge in gauges]
        context.note(f"Left out {counted(int(np.sum(np.concatenate(stopped))), 'row')} in which {rule} does not hold.")
        keep = [kept & ~idle for kept, idle in zip(keep, stopped, strict=True)]
    _check_rows(int(sum(kept.sum() for kept in keep)), "there are")

    timed = all(is_timed(run.times) for run in runs)
    units = Sheet.units_in(runs)
    tables = []
    for number, (run, kept) in enumerate(zip(runs, keep, strict=True)):
        rows = np.flatnonzero(kept)
        starts = clock.advance(run.times, ClockState())[0][rows] | (np.diff(rows, prepend=-2) != 1)
        values, _ = run.reader(tags, states).read(slice(None) if kept.all() else rows)
        times = run.times[rows] if timed or not is_timed(run.times) else rows
        tables.append((values, starts, times, np.full(len(rows), number)))
    values, starts, times, numbers = (
        pieces[0] if len(pieces) == 1 else np.concatenate(pieces) for pieces in zip(*tables, strict=True)
    )
    return columns, left_out, Table(values, tags, starts, times, runs[0].zone, numbers, None, units, states)


def _without_counters(data: Table, left_out: dict[str, str]) -> tuple[Table, dict[str, str]]:
    """A counter soon leaves its training range, and every row would then be a fault."""
    firsts = np.flatnonzero(np.diff(data.runs if data.runs is not None else [0], prepend=-1))
    counters = [data.tags[j] for j in counters_among(data.values, firsts)]
    if not counters or len(counters) == np.count_nonzero(varying(data.values)):
        return data, left_out
    rest = tuple(tag for tag in data.tags if tag not in counters)
    return data.select(rest), left_out | dict.fromkeys(counters, "only counts up")


def _without_outages(data: Table, context: Context) -> Table:
    found = outages(data.values)
    if not found:
        return data
    keep = np.ones(len(data), bool)
    for rows in found:
        keep[rows] = False
    if not varying(data.values[keep]).all():  # A tag that differs only there tells a stop, not a dead feed.
        return data
    periods = listing((f"{data.when(rows.start)} to {data.when(rows.stop - 1)}" for rows in found), 4)
    context.note(
        f"Left out {counted(int((~keep).sum()), 'row')} in which nearly all tags stood still: {periods}. "
        "If the plant was stopped, give --running, so that later stops raise no events."
    )
    _check_rows(int(keep.sum()), "once those in which nearly all tags stand still are left out, there are")
    return data.take(keep)


def _complete(data: Table, inventory: Inventory, context: Context) -> tuple[Table, Relations]:
    """The modelled tags with no cell missing: rows that lack most are dropped, and the rest filled."""
    data = attrs.evolve(data, values=inventory.merge(data.values)[0], tags=inventory.modelled)
    if not has_nan(data.values):
        return data, Relations.fit(data.values)
    missing = np.isnan(data.values)
    if (sparse := too_few(missing)).any():
        context.note(f"Left out {counted(int(sparse.sum()), 'row')} in which over half the tags are missing.")
        data, missing = data.take(~sparse), missing[~sparse]
        _check_rows(len(data), "once those that lack most tags are left out, there are")
    relations = Relations.fit(data.values)
    if not missing.any():
        return data, relations
    tags = listing(data.tags[j] for j in np.flatnonzero(missing.any(axis=0)))
    context.note(f"Filled {counted(int(missing.sum()), 'missing cell')} from the other tags, in {tags}.")
    return attrs.evolve(data, values=relations.fill(data.values, missing), filled=missing), relations


def _without(upsets: Sequence[Table], data: Table) -> Table:
    keep = np.ones(len(data), bool)
    for upset in upsets:
        for run in np.unique(upset.runs if upset.runs is not None else []):
            keep &= ~((data.runs == run) & np.isin(data.times, upset.times[upset.runs == run]))
    return data.take(keep) if varying(data.values[keep]).all() else data


def _check_rows(rows: int, lead: str) -> None:
    if rows < FEWEST_ROWS:
        raise DataError(
            f"too few rows to train on: {lead} {rows}, and a fit needs at least {FEWEST_ROWS}; give a longer period"
        )


def _check_that_it_alarms(pipeline: FittedPipeline, relations: Relations, data: Table, context: Context) -> None:
    """Kernel scores saturate, so a limit can lie where no row will ever reach it."""
    rows = np.resize(data.values[:300], (300, len(data.tags)))
    moves = np.random.default_rng(context.seed).choice([-1.0, 1.0], rows.shape) * relations.spread

    def caught(size: float) -> bool:
        moved = attrs.evolve(Table.of(rows + size * moves, data.tags), units=data.units, states=data.states)
        scores = pipeline.score(moved).scaled
        # A third will do, since a detector may watch one side of one tag.
        return bool(3 * (scores > 1).sum() > (~np.isnan(scores)).sum())

    if not caught(GROSS):
        raise FitError(
            f"the model is blind: with every tag {GROSS:,} deviations off, its score stays under the limit. "
            "Keep upsets out of training with --exclude, widen a kernel, or choose another recipe"
        )
    if not caught(LARGE):
        context.warn(f"The model is insensitive: with every tag {LARGE} deviations off, it would not alarm.")


def _audits(runs: Sequence[Sheet], selection: Selection) -> tuple[str, ...]:
    said = []
    for run in [run for run in runs if "how" in run.frame.attrs][:AUDITED_RUNS]:
        found = audit(run.without(selection.ignore).frame)
        lines = short_form(found | {"running": None} if selection.running else found)
        said += [f"{run.source}: {line}" if len(runs) > 1 or not place else line for place, line in enumerate(lines)]
    return tuple(said)


def _periods(data: Table, runs: Sequence[Sheet]) -> tuple[Period, ...]:
    rows = (np.flatnonzero(data.runs == number) for number in range(len(runs)))
    return tuple(
        Period(run.source, data.when(kept[0]), data.when(kept[-1]), len(kept))
        for run, kept in zip(runs, rows, strict=True)
        if len(kept)
    )
