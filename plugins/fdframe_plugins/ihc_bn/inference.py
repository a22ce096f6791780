"""Exact posteriors by variable elimination, for many rows at once."""

import math
from collections.abc import Iterable
from functools import reduce

import numpy as np

from fdframe.plugin import DataError, Floats, Ints
from fdframe_plugins.ihc_bn.network import Network

UNKNOWN = -1
MOST_WORK = 10_000_000
"""Cells in all the factors of one posterior."""
BATCH_CELLS = 1 << 20

Factor = tuple[tuple[int, ...], Floats]
"""Its nodes in rising order, and its logarithm, with an axis for the rows and then one for each node."""


def posterior(network: Network, node: int, evidence: Ints) -> Floats:
    """Rows x states: P(node | the row's other cells). ``evidence`` is rows x variables, and may be ``UNKNOWN``.

    A row that the network holds to be impossible, which takes tables with no smoothing, is all zeros. So are
    the few rows that lack too much to be worked out: a dropout within an event must not cost its diagnosis.
    """
    hidden = evidence == UNKNOWN
    hidden[:, node] = True
    alike: dict[bytes, list[int]] = {}
    for row, pattern in enumerate(hidden):
        alike.setdefault(pattern.tobytes(), []).append(row)
    chances, too_dense = np.zeros((len(evidence), len(network.states[node]))), 0
    for rows in alike.values():
        scopes = _relevant(network, node, set(np.flatnonzero(hidden[rows[0]]).tolist()))
        if (plan := _plan(network, node, scopes.values())) is None:
            too_dense += len(rows)
            continue
        order, cells = plan
        # Rows that agree on the tags that matter share one answer.
        matter = sorted({one for child in scopes for one in (child, *network.parents[child])})
        keys = [row.tobytes() for row in np.where(hidden[rows[0]], UNKNOWN, evidence[rows])[:, matter]]
        first = dict(zip(keys, rows, strict=True))
        distinct, step = list(first.values()), max(BATCH_CELLS // cells, 1)
        for batch in (distinct[at : at + step] for at in range(0, len(distinct), step)):
            factors = [_sliced(network, child, scope, evidence[batch]) for child, scope in scopes.items()]
            chances[batch] = _eliminate(factors, order)
        chances[rows] = chances[[first[key] for key in keys]]
    if 2 * too_dense > len(evidence):
        raise DataError(
            f'the network is too dense for exact inference: the posterior of "{network.names[node]}" needs tables '
            f"of over {MOST_WORK:,} cells; give rows with more tags measured, or fit on fewer tags"
        )
    return chances


def _eliminate(factors: list[Factor], order: list[int]) -> Floats:
    """Sum out each node of ``order`` from the product of the factors that hold it, and normalise what is left."""
    for gone in order:
        scope, logs = _product([factor for factor in factors if gone in factor[0]])
        factors = [factor for factor in factors if gone not in factor[0]]
        factors.append((tuple(one for one in scope if one != gone), _log_sum(logs, 1 + scope.index(gone))))
    logs = _product(factors)[1]
    total = _log_sum(logs, 1)[:, None]
    return np.asarray(np.exp(logs - np.where(np.isfinite(total), total, 0)))


def _log_sum(logs: Floats, axis: int) -> Floats:
    """``ln sum exp``, state by state: numpy reduces slowly over so short an axis."""
    terms = np.moveaxis(logs, axis, 0)
    top = reduce(np.maximum, terms, np.finfo(float).min)
    with np.errstate(divide="ignore"):
        return np.asarray(top + np.log(sum(np.exp(term - top) for term in terms)))


def _relevant(network: Network, node: int, hidden: set[int]) -> dict[int, tuple[int, ...]]:
    """The tables that bear on ``node``, and the hidden nodes of each.

    One with no evidence below it sums to 1. One that no chain of hidden nodes links to ``node`` is a constant.
    """
    above = {node, *(one for one in range(len(network.names)) if one not in hidden)}
    newest = set(above)
    while newest := {parent for one in newest for parent in network.parents[one]} - above:
        above |= newest
    scopes = {child: hidden & {child, *network.parents[child]} for child in sorted(above)}
    linked = {node}
    while more := {one for scope in scopes.values() if scope & linked for one in scope} - linked:
        linked |= more
    return {child: tuple(sorted(scope)) for child, scope in scopes.items() if scope & linked}


def _plan(network: Network, node: int, scopes: Iterable[tuple[int, ...]]) -> tuple[list[int], int] | None:
    """The order in which to sum out, and the cells of its largest factor; None if it is too much work.

    Next is always the node that links the fewest new pairs.
    """
    near: dict[int, set[int]] = {}
    for scope in scopes:
        for one in scope:
            near.setdefault(one, set()).update(scope)

    def cost(one: int) -> tuple[int, int, int]:
        cells = math.prod(len(network.states[other]) for other in near[one])
        return sum(len(near[one] - near[other]) for other in near[one]), cells, one

    costs, order, largest = {one: cost(one) for one in near if one != node}, [], len(network.states[node])
    work = 0
    while costs:
        _, cells, gone = min(costs.values())
        if (work := work + cells) > MOST_WORK:
            return None
        order.append(gone)
        largest = max(largest, cells)
        del costs[gone]
        others = near.pop(gone) - {gone}
        for one in others:
            near[one] = (near[one] | others) - {gone}
        costs |= {one: cost(one) for one in others if one != node}
    return order, largest


def _sliced(network: Network, child: int, scope: tuple[int, ...], evidence: Ints) -> Factor:
    """A node's table at each row's evidence."""
    family = (*network.parents[child], child)
    seen = [one for one in family if one not in scope]
    table = network.tables[child].transpose([family.index(one) for one in (*seen, *scope)])
    with np.errstate(divide="ignore"):
        return scope, np.log(table[tuple(evidence[:, seen].T)] if seen else table[None])


def _product(factors: list[Factor]) -> Factor:
    scope = tuple(sorted({one for nodes, _ in factors for one in nodes}))
    total: Floats = np.zeros(())
    for nodes, logs in sorted(factors, key=lambda factor: factor[1].size):
        total = total + logs[(slice(None), *(slice(None) if one in nodes else None for one in scope))]
    return scope, total
