import json
import os
import pty
import re
import select
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fdframe
from tests.support import biased, plant


@pytest.fixture
def work(cli):
    """A folder with normal.csv, faulty.csv, the model m.fdm and its output in out."""
    plant(600).to_csv("normal.csv")
    biased(plant(300, seed=1), 120, 180, t2=6.0).to_csv("faulty.csv")
    cli("fit", "pca", "normal.csv", "-o", "m.fdm")
    cli("monitor", "m.fdm", "faulty.csv", "-o", "out", "--no-report")
    return cli


def test_monitor_ends_with_a_table_of_events(work):
    result = work(
        "monitor", "m.fdm", "faulty.csv", "-o", "out", "--from", "2026-01-01 01:00", "--to", "2026-01-01 04:00"
    )
    assert {path.name for path in Path("out").iterdir()} == {"scores.csv", "events.json", "report.html"}
    assert len(pd.read_csv("out/scores.csv")) == 180
    assert all(words in result.stdout.splitlines()[-1] for words in ("process", "2026-01-01 02:00", "t2", "high"))


def test_fit_takes_its_options(work):
    result = work(
        "fit", "dpca", "normal.csv", "faulty.csv", "-o", "n.fdm", "--from", "2026-01-01 00:10",
        "--exclude", "2026-01-01 02:00..2026-01-01 03:00", "--exclude", "2026-01-01 09:00..", "--ignore", "t7",
        "--false-alarms", "0.002", "--set", "features.lag.lags=1", "--set", "detector.pca.variance=8e-1",
    )  # fmt: skip
    model = fdframe.load("n.fdm")
    assert [period.rows for period in model.trained.record.periods] == [470, 230]
    assert (len(model.tags), model.recipe["false_alarms"]) == (7, 0.002)
    assert (model.recipe["features"][1]["lag"]["lags"], model.recipe["detector"]["pca"]["variance"]) == (1, 0.8)
    assert "2,500 rows would support it" in result.stderr


def test_without_times_periods_are_row_numbers(cli):
    biased(plant(900), 700, 800, t2=6.0).to_csv("plain.csv", index=False)
    cli("fit", "mahalanobis", "plain.csv", "--to", "600", "--exclude", "10..20", "-o", "m.fdm")
    cli("monitor", "m.fdm", "plain.csv", "--from", "650", "-o", "out", "--no-report")
    assert pd.read_csv("out/scores.csv")["row"][0] == 650
    assert 700 in [event["start"] for event in json.loads(Path("out/events.json").read_text())]


PERIOD = ("--from", "2026-01-01 02:00", "--to", "2026-01-01 03:00")


def test_diagnose(work):
    assert "t2" in work("diagnose", "m.fdm", "faulty.csv", *PERIOD).stdout
    found = json.loads(work("diagnose", "m.fdm", "faulty.csv", *PERIOD, "--json").stdout)
    assert [(tag["name"], round(tag["amplitude"])) for tag in found["tags"]] == [("t2", 6)]


def test_a_fault_is_learnt_named_carried_over_and_removed(work):
    work("learn", "m.fdm", "fouling", "faulty.csv", *PERIOD)
    assert "fouling (2 examples)" in work("learn", "m.fdm", "fouling", "faulty.csv", *PERIOD).stdout
    biased(plant(60, seed=3), 0, 60, t5=-6.0).to_csv("leak.csv")
    work("fit", "mahalanobis", "normal.csv", "--faults-from", "m.fdm", "--fault", "leak=leak.csv", "-o", "m.fdm")
    assert fdframe.load("m.fdm").faults == {"leak": 1, "fouling": 2}
    assert "fouling; t2" in work("monitor", "m.fdm", "faulty.csv", "-o", "out", "--no-report").stdout
    work("learn", "m.fdm", "fouling", "--remove")
    assert "Fault: unknown" in work("diagnose", "m.fdm", "faulty.csv", *PERIOD).stdout


def test_cluster_and_show(work):
    work("cluster", "kmeans", "faulty.csv", "-o", "groups", "--set", "clustering.kmeans.clusters=2")
    assert set(pd.read_csv("groups/labels.csv")["cluster"]) == {0, 1}
    work("show", "m.fdm", "-o", "shown")
    work("fit", "shown/fitted-recipe.yaml", "normal.csv", "-o", "again.fdm")
    assert fdframe.load("again.fdm").recipe == fdframe.load("m.fdm").recipe
    assert "Principal components" in Path("shown/report.html").read_text()


