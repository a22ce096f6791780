"""Every accuracy figure of ``default``, beside ``mahalanobis`` and ``pca``, at 1% asked."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

import fdframe
from benchmarks import diagnosis
from fdframe_plugins.datasets.plants import Cracker
from fdframe_plugins.residual_bank import LoadSteps

RECIPES = ("default", "mahalanobis", "pca")
FAULTS = ("one_tag", "ramp", "three_tags")
BY_F1 = ("skab", "batadal")


def detection() -> Iterator[str]:
    """The study ``default``, as a Markdown table."""
    summary = fdframe.compare("default").summary
    yield f"| Data | {' | '.join(RECIPES)} |\n|{'---|' * (len(RECIPES) + 1)}"
    for dataset, rows in summary.groupby("dataset", sort=False):
        cells = []
        for recipe in RECIPES:
            own = rows[rows["recipe"] == recipe].set_index("metric")
            value, worst = own["value"], own["worst"]["false_alarms"]
            false = f"{value['false_alarms']:.2%} ({value['false_events']:.1f})"
            if "detection" not in value:
                cells.append(f"{false}, worst {worst:.1%}")
            else:
                found = f"F1 {value['f1']:.3f}" if dataset in BY_F1 else f"{value['detection']:.1%}"
                cells.append(f"{found} at {false}")
        yield f"| {dataset} | {' | '.join(cells)} |"


def more_load_steps() -> str:
    """One seed's 96 plants leave some points of chance in a rate, so here are 480 others."""
    datasets = [{"name": fault, "dataset": {"load-steps": {"plants": 96, "fault": fault}}} for fault in FAULTS]
    study = {"recipes": ["default"], "datasets": datasets, "seeds": [*range(101, 106)], "metrics": ["detection"]}
    found = fdframe.compare(study).summary.set_index(["recipe", "dataset", "metric"])["value"].sort_index()["default"]
    rates = ", ".join(f"{fault} {found[fault, 'detection']:.1%}" for fault in FAULTS)
    return f"load steps, 480 other plants: {rates}, at {found[FAULTS[0], 'false_alarms']:.2%}"


def cracker(recipe: str) -> Iterator[tuple[str, int, list[str], list[str]]]:
    """For each fault that raises an event: the first row of the longest, its tags, and the author's among them."""
    cases = Cracker().cases(0)
    model = fdframe.fit(recipe, cases[0].training)
    for case in cases:
        if events := [event for event in model.monitor(case.test).events if event.kind == "process"]:
            event = max(events, key=lambda event: event.end - event.start)
            blamed = [name for tag in event.diagnosis.tags for name in (tag.name, *tag.alike)]
            yield case.name, event.start, blamed, [tag for tag in case.faults[0].tags if tag in blamed]


def blame_under_load(recipe: str, fault: str) -> str:
    """On the load steps, for the longest event that begins with the fault or later."""
    right = []
    for case in LoadSteps(fault, 96).cases(0):
        (known,) = case.faults
        events = fdframe.fit(recipe, case.training).monitor(pd.concat([case.training, case.test])).events
        if events := [event for event in events if event.start >= len(case.training) + known.start]:
            blamed = [tag.name for tag in max(events, key=lambda event: event.end - event.start).diagnosis.tags]
            right.append((blamed[0] in known.tags, set(blamed) == set(known.tags)))
    first, exact = np.mean(right, axis=0)
    return f"load steps, {fault}: of {len(right)} events, the first tag is right in {first:.0%}, the set in {exact:.0%}"


if __name__ == "__main__":
    print("Each cell: the measure, at the false alarm rate (false events for each 1,000 normal rows).\n")
    print(*detection(), more_load_steps(), sep="\n", flush=True)
    for recipe in RECIPES:
        print(f"\n{recipe}")
        for name, start, blamed, right in cracker(recipe):
            print(f"the cracker, {name}: from row {start}; {len(blamed)} blamed, of the author's {right}")
        diagnosis.main(recipe)
        for fault in FAULTS:
            print(blame_under_load(recipe, fault))
