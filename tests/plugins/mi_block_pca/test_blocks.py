import numpy as np
import pandas as pd
import pytest
from scipy.linalg import block_diag
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score, mutual_info_score

import fdframe
from fdframe.plugin import Context, FitError, Table
from fdframe_plugins.mi_block_pca import blocks
from fdframe_plugins.mi_block_pca.blocks import MiBlocks, mean_spe
from fdframe_plugins.mi_block_pca.graph import Spectrum, modularity
from fdframe_plugins.mi_block_pca.simulated import grouped

GROUPS = [range(1, 9), range(9, 16), range(16, 22), range(22, 27)]


def fitted(frame, notes=None, **settings):
    context = Context(note=([] if notes is None else notes).append)
    return MiBlocks(**settings).fit(Table.of(frame.to_numpy(), list(frame.columns)), context)


def factorial(factors, copies):
    """Every combination of four levels, so that columns of different factors share no information at all."""
    levels = np.indices([4] * factors).reshape(factors, -1).T
    return pd.DataFrame({f"f{j}c{c}": levels[:, j] * (c + 1.0) for j in range(factors) for c in range(copies[j])})


@pytest.mark.parametrize("nonlinear", [False, True])
@pytest.mark.parametrize("rows", [200, 1000])
@pytest.mark.parametrize("seed", range(3))
def test_the_groups_are_recovered_exactly(nonlinear, rows, seed):
    found = fitted(grouped(np.random.default_rng(seed), rows, nonlinear)).blocks
    assert list(found.values()) == [tuple(f"x{j}" for j in group) for group in GROUPS]


def test_more_groups_than_the_first_search_covers():
    rng = np.random.default_rng(0)
    values = np.repeat(rng.normal(size=(500, 20)), 3, axis=1) + 0.3 * rng.normal(size=(500, 60))
    found = fitted(pd.DataFrame(values).rename(columns=str)).blocks
    assert set(found.values()) == {(str(j), str(j + 1), str(j + 2)) for j in range(0, 60, 3)}


def test_the_papers_rule_takes_the_least_mean_spe_and_leaves_no_tag_alone():
    frame = grouped(np.random.default_rng(0), 1000, False)
    found = fitted(frame, rule="spe")
    assert min(map(len, found.blocks.values())) >= 2
    count, least = min(found.tried, key=lambda pair: pair[1])
    assert count == len(found.blocks) > 4
    z, errors = (frame - frame.mean()) / frame.std(), []
    for tags in found.blocks.values():
        block = z[list(tags)].to_numpy()
        pca = PCA(min(PCA(0.85).fit(block).n_components_, len(tags) - 1)).fit(block)
        errors.append(((block - pca.inverse_transform(pca.transform(block))) ** 2).sum() / 999)
    assert least == pytest.approx(np.mean(errors))


def test_mean_spe_of_a_pair_is_its_smaller_eigenvalue():
    assert mean_spe(np.array([[1, 0.3], [0.3, 1]]), np.array([0, 0]), 0.85) == pytest.approx(0.7)


def test_modularity_is_networkxs():
    import networkx as nx

    weights = np.triu(np.random.default_rng(0).random((9, 9)), 1)
    wanted = nx.community.modularity(nx.from_numpy_array(weights + weights.T), [{0, 3, 6}, {1, 4, 7}, {2, 5, 8}])
    assert modularity(weights + weights.T, np.arange(9) % 3) == pytest.approx(wanted)


@pytest.mark.parametrize("count", [2, 3, 4])
def test_a_graph_in_pieces_is_cut_into_its_pieces(count):
    sizes = [2, 9, 3, 5]
    affinity = block_diag(*((1 - np.eye(size)) * 10.0**-size for size in sizes))
    assert adjusted_rand_score(Spectrum.of(affinity, count).cut(count), np.repeat(range(4), sizes)) == 1


def test_pieces_are_blocks_and_a_loner_joins_the_smallest():
    notes = []
    found = fitted(factorial(4, [4, 3, 2, 1]), notes, count=2).blocks
    assert [{tag[:2] for tag in tags} for tags in found.values()] == [{"f0"}, {"f1"}, {"f2", "f3"}]
    assert "joined the smallest block: f3c0" in notes[0]
    assert "made 3 blocks, not 2" in notes[1]
    assert fitted(factorial(4, [4, 3, 2, 1])).blocks == found


def test_tags_that_share_nothing_are_one_block():
    assert fitted(factorial(3, [1, 1, 1])).blocks == {"block1": ("f0c0", "f1c0", "f2c0")}


def test_too_many_blocks_are_refused():
    with pytest.raises(FitError, match="cannot make 9 blocks of the 4 tags"):
        fitted(factorial(3, [2, 2, 0]), count=9)


def test_a_long_table_is_sampled(monkeypatch):
    monkeypatch.setattr(blocks, "MOST_ROWS", 500)
    assert [*map(len, fitted(grouped(np.random.default_rng(0), 3000, True)).blocks.values())] == [8, 7, 6, 5]


def test_the_blocks_and_the_matrix_are_exported_and_drawn(tmp_path):
    frame = grouped(np.random.default_rng(0), 1000, False).rename(columns={"x1": "tag"})
    fdframe.fit("mi-block-pca", frame, settings={"calibration": "none"}).export(tmp_path, report=True)
    members = pd.read_csv(tmp_path / "blocks.csv")
    assert members.groupby("block").size().tolist() == [8, 7, 6, 5]
    matrix = pd.read_csv(tmp_path / "mutual_information.csv", index_col=0)
    assert list(matrix.index) == list(matrix.columns) == list(frame.columns)
    wanted = mutual_info_score(pd.qcut(frame["tag"], 10, labels=False), pd.qcut(frame["x2"], 10, labels=False))
    assert matrix.loc["tag", "x2"] == pytest.approx(wanted - 81 / 2000, rel=1e-5)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "Mutual information, and the blocks" in page
    assert "block4: x22, x23, x24, x25, x26." in page
