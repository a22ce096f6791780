"""The study runner's targets. Run it as ``python -m benchmarks.studies [STUDY]`` on two idle cores.

The study, ``leaderboard`` by default, is run from the command line on two cores, again unchanged, and on one core.
``--without`` saves time: it leaves recipes out of those three runs, and then runs them once, for the table.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from fdframe.studies.study import load_study
from fdframe.wiring.registry import installed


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


def cut_down(study: str, without: list[str], file: Path) -> str:
    """Writes the study less some recipes. Its paths would count from the new file, so it must name none."""
    document = dict(load_study(study, installed()).document)
    names = [one if isinstance(one, str) else one.get("name", one["recipe"]) for one in document["recipes"]]
    if unknown := [name for name in without if name not in names]:
        raise SystemExit(f"{study} has no recipe called {unknown[0]}")
    document["recipes"] = [one for one, name in zip(document["recipes"], names, strict=True) if name not in without]
    file.write_text(yaml.safe_dump(document, sort_keys=False), encoding="utf-8")
    return str(file)


def main(study: str, without: list[str], output: Path | None) -> None:
    with tempfile.TemporaryDirectory() as home:
        two, one = Path(home, "two"), Path(home, "one")
        part = cut_down(study, without, Path(home, "part.yaml")) if without else study
        on_two, again, on_one = timed(part, two, 2), timed(part, two, 2), timed(part, one, 1)
        work, name = work_seconds(one), f"{study} without {', '.join(without)}" if without else study
        print(f"{name}: {on_one:.1f} s on one core, {on_two:.1f} s on two, ratio {on_one / on_two:.2f} (target 1.7)")
        print(f"fits and scores {work:.1f} s; the runner adds {on_one / work - 1:.1%} (target under 10%)")
        print(f"an unchanged rerun: {again:.1f} s, {again / on_two:.1%} of the first (target under 5%)")
        print(f"the same table on one core and two, costs aside: {figures(one).equals(figures(two))}", flush=True)
        if without:
            whole, again = on_two + timed(study, two, 2), timed(study, two, 2)
            print(f"all of {study}, in two parts: {whole:.1f} s on two cores; a rerun {again / whole:.1%} of that")
        print((two / "tables.md").read_text(encoding="utf-8").split("\n## ")[1])
        if output:
            shutil.copytree(two, output, dirs_exist_ok=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", nargs="?", default="leaderboard")
    parser.add_argument("--without", nargs="+", default=[], metavar="RECIPE")
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="keep the tables and the report here")
    main(**vars(parser.parse_args()))
