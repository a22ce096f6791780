"""Blame and naming on Tennessee Eastman (simulated), trained on the long normal run."""

import sys

import numpy as np

import fdframe
from benchmarks.tennessee import FAULTS_18, ONSET, TAGS_33, run


def exact_blame(model: fdframe.Model, rows: int, sizes: tuple[float, float], count: int, trials: int = 300) -> float:
    """The share of trials, in per cent, in which exactly the ``count`` biased sensors are blamed."""
    rng, normal, spread = np.random.default_rng(count), run("d00")[TAGS_33], run("d00_te")[TAGS_33].std()
    right = 0
    for _ in range(trials):
        first, tags = rng.integers(len(normal) - rows + 1), rng.choice(TAGS_33, count, replace=False).tolist()
        window = normal.iloc[first : first + rows].copy()
        window[tags] += rng.uniform(*sizes, count) * rng.choice([-1, 1], count) * spread[tags]
        right += {tag.name for tag in model.diagnose(window).tags} == set(tags)
    return 100 * right / trials


def naming(recipe: str) -> tuple[int, int, int]:
    """Of 18 faults: the best match is right; it is named; and it is unknown once it is left out of the library."""
    model = fdframe.fit(recipe, run("d00_te"), faults={str(fault): run(f"d{fault:02}") for fault in FAULTS_18})
    best = named = unknown = 0
    for fault in FAULTS_18:
        query = run(f"d{fault:02}_te").iloc[ONSET : ONSET + 200]
        found = model.diagnose(query)
        best += found.faults[0].name == str(fault)
        named += found.fault == str(fault)
        unknown += model.without_fault(str(fault)).diagnose(query).fault is None
    return best, named, unknown


def main(recipe: str = "default") -> None:
    model = fdframe.fit(recipe, run("d00_te")[TAGS_33])
    for rows, sizes in ((1, (3, 8)), (20, (3, 8)), (20, (1, 2))):
        shares = [exact_blame(model, rows, sizes, count) for count in (1, 2, 3)]
        print(
            f"{rows} rows, {sizes[0]} to {sizes[1]} deviations: exact blame in {np.mean(shares):.1f}% "
            f"({', '.join(f'{share:.1f}' for share in shares)} on 1, 2 and 3 sensors)"
        )
    print("best match right for {}, named for {}, unknown for {} of 18".format(*naming(recipe)))


if __name__ == "__main__":
    main(*sys.argv[1:])
