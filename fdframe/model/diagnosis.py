"""Says why rows are faulty: the isolators' findings, and the core's own blame where they give none."""

import attrs
import numpy as np

from fdframe.contract.findings import Blame, Diagnosis
from fdframe.contract.table import Bools, Floats, Ints
from fdframe.errors import PluginError
from fdframe.model import steps
from fdframe.model.blame import blame
from fdframe.model.trained import Trained
from fdframe.model.twins import APART
from fdframe.numerics import sparse

MOST_ROWS, STRETCH = 2048, 32
"""A long event is diagnosed on at most so many rows, in evenly spaced stretches of so many."""


def spread_over(places: Ints, length: int) -> Bools:
    """Which rows of an event of this length to keep. As it grows, a row once dropped is never wanted again."""
    stride = 1 << max((length - 1) // MOST_ROWS, 0).bit_length()
    return np.asarray(places // STRETCH % stride == 0)


def diagnose(trained: Trained, values: Floats, starts: Bools, places: Ints) -> Diagnosis:
    """``values`` holds the watched tags, with NaN where a cell cannot be used. ``places`` numbers its rows."""
    values, strays = _settle_twins(trained, values)
    rows = trained.table(trained.inventory.merge(values)[0], starts, places)
    found = Diagnosis()
    for isolator in trained.isolators:
        findings = steps.call(isolator.isolate, rows, trained.pipeline)
        if not isinstance(findings, Diagnosis):
            raise PluginError(f"{type(isolator).__module__}: {type(isolator).__name__}.isolate must give a Diagnosis")
        found = found.completed_by(findings)
    if trained.yardstick is None:
        return found
    if not found.faults:
        found = found.completed_by(trained.library.name(rows, trained.relations, trained.yardstick))
    # A stray twin may be the whole fault. Then no other tag is blamed for the sake of an answer.
    explained = bool(strays) and np.mean(trained.pipeline.score(rows).scaled > 1) <= 0.25
    tags = [] if explained else found.tags or blame(rows, trained, trained.yardstick)
    twins_of = trained.inventory.twins_of
    tags = [
        attrs.evolve(one, alike=(*twins_of(one.name), *(tag for like in one.alike for tag in (like, *twins_of(like)))))
        for one in tags
        if all(one.name != stray.name for stray in strays)
    ]
    return attrs.evolve(found, tags=sparse.ranked([*strays, *tags]))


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
