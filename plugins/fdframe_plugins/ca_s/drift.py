"""Tells modes from the slices that a clusterer cuts out of one slow drift, to which the plant will not come back."""

import numpy as np

from fdframe.plugin import Floats, Ints

BLOCK = 20
"""Rows are averaged in blocks of so many."""
JUMP = 8.0
"""At a change of mode, some tag moves this many times as far as it usually does in the same time."""
RECURS = 3
"""A cluster that is visited so often is a mode, however gently the plant gets there."""


def slices_among(labels: Ints, values: Floats, steady: list[int]) -> list[int]:
    """The ``steady`` clusters that are seldom visited, and that pass into another with no jump in any tag."""
    count = len(labels) // BLOCK
    blocks = labels[: count * BLOCK].reshape(count, BLOCK)
    main = np.median(blocks, axis=1).astype(np.int64)
    means = values[: count * BLOCK].reshape(count, BLOCK, -1).mean(axis=1)
    # From each block to the next but one, since the one between may straddle a change.
    moves, calm = np.abs(means[2:] - means[:-2]), (main[2:] == main[:-2]) & (main[2:] == main[1:-1])
    changes = np.flatnonzero(main[1:] != main[:-1])
    # Where the rows are not in time order, no cluster fills blocks.
    held = [one for one in steady if np.sum(blocks[main == one] == one) > 0.7 * max(np.sum(labels == one), 3 * BLOCK)]
    found = set()
    entries = np.r_[main[:1], main[changes + 1]]
    seldom = {one for one in held if np.sum(entries == one) < RECURS}
    for change in changes:
        pair = main[change : change + 2].tolist()
        if set(pair) <= set(held) and set(pair) & seldom and (within := calm & np.isin(main[2:], pair)).any():
            jump = moves[max(change - 1, 0) : change + 1].max(axis=0)
            if np.all(jump <= JUMP * np.median(moves[within], axis=0) + 1e-9):
                found |= set(pair)
    return sorted(found & seldom)
