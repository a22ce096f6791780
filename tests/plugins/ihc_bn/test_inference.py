import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fdframe
from fdframe_plugins.ihc_bn.inference import UNKNOWN, posterior
from fdframe_plugins.ihc_bn.network import Network, smoothed


def network_of(parents, sizes, rng):
    tables = (rng.dirichlet(np.ones(sizes[j]), [sizes[i] for i in above]) for j, above in enumerate(parents))
    states = tuple(tuple(map(str, range(size))) for size in sizes)
    return Network(tuple(f"v{j}" for j in range(len(sizes))), states, tuple(parents), tuple(tables))


@given(st.integers(0, 10**6))
def test_posteriors_are_those_of_the_whole_joint_table(seed):
    rng = np.random.default_rng(seed)
    order, sizes = rng.permutation(7), rng.integers(1, 4, 7)
    parents = [tuple(np.flatnonzero((order < order[j]) & (rng.random(7) < 0.4)).tolist()) for j in range(7)]
    network = network_of(parents, sizes, rng)
    joint = np.einsum(*itertools.chain(*((network.tables[j], [*parents[j], j]) for j in range(7))), range(7))
    evidence = np.where(rng.random((4, 7)).repeat(2, axis=0) < 0.5, rng.integers(0, sizes, (8, 7)), UNKNOWN)
    for row, found in zip(evidence, posterior(network, 0, evidence), strict=True):
        kept = joint[:, *(slice(None) if state == UNKNOWN else state for state in row[1:])]
        np.testing.assert_allclose(found, kept.reshape(sizes[0], -1).sum(axis=1) / kept.sum(), rtol=1e-10)


def test_weights_are_the_posteriors_that_pgmpy_gets_from_the_export(alarm, fit, tmp_path):
    from pgmpy.inference import VariableElimination
    from pgmpy.readwrite import BIFReader

    causes = ["HYPOVOLEMIA", "LVFAILURE", "INTUBATION"]
    model = fit(alarm.draw(2000, 0), target="BP", causes=causes)
    model.export(tmp_path)
    peer = VariableElimination(BIFReader(str(tmp_path / "network.bif")).get_model())
    for count, (_, row) in zip((1, 5, 15, 34), alarm.draw(4, 1).drop(columns=causes).iterrows(), strict=True):
        found = model.diagnose(row[:count]).causes
        assert len(found) == 4
        for cause in found:
            theirs = peer.query([cause.name], row[:count].to_dict(), show_progress=False)
            assert cause.weight == pytest.approx(theirs.get_value(**{cause.name: cause.state}), abs=1e-12)


def test_a_thousand_unlikely_findings_do_not_underflow():
    tables = (np.array([0.5, 0.5]), *[np.array([[1e-9, 1 - 1e-9], [1e-9 * 3**0.001, 1 - 1e-9]])] * 1000)
    network = Network(tuple(map(str, range(1001))), (("a", "b"),) * 1001, ((), *[(0,)] * 1000), tables)
    np.testing.assert_allclose(posterior(network, 0, np.zeros((1, 1001), int)), [[0.25, 0.75]])


def test_too_dense_a_network_is_refused_before_any_work():
    parents = [()] * 30 + list(itertools.combinations(range(30), 2))
    network = network_of(parents, [2] * len(parents), np.random.default_rng(0))
    with pytest.raises(fdframe.FdframeError, match=r'too dense for exact inference: the posterior of "v0"'):
        posterior(network, 0, np.array([[UNKNOWN] * 30 + [0] * 435]))
    dropout = np.array([[0] * 465, [1] * 465, [UNKNOWN] * 30 + [0] * 435])
    np.testing.assert_allclose(posterior(network, 0, dropout).sum(axis=1), [1, 1, 0])


def test_smoothing():
    counts = np.array([[3, 1], [0, 0]])
    np.testing.assert_allclose(smoothed(counts, 1), [[3.25 / 4.5, 1.25 / 4.5], [0.5, 0.5]])
    np.testing.assert_allclose(smoothed(counts, 0), [[0.75, 0.25], [0.5, 0.5]])
