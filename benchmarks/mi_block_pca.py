"""Every figure of docs/mi-block-pca.md, and the mutual-information matrix beside scikit-learn. All data is simulated.

Name parts to run only those: ``python -m benchmarks.mi_block_pca isolation speed``.
"""

import sys
import tempfile
import time
import timeit
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.metrics import mutual_info_score

import fdframe
from benchmarks import tennessee
from fdframe.numerics.information import equal_frequency_codes, pairwise_information
from fdframe_plugins.mi_block_pca.simulated import GROUP_SIZES, GroupedVariables, Reheater

RECIPES = ("mi-block-pca", "mi-block-pca-paper")


def exported(model: fdframe.Model, name: str) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        model.export(folder)
        return pd.read_csv(Path(folder, name))


def blocks_of(model: fdframe.Model) -> set[frozenset[str]]:
    return {frozenset(block["tag"]) for _, block in exported(model, "blocks.csv").groupby("block")}


def exact_isolation(model: fdframe.Model, count: int, trials: int, seed: int = 0) -> float:
    """Per cent of rows of d00, with ``count`` sensors 3 to 8 deviations off, in which just those are blamed."""
    rng, tags = np.random.default_rng([seed, count]), tennessee.TAGS_33
    normal, spread = tennessee.run("d00")[tags], tennessee.run("d00_te")[tags].std()
    right = 0
    for _ in range(trials):
        row, biased = normal.iloc[rng.integers(len(normal))].copy(), rng.choice(tags, count, replace=False)
        row[biased] += rng.uniform(3, 8, count) * rng.choice([-1, 1], count) * spread[biased]
        right += {tag.name for tag in model.diagnose(row).tags} == set(biased)
    return 100 * right / trials


def detection() -> None:
    for recipe in RECIPES:
        for training, tags in (("d00_te", tennessee.TAGS), ("d00_te", tennessee.TAGS_33), ("d00", tennessee.TAGS)):
            model = fdframe.fit(recipe, tennessee.run(training)[tags])
            got = tennessee.rates(model)
            print(
                f"{recipe}, {training}, {len(tags)} variables: {len(blocks_of(model))} blocks, "
                f"false alarms {got.false_alarms:.2f}%, detection of 18 faults {got.detection_18:.1f}%"
            )


def absent() -> None:
    model = fdframe.fit(RECIPES[0], tennessee.run("d00_te"))
    normal, faulty = tennessee.run("d00"), tennessee.run("d01_te").iloc[tennessee.ONSET :]
    alarms, found = (
        [100 * (model.score(rows.drop(columns=tag))["score"] > 1).mean() for tag in tennessee.TAGS]
        for rows in (normal, faulty)
    )
    print(
        f"each tag absent in turn: false alarms on d00 at most {max(alarms):.1f}%, fault 1 at least {min(found):.1f}%"
    )


def isolation() -> None:
    for recipe in RECIPES:
        model = fdframe.fit(recipe, tennessee.run("d00_te")[tennessee.TAGS_33])
        found = " / ".join(f"{exact_isolation(model, count, 1000):.1f}" for count in (1, 2, 3))
        print(f"{recipe}: exactly the 1 / 2 / 3 biased sensors in {found}% of 1,000 trials each")


def simulated() -> None:
    tags = iter(f"x{j + 1}" for j in range(sum(GROUP_SIZES)))
    groups = {frozenset(next(tags) for _ in range(size)) for size in GROUP_SIZES}
    plants = [GroupedVariables(nonlinear, rows) for nonlinear in (False, True) for rows in (200, 1000)]
    for recipe in RECIPES:
        found = [
            blocks_of(fdframe.fit(recipe, plant.cases(seed)[0].training, settings={"calibration": "none"})) == groups
            for plant in plants
            for seed in range(5)
        ]
        print(f"{recipe}: the groups recovered exactly in {sum(found)} of {len(found)} runs")
        for case in [*GroupedVariables().cases(0), *Reheater().cases(0)]:
            model, start = fdframe.fit(recipe, case.training), case.faults[0].start
            over = 100 * (model.score(case.test)["score"].to_numpy() > 1)
            blamed = ", ".join(f"{t.name} {t.amplitude:+.2f}" for t in model.diagnose(case.test.iloc[start:]).tags)
            print(
                f"  {case.name}: {len(blocks_of(model))} blocks, false alarms {over[:start].mean():.1f}%, "
                f"detection {over[start:].mean():.1f}%, blames {blamed}"
            )


def speed(rows: int = 20_000, size: int = 200, bins: int = 16) -> None:
    """The peer takes most of a minute, so it runs once. It is spared the binning."""
    rng = np.random.default_rng(0)
    values = np.repeat(rng.normal(size=(rows, 10)), size // 10, axis=1) + rng.normal(size=(rows, size))
    codes = np.ascontiguousarray(((rankdata(values, axis=0) - 0.5) * bins // rows).astype(int).T)
    peer, began = np.zeros((size, size)), time.perf_counter()
    for one, other in combinations(range(size), 2):
        peer[one, other] = peer[other, one] = mutual_info_score(codes[one], codes[other])
    theirs = time.perf_counter() - began

    def matrix() -> np.ndarray:
        return pairwise_information(equal_frequency_codes(values, bins))

    def whole_fit() -> fdframe.Model:
        return fdframe.fit(RECIPES[0], values, settings={"calibration": "none"})

    assert np.allclose(matrix() * (1 - np.eye(size)), peer, rtol=0, atol=1e-12)
    corrected = np.maximum(peer - (bins - 1) ** 2 / (2 * rows), 0)
    assert np.allclose(exported(whole_fit(), "mutual_information.csv").iloc[:, 1:], corrected, rtol=1e-5, atol=1e-9)
    for title, work in (("the matrix", matrix), ("a whole fit of mi-block-pca, uncalibrated", whole_fit)):
        ours = min(timeit.repeat(work, number=1, repeat=5))
        print(
            f"{rows:,} x {size}, {title}: fdframe {ours:.3g} s, scikit-learn {theirs:.3g} s, ratio {theirs / ours:.0f}"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (detection, absent, isolation, simulated, speed)}
    for name in sys.argv[1:] or parts:
        parts[name]()
