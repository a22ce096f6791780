"""A model's rates on Tennessee Eastman (simulated), under its protocol."""

from typing import NamedTuple

import numpy as np

import fdframe
from fdframe_plugins.datasets.tennessee import FAULTS, FAULTS_18, ONSET, TAGS, TAGS_33, run, runs

__all__ = ["FAULTS_18", "ONSET", "TAGS", "TAGS_33", "rates", "run"]


class Rates(NamedTuple):
    """In per cent. False alarms are pooled over the normal rows of the 21 test runs."""

    false_alarms: float
    detection_18: float
    detection_21: float
    by_fault: dict[int, float]


def rates(model: fdframe.Model) -> Rates:
    tests = zip(FAULTS, runs(*(f"d{fault:02}_te" for fault in FAULTS)), strict=True)
    over = {fault: model.score(rows)["score"].to_numpy() > 1 for fault, rows in tests}
    found = {fault: 100 * float(rows[ONSET:].mean()) for fault, rows in over.items()}
    false_alarms = 100 * float(np.mean([rows[:ONSET] for rows in over.values()]))
    return Rates(false_alarms, float(np.mean([found[f] for f in FAULTS_18])), float(np.mean([*found.values()])), found)
