"""The only foreign classes that a step may be made from, or a model file may ask for."""

from importlib import import_module
from importlib.util import find_spec

from fdframe.plugin import ModelFileError

_PYOD = "ABOD CBLOF GMM HBOS IForest INNE KDE KNN LODA LOF MCD OCSVM PCA Sampling"
_MODULES = {
    "sklearn.cluster": "AgglomerativeClustering DBSCAN HDBSCAN KMeans MeanShift MiniBatchKMeans SpectralClustering",
    "sklearn.covariance": "EllipticEnvelope MinCovDet",
    "sklearn.decomposition": "PCA FactorAnalysis FastICA KernelPCA SparsePCA",
    "sklearn.ensemble": "IsolationForest",
    "sklearn.kernel_approximation": "Nystroem RBFSampler",
    "sklearn.manifold": "Isomap",
    "sklearn.metrics._dist_metrics": "ChebyshevDistance64 EuclideanDistance64 ManhattanDistance64 MinkowskiDistance64",
    "sklearn.mixture": "BayesianGaussianMixture GaussianMixture",
    "sklearn.neighbors": "BallTree KDTree KernelDensity LocalOutlierFactor NearestNeighbors",
    "sklearn.preprocessing": "KernelCenterer MinMaxScaler PolynomialFeatures PowerTransformer QuantileTransformer "
    "RobustScaler StandardScaler",
    "sklearn.random_projection": "GaussianRandomProjection",
    "sklearn.svm": "OneClassSVM",
    "sklearn.tree": "ExtraTreeRegressor",
    "sklearn.tree._tree": "Tree",
    **{f"pyod.models.{name.lower()}": name for name in _PYOD.split()},
    "pyod.models.kpca": "KPCA PyODKernelPCA",
}
HOMES = {f"{module.partition('.')[0]}.{name}": module for module, names in _MODULES.items() for name in names.split()}
"""By a key such as ``sklearn.IsolationForest``, which stays the same if the library moves the class."""

NO_PYOD = 'this step needs PyOD, which is not installed; run: pip install "fdframe[pyod]"'


def is_installed(key: str) -> bool:
    return not key.startswith("pyod.") or find_spec("pyod") is not None


def class_of(key: str) -> type:
    if key not in HOMES:
        raise ModelFileError(f"it asks for {key[:80]}, which is not among the trusted classes; refit the model")
    if not is_installed(key):
        raise ModelFileError(NO_PYOD)
    found: type = getattr(import_module(HOMES[key]), key.partition(".")[2])
    return found


def key_of(cls: type) -> str | None:
    key = f"{cls.__module__.partition('.')[0]}.{cls.__name__}"
    return key if key in HOMES and class_of(key) is cls else None
