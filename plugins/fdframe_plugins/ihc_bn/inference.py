"""Exact posteriors by variable elimination, for many rows at once."""

import math
from collections.abc import Iterable

import numpy as np

from fdframe.plugin import DataError, Floats, Ints
from fdframe_plugins.ihc_bn.network import Network

UNKNOWN = -1
MOST_FACTOR_CELLS = 1 << 24
BATCH_CELLS = 1 << 20

Factor = tuple[tuple[int, ...], Floats]
"""Its nodes in rising order, and its logarithm, with an axis for the rows and then one for each node."""


def posterior(network: Network, node: int, evidence: Ints) -> Floats:
    """Rows x states: P(node | the row's other cells). ``evidence`` is rows x variables, and may be ``UNKNOWN``.

    A row that the network holds to be impossible, which takes tables with no smoothing, is all zeros.
    """
    hidden = evidence == UNKNOWN
    hidden[:, node] = True
    alike: dict[bytes, list[int]] = {}
    for row, pattern in enumerate(hidden):
        alike.setdefault(pattern.tobytes(), []).append(row)
    chances = np.empty((len(evidence), len(network.states[node])))
    for rows in alike.values():
        scopes = _relevant(network, node, set(np.flatnonzero(hidden[rows[0]]).tolist()))
        order, cells = _plan(network, node, scopes.values())
        step = max(BATCH_CELLS // cells, 1)
        for batch in (rows[at : at + step] for at in range(0, len(rows), step)):
            factors = [_sliced(network, child, scope, evidence[batch]) for child, scope in scopes.items()]
            for gone in order:
                scope, logs = _product([factor for factor in factors if gone in factor[0]])
                factors = [factor for factor in factors if gone not in factor[0]]
                summed = np.logaddexp.reduce(logs, axis=1 + scope.index(gone))
                factors.append((tuple(one for one in scope if one != gone), summed))
            logs = _product(factors)[1]
            total = np.logaddexp.reduce(logs, axis=1, keepdims=True)
            chances[batch] = np.exp(logs - np.where(np.isfinite(total), total, 0))
    return chances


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


def _plan(network: Network, node: int, scopes: Iterable[tuple[int, ...]]) -> tuple[list[int], int]:
    """The order in which to sum out, and the cells of its largest factor. Next is what links the fewest new pairs."""
    near: dict[int, set[int]] = {}
    for scope in scopes:
        for one in scope:
            near.setdefault(one, set()).update(scope)

    def cost(one: int) -> tuple[int, int, int]:
        cells = math.prod(len(network.states[other]) for other in near[one])
        return sum(len(near[one] - near[other]) for other in near[one]), cells, one

    costs, order, largest = {one: cost(one) for one in near if one != node}, [], len(network.states[node])
    while costs:
        _, cells, gone = min(costs.values())
        if cells > MOST_FACTOR_CELLS:
            raise DataError(
                f'the network is too dense for exact inference: the posterior of "{network.names[node]}" needs a table '
                f"of {cells:,} cells, over the limit of {MOST_FACTOR_CELLS:,}. Give rows with more tags measured, "
                "or fit on fewer tags or with fewer edges"
            )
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
