"""Says why rows are faulty: the isolators' findings, and the core's own blame where they give none."""

import attrs
import numpy as np

from fdframe.contract.findings import Blame, Diagnosis
from fdframe.contract.table import Bools, Floats, Ints, Table
from fdframe.errors import PluginError
from fdframe.model import steps
from fdframe.model.trained import Trained
from fdframe.model.twins import APART
from fdframe.numerics import sparse

TRIAL_ROWS = 64
TRIAL_TAGS = 64
"""The detector is asked about so many rows, and so many of the likeliest tags."""
MOST_ROWS, STRETCH = 2048, 32
"""A long event is diagnosed on at most so many rows, in evenly spaced stretches of so many."""


def spread_over(places: Ints, length: int) -> Bools:
    """Which rows of an event of this length to keep. As it grows, a row once dropped is never wanted again."""
    stride = 1 << max((length - 1) // MOST_ROWS, 0).bit_length()
    return np.asarray(places // STRETCH % stride == 0)


def diagnose(trained: Trained, values: Floats, starts: Bools) -> Diagnosis:
    """``values`` holds the watched tags, with NaN where a cell cannot be used."""
    values, strays = _settle_twins(trained, values)
    rows = trained.table(trained.inventory.merge(values)[0], starts)
    found = Diagnosis()
    for isolator in trained.isolators:
        findings = steps.call(isolator.isolate, rows, trained.pipeline)
        if not isinstance(findings, Diagnosis):
            raise PluginError(f"{type(isolator).__module__}: {type(isolator).__name__}.isolate must give a Diagnosis")
        found = found.completed_by(findings)
    if not found.faults:
        found = found.completed_by(trained.library.name(rows, trained.relations))
    # A stray twin may be the whole fault. Then no other tag is blamed for the sake of an answer.
    explained = bool(strays) and not _exceeds(trained, rows).mean() > 0.25
    tags = [] if explained else found.tags or _blame(trained, rows)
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


def _exceeds(trained: Trained, rows: Table) -> Bools:
    return trained.pipeline.score(rows).scaled > 1


def _blame(trained: Trained, rows: Table) -> list[Blame]:
    """The tags that break the relations, and any more that the detector needs put right. Never none."""
    if trained.pipeline.detector is None:
        return []
    relations = trained.relations
    precision, pulls = sparse.without_filled(relations.precision, relations.pulls(rows.values), rows)
    thresholds = trained.thresholds.over(len(rows))
    chosen = sparse.smallest_set(precision, pulls, thresholds)
    chosen = _satisfy_detector(trained, rows, chosen, sparse.gains(precision, pulls, chosen)[0] / thresholds)
    if not chosen:
        chosen = [int((sparse.gains(precision, pulls, [])[0] / thresholds).argmax())]
    return sparse.blame(precision, pulls, thresholds, chosen, rows, relations.spread)


def _satisfy_detector(trained: Trained, rows: Table, chosen: list[int], suspicion: Floats) -> list[int]:
    """Add tags while the detector still objects to rows in which the chosen ones have their expected values.

    This finds what one Gaussian cannot see, such as a broken curve or a change in dynamics, for any detector.
    """
    middle = max((len(rows) - TRIAL_ROWS) // 2, 0)
    rows = rows.take(slice(middle, middle + TRIAL_ROWS))

    def excess(sets: list[list[int]]) -> Floats:
        """Sets x rows: the logarithm of the score, where it is over 1, with each set of tags put right."""
        holes = np.zeros((len(sets), *rows.values.shape), bool) | (False if rows.filled is None else rows.filled)
        for place, tags in enumerate(sets):
            holes[place][:, tags] = True
        values = np.where(holes, np.nan, rows.values).reshape(-1, len(rows.tags))
        scores = trained.pipeline.score(trained.table(values, np.tile(np.r_[True, rows.starts[1:]], len(sets)))).scaled
        return np.log(np.clip(np.nan_to_num(scores), 1, 1e300)).reshape(len(sets), -1)

    before, now = excess([[], chosen])
    candidates = [int(j) for j in np.argsort(-suspicion, kind="stable")[:TRIAL_TAGS] if suspicion[j] > 0]
    while candidates and len(chosen) < sparse.MOST_TAGS and 4 * np.count_nonzero(now) > np.count_nonzero(before):
        trials = excess([[*chosen, tag] for tag in candidates])
        best = int(trials.sum(axis=1).round(9).argmin())
        if trials[best].sum() > 0.8 * now.sum():
            break
        chosen, now = [*chosen, candidates.pop(best)], trials[best]
    return chosen
