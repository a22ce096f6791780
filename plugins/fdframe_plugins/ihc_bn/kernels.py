"""The compiled loops of structure learning: counting a family, scoring it, and moving nodes within an order."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numba.extending import intrinsic
from numpy.typing import NDArray

from fdframe.plugin import Bools, Floats, Ints
from fdframe_plugins.ihc_bn.problem import MOST_CELLS

Words = NDArray[np.uint64]

BIC, BDEU, ADAPTIVE = range(3)
BITSET_CELLS = 256
"""Up to this size a table is counted quicker by bitsets than by a pass over the rows."""


class Tally(NamedTuple):
    """The rows, as codes and as one bitset for each state of each variable, and room to count in."""

    codes: NDArray[np.uint8]
    sizes: Ints
    bits: Words
    first: Ints
    """Each variable's first row in ``bits`` and ``shares``."""
    shares: Floats
    """How common each state is."""
    masks: Words
    """Row 0 marks every data row; the others are scratch."""
    cells: NDArray[np.uint32]
    counts: Ints


class Memory(NamedTuple):
    """Scores by a 64-bit sum of random words, one for each member of a set. A new score overwrites an old one."""

    words: Words
    """3 x variables: a variable as a parent, as the child of a family, and as a node with predecessors."""
    keys: Words
    scores: Floats


class Rule(NamedTuple):
    kind: int
    edge_cost: float
    strengths: Floats
    """Sizes of the Dirichlet prior, in rows."""


@intrinsic  # type: ignore[untyped-decorator]
def _popcount(_context: Any, word: Any) -> Any:
    from numba import int64

    return int64(word), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


