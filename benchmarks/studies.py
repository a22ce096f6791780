"""The study runner's targets. Run it as ``python -m benchmarks.studies [STUDY]`` on two idle cores.

The study, ``leaderboard`` by default, is run from the command line on two cores, again unchanged, and on one core.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd


def timed(study: str, folder: Path, jobs: int) -> float:
    began = time.perf_counter()
    command = [sys.executable, "-m", "fdframe", "compare", study, "-o", str(folder), "--jobs", str(jobs)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def figures(folder: Path) -> pd.DataFrame:
    results = pd.read_csv(folder / "results.csv")
    return results[~results["metric"].isin(["fit_seconds", "score_seconds", "peak_memory"])].reset_index(drop=True)


def work_seconds(folder: Path) -> float:
    """Each fit once, and each case's scoring. The time of a cell that failed counts against the runner."""
    total = 0.0
    for path in (folder / "cells").glob("*.npz"):
        with np.load(path) as file:
            done = [cell["ratios"] for cell in json.loads(file["cells"].tobytes()).values() if not cell["failure"]]
        total += sum({cell["fit_seconds"][0] for cell in done}) + sum(cell["score_seconds"][0] for cell in done)
    return total


def main(study: str = "leaderboard") -> None:
    with tempfile.TemporaryDirectory() as home:
        two, one = Path(home, "two"), Path(home, "one")
        on_two, again, on_one = timed(study, two, 2), timed(study, two, 2), timed(study, one, 1)
        work = work_seconds(one)
        print(f"{study}: {on_one:.1f} s on one core, {on_two:.1f} s on two, ratio {on_one / on_two:.2f} (target 1.7)")
        print(f"fits and scores {work:.1f} s; the runner adds {on_one / work - 1:.1%} (target under 10%)")
        print(f"an unchanged rerun: {again:.1f} s, {again / on_two:.1%} of the first (target under 5%)")
        print(f"the same table on one core and two, costs aside: {figures(one).equals(figures(two))}")
        print((two / "tables.md").read_text().split("\n## ")[1])


if __name__ == "__main__":
    main(*sys.argv[1:])
