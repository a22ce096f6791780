"""Quicker ways to the same scores, from a fitted estimator's own numbers."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fdframe.numerics.moments import project, scaled, squared_norms
from fdframe.plugin import Floats, Ints
from fdframe_plugins.bridges.stored import require_sound

Scorer = Callable[[Floats], Floats]

MOST_NEIGHBOURS = 64
CELLS = 1 << 18


def shortcut(key: str, estimator: Any) -> Scorer | None:
    """What ``outlyingness`` gives for this estimator, if there is a quicker way to it."""
    match key:
        case "sklearn.EllipticEnvelope":
            return _mahalanobis(estimator)
        case "pyod.MCD":
            return _mahalanobis(estimator.detector_)
        case "sklearn.IsolationForest":
            return _forest(estimator, 0.0)
        case "pyod.IForest":
            return _forest(estimator.detector_, estimator.detector_.offset_)
        case "sklearn.LocalOutlierFactor" if _is_searched_whole(estimator):
            return _outlier_factor(estimator)
        case "pyod.LOF" if _is_searched_whole(estimator.detector_):
            return _outlier_factor(estimator.detector_)
        case "pyod.KNN" if _is_searched_whole(estimator.neigh_):
            search = _search(estimator.neigh_._fit_X, estimator.n_neighbors)
            return lambda rows: np.ravel(estimator._get_dist_by_method(search(rows)[0]))
    return None


def _is_searched_whole(neighbours: Any) -> bool:
    """Whether the library would measure the Euclidean distance to every training row, as it does for many columns."""
    plain = (neighbours._fit_method, neighbours.effective_metric_) == ("brute", "euclidean")
    return bool(plain and 1 <= neighbours.n_neighbors <= min(MOST_NEIGHBOURS, len(neighbours._fit_X) - 1))


def _search(known: Floats, count: int) -> Callable[[Floats], tuple[Floats, Ints]]:
    """Each row's nearest ``known`` rows, exactly: single precision only rules out those that cannot be."""
    from fdframe_plugins.bridges.loops import closest

    known, centre = np.ascontiguousarray(known, float), known.mean(axis=0)
    reach = np.sqrt(squared_norms(known - centre).max()) or 1.0
    unit = (known - centre) / reach
    weights = np.vstack([-2 * unit.T, squared_norms(unit)]).astype(np.float32)
    rounding, step = 2 * (len(weights) + 3) * np.finfo(np.float32).eps, max(CELLS // len(known), 32)

    def search(rows: Floats) -> tuple[Floats, Ints]:
        rows = np.ascontiguousarray(rows).reshape(len(rows), known.shape[1])
        squares, places = np.empty((len(rows), count)), np.empty((len(rows), count), np.int64)
        single = np.ones((min(step, len(rows)), len(weights)), np.float32)
        for first in range(0, len(rows), step):
            part = slice(first, first + step)
            near = scaled(rows[part], centre, np.full(len(centre), 1 / reach))
            slack = rounding * (1 + 2 * np.sqrt(squared_norms(near)))
            single[: len(near), :-1] = near.clip(-1e30, 1e30, out=near)
            slack[slack > 1e20] = np.inf
            closest(single[: len(near)] @ weights, slack, rows[part], known, squares[part], places[part])
        return np.sqrt(squares), places

    return search


def _outlier_factor(factor: Any) -> Scorer:
    """The neighbours' mean density over the row's own."""
    search = _search(factor._fit_X, factor.n_neighbors)

    def score(rows: Floats) -> Floats:
        distances, places = search(rows)
        return np.asarray(factor._lrd[places].mean(axis=1) / factor._local_reachability_density(distances, places))

    return score


def _mahalanobis(covariance: Any) -> Scorer:
    """One matrix product, where the library goes pair by pair."""
    variances, vectors = np.linalg.eigh(covariance.get_precision())
    whitener = vectors * np.sqrt(np.maximum(variances, 0))
    return lambda rows: squared_norms(project(scaled(rows, covariance.location_), whitener))


def _forest(forest: Any, offset: float) -> Scorer | None:
    """``2 ** -(mean path length / its expected value)``, with all trees in one compiled loop."""
    from sklearn.ensemble._iforest import _average_path_length

    from fdframe_plugins.bridges.loops import path_lengths

    if forest._max_features != forest.n_features_in_ or forest._max_samples < 2:
        return None
    trees = [member.tree_ for member in forest.estimators_]
    roots = np.cumsum([0, *(tree.node_count for tree in trees)])
    children = np.concatenate([np.c_[tree.children_left, tree.children_right] for tree in trees])
    own_root, nodes = np.repeat(roots[:-1], np.diff(roots)), np.arange(roots[-1])
    is_leaf = children[:, 0] < 0
    children = np.where(is_leaf[:, None], nodes[:, None], children + own_root[:, None])  # A leaf leads to itself.
    columns = np.where(is_leaf, 0, np.concatenate([tree.feature for tree in trees]))
    require_sound(0 <= children.min() <= children.max() < len(nodes) and children.shape == (len(nodes), 2))
    require_sound(0 <= columns.min() <= columns.max() < forest.n_features_in_ and np.diff(roots).min() > 0)
    cuts = np.concatenate([tree.threshold for tree in trees])
    lengths = np.concatenate(forest._decision_path_lengths) + np.concatenate(forest._average_path_length_per_tree) - 1
    layout = (roots[:-1].astype(np.uint32), children.ravel().astype(np.uint32), columns.astype(np.uint32))
    depth, expected = max(tree.max_depth for tree in trees), len(trees) * _average_path_length([forest._max_samples])[0]
    cuts, lengths = cuts.reshape(len(nodes)), lengths.reshape(len(nodes))

    def score(rows: Floats) -> Floats:
        single = np.ascontiguousarray(rows, np.float32).reshape(len(rows), forest.n_features_in_)
        return np.asarray(2 ** (-path_lengths(single, *layout, cuts, lengths, depth) / expected) + offset)

    return score
