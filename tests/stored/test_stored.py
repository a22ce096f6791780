"""What users stored with an earlier release still opens, whole. ``record.py`` wrote each folder."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fdframe
from tests.stored.record import WATCHED

pytestmark = pytest.mark.parametrize("folder", sorted(Path(__file__).parent.glob("format-*")), ids=lambda one: one.name)


def test_the_model_scores_as_recorded_and_names_its_fault(folder):
    model, recorded = fdframe.load(folder / "model.fdm"), pd.read_csv(folder / "scores.csv")
    result = model.monitor(fdframe.read(folder / "rows.csv"))
    np.testing.assert_allclose(result.scores["score"], recorded["score"], rtol=1e-6)
    assert result.scores["status"].tolist() == recorded["status"].tolist()
    assert list(model.faults.values()) == [1, 1]
    diagnosis = max(result.events, key=lambda event: event.peak).diagnosis
    assert (diagnosis.fault, diagnosis.tags[0].name) == (next(iter(model.faults)), "steam_temp")


def test_the_watch_goes_on_from_its_state_and_closes_the_open_event(folder, cli):
    shutil.copy(folder / "watch.state", "state")
    said = cli("watch", folder / "model.fdm", "--state", "state", input=(folder / "rows.csv").read_text()).stdout
    lines = [json.loads(line) for line in said.splitlines()]
    scores = [line["score"] for line in lines if "score" in line]
    np.testing.assert_allclose(scores, pd.read_csv(folder / "scores.csv")["score"][WATCHED:], rtol=1e-6)
    closed = next(line for line in lines if line.get("event") == "closed")
    assert pd.Timestamp(closed["start"]) < fdframe.read(folder / "rows.csv").index[WATCHED]
    assert closed["diagnosis"]["tags"][0]["name"] == "steam_temp"
