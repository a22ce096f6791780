"""The textbook methods, against which the others are measured."""

from fdframe.plugin import hookimpl
from fdframe_plugins.baseline.features import Lag, Standardize
from fdframe_plugins.baseline.fusion import Max
from fdframe_plugins.baseline.kmeans import KMeans
from fdframe_plugins.baseline.mahalanobis import Mahalanobis
from fdframe_plugins.baseline.pca import Pca
from fdframe_plugins.baseline.rbc import Rbc


@hookimpl
def fdframe_features() -> dict[str, type]:
    return {"standardize": Standardize, "lag": Lag}


@hookimpl
def fdframe_detectors() -> dict[str, type]:
    return {"pca": Pca, "mahalanobis": Mahalanobis}


@hookimpl
def fdframe_fusions() -> dict[str, type]:
    return {"max": Max}


@hookimpl
def fdframe_isolators() -> dict[str, type]:
    return {"rbc": Rbc}


@hookimpl
def fdframe_clusterers() -> dict[str, type]:
    return {"kmeans": KMeans}
