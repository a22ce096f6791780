"""Scoring with ``pca`` beside scikit-learn's transform, inverse and squared error, on simulated rows."""

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

import fdframe
from benchmarks.timing import peak_megabytes, race


def compare(rows: int, tags: int, factors: int) -> None:
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(factors, tags))
    normal, new = (rng.normal(size=(n, factors)) @ mixing + 0.3 * rng.normal(size=(n, tags)) for n in (5_000, rows))
    mean, spread = normal.mean(axis=0), normal.std(axis=0, ddof=1)
    model = fdframe.fit("pca", normal)
    peer = PCA(0.9).fit((normal - mean) / spread)
    scaled = (new - mean) / spread  # The peer is spared the scaling, the T2, the sensor checks and the alarms.

    def squared_error() -> np.ndarray:
        return ((scaled - peer.inverse_transform(peer.transform(scaled))) ** 2).sum(axis=1)

    ratio = model.score(new)["SPE"].to_numpy() / squared_error()
    assert np.allclose(ratio, ratio[0]), "the two must compute the same statistic"
    for form, data in (("array", new), ("DataFrame", pd.DataFrame(dict(enumerate(new.T))))):
        title = f"pca, {rows:,} x {tags}, {peer.n_components_} components, {form}"
        race(title, lambda data=data: model.score(data), squared_error, "scikit-learn")
        extra = peak_megabytes(lambda data=data: model.score(data))
        theirs = peak_megabytes(squared_error)
        print(f"  memory beyond the input's {new.nbytes / 1e6:.0f} MB: fdframe {extra:.0f} MB, peer {theirs:.0f} MB")


if __name__ == "__main__":
    compare(500_000, 100, 10)
    compare(500_000, 100, 60)
