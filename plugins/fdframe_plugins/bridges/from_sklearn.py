"""scikit-learn's outlier detectors, transformers and clusterers, by the names that recipes use."""

from functools import partial

from fdframe_plugins.bridges.estimators import bridged
from fdframe_plugins.bridges.steps import BridgedClusterer, BridgedDetector, BridgedFeature

_detector, _feature, _clusterer = (
    partial(bridged, base) for base in (BridgedDetector, BridgedFeature, BridgedClusterer)
)

# fmt: off
DETECTORS = {
    "sklearn_isolation_forest": _detector(
        "sklearn.IsolationForest", "how few random cuts set a row apart", n_estimators=100, max_samples="auto"),
    "sklearn_lof": _detector(
        "sklearn.LocalOutlierFactor", "the density at a row's neighbours over its own", keeps_rows=True,
        n_neighbors=20),
    "sklearn_elliptic_envelope": _detector(
        "sklearn.EllipticEnvelope", "the distance under a robust covariance", support_fraction=None),
    "sklearn_one_class_svm": _detector(
        "sklearn.OneClassSVM", "a kernel boundary round the training rows", keeps_rows=True, most_rows=50_000,
        nu=0.5, gamma=None),
    "sklearn_kernel_density": _detector(
        "sklearn.KernelDensity", "how unlikely a row is under a kernel density", keeps_rows=True, most_rows=50_000,
        bandwidth=1.0),
    "sklearn_gaussian_mixture": _detector(
        "sklearn.GaussianMixture", "how unlikely a row is under a mixture", n_components=1),
}

FEATURES = {
    "sklearn_robust_scaler": _feature("sklearn.RobustScaler", "scales by the median and the quartiles"),
    "sklearn_min_max_scaler": _feature("sklearn.MinMaxScaler", "scales by the training range"),
    "sklearn_power_transformer": _feature("sklearn.PowerTransformer", "takes the skew out of each column"),
    "sklearn_quantile_transformer": _feature(
        "sklearn.QuantileTransformer", "ranks, which clip at the training range", keeps_rows=True),
    "sklearn_polynomial": _feature("sklearn.PolynomialFeatures", "powers and products of the columns", degree=2),
    "sklearn_pca": _feature("sklearn.PCA", "principal components", n_components=None),
    "sklearn_sparse_pca": _feature("sklearn.SparsePCA", "components of few columns each", n_components=None),
    "sklearn_fast_ica": _feature("sklearn.FastICA", "independent components", n_components=None),
    "sklearn_factor_analysis": _feature("sklearn.FactorAnalysis", "hidden factors", n_components=2),
    "sklearn_kernel_pca": _feature(
        "sklearn.KernelPCA", "kernel principal components", keeps_rows=True, most_rows=10_000,
        n_components=10, kernel="rbf", gamma=None),
    "sklearn_isomap": _feature(
        "sklearn.Isomap", "coordinates along a curved surface", keeps_rows=True, most_rows=10_000,
        n_components=2, n_neighbors=10),
    "sklearn_nystroem": _feature(
        "sklearn.Nystroem", "kernel features from landmark rows", keeps_rows=True,
        n_components=100, kernel="rbf", gamma=None),
    "sklearn_rbf_sampler": _feature("sklearn.RBFSampler", "random Fourier features", n_components=100),
    "sklearn_random_projection": _feature(
        "sklearn.GaussianRandomProjection", "random mixtures of the columns", n_components=2),
}

CLUSTERERS = {
    "sklearn_kmeans": _clusterer("sklearn.KMeans", "round clusters", n_clusters=3),
    "sklearn_mini_batch_kmeans": _clusterer("sklearn.MiniBatchKMeans", "round clusters of many rows", n_clusters=3),
    "sklearn_mean_shift": _clusterer("sklearn.MeanShift", "a cluster at each peak of the density", most_rows=10_000),
    "sklearn_mixture": _clusterer("sklearn.GaussianMixture", "elliptic clusters", n_components=3),
    "sklearn_bayesian_mixture": _clusterer(
        "sklearn.BayesianGaussianMixture", "elliptic clusters, of which some may stay empty", n_components=3),
    "sklearn_dbscan": _clusterer(
        "sklearn.DBSCAN", "dense regions of any shape", keeps_rows=True, most_rows=20_000, eps=0.5, min_samples=5),
    "sklearn_hdbscan": _clusterer(
        "sklearn.HDBSCAN", "dense regions, each at its own density", keeps_rows=True, most_rows=50_000,
        min_cluster_size=20),
    "sklearn_agglomerative": _clusterer(
        "sklearn.AgglomerativeClustering", "joins the nearest groups in turn", keeps_rows=True, most_rows=20_000,
        n_clusters=3),
    "sklearn_spectral": _clusterer(
        "sklearn.SpectralClustering", "cuts the graph of like rows", keeps_rows=True, most_rows=10_000, n_clusters=3),
}
# fmt: on
