import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fdframe
from fdframe.model.audit import audit, short_form
from tests.support import plant

EXPORTS = Path(__file__).parent / "exports"


def by_name(found):
    return {tag["name"]: tag for tag in found["tags"]}


def test_each_kind_of_tag():
    rows, frame = np.arange(1000), plant(tags=4).round(2)
    frame.iloc[300:420, 1] = 210.0
    frame = frame.assign(
        copy=frame["t0"] * 1.8 + 32, fixed=5.0, nothing=np.nan, pump=rows // 90 % 2, total=rows % 400 * 1.5,
        target_flow=rows // 150 * 7.5, valve=np.clip(80 * np.sin(rows / 50) + frame["t2"] - 180, 0, 100),
        anomaly=rows > 900, mode=np.where(rows % 3, "auto", "hand"),
    )  # fmt: skip
    found = audit(frame)
    tags = by_name(found)
    kinds = {"fixed": "constant", "nothing": "empty", "pump": "on/off", "total": "counter", "mode": "states"}
    assert {name: tags[name]["kind"] for name in kinds} == kinds
    assert {name: tag["duplicate_of"] for name, tag in tags.items() if tag["duplicate_of"]} == {"copy": "t0"}
    assert [name for name, tag in tags.items() if tag["label_like"]] == ["anomaly"]
    assert {name: tag["frozen"] for name, tag in tags.items() if tag["frozen"]} == {
        "t1": [{"start": "2026-01-01 05:00:00", "end": "2026-01-01 06:59:00", "rows": 120, "value": 210.0}]
    }
    assert [tags["t0"][key] for key in ("low", "high", "resolution")] == [frame["t0"].min(), frame["t0"].max(), 0.01]
    assert found["running"] is None
    assert "Frozen: t1 (120 rows from 2026-01-01 05:00:00)." in short_form(found)


def test_gaps_and_repeats():
    found = audit(plant().iloc[[*range(100), 99, *range(160, 300)]])
    assert (found["step"], found["gaps"], found["repeats"]) == ("1 min", 1, 1)
    assert found["longest_gaps"] == [{"start": "2026-01-01 01:39:00", "end": "2026-01-01 02:40:00", "seconds": 3660}]


def test_the_suggested_rule_finds_the_stops_and_suits_fit():
    frame = plant().rename(columns={"t5": "load"})
    frame.iloc[400:550] = frame.iloc[400:550] * 0.01
    running = audit(frame)["running"]
    assert (running["rule"], running["stopped"]) == ("load>120", 0.15)
    assert fdframe.fit("pca", frame, running=running["rule"]).trained.record.rows <= 850


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(),
        plant()[:0],
        plant()[:1],
        plant().sample(frac=1, random_state=0),
        plant().set_axis(["a", "a", 1, 2.5, None, ("x", "y"), "", "b"], axis=1),
        plant().tz_localize("Asia/Tokyo").reset_index(),
        pd.DataFrame({"a": [1, np.inf, 3], "b": [None, [1], {}], "c": pd.array([1, None, 2]), "d": [1j, 2, 3]}),
        pd.DataFrame({"a": [1.0, 2.0]}, pd.to_datetime(["2026-01-01", None])),
    ],
)
def test_any_frame(frame):
    found = audit(frame)
    assert json.loads(json.dumps(found, allow_nan=False)) == found
    assert short_form(found)[0].startswith(f"{len(frame):,} row")


def test_petrobras(public_data):
    tags = by_name(audit(fdframe.read(public_data / "petrobras/real_process_data.csv")))
    assert sum(tag["kind"] == "constant" for tag in tags.values()) == 14
    assert sum(tag["duplicate_of"] is not None for tag in tags.values()) == 2
    assert tags["tag75"]["frozen"][0]["start"] == "2018-01-02 09:15:00"
    assert tags["tag70"]["status_words"] == {"Bad": 326}


def test_inspect(cli):
    shown = cli("inspect", EXPORTS / "status_words.csv")
    assert "24 rows of 3 tags, from 2026-03-12 23:00:00 to 2026-03-13 00:55:00, a row every 5 min." in shown.stdout
    assert "missing 1 (#N/A 1)" in shown.stdout
    assert "Took 5 cells as missing" in shown.stderr
    found = json.loads(cli("inspect", "-", "--json", input=(EXPORTS / "title_and_units.csv").read_bytes()).stdout)
    assert (found["source"], found["read"]["header"], found["tags"][0]["unit"]) == ("standard input", "line 3", "MW")


def test_commands_share_the_options(cli):
    path = EXPORTS / "ambiguous_dates.csv"
    assert "--dates day-first" in cli("inspect", path, status=2).stderr
    assert "from 2026-04-03 23:00:00" in cli("inspect", path, "--dates", "month-first").stdout
    for command in ("fit", "monitor", "diagnose", "learn", "cluster"):
        assert "--dates" in cli(command, "--help").stdout
