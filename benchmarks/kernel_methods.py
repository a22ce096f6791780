"""What the benchmarks of the two kernel sets share."""

import multiprocessing
import resource
import time

import numpy as np

import fdframe
from benchmarks.tennessee import ONSET, TAGS, rates, run


def simulated(rows: int, seed: int, factors: int = 10, tags: int = 50) -> np.ndarray:
    """Hidden factors, bent and with noise. Every seed gives new rows of the same plant."""
    mixing, rng = np.random.default_rng(factors).normal(size=(factors, tags)), np.random.default_rng([seed, 1])
    return np.tanh(rng.normal(size=(rows, factors)) @ mixing / factors**0.5) + 0.1 * rng.normal(size=(rows, tags))


def over(model: fdframe.Model, rows: object) -> float:
    """The per cent of rows over the limit."""
    return 100 * float((model.score(rows)["score"] > 1).mean())


def print_rates(title: str, model: fdframe.Model) -> None:
    got = rates(model)
    print(
        f"{title}: false alarms {got.false_alarms:.2f}%, detection {got.detection_18:.1f}% of 18 faults, "
        f"{got.by_fault[6]:.1f}% of fault 6, {got.by_fault[18]:.1f}% of fault 18"
    )


def print_absent_tags(title: str, model: fdframe.Model) -> None:
    false_alarms = max(over(model, run("d00").drop(columns=tag)) for tag in TAGS)
    found = min(over(model, run("d01_te").drop(columns=tag)[ONSET:]) for tag in TAGS)
    print(f"{title}, each tag absent in turn: at worst {false_alarms:.1f}% of d00 and {found:.1f}% of fault 1")


def _fit_long(recipe: str) -> None:
    normal = simulated(200_000, 0)
    began = time.perf_counter()
    model = fdframe.fit(recipe, normal)
    taken, peak = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    false_alarms = over(model, simulated(30_000, 1))
    print(f"{recipe}, 200,000 x 50 simulated: {taken:.0f} s, peak {peak:.2f} GB, false alarms {false_alarms:.2f}%")


def print_long_fit(recipe: str) -> None:
    """In a process of its own, whose peak memory (as Linux counts it) is then the fit's."""
    process = multiprocessing.get_context("spawn").Process(target=_fit_long, args=(recipe,))
    process.start()
    process.join()
