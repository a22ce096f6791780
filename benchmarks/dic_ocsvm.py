"""The ``dic_ocsvm`` set. Name any of accuracy, naming, speed and memory to run only those."""

import sys

import numpy as np
from sklearn.svm import OneClassSVM

import fdframe
from benchmarks.kernel_methods import print_absent_tags, print_long_fit, print_rates, simulated
from benchmarks.tennessee import FAULTS_18, ONSET, run
from benchmarks.timing import race


def accuracy() -> None:
    for recipe in ("dic-ocsvm", "ic-ocsvm", "ocsvm", "dic-ocsvm-paper"):
        model = fdframe.fit(recipe, run("d00_te"))
        print_rates(f"{recipe}, long training", model)
        print_rates(f"{recipe}, short training", fdframe.fit(recipe, run("d00")))
        if not recipe.endswith("paper"):
            print_absent_tags(recipe, model)


def naming() -> None:
    library = {str(fault): run(f"d{fault:02}") for fault in FAULTS_18}
    for recipe in ("dic-ocsvm", "dic-ocsvm-paper"):
        model = fdframe.fit(recipe, run("d00_te"), faults=library)
        best = named = unknown = 0
        for name in library:
            rows = run(f"d{int(name):02}_te")[ONSET : ONSET + 200]
            found = model.diagnose(rows)
            best, named = best + (found.faults[0].name == name), named + (found.fault == name)
            unknown += model.without_fault(name).diagnose(rows).fault is None
        print(f"{recipe}, of 18: best match {best}, named {named}, unknown when left out of the library {unknown}")


def speed() -> None:
    for factors in (10, 50):
        normal, new = simulated(10_000, 0, factors), simulated(30_000, 1, factors)
        mean, spread = normal.mean(axis=0), normal.std(axis=0, ddof=1)
        scaled, scaled_new = (normal - mean) / spread, (new - mean) / spread  # The peer is spared the scaling.

        def fit(normal: np.ndarray = normal) -> fdframe.Model:
            return fdframe.fit("ocsvm", normal, settings={"calibration": "none"})

        def peer_fit(scaled: np.ndarray = scaled) -> OneClassSVM:
            return OneClassSVM(nu=0.1, gamma=1 / 500).fit(scaled)

        model, peer = fit(), peer_fit()
        ours, theirs = model.score(new)["score"].to_numpy(), peer.decision_function(scaled_new)
        gap = np.abs(np.polyval(np.polyfit(theirs, ours, 1), theirs) - ours).max()
        assert gap < 1e-4, "the two must compute the same statistic"
        title = f"ocsvm, 10,000 x 50 from {factors} factors"
        print(f"{title}: scores differ by {gap:.1g} at most")
        race(f"{title}, one fit", fit, peer_fit, "scikit-learn", 3)
        race(
            f"{title}, score 30,000 rows",
            lambda model=model, new=new: model.score(new),
            lambda peer=peer, rows=scaled_new: peer.decision_function(rows),
            "scikit-learn",
            3,
        )


def memory() -> None:
    for recipe in ("ocsvm", "dic-ocsvm"):
        print_long_fit(recipe)


if __name__ == "__main__":
    for part in (accuracy, naming, speed, memory):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
