"""How far a learnt network is from the true one. Rows cannot tell equivalent graphs apart, so neither does this."""

import itertools
from collections import defaultdict
from collections.abc import Iterable

Edge = tuple[str, str]


def equivalence_class(given: Iterable[Edge]) -> set[Edge]:
    """The edges of a graph's CPDAG, with an undirected one given both ways (Meek's rules 1 to 3)."""
    edges, near = {(a, b) for a, b in given}, defaultdict[str, set[str]](set)
    for a, b in edges:
        near[a].add(b)
        near[b].add(a)
    fixed = {(a, b) for a, b in edges if any((c, b) in edges and c != a and c not in near[a] for c in near[b])}

    def follows(a: str, b: str) -> bool:
        flanks = [c for c in near[a] if (c, b) in fixed and (a, c) not in fixed and (c, a) not in fixed]
        return (
            any((c, a) in fixed and c not in near[b] for c in near[a])
            or any((a, c) in fixed and (c, b) in fixed for c in near[a])
            or any(c not in near[d] for c, d in itertools.combinations(flanks, 2))
        )

    while found := {edge for edge in edges - fixed if follows(*edge)}:
        fixed |= found
    return edges | {(b, a) for a, b in edges - fixed}


def wrong_edges(learnt: Iterable[Edge], true: Iterable[Edge]) -> int:
    """The pairs of nodes that are joined differently in the two equivalence classes."""
    return len({frozenset(edge) for edge in equivalence_class(learnt) ^ equivalence_class(true)})
