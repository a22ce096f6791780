"""A fitted estimator as arrays and plain values, and back, with no pickle.

Only the classes in ``trusted`` are ever made. Compiled code follows the indices in a tree or a support vector
machine without checking them, so those are checked here, or built afresh, before it sees them.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from fdframe.plugin import ModelFileError
from fdframe_plugins.bridges.trusted import class_of, key_of

_SEARCH_TREES = ("sklearn.BallTree", "sklearn.KDTree")


@attrs.frozen(eq=False)
class Stored:
    key: str
    state: Mapping[str, Any]


def freeze(value: Any) -> Any:
    """Raises TypeError for what cannot be stored."""
    if isinstance(value, np.random.RandomState):
        return None  # Only fitting draws from it.
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value
    if type(value) in (tuple, list):
        return type(value)(map(freeze, value))
    if type(value) is dict:
        return {key: freeze(item) for key, item in value.items()}
    key = key_of(type(value))
    if key is None:
        raise TypeError(f"a {type(value).__module__}.{type(value).__name__}")
    return Stored(key, freeze(_state_of(key, value)))


def _state_of(key: str, value: Any) -> dict[str, Any]:
    if key in _SEARCH_TREES:
        rows, _, _, _, leaf_size, *_, metric, weights = value.__getstate__()
        return {"rows": rows, "leaf_size": leaf_size, "metric": metric, "weights": weights}
    if key.endswith("Distance64"):
        power, weights, *_ = value.__getstate__()
        if np.any(weights):
            raise TypeError("a weighted metric")
        return {"power": power}
    if key == "sklearn.Tree":
        state = value.__getstate__()
        nodes = {name: np.array(state["nodes"][name]) for name in state["nodes"].dtype.names}
        return {"columns": value.n_features, "depth": value.max_depth, "nodes": nodes, "values": state["values"]}
    return dict(vars(value))


def thaw(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return type(value)(map(thaw, value))
    if isinstance(value, Mapping):
        return {key: thaw(item) for key, item in value.items()}
    if not isinstance(value, Stored):
        return value
    cls: Any = class_of(value.key)
    state = thaw(value.state)
    if value.key in _SEARCH_TREES:
        return cls(state["rows"], state["leaf_size"], state["metric"], sample_weight=state["weights"])
    if value.key.endswith("Distance64"):
        return cls(state["power"]) if "Minkowski" in value.key else cls()
    if value.key == "sklearn.Tree":
        return _tree(cls, **state)
    estimator = cls.__new__(cls)
    vars(estimator).update(state)
    _check(value.key, estimator)
    return estimator


def _tree(cls: Any, columns: int, depth: int, nodes: Mapping[str, Any], values: Any) -> Any:
    from sklearn.tree._tree import NODE_DTYPE

    count = len(values)
    packed = np.zeros(count, NODE_DTYPE)
    for name in nodes.keys() & set(NODE_DTYPE.names):
        packed[name] = nodes[name]
    forks = np.flatnonzero(packed["left_child"] != -1)
    children, asked = np.array([packed["left_child"][forks], packed["right_child"][forks]]), packed["feature"][forks]
    require_sound(
        0 <= depth < count
        and np.all((children > forks) & (children < count))
        and np.all((asked >= 0) & (asked < columns))
    )
    tree = cls(columns, np.ones(1, np.intp), 1)
    tree.__setstate__({"max_depth": depth, "node_count": count, "nodes": packed, "values": values})
    return tree


def _check(key: str, estimator: Any) -> None:
    state = vars(estimator)
    require_sound(not any(name.startswith("__") or callable(getattr(type(estimator), name, None)) for name in state))
    require_sound(state.get("n_jobs") in (None, 1))
    if key == "sklearn.IsolationForest":
        every = estimator._max_features == estimator.n_features_in_
        for tree, columns in zip(estimator.estimators_, estimator.estimators_features_, strict=True):
            require_sound(tree.tree_.n_features == (estimator.n_features_in_ if every else len(columns)))
    elif key == "sklearn.OneClassSVM":
        count = len(estimator.support_)
        require_sound(estimator.kernel != "precomputed" and not estimator._sparse and "_impl" not in state)
        require_sound(estimator.support_vectors_.shape == (count, estimator.n_features_in_))
        require_sound(estimator._dual_coef_.shape == (1, count) and estimator._intercept_.shape == (1,))
        require_sound(estimator._n_support.shape == (2,) and not estimator._probA.size and not estimator._probB.size)
    elif key == "sklearn.KMeans":
        require_sound(estimator.cluster_centers_.shape[1:] == (estimator.n_features_in_,))


def require_sound(holds: object) -> None:
    if not holds:
        raise ModelFileError("an estimator in it is damaged; copy it again or refit")
