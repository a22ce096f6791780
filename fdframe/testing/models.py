"""Checks of a step inside a whole model: calibrated, with cells missing, and through a file."""

import numpy as np
import pandas as pd

from fdframe.api.model import Model
from fdframe.contract.table import Floats
from fdframe.model import steps
from fdframe.testing.trial import TEST_ROWS, Trial, require, same, shifted, with_holes

GROSS = 50
MOST_FALSE_ALARMS = 0.05
"""At 1% asked. Chance alone stays far below this."""


def _output(trial: Trial, model: Model, frame: pd.DataFrame) -> Floats:
    """NaN where it cannot tell."""
    if trial.kind == "feature":
        table = model.trained.table(frame.to_numpy(copy=True), np.arange(len(frame)) == 0)
        return model.trained.pipeline.transform(table).values
    if trial.kind == "clusterer":
        labels = model.assign(frame).to_numpy()
        return np.where(labels < 0, np.nan, labels)
    return model.score(frame)["score"].to_numpy()


def missing_cells(trial: Trial) -> None:
    model, frame = trial.fit_model(with_holes(trial.frame(0))), trial.frame(1, TEST_ROWS)
    whole, holed = _output(trial, model, frame), _output(trial, model, with_holes(frame))
    require(
        np.isfinite(holed).sum() >= 0.5 * np.isfinite(whole).sum() > 0,
        "a few missing cells leave it unable to tell most rows; they come filled with their expected values, so use "
        "them, and let no NaN into the state",
    )
    if trial.kind == "detector":
        require(
            np.mean(holed > 1) <= np.mean(whole > 1) + 2 * MOST_FALSE_ALARMS,
            "it takes missing cells for a fault; they come filled with their expected values, and table.filled "
            "marks them",
        )


def save_and_load(trial: Trial) -> None:
    frame = trial.frame(1, TEST_ROWS)
    require(
        same(_output(trial, trial.model, frame), _output(trial, trial.reloaded(trial.model), frame)),
        "it gives other results once saved and loaded; keep all that it learns in the fitted class's fields",
    )


def gross_fault_alarms(trial: Trial) -> None:
    status = trial.model.score(shifted(trial.frame(1, TEST_ROWS), GROSS))["status"]
    require(
        (status == "alarm").mean() > 0.5,
        f"with every tag {GROSS} deviations off, it is not in alarm; the score must stay above that of normal rows "
        "however far a row lies, so look for one that saturates or falls again",
    )


def false_alarm_rate(trial: Trial) -> None:
    rate = np.mean(_output(trial, trial.model, trial.frame(1, 1000)) > 1)
    require(
        rate <= MOST_FALSE_ALARMS,
        f"{rate:.0%} of new normal rows are over the limit, with 1% asked; the score must not grow with time, and a "
        "fit on fewer rows must not score new rows lower",
    )
    own = steps.fit_step(trial.settings, trial.training, trial.context)[1]
    if own is not None:
        rate = np.mean(trial.run(trial.table(rows=1000)) > np.nanquantile(own.scaled, 0.99))
        require(
            rate <= MOST_FALSE_ALARMS,
            f"{rate:.0%} of new normal rows pass the top 1% of its HeldOut scores; each of those must come from a fit "
            "that did not see the row",
        )


def modes_are_told_apart(trial: Trial) -> None:
    frame = trial.frame(1, TEST_ROWS)
    labels = trial.model.assign(frame).to_numpy()
    require(labels.min() >= -1, f'it gives the label {labels.min()}; count from 0, with -1 for "cannot tell"')
    usual = {np.bincount(stretch + 1).argmax() for stretch in np.array_split(labels, 3)} - {0}
    require(
        len(usual) > 1,
        "three operating modes that lie far apart all get one label, or none; look at the distances that it uses",
    )
