"""A network as BIF and GraphML."""

import itertools
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from fdframe_plugins.ihc_bn.network import Network

_KEYWORDS = {"network", "variable", "probability", "property", "type", "discrete", "table", "default"}
_WORD = re.compile(r"([A-Za-z_]|[0-9]+[A-DF-Za-df-z_])[A-Za-z0-9_.-]*")
_WHOLE = re.compile(r"-?[0-9]+")


def identifiers(names: Sequence[str], numbers: bool = False) -> list[str]:
    """Distinct words that BIF readers take. A name that is one already stays as it is.

    pyAgrum reads ASCII alone, and numbers only as states. pgmpy takes no notice of a variable's case.
    """
    taken: set[str] = set()

    def claim(word: str) -> bool:
        key = word if numbers else word.lower()
        is_legal = (_WORD.fullmatch(word) or (numbers and _WHOLE.fullmatch(word))) and word not in _KEYWORDS
        if not is_legal or key in taken:
            return False
        taken.add(key)
        return True

    def spelt(name: str) -> str:
        word = re.sub(r"[^\x00-\x7f]", lambda found: f"u{ord(found[0]):04X}", name)
        word = re.sub(r"[^A-Za-z0-9_.-]", "_", word)
        word = word if _WORD.fullmatch(word) else f"_{word}"
        return next(filter(claim, itertools.chain([word], (f"{word}_{n}" for n in itertools.count(2)))))

    legal = [claim(name) for name in names]
    return [name if stays else spelt(name) for name, stays in zip(names, legal, strict=True)]


def bif(network: Network, names: Sequence[str], states: Sequence[Sequence[str]]) -> str:
    lines = ["network fdframe {", "}"]
    for name, words in zip(names, states, strict=True):
        lines += [f"variable {name} {{", f"  type discrete [ {len(words)} ] {{ {', '.join(words)} }};", "}"]
    for name, parents, table in zip(names, network.parents, network.tables, strict=True):
        given = f" | {', '.join(names[parent] for parent in parents)}" if parents else ""
        lines.append(f"probability ( {name}{given} ) {{")
        configurations = itertools.product(*(states[parent] for parent in parents))
        for words, row in zip(configurations, table.reshape(-1, table.shape[-1]).tolist(), strict=True):
            lead = f"({', '.join(words)})" if parents else "table"
            lines.append(f"  {lead} {', '.join(map(repr, row))};")
        lines.append("}")
    return "\n".join([*lines, ""])


def graphml(network: Network, roles: Mapping[str, str]) -> str:
    """Nodes keep their own names, but for control characters, which XML cannot hold."""
    import networkx as nx

    graph = network.graph()
    for name, states in zip(network.names, network.states, strict=True):
        graph.nodes[name].update(states=json.dumps(states, ensure_ascii=False), role=roles.get(name, "other"))
    text = "\n".join(['<?xml version="1.0" encoding="utf-8"?>', *nx.generate_graphml(graph), ""])
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", lambda found: f"u{ord(found[0]):04X}", text)


def files(network: Network, roles: Mapping[str, str]) -> dict[str, Any]:
    """With a key to the BIF's names, if any had to be changed."""
    names, states = identifiers(network.names), [identifiers(words, numbers=True) for words in network.states]
    found: dict[str, Any] = {"network.bif": bif(network, names, states), "network.graphml": graphml(network, roles)}
    key = [
        (tag, state, name, word)
        for tag, own, name, words in zip(network.names, network.states, names, states, strict=True)
        for state, word in zip(own, words, strict=True)
    ]
    if any(row[:2] != row[2:] for row in key):
        columns = map(list, zip(*key, strict=True))
        found["network-names.csv"] = dict(zip(("tag", "state", "bif_variable", "bif_state"), columns, strict=True))
    return found
