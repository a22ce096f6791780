"""From a table of states and what is known of the edges, to a fitted network."""

from __future__ import annotations

import math
from collections.abc import Sequence

import attrs
import numpy as np

from fdframe.plugin import Bools, Context, FitError, Table, listing
from fdframe_plugins.ihc_bn.climbing import climb
from fdframe_plugins.ihc_bn.features import MOST_STATES
from fdframe_plugins.ihc_bn.graphs import depths
from fdframe_plugins.ihc_bn.network import Network
from fdframe_plugins.ihc_bn.problem import MOST_CELLS, Learner, Problem
from fdframe_plugins.ihc_bn.scores import Scorer

ANY = "*"
MOST_VARIABLES = 1000
REDRAWS, GIBBS_SWEEPS = 3, 3

Edge = tuple[str, str]


def problem_of(table: Table, required: Sequence[Edge], forbidden: Sequence[Edge], causes: Sequence[str]) -> Problem:
    """Only another cause may be a cause's parent. A required edge overrules all that forbids it."""
    size = len(table.tags)
    if size > MOST_VARIABLES:
        raise FitError(
            f"a network takes at most {MOST_VARIABLES:,} tags, and there are {size:,}; "
            "choose some with the feature correlated"
        )
    sizes = np.array([len(table.states[tag]) for tag in table.tags])
    if sizes.max() > MOST_STATES:
        raise FitError(f'"{table.tags[sizes.argmax()]}" has over {MOST_STATES} states; group them, or ignore the tag')
    place: dict[str, int | slice] = {ANY: slice(None)} | {tag: j for j, tag in enumerate(table.tags)}
    needed, allowed = np.zeros((size, size), bool), ~np.eye(size, dtype=bool)
    allowed[table.positions(causes)] &= np.array([tag in causes for tag in table.tags])
    for parent, child in forbidden:
        allowed[place[child], place[parent]] = False
    for parent, child in required:
        needed[place[child], place[parent]] = True
    codes = np.ascontiguousarray(table.values.T, np.uint8) if table.filled is None else _guesses_blanked(table)
    problem = Problem(table.tags, codes, sizes, needed, (allowed | needed) & ~needed.T)
    _check_tables(problem, needed, "the required edges give")
    return problem


def _guesses_blanked(table: Table) -> np.ndarray:
    return np.ascontiguousarray(np.where(np.asarray(table.filled), 0, table.values).T, np.uint8)


def learn(problem: Problem, table: Table, learner: Learner, smoothing: float, context: Context) -> Network:
    states = {tag: table.states[tag] for tag in table.tags}
    missing = None if table.filled is None else np.ascontiguousarray(table.filled.T)
    if missing is not None:
        problem = _completed(problem, states, missing, np.random.default_rng(context.seed))
    edges = _edges_of(learner, problem, context)
    return Network.fit(states, edges, problem.codes, missing, smoothing)


def _completed(
    problem: Problem, states: dict[str, tuple[str, ...]], missing: Bools, rng: np.random.Generator
) -> Problem:
    """The missing cells drawn from ever better networks (stochastic structural EM).

    Scores compare only on the same rows, and a best guess in each hole would invent dependence.
    """
    problem, edges = attrs.evolve(problem, codes=problem.codes.copy()), problem.required
    for done in range(REDRAWS + 1):
        if done:
            edges = climb(problem, Scorer.of(problem, "bdeu"), problem.required)
        network = Network.fit(states, edges, problem.codes, missing, 1.0)
        for _ in range(GIBBS_SWEEPS):
            network.redraw(problem.codes, missing, rng)
    return problem


def _edges_of(learner: Learner, problem: Problem, context: Context) -> Bools:
    """The learner's graph, held to its protocol."""
    graph, name = learner.learn(problem, context), context.registry.name_of(learner)
    place = {tag: j for j, tag in enumerate(problem.names)}
    if strange := [node for node in graph if node not in place]:
        raise FitError(f"the learner {name} gave nodes that are no tags: {listing(strange)}; choose another")
    edges = np.zeros_like(problem.required)
    for parent, child in graph.edges:
        edges[place[child], place[parent]] = True
    if (edges & ~problem.allowed).any() or (problem.required & ~edges).any():
        raise FitError(f"the learner {name} did not keep to the required and forbidden edges; choose another")
    if np.isinf(depths(edges)).any():
        raise FitError(f"the learner {name} gave a graph with a cycle; choose another")
    _check_tables(problem, edges, f"the learner {name} gives")
    return edges


def _check_tables(problem: Problem, edges: Bools, lead: str) -> None:
    for name, size, row in zip(problem.names, problem.sizes.tolist(), edges, strict=True):
        if (cells := size * math.prod(problem.sizes[row].tolist())) > MOST_CELLS:
            raise FitError(
                f'the network is too dense: {lead} "{name}" {row.sum()} parents and a table of {cells:,} cells, '
                f"over the limit of {MOST_CELLS:,}; give it fewer parents"
            )
