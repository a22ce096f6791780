"""The bridged detectors, ``cva`` and the scaffold on Tennessee Eastman (simulated), and the bridge's cost in time."""

import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
from pyod.models.knn import KNN
from pyod.models.mcd import MCD
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fdframe
from benchmarks.tennessee import rates, run
from benchmarks.timing import race
from fdframe.scaffold import write_package

PEERS = {
    "sklearn_isolation_forest": IsolationForest(random_state=0),
    "sklearn_lof": LocalOutlierFactor(novelty=True),
    "pyod_mcd": MCD(random_state=0),
    "pyod_knn": KNN(),
}


def accuracy(title: str, model: fdframe.Model) -> None:
    got = rates(model)
    print(
        f"{title}: false alarms {got.false_alarms:.2f}%, detection {got.detection_18:.1f}% of 18 faults, "
        f"{got.by_fault[6]:.1f}% of fault 6"
    )


if __name__ == "__main__":
    training = run("d00_te")
    with tempfile.TemporaryDirectory() as folder:
        step = write_package("fresh", "detector", Path(folder, "fresh"))
        title = f"the scaffold ({len(step.read_text().splitlines())} lines), long training"
        accuracy(title, fdframe.fit({"detector": "fresh"}, training, plugins=[step]))
    accuracy("cva, long training", fdframe.fit("cva", training))
    accuracy("cva, short training", fdframe.fit("cva", run("d00")))
    every = pd.concat([run(f"d{fault:02}_te") for fault in range(1, 22)], ignore_index=True)
    inputs = {
        "one faulty run": run("d01_te"),
        "normal rows": pd.concat([run("d00")] * 40, ignore_index=True),
        "all faulty runs, some with frozen tags": every,
    }
    for name, peer in PEERS.items():
        model = fdframe.fit({"features": ["standardize"], "detector": name}, training)
        accuracy(f"{name}, long training", model)
        own = make_pipeline(StandardScaler(), peer).fit(training.to_numpy())
        for title, rows in inputs.items():
            ours, theirs = partial(model.score, rows), partial(own.decision_function, rows.to_numpy())
            race(f"{name}, scoring {title} ({len(rows):,})", ours, theirs, "the library")
