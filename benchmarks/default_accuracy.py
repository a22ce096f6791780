"""Detection and false alarms of ``default`` on every plant, beside ``mahalanobis`` and ``pca``, at 1% asked.

``python -m benchmarks.default_accuracy [RECIPE...]``. Rates are shares of judged rows with a score over 1.
"""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

import fdframe
from benchmarks import plants
from benchmarks.plants import FAULTY, NORMAL, Trial


class Outcome(NamedTuple):
    """What a model said of one run."""

    over: np.ndarray
    truth: np.ndarray
    false_events: int
    """Alarms that were raised on a normal row."""


def outcomes(recipe: str, trials: Iterable[Trial]) -> Iterator[Outcome]:
    for training, runs in trials:
        model = fdframe.fit(recipe, training)
        for run in runs:
            scores = model.score(run.rows)
            raised = np.diff((scores["status"] == "alarm").to_numpy(int), prepend=0) == 1
            yield Outcome(scores["score"].to_numpy() > 1, run.truth, int((raised & (run.truth == NORMAL)).sum()))


def pooled(found: Sequence[Outcome], label: int) -> np.ndarray:
    return np.concatenate([one.over[one.truth == label] for one in found])


def detection(found: Sequence[Outcome]) -> str:
    return f"{pooled(found, FAULTY).mean():.1%}"


def f1(found: Sequence[Outcome]) -> str:
    faulty = pooled(found, FAULTY)
    return f"F1 {2 * faulty.sum() / (faulty.sum() + pooled(found, NORMAL).sum() + len(faulty)):.3f}"


def worst_window(found: Sequence[Outcome]) -> str:
    return f"worst {max(pooled([one], NORMAL).mean() for one in found):.1%}"


def summary(found: Sequence[Outcome], measure: Callable[[Sequence[Outcome]], str]) -> str:
    normal = pooled(found, NORMAL)
    events = 1000 * sum(one.false_events for one in found) / len(normal)
    return f"{measure(found)} at {normal.mean():.2%} ({events:.1f})"


def upset_training() -> Iterator[Trial]:
    """Five draws of the upset's place and signs."""
    for seed in range(5):
        yield from plants.tennessee_eastman("d00", upset=True, seed=seed)


def second_water_file() -> Iterator[Trial]:
    return (Trial(training, runs[1:]) for training, runs in plants.batadal())


TABLE = (
    ("Tennessee Eastman, d00", partial(plants.tennessee_eastman, "d00"), detection),
    ("Tennessee Eastman, both normal runs", partial(plants.tennessee_eastman, "d00", "d00_te"), detection),
    ("Tennessee Eastman, d00 with an upset", upset_training, detection),
    ("SKAB", plants.skab, f1),
    ("BATADAL, both files", plants.batadal, f1),
    ("BATADAL, second file", second_water_file, f1),
    *(
        (f"Quiet windows, {name}", partial(plants.quiet_windows, name), worst_window)
        for name in ("cracker", "pump", "water")
    ),
    *(
        (f"Load steps, {fault}", partial(plants.load_steps, fault), detection)
        for fault in ("one_tag", "ramp", "three_tags")
    ),
    ("Load steps, no fault", partial(plants.load_steps, "none"), worst_window),
    ("Wells", plants.wells, detection),
    ("Petrobras", plants.petrobras, detection),
)


def cracker(recipe: str) -> Iterator[str]:
    """For each fault: the share of its run over the limit, and the tags blamed in its longest event."""
    ((training, runs),) = plants.cracker()
    model = fdframe.fit(recipe, training)
    for run in runs:
        result = model.monitor(run.rows)
        events = [event for event in result.events if event.kind == "process"]
        if not events:
            yield f"{run.name}: not found"
            continue
        event = max(events, key=lambda event: event.end - event.start)
        blamed = [name for tag in event.diagnosis.tags for name in (tag.name, *tag.alike)]
        right = [name for column in plants.CRACKER_FAULTS[run.name] if (name := f"s{column}") in blamed]
        share = (result.scores["score"] > 1).mean()
        yield (
            f"{run.name}: {share:.0%} of rows, an event from row {event.start}; "
            f"{len(blamed)} tags blamed, of the author's {', '.join(right) or 'none'}"
        )


if __name__ == "__main__":
    recipes = sys.argv[1:] or ["default", "mahalanobis", "pca"]
    print("Each cell: the measure, at the false alarm rate (false events for each 1,000 normal rows).\n")
    print("| Data |", " | ".join(recipes), "|\n|" + "---|" * (len(recipes) + 1))
    for title, trials, measure in TABLE:
        cells = (summary(list(outcomes(recipe, trials())), measure) for recipe in recipes)
        print(f"| {title} |", " | ".join(cells), "|", flush=True)
    for recipe in recipes:
        print(f"\nThe cracker, {recipe}", *cracker(recipe), sep="\n  ")
