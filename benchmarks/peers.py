"""For each recipe that has one, the same work done with another library, from the same DataFrame.

A peer is a function that fits, and returns the function that scores. It is told what fdframe has to find out, such as
the number of clusters, and it is spared the limits, the sensor checks and the alarms.
"""

import os
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import PCA, FastICA, KernelPCA
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import LocalOutlierFactor
from sklearn.preprocessing import StandardScaler
from sklearn.svm import OneClassSVM

Scorer = Callable[[pd.DataFrame], object]
Peer = Callable[[pd.DataFrame], Scorer | None]

MODES = 3
KERNEL_ROWS, SVM_ROWS = 2_000, 20_000
"""fdframe builds its kernel models from at most so many rows, so their peers get no more."""


def _scaled(fit: Callable[[np.ndarray], Callable[[np.ndarray], object]], lags: int = 0) -> Peer:
    def peer(normal: pd.DataFrame) -> Scorer:
        scaler = StandardScaler().fit(normal.to_numpy())

        def prepared(frame: pd.DataFrame) -> np.ndarray:
            values = scaler.transform(frame.to_numpy())
            return np.hstack([values[lags - k : len(values) - k] for k in range(lags + 1)]) if lags else values

        score = fit(prepared(normal))
        return lambda new: score(prepared(new))

    return peer


def _estimator(make: Callable[[], Any], method: str = "decision_function") -> Peer:
    return _scaled(lambda values: getattr(make().fit(values), method))


def _pyod(module: str, name: str, **settings: object) -> Peer:
    return _estimator(lambda: getattr(import_module(f"pyod.models.{module}"), name)(**settings))


def _some(values: np.ndarray, most: int) -> np.ndarray:
    return values[np.linspace(0, len(values) - 1, min(most, len(values))).astype(int)]


def _pca(values: np.ndarray) -> Callable[[np.ndarray], object]:
    pca = PCA(0.9).fit(values)

    def statistics(new: np.ndarray) -> object:
        scores = pca.transform(new)
        return scores**2 @ (1 / pca.explained_variance_), ((new - pca.inverse_transform(scores)) ** 2).sum(axis=1)

    return statistics


def _kpca(values: np.ndarray) -> Callable[[np.ndarray], object]:
    kpca = KernelPCA(4, kernel="rbf", gamma=0.1 / values.shape[1]).fit(_some(values, KERNEL_ROWS))
    return lambda new: [kpca.transform(new[at : at + 10_000]) for at in range(0, len(new), 10_000)]


def _ocsvm(values: np.ndarray) -> Callable[[np.ndarray], object]:
    return OneClassSVM(nu=0.1, gamma=0.1 / values.shape[1]).fit(_some(values, SVM_ROWS)).decision_function


def _ica_ocsvm(values: np.ndarray) -> Callable[[np.ndarray], object]:
    ica = FastICA(random_state=0, whiten_solver="eigh").fit(_some(values, SVM_ROWS))

    def blocks(rows: np.ndarray) -> list[np.ndarray]:
        return np.split(ica.transform(rows), [round(0.3 * values.shape[1])], axis=1)

    machines = [_ocsvm(block) for block in blocks(values)]
    return lambda new: [machine(block) for machine, block in zip(machines, blocks(new), strict=True)]


def _cmeans(values: np.ndarray) -> Callable[[np.ndarray], object]:
    from skfuzzy.cluster import cmeans, cmeans_predict

    centres = cmeans(values.T, 10, 2, 1e-4, 30, seed=0)[0]
    return lambda new: cmeans_predict(new.T, centres, 2, 1e-4, 1, seed=0)


def _mahalanobis(normal: pd.DataFrame) -> Scorer:
    fitted = EmpiricalCovariance().fit(normal.to_numpy())
    return lambda new: fitted.mahalanobis(new.to_numpy())


def _bibmon(normal: pd.DataFrame) -> Scorer:
    model = import_module("bibmon").PCA(0.9)
    model.fit(normal)
    return model.predict


def _process_improve(normal: pd.DataFrame) -> Scorer:
    methods = import_module("process_improve.multivariate.methods")
    scaler = methods.MCUVScaler().fit(normal)
    model = methods.PCA(4).fit(scaler.transform(normal))
    return lambda new: model.diagnose(scaler.transform(new))


def _greedy_network(normal: pd.DataFrame) -> None:
    import pyagrum

    learner = pyagrum.BNLearner(normal.apply(partial(pd.qcut, q=3, labels=["low", "normal", "high"])))
    learner.setNumberOfThreads(int(os.environ.get("OMP_NUM_THREADS", os.cpu_count())))
    learner.useGreedyHillClimbing()
    learner.useScoreBIC()
    learner.useSmoothingPrior()
    learner.learnBN()


PEERS: dict[str, dict[str, Peer]] = {
    "pca": {
        "scikit-learn": _scaled(_pca),
        "PyOD": _pyod("pca", "PCA", n_components=0.9, standardization=False),
        "BibMon": _bibmon,
        "process-improve": _process_improve,
    },
    "dpca": {"scikit-learn": _scaled(_pca, lags=2)},
    "mahalanobis": {"scikit-learn": _mahalanobis},
    "kpca": {"scikit-learn": _scaled(_kpca)},
    "ocsvm": {"scikit-learn": _scaled(_ocsvm)},
    "ic-ocsvm": {"scikit-learn": _scaled(_ica_ocsvm)},
    "dic-ocsvm": {"scikit-learn": _scaled(_ica_ocsvm, lags=2)},
    "ca-s": {"scikit-learn": _estimator(partial(GaussianMixture, MODES, random_state=0), "predict")},
    "ca-s-paper": {"scikit-fuzzy": _scaled(_cmeans)},
    "ihc-bn": {"pyAgrum": _greedy_network},
    "kmeans": {"scikit-learn": _estimator(partial(KMeans, MODES, n_init=5, random_state=0), "predict")},
    "lof": {"scikit-learn": _estimator(partial(LocalOutlierFactor, novelty=True))},
    "pyod-knn": {"PyOD": _pyod("knn", "KNN")},
    "pyod-mcd": {"PyOD": _pyod("mcd", "MCD", random_state=0)},
}
BRIDGED = {"kmeans", "lof", "pyod-knn", "pyod-mcd"}
"""These are fitted by their peer itself, so their ratio shows what the framework adds."""