def test_listings(cli):
    assert "mahalanobis" in cli("plugins").stdout
    assert cli("recipes").stdout.splitlines()[1].startswith("default")
    assert "variance: 0.9" in cli("recipes", "pca").stdout
    assert "detector" in json.loads(cli("schema").stdout)["properties"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit pcaa absent.csv -o m.fdm", 'did you mean "pca"'),
        ("fit pca absent.csv -o m.fdm --set detector.pca.variance=2", "detector.pca.variance: must be"),
        ("fit pca absent.csv -o m.fdm --exclude yesterday", "not a period"),
        ("fit pca absent.csv -o m.fdm", "absent.csv"),
        ("fit pca empty.csv -o m.fdm", "empty"),
        ("fit pca short.csv -o m.fdm", "at least 50"),
        ("fit pca words.csv -o m.fdm", "numeric"),
        ("fit pca infinite.csv -o m.fdm", '"t1" is infinite at 2026-01-01 00:05:00'),
        ("fit pca normal.csv -o m.fdm --from 2030-01-01", "has no rows"),
        ("fit pca normal.csv -o m.fdm --exclude 2030-01-01..", "has no rows"),
        ("fit pca normal.csv -o m.fdm --from 01/02/2026", "year first"),
        ("fit pca normal.csv -o m.fdm --false-alarms 5", "false_alarms: must be"),
        ("fit pca normal.csv -o normal.csv", "reads that file"),
        ("fit pca normal.csv -o faulty.csv", "is not a model"),
        ("fit pca normal.csv -o out/events.json", "is not a model"),
        ("fit pca normal.csv -o out", "it is a folder"),
        ("monitor m.fdm other.csv -o out", "shares no tag"),
        ("monitor m.fdm infinite.csv -o out", "infinite"),
        ("monitor m.fdm normal.csv -o out --to 2020-01-01", "has no rows"),
        ("monitor cut.fdm normal.csv -o out", "cut off"),
        ("monitor normal.csv m.fdm -o out", "not an fdframe model"),
        ("monitor absent.fdm normal.csv -o out", "cannot open the model"),
        ("monitor m.fdm normal.csv -o normal.csv/out", "is a file, not a folder"),
        ("learn m.fdm brief short.csv --to 2026-01-01T00:03", "has 3 rows"),
        ("learn m.fdm nothing --remove", 'no fault "nothing"'),
        ("cluster pca normal.csv -o out", '"clustering" empty'),
        ("recipes dpac", 'did you mean "dpca"'),
    ],
)
def test_bad_input_gets_one_message_and_damages_nothing(work, command, message):
    Path("empty.csv").touch()
    Path("cut.fdm").write_bytes(Path("m.fdm").read_bytes()[:5000])
    plant(20).to_csv("short.csv")
    plant(100).assign(a="x", b="y")[["a", "b"]].to_csv("words.csv")
    biased(plant(100), 5, 6, t1=np.inf).to_csv("infinite.csv")
    plant(100).add_prefix("u").to_csv("other.csv")

    def files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    before = files()
    result = work(*command.split(), status=2)
    (error,) = [line for line in result.stderr.splitlines() if not line.startswith("Note:")]
    assert message in error
    assert (result.stdout, files()) == ("", before)


def test_a_disk_that_fills_up_leaves_the_earlier_output_whole(work, monkeypatch):
    before, calls = {path: path.read_bytes() for path in Path("out").iterdir()}, []

    def fails_on_the_second_file(descriptor):
        calls.append(descriptor)
        if len(calls) == 2:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fails_on_the_second_file)
    assert "No space left" in work("monitor", "m.fdm", "normal.csv", "-o", "out", status=2).stderr
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


def test_a_tags_name_cannot_steer_the_terminal(cli):
    plant(600).assign(**{"\x1b[2J[bold]": 1.0}).to_csv("normal.csv")
    shown = cli("fit", "pca", "normal.csv", "-o", "m.fdm").stderr
    assert "\\x1b[2J[bold]" in shown


def test_a_terminal_gets_progress_bars(work):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "fdframe", "fit", "pca", "normal.csv", "-o", "m.fdm"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=theirs, env=os.environ | {"TERM": "xterm"}):
        shown = b""
        while b"Calibrating" not in shown and select.select([ours], [], [], 30)[0]:
            shown += os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
    assert b"Calibrating" in shown


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [("--help", "numpy"), ("monitor m.fdm faulty.csv -o out --no-report", "sklearn|scipy|numba|plotly|networkx")],
)
def test_heavy_libraries_are_loaded_only_where_used(work, arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "fdframe", *arguments.split()]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "click" in imported
    assert not re.findall(rf"\| +({unwanted})\b", imported)


def test_the_main_job_on_a_real_export(cli, public_data):
    export = public_data / "petrobras/real_process_data.csv"
    notes = cli("fit", "default", export, "--from", "2017-12-24 12:00", "--to", "2018-01-01", "-o", "plant.fdm").stderr
    cli("monitor", "plant.fdm", export, "-o", "out")
    assert "tag82" in notes
    assert "Missing cells: tag70" in notes
    assert "Missing cells: tag70" in Path("out/report.html").read_text()
    assert pd.read_csv("out/scores.csv")["score"].notna().sum() == 3169
    events = json.loads(Path("out/events.json").read_text())
    frozen = [e["start"] for e in events if e["kind"] == "sensor" and e["diagnosis"]["tags"][0]["name"] == "tag75"]
    assert frozen == ["2018-01-02T09:15:00"]
    assert "tag75 frozen" in Path("out/report.html").read_text()
