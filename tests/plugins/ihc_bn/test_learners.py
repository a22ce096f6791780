import itertools

import attrs
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency, dirichlet_multinomial, multinomial

import fdframe
from benchmarks.networks import miic
from fdframe.plugin import Context, hookimpl
from fdframe.studies.graphs import wrong_edges
from fdframe_plugins.datasets import networks
from fdframe_plugins.ihc_bn import Problem, kernels, skeleton
from fdframe_plugins.ihc_bn.climbing import climb
from fdframe_plugins.ihc_bn.learners import Hc, Ihc, MiHc, OrderSearch, Shc
from fdframe_plugins.ihc_bn.scores import ADAPTIVE_STRENGTHS, Scorer

seeds = st.integers(0, 10**6)


def graph_of(model):
    return model.trained.isolators[0].network.graph()


def random_problem(seed, variables=6, rows=300, most_states=4):
    """Each variable mostly follows from up to two earlier ones."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(2, most_states + 1, variables)
    codes = rng.integers(0, sizes[:, None], (variables, rows))
    for j in range(1, variables):
        follows = codes[rng.integers(0, j, 2)].sum(axis=0) // 2 % sizes[j]
        codes[j] = np.where(rng.random(rows) < 0.7, follows, codes[j])
    names, none = tuple(f"v{j}" for j in range(variables)), np.zeros((variables, variables), bool)
    return Problem(names, codes.astype(np.uint8), sizes, none, ~np.eye(variables, dtype=bool))


def counts_of(problem, family):
    counts = np.zeros(problem.sizes[family], int)
    np.add.at(counts, tuple(problem.codes[family]), 1)
    return counts


@given(seeds, st.integers(1, 200), st.integers(0, 7), st.integers(2, 4))
def test_counts_by_bitsets_and_by_rows_are_those_of_numpy(seed, rows, parents, most_states):
    problem = random_problem(seed, 8, rows, most_states)
    family = np.random.default_rng(seed).permutation(8)[: parents + 1]
    found = kernels.count(Scorer.of(problem, "bic").tally, family[-1], family[:-1])
    np.testing.assert_array_equal(found, counts_of(problem, family).ravel())


def test_scores_are_those_of_pgmpy():
    from pgmpy.structure_score import BIC, BDeu

    problem = random_problem(0, rows=2000, most_states=3)
    frame = pd.DataFrame(problem.codes.T, columns=problem.names).astype(str)
    parents = np.tri(6, k=-1, dtype=bool) & ~np.tri(6, k=-3, dtype=bool)
    for name, peer, cost in ("bic", BIC(frame), 0), ("bdeu", BDeu(frame, equivalent_sample_size=5), np.log(6)):
        theirs = [peer.local_score(f"v{j}", tuple(frame.columns[row])) for j, row in enumerate(parents)]
        np.testing.assert_allclose(Scorer.of(problem, name).families(parents) + cost * parents.sum(axis=1), theirs)


def test_the_adaptive_score_is_the_best_dirichlet_evidence():
    problem, parents = random_problem(1), np.zeros((6, 6), bool)
    parents[3, [0, 2]] = True
    counts = counts_of(problem, [0, 2, 3]).reshape(-1, problem.sizes[3])
    counts, shares = counts[counts.any(axis=1)], (counts.sum(axis=0) + 1) / (300 + problem.sizes[3])
    rows, r = counts.sum(axis=1), len(shares)
    orderings = multinomial.logpmf(counts, rows, np.full(r, 1 / r)).sum() + 300 * np.log(r)
    best = max(dirichlet_multinomial.logpmf(counts, s * shares, rows).sum() for s in ADAPTIVE_STRENGTHS)
    assert Scorer.of(problem, "adaptive").families(parents)[3] == pytest.approx(best - orderings - 2 * np.log(6))


@pytest.mark.parametrize("given_nodes", [[], [1], [1, 2, 3, 4, 6, 7, 8]])
def test_conditional_information_is_the_g_statistic(given_nodes):
    problem = random_problem(2, variables=9)
    tables = counts_of(problem, [*given_nodes, 0, 5]).reshape(-1, *problem.sizes[[0, 5]])
    tables = [table[table.any(axis=1)][:, table.any(axis=0)] for table in tables if table.any()]
    tests = [chi2_contingency(table, correction=False, lambda_="log-likelihood") for table in tables]
    information, freedom = skeleton.conditional_information(problem, 0, 5, given_nodes)
    assert 2 * 300 * information == pytest.approx(sum(test.statistic for test in tests))
    assert freedom == sum(test.dof for test in tests)


@given(seeds)
def test_no_single_move_improves_a_climb(seed):
    problem = random_problem(seed, variables=5)
    scorer = Scorer.of(problem, "bic")
    found = climb(problem, scorer, problem.required)
    for child, parent in itertools.permutations(range(5), 2):
        for reverse in {False, bool(found[child, parent])}:
            moved = found.copy()
            moved[child, parent] ^= True
            moved[parent, child] |= reverse
            if nx.is_directed_acyclic_graph(problem.graph(moved)):
                assert scorer.families(moved).sum() <= scorer.families(found).sum() + 1e-5


@pytest.mark.parametrize("seed", range(5))
def test_the_order_search_finds_the_best_of_all_graphs(seed):
    problem = random_problem(seed, variables=4)
    scorer, below = Scorer.of(problem, "bdeu"), np.tril_indices(4, -1)
    best = -np.inf
    for order, chosen in itertools.product(itertools.permutations(range(4)), itertools.product([0, 1], repeat=6)):
        parents = np.zeros((4, 4), bool)
        parents[np.take(order, below[0]), np.take(order, below[1])] = chosen
        best = max(best, scorer.families(parents).sum())
    graph = OrderSearch(refine=False).learn(problem, Context())
    assert scorer.families(nx.to_numpy_array(graph, dtype=bool).T.copy()).sum() == pytest.approx(best)


@given(seeds, st.sampled_from([Ihc(), Ihc(0.01, 0.01), Hc(), MiHc(), Shc(), OrderSearch(2)]))
def test_every_learner_keeps_to_required_and_forbidden_edges(seed, learner):
    rng = np.random.default_rng(seed)
    problem, order = random_problem(seed), rng.permutation(6)
    required = (order[:, None] > order) & (rng.random((6, 6)) < 0.2)
    allowed = (problem.allowed & (rng.random((6, 6)) < 0.7) | required) & ~required.T
    graph = learner.learn(attrs.evolve(problem, required=required, allowed=allowed), Context(seed=seed))
    assert nx.is_directed_acyclic_graph(graph)
    assert set(problem.graph(required).edges) <= set(graph.edges) <= set(problem.graph(allowed).edges)


@pytest.mark.parametrize(("name", "share"), [("alarm", 0.5), ("insurance", 0.5), ("hepar2", 1)])
def test_fewer_wrong_edges_than_miic(public_data, fit, name, share):
    true = networks.load(name)
    frame, edges = true.draw(5000, 0), true.graph().edges
    assert wrong_edges(graph_of(fit(frame)).edges, edges) <= share * wrong_edges(miic(frame).edges, edges)


def test_the_paper_figure_needs_columns_in_causal_order(alarm, fit):
    causal, shuffled = (
        wrong_edges(graph_of(fit(alarm.draw(2000, 0, mix), "ihc-bn-paper")).edges, alarm.graph().edges)
        for mix in (False, True)
    )
    assert causal <= 6 < shuffled


def test_missing_cells_do_not_spoil_the_graph(alarm, fit):
    frame = alarm.draw(5000, 0)
    holed = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.1)
    assert wrong_edges(graph_of(fit(holed)).edges, alarm.graph().edges) <= 10


def test_text_categories_and_whole_numbers_give_one_graph(alarm, fit):
    frame = alarm.draw(2000, 0)
    forms = (frame, frame.astype(str), frame.apply(lambda column: 10 * column.cat.codes - 3))
    assert len({frozenset(graph_of(fit(form, learner="hc")).edges) for form in forms}) == 1


@pytest.mark.parametrize("learner", ["order_search", "ihc", "hc"])
def test_noise_has_no_edges(fit, learner):
    assert not graph_of(fit(np.random.default_rng(0).integers(0, 3, (3000, 8)), learner=learner)).edges


def test_forbidden_edges_take_a_star_and_yield_to_required_ones(fit, normal):
    graph = graph_of(fit(normal, forbidden=[["T", "*"], ["*", "I"]], required=[["CO", "I"]]))
    assert (list(graph.succ["T"]), list(graph.pred["I"])) == ([], ["CO"])


@attrs.frozen
class Chain:
    """A third party's learner."""

    closed: bool = False

    def learn(self, problem, context):
        return (nx.cycle_graph if self.closed else nx.path_graph)(problem.names, nx.DiGraph)


class Outsider:
    @staticmethod
    @hookimpl
    def fdframe_learners():
        return {"chain": Chain}


def test_a_plugin_may_add_a_learner_which_is_held_to_its_protocol(normal):
    def fit(**settings):
        return fdframe.fit({"isolation": {"bn_posterior": settings}}, normal, plugins=[Outsider])

    assert list(graph_of(fit(learner="chain")).edges) == list(itertools.pairwise(normal.columns))
    with pytest.raises(fdframe.FdframeError, match="chain gave a graph with a cycle"):
        fit(learner={"chain": {"closed": True}})
    with pytest.raises(fdframe.FdframeError, match="chain did not keep to the required"):
        fit(learner="chain", required=[["M", "T"]])
