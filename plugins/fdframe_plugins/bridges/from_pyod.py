"""PyOD's detectors, by the names that recipes use, and why the others are not offered."""

from functools import partial

from fdframe_plugins.bridges.estimators import bridged
from fdframe_plugins.bridges.steps import BridgedDetector
from fdframe_plugins.bridges.tails import Copod, Ecod

_detector = partial(bridged, BridgedDetector)

# fmt: off
DETECTORS = {
    "pyod_abod": _detector(
        "pyod.ABOD", "how little the angles to a row's neighbours vary", keeps_rows=True, n_neighbors=5),
    "pyod_cblof": _detector("pyod.CBLOF", "the distance from the nearest large cluster", n_clusters=8),
    "pyod_copod": Copod,
    "pyod_ecod": Ecod,
    "pyod_gmm": _detector("pyod.GMM", "how unlikely a row is under a mixture", n_components=1),
    "pyod_hbos": _detector("pyod.HBOS", "how empty a row's bin is in each column's histogram", n_bins=10),
    "pyod_iforest": _detector("pyod.IForest", "how few random cuts set a row apart", n_estimators=100),
    "pyod_inne": _detector(
        "pyod.INNE", "isolation by spheres round sampled rows", keeps_rows=True, n_estimators=200, max_samples="auto"),
    "pyod_kde": _detector(
        "pyod.KDE", "how unlikely a row is under a kernel density", keeps_rows=True, most_rows=50_000, bandwidth=1.0),
    "pyod_knn": _detector(
        "pyod.KNN", "the distance from a row's neighbours", keeps_rows=True, n_neighbors=5, method="largest"),
    "pyod_kpca": _detector(
        "pyod.KPCA", "the error left by kernel principal components", keeps_rows=True, most_rows=10_000,
        n_components=None, gamma=None),
    "pyod_loda": _detector("pyod.LODA", "histograms along random directions", n_bins=10),
    "pyod_lof": _detector(
        "pyod.LOF", "the density at a row's neighbours over its own", keeps_rows=True, n_neighbors=20),
    "pyod_mcd": _detector("pyod.MCD", "the distance under a robust covariance", support_fraction=None),
    "pyod_ocsvm": _detector(
        "pyod.OCSVM", "a kernel boundary round the training rows", keeps_rows=True, most_rows=50_000,
        nu=0.5, gamma=None),
    "pyod_pca": _detector("pyod.PCA", "weighted distances from the principal components", n_components=None),
    "pyod_sampling": _detector("pyod.Sampling", "the distance from the nearest of a few sampled rows", keeps_rows=True),
}
# fmt: on

_REASONS = {
    "cd cof lmdd loci rgraph rod sod sos": "its score for a row depends on the other rows scored with it, so a stream "
    "and a file would disagree, and a long fault would hide itself; try pyod_knn or pyod_lof",
    "ae1svm alad anogan auto_encoder deep_svdd devnet dif lunar mo_gaal so_gaal vae": "it holds a torch network, which "
    "cannot be stored safely; write it as a plugin that keeps its weights as arrays",
    "feature_bagging lscp suod": "it wraps other detectors; use the detector ensemble",
    "hdbscan qmcd": "a gross fault scores no higher than normal rows do; try pyod_knn or pyod_lof",
}
REFUSALS = {f"pyod_{name}": reason for names, reason in _REASONS.items() for name in names.split()}
