import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as theirs

from fdframe.plugin import Case, KnownFault
from fdframe.studies import intervals
from fdframe.studies.graphs import equivalence_class, wrong_edges
from fdframe.studies.metrics import Truth, cluster_metrics, detection_metrics, false_events, limits_at

SEEDS = st.integers(0, 10**6)


@given(SEEDS, st.integers(1, 4))
def test_detection_metrics_match_scikit_learn_and_a_loop(seed, consecutive):
    rng, rows = np.random.default_rng(seed), pd.DataFrame({"a": np.zeros(200)})
    scores, judged = np.where(rng.random(200) < 0.1, np.nan, 1.6 * rng.random(200)), rng.random(200) < 0.9
    faults = (KnownFault("a", 20, 40), KnownFault("b", 100, 160))
    found = detection_metrics(scores, Truth.of(Case("c", rows, rows, faults, judged=judged)), consecutive)
    truth, over = np.isin(np.arange(200), np.r_[20:40, 100:160])[judged], (scores > 1)[judged]
    expected = {
        "detection": theirs.recall_score(truth, over),
        "false_alarms": 1 - theirs.recall_score(~truth, ~over),
        "f1": theirs.f1_score(truth, over),
        "errors": theirs.zero_one_loss(truth, over),
        "unjudged": np.isnan(scores[judged]).mean(),
    }
    assert {name: found[name][0] / found[name][1] for name in expected} == pytest.approx(expected)
    texts = ["".join("x" if scores[i] > 1 and judged[i] else "." for i in range(f.start, f.stop)) for f in faults]
    delays = [text.index("x" * consecutive) for text in texts if "x" * consecutive in text]
    assert (found["delay"], found["events_found"]) == ((sum(delays), len(delays)), (len(delays), 2))


@given(SEEDS)
def test_false_events_are_the_alarms_that_begin_on_a_normal_test_row(seed):
    alarm, rows = np.random.default_rng(seed).random(110) < 0.5, pd.DataFrame({"a": np.zeros(100)})
    begun = [i - 10 for i in range(10, 110) if alarm[i] and not alarm[i - 1]]
    truth = Truth.of(Case("c", rows, rows, (KnownFault("a", 20, 40),)))
    assert false_events(alarm, truth) == (sum(not 20 <= i < 40 for i in begun), 0.08)


@given(SEEDS, st.sampled_from([0.001, 0.01, 0.07, 0.5]))
def test_the_equal_rate_is_the_best_point_of_the_roc_curve_within_it(seed, rate):
    rng = np.random.default_rng(seed)
    normal, faulty = rng.normal(size=300).round(1), rng.normal(1, size=100).round(1)
    false, found, _ = theirs.roc_curve([0] * 300 + [1] * 100, np.r_[normal, faulty], drop_intermediate=False)
    assert np.mean(faulty > limits_at(normal, [rate])[0]) == found[false <= rate + 1e-12].max()


@given(SEEDS, st.integers(1, 5), st.integers(1, 5))
def test_cluster_metrics_match_scikit_learn(seed, classes, clusters):
    rng = np.random.default_rng(seed)
    truth, labels = rng.integers(0, classes, 60), rng.integers(-1, clusters, 60)
    found = cluster_metrics(labels, truth)
    worst = min(max(theirs.f1_score(truth == a, labels == b) for b in range(clusters)) for a in set(truth))
    assert found["ari"][0] == pytest.approx(theirs.adjusted_rand_score(truth, labels))
    assert (found["worst_class_f1"][0], found["clusters"][0]) == (pytest.approx(worst), len(set(labels) - {-1}))


@given(SEEDS)
def test_an_equivalence_class_holds_the_edges_of_all_equivalent_graphs(seed):
    def colliders(edges):
        joined = {frozenset(edge) for edge in edges}
        return {(a, b, c) for a, b in edges for c, d in edges if b == d and a < c and {a, c} not in joined}

    rng = np.random.default_rng(seed)
    edges = [pair for pair in itertools.combinations("abcde", 2) if rng.random() < 0.5][:7]
    turned = itertools.product(*((edge, edge[::-1]) for edge in edges))
    alike = [one for one in turned if colliders(one) == colliders(edges)]
    alike = [one for one in alike if nx.is_directed_acyclic_graph(nx.DiGraph(list(one)))]
    assert equivalence_class(edges) == {edge for one in alike for edge in one}
    assert (wrong_edges(alike[-1], edges), wrong_edges([], edges)) == (0, len(edges))


def test_intervals_and_paired_tests_are_students():
    one, other = np.random.default_rng(0).integers(0, 100, (2, 12)).astype(float)
    pooled, influence = intervals.influences(np.array([one, other]), np.full((2, 12), 100.0))
    test, error = stats.ttest_rel(one / 100, other / 100), intervals.standard_error(influence[0] - influence[1])
    assert pooled[0] - pooled[1] + intervals.half_width(error, 12) == pytest.approx(test.confidence_interval().high)
    assert intervals.p_values(pooled[0] - pooled[1], error, 12) == pytest.approx(test.pvalue)
    assert intervals.holm(np.array([0.04, 0.01, 0.03])) == pytest.approx([0.06, 0.03, 0.06])
