"""Says why rows are faulty: the isolators' findings, and the core's own blame where they give none."""

from functools import partial

import attrs
import numpy as np

from fdframe.contract.findings import Blame, Diagnosis
from fdframe.contract.table import Bools, Floats, Ints, Table
from fdframe.errors import PluginError
from fdframe.model import steps
from fdframe.model.blame import blame
from fdframe.model.lead_in import FEWEST_ROWS, LeadIn
from fdframe.model.trained import Trained
from fdframe.model.twins import APART
from fdframe.model.yardstick import Yardstick
from fdframe.numerics import sparse
from fdframe.numerics.relations import Relations

MOST_ROWS, STRETCH = 2048, 32
"""A long event is diagnosed on at most so many rows, in evenly spaced stretches of so many."""


def spread_over(places: Ints, length: int) -> Bools:
    """Which rows of an event of this length to keep. As it grows, a row once dropped is never wanted again."""
    stride = 1 << max((length - 1) // MOST_ROWS, 0).bit_length()
    return np.asarray(places // STRETCH % stride == 0)


def diagnose(trained: Trained, values: Floats, starts: Bools, places: Ints) -> Diagnosis:
    """``values`` holds the watched tags, with NaN where a cell cannot be used. ``places`` numbers its rows."""
    return diagnose_after(None, trained, values, starts, places)[0]


def lead_in_of(trained: Trained, before: Floats, steady: int) -> LeadIn | None:
    """``before`` holds the watched tags in the rows before an event."""
    if trained.changes is None or len(before) < FEWEST_ROWS:
        return None
    values = trained.table(trained.inventory.merge(before)[0], np.zeros(len(before), bool)).values
    return LeadIn(values, steady, attrs.evolve(trained.changes.relations, mean=np.median(values, axis=0)))


def diagnose_after(
    lead_in: LeadIn | None, trained: Trained, values: Floats, starts: Bools, places: Ints
) -> tuple[Diagnosis, Relations]:
    """The diagnosis, and the relations that give the blamed tags' expected values."""
    values, strays = _settle_twins(trained, values)
    rows, relations = trained.table(trained.inventory.merge(values)[0], starts, places), trained.relations
    if trained.yardstick is not None:
        rows = _refilled(rows, trained, trained.yardstick)
    found = Diagnosis()
    for isolator in trained.isolators:
        findings = steps.call(isolator.isolate, rows, trained.pipeline)
        if not isinstance(findings, Diagnosis):
            raise PluginError(f"{type(isolator).__module__}: {type(isolator).__name__}.isolate must give a Diagnosis")
        found = found.completed_by(findings)
    if trained.yardstick is None:
        return found, relations
    if not found.faults:
        found = found.completed_by(trained.library.name(rows, trained.relations, trained.yardstick))
    # A stray twin may be the whole fault. Then no other tag is blamed for the sake of an answer.
    explained = bool(strays) and np.mean(trained.pipeline.score(rows).scaled > 1) <= 0.25
    tags = [] if explained else found.tags
    if not (explained or tags):
        tags, relations = _blamed(rows, trained, trained.yardstick, lead_in)
    twins_of = trained.inventory.twins_of
    tags = [
        attrs.evolve(one, alike=(*twins_of(one.name), *(tag for like in one.alike for tag in (like, *twins_of(like)))))
        for one in tags
        if all(one.name != stray.name for stray in strays)
    ]
    return attrs.evolve(found, tags=sparse.ranked([*strays, *tags])), relations


def _refilled(rows: Table, trained: Trained, yardstick: Yardstick, lead_in: LeadIn | None = None) -> Table:
    """Stray holes were filled from all the other tags, which spreads a fault. Now the suspects have no say in them."""
    if rows.filled is None or not (rows.filled.any(axis=0) & ~rows.filled.all(axis=0)).any():
        return rows
    suspects = rows.positions([one.name for one in blame(rows, trained, yardstick, lead_in)])
    blanked = np.where(rows.filled, np.nan, rows.values)
    blanked[:, suspects] = np.nan
    values, places = trained.table(blanked, rows.starts).values, np.arange(len(rows))
    for j in suspects:
        if (known := ~rows.filled[:, j]).any():
            values[:, j] += np.interp(places, places[known], (rows.values[:, j] - values[:, j])[known])
    return attrs.evolve(rows, values=values)


def _blamed(
    rows: Table, trained: Trained, yardstick: Yardstick, lead_in: LeadIn | None
) -> tuple[list[Blame], Relations]:
    """Against the lead-in, where that is the sharper measure and a few tags stand out; otherwise the smaller set.

    Many tags against the lead-in tell of slow wander in a long event, and many against training of a new load.
    """
    if lead_in is None or trained.changes is None:
        return blame(rows, trained, yardstick), trained.relations
    local, early = attrs.evolve(trained, relations=lead_in.relations), rows.take(rows.times < lead_in.steady)
    values = early.values if early.filled is None else np.where(early.filled, np.nan, early.values)
    early = _refilled(local.table(values, early.starts, early.times), local, trained.changes.yardstick, lead_in)
    changed = partial(blame, early, local, trained.changes.yardstick, lead_in)
    recent, many = _weighty(changed(insist=False), local), min(len(rows.tags), sparse.MOST_TAGS) / 3
    is_sharp = 0 < len(recent) <= many and not trained.changes.is_blunter
    if is_sharp and len(rows) - len(early) < FEWEST_ROWS:
        return recent, local.relations
    tags = blame(rows, trained, yardstick)
    if is_sharp:  # A second fault may come after the load has moved. It counts if it is plain beside the first.
        known = {one.name for one in recent}
        least = max((one.weight for one in tags if one.name in known), default=np.inf) / 2
        return [
            *recent,
            *(one for one in tags if one.name not in known and one.weight > least and len(tags) <= many),
        ], local.relations
    if not recent and len(tags) > many:
        recent = changed()
    return (recent, local.relations) if 0 < len(recent) < len(tags) else (tags, trained.relations)


def _weighty(found: list[Blame], local: Trained) -> list[Blame]:
    """Over a long event, tags wander from their lead-in. Those with under a tenth of the largest move are let off."""
    relations, tags = local.relations, local.inventory.modelled
    noise = relations.spread / np.sqrt(np.diag(relations.precision))
    sizes = [abs(one.amplitude or 0) / noise[tags.index(one.name)] for one in found]
    return [one for one, size in zip(found, sizes, strict=True) if 10 * size >= max(sizes)]


def expected(trained: Trained, values: Floats, tags: list[str]) -> Floats:
    """What ``tags`` should read in each row of the watched tags, given all the others."""
    inventory = trained.inventory
    blanked = np.array(values)
    columns = [inventory.watched.index(tag) for tag in tags]
    blanked[:, columns] = np.nan
    model = trained.table(inventory.merge(blanked)[0], np.zeros(len(values), bool))
    blanked[:, [inventory.watched.index(tag) for tag in model.tags]] = model.values
    for group in inventory.twins:
        blanked[:, group.columns] = group.offsets + group.standardize(blanked)[:, :1] * group.scales
    return blanked[:, columns]


def _settle_twins(trained: Trained, values: Floats) -> tuple[Floats, list[Blame]]:
    """Where twins disagree, trust the one that best fits the other tags, and blame and blank the rest."""
    inventory, strays = trained.inventory, []
    for group in inventory.twins:
        if (group.merge(values)[1] > 1).mean() <= 0.25:
            continue
        names = [inventory.watched[j] for j in group.columns]
        z = group.standardize(values)
        fit = (z - (expected(trained, values, names) - group.offsets) / group.scales) ** 2
        trusted = int(np.ma.masked_invalid(fit).mean(axis=0).argmin())
        values = np.array(values)
        for member, name in enumerate(names):
            gap = z[:, member] - z[:, trusted]
            gap = gap[~np.isnan(gap)]
            if np.any(np.abs(gap) > APART):
                change, amplitude = sparse.describe(gap * group.scales[member])
                unit = inventory.units.get(name, "")
                strays.append(Blame(name, 1.0, amplitude, unit, inventory.twins_of(name), change))
                values[:, group.columns[member]] = np.nan
    return values, strays
