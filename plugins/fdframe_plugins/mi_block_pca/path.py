"""Least angle regression of a fault on the tags, for any statistic ``x' M x``."""

from collections.abc import Iterator

import numpy as np

from fdframe.plugin import Floats

TIE = 1e-9
UNSEEN = 1e-8
"""A tag is passed over if the statistic sees less than this share of it, beside the tags already moving."""


def lars_path(matrix: Floats, pulls: Floats) -> Iterator[tuple[list[int], Floats]]:
    """After each step, the tags that have entered and the fault ``f`` (rows x those tags) that they have reached.

    ``pulls`` is ``M x`` for each row. Each step moves ``f`` towards the least squares fit of the tags that have
    entered, until another is as correlated with what is left. For one row this is Efron's LARS, on columns of unit
    length. For several, a tag's correlation is its norm over the rows (Simila and Tikka), so that a fault which
    swings about zero is found too. Tied tags enter together; of tags that are one to the statistic, the first.
    """
    diagonal = np.diag(matrix)
    seen = np.flatnonzero(diagonal > UNSEEN**2 * diagonal.max())
    lengths = np.sqrt(diagonal[seen])
    gram = matrix[np.ix_(seen, seen)] / np.outer(lengths, lengths)
    correlations, fault = pulls[:, seen] / lengths, np.zeros((len(pulls), len(seen)))
    active: list[int] = []
    unexplained, basis = np.ones(len(seen)), np.empty((0, len(seen)))
    while (free := unexplained > UNSEEN).any():
        power = np.einsum("ij,ij->j", correlations, correlations)
        top = power[free].max()
        if not top > 0:
            return
        for tag in np.flatnonzero(power >= top * (1 - TIE)):
            if unexplained[tag] > UNSEEN:
                active.append(int(tag))
                basis = np.vstack([basis, (gram[tag] - basis[:, tag] @ basis) / np.sqrt(unexplained[tag])])
                unexplained -= basis[-1] ** 2
        free = unexplained > UNSEEN
        direction = np.linalg.solve(gram[np.ix_(active, active)], correlations[:, active].T).T
        change = direction @ gram[active]
        step = _step(correlations[:, free], change[:, free], top)
        fault[:, active] += step * direction
        correlations -= step * change
        yield seen[active].tolist(), fault[:, active] / lengths[active]
        if step > 1 - TIE:
            return


def _step(correlations: Floats, change: Floats, top: float) -> float:
    """The least g up to 1 at which a waiting tag catches up: ``|c - g v|^2 = (1 - g)^2 top``."""
    # With h = g / (1 - g) and e = c - v, that is |c + h e|^2 = top, which has one positive root.
    end = correlations - change
    a, b = np.einsum("ij,ij->j", end, end), np.einsum("ij,ij->j", correlations, end)
    gap = np.maximum(top - np.einsum("ij,ij->j", correlations, correlations), 0)
    rise = np.sqrt(b * b + a * gap) + b
    return float(np.min(gap / np.maximum(gap + rise, 1e-300), initial=1.0))