@njit(cache=True)  # type: ignore[untyped-decorator]
def count(tally: Tally, node: int, parents: Ints) -> Ints:
    """N_jk, flat, with the node's state k running fastest and the first parent slowest. The next call reuses it."""
    sizes, bits, masks, depth = tally.sizes, tally.bits, tally.masks, len(parents)
    r, q = sizes[node], 1
    for parent in parents:
        q *= sizes[parent]
    counts = tally.counts[: q * r]
    for cell in range(q * r):
        counts[cell] = 0
    if q * r > BITSET_CELLS or depth >= len(masks):
        cells = tally.cells
        for row in range(len(cells)):
            cells[row] = 0
        for level in range(depth + 1):
            variable = parents[level] if level < depth else node
            column, size = tally.codes[variable], np.uint32(sizes[variable])
            for row in range(len(cells)):
                cells[row] = cells[row] * size + column[row]
        for row in range(len(cells)):
            counts[cells[row]] += 1
        return counts
    # masks[level] marks the rows that agree with configuration j on the first parents, and is redone when they change.
    rows, live = len(tally.cells), 0
    for j in range(q):
        stride = q
        for level in range(depth):
            stride //= sizes[parents[level]]
            if j % stride == 0 and level <= live:
                state = bits[tally.first[parents[level]] + j // stride % sizes[parents[level]]]
                above, below, rows = masks[level], masks[level + 1], 0
                for word in range(len(state)):
                    both = above[word] & state[word]
                    below[word] = both
                    rows += _popcount(both)
                live = level + 1 if rows else level
        if live == depth:
            mask, rest = masks[depth], rows
            for k in range(r - 1):
                state, found = bits[tally.first[node] + k], 0
                for word in range(len(state)):
                    found += _popcount(mask[word] & state[word])
                counts[j * r + k] = found
                rest -= found
            counts[j * r + r - 1] = rest
    return counts


@njit(cache=True)  # type: ignore[untyped-decorator]
def family_score(tally: Tally, rule: Rule, node: int, parents: Ints) -> float:
    """The score of a node with r states whose parents have q configurations, less a cost for each edge.

    BIC is ``sum N_jk ln(N_jk / N_j) - ln(n) q (r - 1) / 2``. The others are the evidence under a Dirichlet prior a,
    ``sum_j [lnG(a_j) - lnG(a_j + N_j) + sum_k (lnG(a_jk + N_jk) - lnG(a_jk))]``, at the best of the strengths s.
    BDeu has ``a_jk = s / (q r)``, and the adaptive score has ``a_jk = s p(k)``.
    """
    r = tally.sizes[node]
    size = float(r)
    for parent in parents:
        size *= tally.sizes[parent]
    if size > MOST_CELLS:
        return -math.inf
    counts = count(tally, node, parents)
    q = len(counts) // r
    if rule.kind == BIC:
        total = -0.5 * math.log(len(tally.cells)) * q * (r - 1)
        for j in range(q):
            rows = 0
            for k in range(r):
                found = counts[j * r + k]
                if found:
                    total += found * math.log(found)
                    rows += found
            if rows:
                total -= rows * math.log(rows)
        return float(total - rule.edge_cost * len(parents))
    best = -math.inf
    for size in rule.strengths:
        strength, total = size / q if rule.kind == BDEU else size, 0.0
        for k in range(r):
            prior = strength / r if rule.kind == BDEU else strength * tally.shares[tally.first[node] + k]
            none = math.lgamma(prior)
            for j in range(q):
                found = counts[j * r + k]
                if found:
                    total += math.lgamma(prior + found) - none
        none = math.lgamma(strength)
        for j in range(q):
            rows = 0
            for k in range(r):
                rows += counts[j * r + k]
            if rows:
                total -= math.lgamma(strength + rows) - none
        best = max(best, total)
    return best - rule.edge_cost * len(parents)


@njit(cache=True)  # type: ignore[untyped-decorator]
def toggled(tally: Tally, rule: Rule, memory: Memory, node: int, is_parent: Bools, options: Ints) -> Floats:
    """The family's score with each of ``options`` added or dropped. The node itself stands for no change."""
    words, keys = memory.words, memory.keys
    members, size, family = np.empty(len(is_parent), np.int64), 0, words[1, node]
    for other in range(len(is_parent)):
        if is_parent[other]:
            members[size] = other
            size += 1
            family ^= words[0, other]
    scores, parents = np.empty(len(options)), np.empty(size + 1, np.int64)
    for place in range(len(options)):
        other = options[place]
        key = family if other == node else family ^ words[0, other]
        slot = key & np.uint64(len(keys) - 1)
        if keys[slot] != key:
            length = 0
            for member in members[:size]:
                if member != other:
                    parents[length] = member
                    length += 1
            if other != node and not is_parent[other]:
                parents[length] = other
                length += 1
            keys[slot], memory.scores[slot] = key, family_score(tally, rule, node, parents[:length])
        scores[place] = memory.scores[slot]
    return scores


class Ties(NamedTuple):
    """Which edges an order search considers. The matrices are child x parent."""

    required: Bools
    allowed: Bools
    neighbours: Ints
    """Those of node v are ``neighbours[bounds[v] : bounds[v + 1]]``, and v is among theirs."""
    bounds: Ints


@njit(cache=True)  # type: ignore[untyped-decorator]
def best_parents(
    tally: Tally, rule: Rule, memory: Memory, ties: Ties, places: Floats, node: int
) -> tuple[Bools, float]:
    """Add or drop the best earlier neighbour for as long as the score rises."""
    is_parent = ties.required[node].copy()
    options, size = np.empty(ties.bounds[node + 1] - ties.bounds[node] + 1, np.int64), 1
    options[0] = node
    for other in ties.neighbours[ties.bounds[node] : ties.bounds[node + 1]]:
        if places[other] < places[node] and ties.allowed[node, other] and not is_parent[other]:
            options[size] = other
            size += 1
    while True:
        scores, best = toggled(tally, rule, memory, node, is_parent, options[:size]), 0
        for place in range(size):
            if scores[place] > scores[best] + 1e-6:
                best = place
        if best == 0:
            return is_parent, scores[0]
        is_parent[options[best]] = not is_parent[options[best]]


@njit(cache=True)  # type: ignore[untyped-decorator]
def sweep(tally: Tally, rule: Rule, memory: Memory, ties: Ties, places: Floats, heat: float, chances: Floats) -> None:
    """Move each node to a gap among its neighbours, drawn with weight exp(score of the order / heat).

    ``places`` lie between 0 and 1, and ``chances`` holds two uniform numbers for each node.
    """
    words, keys, neighbours, bounds = memory.words, memory.keys, ties.neighbours, ties.bounds
    near, edges, totals = np.empty(len(places), np.int64), np.empty(len(places) + 1), np.empty(len(places) + 1)
    for node in range(len(places)):
        size = bounds[node + 1] - bounds[node]
        for i in range(size):  # An insertion sort of the neighbours by their place.
            other, at = neighbours[bounds[node] + i], i
            while at and places[near[at - 1]] > places[other]:
                near[at] = near[at - 1]
                at -= 1
            near[at] = other
        edges[0], edges[size + 1], low, high = 0.0, 1.0, 0, size
        for i in range(size):
            edges[i + 1] = places[near[i]]
            if ties.required[node, near[i]]:
                low = i + 1
            if ties.required[near[i], node]:
                high = min(high, i)
        # Passing a neighbour changes two families alone: the node's, and that neighbour's.
        others, top = 0.0, -math.inf
        for gap in range(low, high + 1):
            places[node] = (edges[gap] + edges[gap + 1]) / 2
            totals[gap] = others
            for role in range(3):
                if (role == 1 and gap == low) or (role == 2 and gap == high):
                    continue
                child = node if role == 0 else near[gap + role - 2]
                key = words[2, child]
                for at in range(bounds[child], bounds[child + 1]):
                    key ^= words[0, neighbours[at]] * np.uint64(places[neighbours[at]] < places[child])
                slot = key & np.uint64(len(keys) - 1)
                if keys[slot] != key:
                    score = best_parents(tally, rule, memory, ties, places, child)[1]
                    keys[slot], memory.scores[slot] = key, score
                score = memory.scores[slot]
                if role < 2:
                    totals[gap] += score
                if role:
                    others += score if role == 1 else -score
            top = max(top, totals[gap])
        weight = 0.0
        for gap in range(low, high + 1):
            weight += math.exp((totals[gap] - top) / heat)
            totals[gap] = weight
        gap = low
        while gap < high and totals[gap] <= chances[node, 0] * weight:
            gap += 1
        places[node] = edges[gap] + (0.25 + chances[node, 1] / 2) * (edges[gap + 1] - edges[gap])
