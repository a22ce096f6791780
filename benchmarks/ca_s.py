"""Clustering and ``per-mode``: accuracy, then speed. Name ``accuracy``, ``modes`` or ``speed`` to run only that."""

import sys
from collections.abc import Callable

import numpy as np
from sklearn.cluster import HDBSCAN
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

import fdframe
from benchmarks import tennessee
from benchmarks.cluster_sets import SHAPES, Labelled, blobs, unbalanced, worst_f1
from benchmarks.timing import peak_megabytes, race
from fdframe_plugins.ca_s.competition import Partition
from fdframe_plugins.ca_s.simulated import AirPreheater, MultiDensity, ThreeLoads
from fdframe_plugins.datasets.clusters import labelled

SEEDS = range(200, 230)
"""Other seeds served to design the method."""
Method = Callable[[np.ndarray, int], np.ndarray]


def recipe(source: str | dict) -> Method:
    source = source if isinstance(source, str) else {"features": ["standardize"], "clustering": source}
    return lambda values, seed: fdframe.fit(source, values, seed=seed).assign(values).to_numpy()


def standardized(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / values.std(axis=0)


def hdbscan(values: np.ndarray, _: int) -> np.ndarray:
    return HDBSCAN(min_cluster_size=10, copy=True).fit_predict(standardized(values))


def simulated(dataset: AirPreheater | MultiDensity) -> Callable[[int], Labelled]:
    def draw(seed: int) -> Labelled:
        (case,) = dataset.cases(seed)
        return case.test.to_numpy(), case.labels

    return draw


def judge(title: str, draw: Callable[[int], Labelled], methods: dict[str, Method], seeds: range = SEEDS) -> None:
    for name, method in methods.items():
        found = []
        for seed in seeds:
            values, truth = draw(seed)
            labels = method(values, seed)
            found.append((adjusted_rand_score(truth, labels), labels.max() + 1, worst_f1(truth, labels)))
        ari, count, f1 = np.mean(found, axis=0)
        print(f"{title}, {name}: ARI {ari:.3f}, {count:.2f} clusters, F1 of the worst class {f1:.3f}", flush=True)


def accuracy() -> None:
    ours = {"ca-s": recipe("ca-s"), "ca-s without CA_S": recipe({"mixture": {"start": None}})}
    others = {"ca-s-paper": recipe("ca-s-paper"), "ca": recipe({"ca": {}}), "fcm_s": recipe({"fcm_s": {}})}
    sets = {name: lambda _, name=name: labelled(name) for name in ("aggregation2", "new-thyroid")}
    sets["multi-density"] = simulated(MultiDensity())
    sets |= {f"preheater, {fault}": simulated(AirPreheater(fault)) for fault in ("moderate", "gross")}
    sets["20-dimensional blobs"] = blobs
    for title, draw in sets.items():
        judge(title, draw, ours | others | {"HDBSCAN": hdbscan})
    rivals = {"ca-s": ours["ca-s"], "HDBSCAN": hdbscan}
    for name in ("aggregation", "compound"):
        judge(name, lambda _, name=name: labelled(name), rivals)
    for shape in SHAPES:
        judge(shape, lambda seed, shape=shape: unbalanced(seed, shape), rivals, SEEDS[:20])
    for shape in SHAPES:
        long = {"ca-s": ours["ca-s"]}
        judge(f"{shape}, 200,000 rows", lambda seed, shape=shape: unbalanced(seed, shape, 200_000), long, SEEDS[:8])


def modes() -> None:
    for ramp in (0, 5, 20, 60):
        for name in ("pca", "per-mode"):
            found = []
            for seed in SEEDS[:10]:
                (case,) = ThreeLoads(ramp).cases(seed)
                over = fdframe.fit(name, case.training).score(case.test)["score"].to_numpy() > 1
                stuck, bias = (slice(fault.start, fault.stop) for fault in case.faults)
                normal = np.delete(over, np.r_[stuck, bias])
                found.append((normal.mean(), over[stuck].mean(), over[bias].mean(), over[: stuck.start].mean()))
            false, between, sensor, before = 100 * np.mean(found, axis=0)
            print(
                f"three loads, ramps of {ramp} rows, {name}: false alarms {false:.1f}% (worst "
                f"{100 * np.max(found, axis=0)[0]:.1f}%, before any fault {before:.1f}%), "
                f"between modes {between:.1f}%, sensor bias {sensor:.1f}%"
            )
    model = fdframe.fit("per-mode", tennessee.run("d00_te"))
    got = tennessee.rates(model)
    print(f"Tennessee Eastman, per-mode: false alarms {got.false_alarms:.2f}%, detection {got.detection_18:.1f}%")
    normal, faulty = tennessee.run("d00"), tennessee.run("d01_te").iloc[tennessee.ONSET :]
    false, caught = (
        [100 * (model.score(run.drop(columns=tag))["score"] > 1).mean() for tag in tennessee.TAGS]
        for run in (normal, faulty)
    )
    print(f"  with any one tag absent: false alarms at most {max(false):.1f}%, fault 1 at least {min(caught):.1f}%")


def fuzzy_step(clusters: int) -> None:
    from skfuzzy.cluster._cmeans import _cmeans0  # One step, without the random start and the convergence test.

    values = np.random.default_rng(0).normal(size=(200_000, 5))
    columns, start = np.ascontiguousarray(values.T), np.random.default_rng(1).random((clusters, len(values)))
    centres, memberships, *_ = _cmeans0(columns, start, clusters, 2, "euclidean")
    partition = Partition.at(centres)

    def peer() -> np.ndarray:
        return _cmeans0(columns, memberships, clusters, 2, "euclidean")[0]

    assert np.allclose(partition.step(values).centres, peer()), "the two must take the same step"
    race(f"one fuzzy step, 200,000 x 5, {clusters} clusters", lambda: partition.step(values), peer, "scikit-fuzzy")


def million_rows(sizes: tuple[int, ...]) -> None:
    values, truth = blobs(SEEDS[0], sizes, 10)
    order = np.random.default_rng(0).permutation(len(truth))
    values, truth = values[order], truth[order]

    def ours() -> np.ndarray:
        return recipe("ca-s")(values, 0)

    peer = GaussianMixture(len(sizes), random_state=0)
    title = f"ca-s, fit and assign, 1,000,000 x 10, {len(sizes)} classes"
    race(title, ours, lambda: peer.fit(values), "one GaussianMixture fit", rounds=2)
    mine, theirs = (adjusted_rand_score(truth, labels) for labels in (ours(), peer.predict(values)))
    print(f"  ARI {mine:.4f} against {theirs:.4f}; memory beyond the input's 80 MB: {peak_megabytes(ours):.0f} MB")


def speed() -> None:
    fuzzy_step(3)
    fuzzy_step(10)
    million_rows((550_000, 425_000, 25_000))
    million_rows((500_000, 300_000, 100_000, 50_000, 30_000, 15_000, 4_000, 900, 70, 30))


if __name__ == "__main__":
    for part in sys.argv[1:] or ["accuracy", "modes", "speed"]:
        {"accuracy": accuracy, "modes": modes, "speed": speed}[part]()
