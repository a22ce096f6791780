"""scikit-learn's and PyOD's estimators as steps. Neither library is imported until one is used."""

from fdframe.plugin import hookimpl
from fdframe_plugins.bridges import from_pyod, from_sklearn


@hookimpl
def fdframe_features() -> dict[str, type]:
    return from_sklearn.FEATURES


@hookimpl
def fdframe_detectors() -> dict[str, type]:
    return from_sklearn.DETECTORS | from_pyod.DETECTORS


@hookimpl
def fdframe_clusterers() -> dict[str, type]:
    return from_sklearn.CLUSTERERS


@hookimpl
def fdframe_refusals() -> dict[str, str]:
    return from_pyod.REFUSALS
