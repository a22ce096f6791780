"""Checks of an isolator. Its own findings are looked at, before the core fills what they leave open."""

from typing import Any

import attrs
import numpy as np
import pandas as pd

from fdframe.api.model import Model
from fdframe.contract.findings import Diagnosis
from fdframe.contract.table import Table
from fdframe.model import steps
from fdframe.testing.trial import Trial, require, snapshot, table_of, with_holes

FAULTY_TAGS = ("tag2", "tag5")
BIAS, ROWS = 20, 80


def _faulty(trial: Trial, tag: str = FAULTY_TAGS[0], seed: int = 1) -> pd.DataFrame:
    frame = trial.frame(seed, ROWS)
    return frame.assign(**{tag: frame[tag] + BIAS * frame[tag].std()})


def _taught(trial: Trial, model: Model) -> Model:
    """An isolator that names faults gets a bias on each of two tags as its library."""
    if not hasattr(model.trained.isolators[-1], "learn"):
        return model
    return model.with_faults({f"{tag} biased": _faulty(trial, tag, 2) for tag in FAULTY_TAGS})


def _rows(model: Model, frame: pd.DataFrame) -> Table:
    return model.trained.table(frame.to_numpy(copy=True), np.arange(len(frame)) == 0)


def _isolate(model: Model, rows: Table) -> Diagnosis:
    found: Diagnosis = steps.call(model.trained.isolators[-1].isolate, rows, model.trained.pipeline)
    return found


def _findings(model: Model, frame: pd.DataFrame) -> Any:
    found = _isolate(model, _rows(model, frame))
    return found.fault, [(one.name, f"{one.weight:.6g}") for findings in _lists(found).values() for one in findings]


def _lists(found: Diagnosis) -> dict[str, Any]:
    return {"tags": found.tags, "faults": found.faults, "causes": found.causes}


def _require_sound(found: Diagnosis, model: Model, when: str) -> None:
    for title, findings in _lists(found).items():
        weights = np.array([one.weight for one in findings])
        require(np.isfinite(weights).all(), f"{when}, a weight of its {title} is not finite; guard each division")
        require(np.all(np.diff(weights) <= 1e-9), f"{when}, its {title} are not best first; sort by falling weight")
    require(
        all(one.name in model.tags for one in found.tags),
        f"{when}, it blames a name that is not a raw tag; name only rows.tags, never a feature's columns",
    )


def findings_in_order(trial: Trial) -> None:
    model = _taught(trial, trial.model)
    for when, frame in {"for one row": _faulty(trial)[:1], "for many rows": _faulty(trial)}.items():
        _require_sound(_isolate(model, _rows(model, frame)), model, when)


def same_for_a_seed(trial: Trial) -> None:
    one, other = _taught(trial, trial.model), _taught(trial, trial.fit_model(trial.frame(0)))
    require(
        _findings(one, _faulty(trial)) == _findings(other, _faulty(trial)),
        "two fits with the same seed give different findings; draw random numbers only from context.seed",
    )


def input_unchanged(trial: Trial) -> None:
    model = _taught(trial, trial.model)
    training, rows = table_of(trial.frame(0)), _rows(model, _faulty(trial))
    before = snapshot((training, rows, model.trained.isolators, model.trained.pipeline))
    steps.call(trial.settings.fit, training, model.trained.pipeline, trial.context)
    _isolate(model, rows)
    require(
        snapshot((training, rows, model.trained.isolators, model.trained.pipeline)) == before,
        "it writes into its rows, the model or itself; work on a copy: x = x - mean, not x -= mean",
    )


def seams(trial: Trial) -> None:
    model = _taught(trial, trial.model)
    rows = attrs.evolve(_rows(model, _faulty(trial)), starts=np.arange(ROWS) % 16 == 0)
    _require_sound(_isolate(model, rows), model, "for rows in several stretches, as a long event has them")


def missing_cells(trial: Trial) -> None:
    model = _taught(trial, trial.fit_model(with_holes(trial.frame(0))))
    _require_sound(_isolate(model, _rows(model, with_holes(_faulty(trial)))), model, "with cells missing")


def save_and_load(trial: Trial) -> None:
    model = _taught(trial, trial.model)
    require(
        _findings(model, _faulty(trial)) == _findings(trial.reloaded(model), _faulty(trial)),
        "it gives other findings once saved and loaded; keep all that it learns in the fitted class's fields",
    )


def gross_fault_is_found(trial: Trial) -> None:
    model = _taught(trial, trial.model)
    for tag in FAULTY_TAGS:
        found, lead = _isolate(model, _rows(model, _faulty(trial, tag))), f"with {tag} {BIAS} deviations off"
        require(found.tags or found.faults or found.causes or found.shares, f"{lead}, it finds nothing; lower its bar")
        if found.tags:
            first = found.tags[0]
            require(tag in (first.name, *first.alike), f"{lead}, it blames {first.name} first; check columns and signs")
        if tag in (cause.name for cause in found.causes):
            require(
                found.causes[0].name == tag, f"{lead}, its first cause is {found.causes[0].name}; check its weights"
            )
        if found.faults:
            best = found.faults[0].name
            require(
                best == f"{tag} biased", f'{lead}, its best match is "{best}"; a larger weight must mean more alike'
            )
