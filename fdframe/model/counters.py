"""Tells a totaliser from a measurement."""

import numpy as np

from fdframe.contract.table import Floats, Ints

FEWEST_RISES = 20
GLANCE = 256


def is_counter(values: Floats) -> bool:
    """A counter rises, and never falls but to start again. ``values`` has no NaN."""
    rises, falls = np.count_nonzero(values[1:] > values[:-1]), np.flatnonzero(values[1:] < values[:-1])
    if rises < FEWEST_RISES or len(falls) > rises / 20:
        return False
    return bool((values[falls + 1] < 0.2 * values[falls]).all() and (not len(falls) or values.min() >= 0))


def counters_among(values: Floats, starts: Ints) -> list[int]:
    """The columns that count, in the longest of the runs that begin at ``starts``. A glance rules most out."""
    first = values[: min([GLANCE, *starts[1:2]])]
    suspects = np.flatnonzero((first[1:] < first[:-1]).sum(axis=0) <= len(first) / 20)
    run = max(np.split(values, starts[1:]), key=len)
    known = {int(j): run[:, j][~np.isnan(run[:, j])] for j in suspects}
    return [j for j, column in known.items() if 2 * len(column) >= len(run) and is_counter(column)]
