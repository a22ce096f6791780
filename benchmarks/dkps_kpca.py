"""The ``dkps_kpca`` set. Name any of accuracy, paper, speed and memory to run only those."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.decomposition import KernelPCA

import fdframe
from benchmarks.kernel_methods import print_absent_tags, print_long_fit, print_rates, simulated
from benchmarks.tennessee import ONSET, run
from benchmarks.timing import race


def accuracy() -> None:
    for recipe in ("dkps-kpca", "kpca"):
        for names in (["d00_te"], ["d00"], ["d00_te", "d00"], ["d00", "d00_te"]):
            model = fdframe.fit(recipe, [run(name) for name in names])
            print_rates(f"{recipe} on {', '.join(names)}", model)
            if names == ["d00_te"]:
                print_absent_tags(recipe, model)


def paper() -> None:
    model = fdframe.fit("dkps-kpca-paper", [run("d00_te"), run("d00")])
    with tempfile.TemporaryDirectory() as folder:
        model.export(folder)
        print(pd.read_csv(Path(folder, "bisection.csv")).to_string(index=False))
    print_rates("dkps-kpca-paper on d00_te, d00", model)
    over = model.score(run("d14_te"))["score"].to_numpy() > 1
    print(f"wrong rows on fault 14: {(over != (np.arange(len(over)) >= ONSET)).sum()}")
    try:
        fdframe.fit("dkps-kpca-paper", [run("d00"), run("d00_te")])
    except fdframe.FdframeError as error:
        print(f"dkps-kpca-paper on d00, d00_te: {error}")


def _race(factors: int) -> None:
    normal, new = simulated(2_000, 0, factors), simulated(30_000, 1, factors)
    mean, spread = normal.mean(axis=0), normal.std(axis=0, ddof=1)
    scaled, scaled_new = (normal - mean) / spread, (new - mean) / spread

    def fit() -> fdframe.Model:
        return fdframe.fit("kpca", normal, settings={"calibration": "none"})

    def peer_fit() -> KernelPCA:
        """The peer is told the number of components, and is spared the scaling, the SPE and the limits."""
        return KernelPCA(kept, kernel="rbf", gamma=1 / 500).fit(scaled)

    model = fit()
    kept = len(model.trained.pipeline.detector.shares)
    peer = peer_fit()
    ratio = model.score(new)["T2"].to_numpy() / (peer.transform(scaled_new) ** 2 @ (1 / peer.eigenvalues_))
    assert np.allclose(ratio, ratio[0], rtol=1e-6, atol=0), "the two must compute the same statistic"
    title = f"kpca, 2,000 x 50 from {factors} factors, {kept} components"
    race(f"{title}, one fit", fit, peer_fit, "scikit-learn", 3)
    race(f"{title}, score 30,000 rows", lambda: model.score(new), lambda: peer.transform(scaled_new), "scikit-learn", 3)


def speed() -> None:
    for factors in (5, 10, 50):
        _race(factors)


def memory() -> None:
    for recipe in ("kpca", "dkps-kpca"):
        print_long_fit(recipe)


if __name__ == "__main__":
    for part in (accuracy, paper, speed, memory):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
