"""Every shipped recipe on every path, with the fastest peer beside it. All data is simulated. Linux only.

Each line gives the best time, and the most memory held beyond what was there before; for a command, that of its whole
process. A ratio is the peer's time over ours. ``--help`` lists the filters.
"""

import argparse
import ctypes
import multiprocessing
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from scipy.signal import lfilter

import fdframe
from benchmarks.peers import BRIDGED, MODES, PEERS
from benchmarks.processes import COMMAND, Cost, peak_megabytes, run
from fdframe.model.recipe import load_recipe
from fdframe.wiring.registry import installed

YEAR, FAULTY_ROWS = 525_600, 100
SIZES = [(500, 10), (500, 100), (50_000, 10), (50_000, 100), (20_000, 1000), (50_000, 1000), (YEAR, 10), (YEAR, 100)]
QUICK = [(500, 10), (50_000, 10)]
UNCALIBRATED, FLOOR = "fit, calibration: none", "the floor: pandas.read_csv"
Outcome = Cost | str
"""What a path cost, or why that is not known."""


def simulated(rows: int, tags: int, seed: int) -> pd.DataFrame:
    """A row a minute from slow hidden factors, at three loads. Every seed gives a new run of the same plant."""
    plant, rng, count = np.random.default_rng(tags), np.random.default_rng([seed, 7]), 3 + tags // 20
    factors = lfilter([0.6], [1, -0.8], rng.normal(size=(rows, count)), axis=0)
    factors[:, 0] += 8 * (np.arange(rows) // min(rows // 20, 720) % MODES)
    values = rng.normal(0, 0.3, (rows, tags))
    values += factors @ plant.normal(size=(count, tags)) + 10 * np.arange(tags)
    times = pd.date_range("2025-01-01", periods=rows, freq="min", name="time", unit="s")
    return pd.DataFrame(values.round(4), times, [f"tag{j}" for j in range(tags)])


class Inputs:
    """Normal rows, as many new ones with a fault among them, and the fault's rows; in memory and as CSV."""

    def __init__(self, rows: int, tags: int, folder: Path) -> None:
        self.normal, self.new, self.folder = simulated(rows, tags, 0), simulated(rows, tags, 1), folder
        during = slice(rows // 2, rows // 2 + FAULTY_ROWS)
        self.new.iloc[during, 3] += 3 * self.normal.iloc[:, 3].std()
        self.faulty = self.new[during]
        for name in ("normal", "new", "faulty"):
            pyarrow.csv.write_csv(pa.table(getattr(self, name).reset_index()), folder / f"{name}.csv")


class Cell:
    """One recipe at one size."""

    def __init__(self, recipe: str, inputs: Inputs) -> None:
        self.recipe, self.inputs, self.file = recipe, inputs, inputs.folder / "model.fdm"
        self.slots = load_recipe(recipe, {}, installed())
        self._scorers: dict[str, Callable | None] = {}

    @cached_property
    def model(self) -> fdframe.Model:
        return fdframe.load(self.file)

    def fit(self) -> None:
        self.model = fdframe.fit(self.recipe, self.inputs.normal)

    def paths(self) -> dict[str, Callable[[], object]]:
        """A peer's path is ours with ``| peer`` after it."""
        data, out = self.inputs, self.inputs.folder / "out"
        paths = {"fit": self.fit, "save": lambda: self.model.save(self.file), "load": lambda: fdframe.load(self.file)}
        peers, fit = PEERS.get(self.recipe, {}), "fit"
        if self.slots.detector:
            paths["score"] = lambda: self.model.score(data.new)
            paths["monitor and report"] = lambda: self.model.monitor(data.new).report(out / "report.html")
        elif self.slots.clustering:
            paths["score"] = lambda: self.model.assign(data.new)
            paths["cluster and report"] = lambda: self.model.cluster(data.new).write(out)
        else:
            paths["report"] = lambda: self.model.export(out, report=True)
        if self.slots.detector or self.slots.isolation:
            paths["diagnose"] = lambda: self.model.diagnose(data.faulty)
        if peers and self.slots.detector:
            fit = UNCALIBRATED
            paths[fit] = partial(fdframe.fit, self.recipe, data.normal, settings={"calibration": "none"})
        for name, peer in peers.items():
            paths[f"{fit} | {name}"] = lambda name=name, peer=peer: self._scorers.update({name: peer(data.normal)})
            if "score" in paths:
                paths[f"score | {name}"] = lambda name=name: self._scorers[name](data.new)
        if self.recipe == "default":
            paths[FLOOR] = partial(pd.read_csv, data.folder / "new.csv")
        return paths

    def commands(self) -> dict[str, list[object]]:
        normal, new, faulty, out = (
            self.inputs.folder / name for name in ("normal.csv", "new.csv", "faulty.csv", "out")
        )
        commands: dict[str, list[object]] = {"fit": ["fit", self.recipe, normal, "-o", out / "model.fdm"]}
        if self.slots.detector:
            commands["monitor"] = ["monitor", self.file, new, "-o", out]
            commands["monitor --no-report"] = [*commands["monitor"], "--no-report"]
        elif self.slots.clustering:
            commands["cluster"] = ["cluster", self.recipe, new, "-o", out]
        if self.slots.detector or self.slots.isolation:
            commands["diagnose"] = ["diagnose", self.file, faulty]
        return commands


def _cost(work: Callable[[], object], patience: float) -> Cost:
    """The best of up to seven rounds, or as many as fit in ``patience`` seconds."""
    rounds: list[Cost] = []
    while len(rounds) < 7 and sum(one.seconds for one in rounds) < (patience if len(rounds) < 2 else patience / 10):
        if len(rounds) < 2:  # Memory is read from the second round, which imports nothing and finds none lying free.
            ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")  # Resets the high-water mark.
        before, cpu, began = peak_megabytes(), time.process_time(), time.perf_counter()
        work()
        rounds.append(Cost(time.perf_counter() - began, time.process_time() - cpu, peak_megabytes() - before))
    return min(rounds)._replace(megabytes=rounds[:2][-1].megabytes)


def _work(cell: Cell, names: list[str], limit: float, pipe: Connection) -> None:
    warnings.simplefilter("ignore")
    paths = cell.paths()
    for name in names:
        try:
            pipe.send(_cost(paths[name], min(limit / 3, 3)))
        except ImportError as error:
            pipe.send(f"{error.name} is not installed")
        except Exception as error:
            pipe.send(f"failed: {str(error)[:150]}")


def through_python(cell: Cell, limit: float) -> Iterator[tuple[str, Outcome]]:
    """In a process of its own, which is ended and replaced when a path passes the limit."""
    names, context = list(cell.paths()), multiprocessing.get_context("fork")
    while names:
        ours, theirs = context.Pipe(duplex=False)
        worker = context.Process(target=_work, args=(cell, names, limit, theirs))
        worker.start()
        theirs.close()
        outcome: Outcome | None = None
        while names and not isinstance(outcome, str):
            name = names.pop(0)
            try:
                outcome = ours.recv() if ours.poll(limit) else f"over {limit:g} s"
            except EOFError:
                outcome = "failed: the process died"
            yield name, outcome
        if isinstance(outcome, str) and name in ("fit", "save"):
            names = []
        elif isinstance(outcome, str) and name.startswith("fit") and "|" in name:
            names = [other for other in names if not other.endswith(name.partition("|")[2])]
        worker.kill()
        worker.join()


def through_commands(cell: Cell, limit: float) -> Iterator[tuple[str, Outcome]]:
    for name, words in cell.commands().items():
        try:
            yield f"fdframe {name}", run([COMMAND, *words], limit)
        except TimeoutError:
            yield f"fdframe {name}", f"over {limit:g} s"
        except RuntimeError as error:
            yield f"fdframe {name}", f"failed: {str(error)[:150]}"


class Key(NamedTuple):
    recipe: str
    rows: int
    tags: int
    path: str

    def __str__(self) -> str:
        return f"{self.recipe:18} {self.rows:>7,} x {self.tags:<5,} {self.path:27}"


def print_cell(key: Key, outcomes: dict[str, Outcome], clock: str) -> Iterator[str]:
    """Prints a line for each of our paths, and yields those that are native and under 2x."""
    for path, cost in outcomes.items():
        if "|" in path:
            continue
        line, ratio = f"{key._replace(path=path)}", None
        line += f"{cost}" if isinstance(cost, str) else f"{getattr(cost, clock):9.4f} s {cost.megabytes:6.0f} MB"
        peers = {name.partition("| ")[2]: one for name, one in outcomes.items() if name.startswith(f"{path} |")}
        timed = {name: one for name, one in peers.items() if isinstance(one, Cost)}
        if timed:
            name = min(timed, key=lambda name: getattr(timed[name], clock))
            ratio = getattr(timed[name], clock) / getattr(cost, clock) if isinstance(cost, Cost) else 0
            line += f" {ratio:7.2f}x {name} ({getattr(timed[name], clock):.4f} s, {timed[name].megabytes:.0f} MB)"
        line += "".join(f"  [{name}: {why}]" for name, why in peers.items() if name not in timed)
        print(line, flush=True)
        if ratio is not None and ratio < 2 and key.recipe not in BRIDGED:
            yield line


def print_floors(costs: dict[Key, Cost], clock: str) -> None:
    """``default`` against reading the same table, and against reading a year of 100 tags."""
    floors = {key: getattr(cost, clock) for key, cost in costs.items() if key.path == FLOOR}
    year = floors.get(Key("default", YEAR, 100, FLOOR))
    if floors:
        print("\nTimes the floor:")
    for key, cost in costs.items():
        if key.path in ("fit", "score") and (floor := floors.get(key._replace(path=FLOOR))):
            taken = getattr(cost, clock)
            print(f"{key} {taken / floor:5.1f}x its own" + (f", {taken / year:.1f}x the year's" if year else ""))


def print_growth(costs: dict[Key, Cost], clock: str) -> None:
    """A year has 10.5 times 50,000 rows, so the figures are scaled to ten times."""
    pairs = [(key, cost, costs.get(key._replace(rows=50_000))) for key, cost in costs.items() if key.rows == YEAR]
    pairs = [one for one in pairs if one[2] and one[0].path in ("fit", "score", "monitor and report")]
    if pairs:
        print("\nTen times the rows, from 50,000:")
    for key, large, small in pairs:
        slower = getattr(large, clock) / getattr(small, clock) * 500_000 / YEAR
        memory = f"{small.megabytes:.0f} to {large.megabytes:.0f} MB"
        print(f"{key} {slower:5.1f}x the time, {memory}{'  over 12x' * (slower > 12)}")


def arguments() -> argparse.Namespace:
    def size(text: str) -> tuple[int, int]:
        rows, tags = text.split("x")
        return int(rows), int(tags)

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recipes", nargs="+", metavar="NAME", choices=list(installed().names("recipe")))
    parser.add_argument("--sizes", nargs="+", type=size, metavar="ROWSxTAGS")
    parser.add_argument("--limit", type=float, metavar="SECONDS", help="for each path [120, or 15 with --quick]")
    parser.add_argument("--quick", action="store_true", help="two sizes, and commands only at the smaller")
    parser.add_argument("--no-commands", action="store_true", help="only through Python")
    parser.add_argument("--cpu", action="store_true", help="compare CPU time, for a machine that is busy")
    return parser.parse_args()


def main() -> None:
    asked, costs, behind = arguments(), dict[Key, Cost](), list[str]()
    limit, clock = asked.limit or (15 if asked.quick else 120), "cpu" if asked.cpu else "seconds"
    for rows, tags in asked.sizes or (QUICK if asked.quick else SIZES):
        with tempfile.TemporaryDirectory() as folder:
            inputs = Inputs(rows, tags, Path(folder))
            for recipe in asked.recipes or sorted(installed().names("recipe")):
                cell, key = Cell(recipe, inputs), Key(recipe, rows, tags, "")
                outcomes = dict(through_python(cell, limit))
                if "load" in outcomes and not asked.no_commands and not (asked.quick and rows > 500):
                    outcomes |= through_commands(cell, limit)
                behind += print_cell(key, outcomes, clock)
                costs |= {key._replace(path=path): one for path, one in outcomes.items() if isinstance(one, Cost)}
    print_floors(costs, clock)
    print_growth(costs, clock)
    print("\nNative paths under 2x:", *behind or ["none"], sep="\n")


if __name__ == "__main__":
    main()
