"""``fdframe monitor`` in chunks gives what the whole table gives."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fdframe
from fdframe.api.batch import Batch
from fdframe.output.files import csv_of
from fdframe.output.outline import event_curves, outline_of
from fdframe.reading import delimited, limits
from tests.support import assert_same_scores, biased, plant

ROWS = 4000


@pytest.fixture(scope="module")
def model():
    return fdframe.fit("dpca", plant(2000))


@pytest.fixture
def week():
    data = biased(biased(plant(ROWS, seed=1), 600, 1500, t2=4), 3900, ROWS, t5=-5).round(4)
    data.iloc[1800:2300, 3] = np.nan
    data.iloc[2500:3100, 6] = data.iloc[2500, 6]
    return data.drop(data.index[3300:3400])


@pytest.fixture
def monitor(cli, model, monkeypatch):
    """Monitors a file whole and in chunks of some 300 rows, compares the two, and tells how it went."""
    model.save("m.fdm")

    def run(path, *options, status=0, input=None):
        whole = cli("monitor", "m.fdm", path, "-o", "whole", *options, status=status, input=input)
        sizes, judge = [], Batch.judge
        with monkeypatch.context() as patch:
            patch.setattr(limits, "CHUNK_CELLS", 9000)
            patch.setattr(limits, "LINE_BYTES", 6000)
            patch.setattr(delimited, "_BLOCK", 3000)
            patch.setattr(Batch, "judge", lambda self, data: sizes.append(len(data)) or judge(self, data))
            parts = cli("monitor", "m.fdm", path, "-o", "parts", *options, status=status, input=input)
        notes = [line for line in parts.stderr.replace("parts", "whole").splitlines() if "Reading it whole" not in line]
        assert (sorted(notes), parts.stdout) == (sorted(whole.stderr.splitlines()), whole.stdout)
        if not status:
            assert_same_scores(*(pd.read_csv(f"{folder}/scores.csv") for folder in ("whole", "parts")))
            assert events_in("whole") == events_in("parts")
        if "Reading it whole" in parts.stderr:
            return "whole"
        assert len(sizes) > 2
        assert max(sizes) < 800
        return "chunks"

    return run


def events_in(folder):
    return json.loads(Path(folder, "events.json").read_text(), parse_float=lambda text: f"{float(text):.6g}")


def saved(data, **how):
    data.to_csv("data.csv", **how)
    return "data.csv"


def with_cells(data, rows, tag, cell):
    data = data.astype({tag: object})
    data.iloc[rows, data.columns.get_loc(tag)] = cell
    return data


def from_(data, start, zone=None):
    return data.set_axis(pd.date_range(start, periods=len(data), freq="min", tz=zone, name="time"))


def test_text_parquet_and_standard_input_go_in_chunks(monitor, week, model):
    assert monitor(saved(week)) == "chunks"
    assert {event["kind"] for event in events_in("parts")} == {"process", "sensor"}
    model.monitor(week).write("python")
    assert events_in("python") == events_in("parts")
    assert monitor("-", input=Path("data.csv").read_bytes()) == "chunks"
    week.to_parquet("data.parquet", row_group_size=1000)
    assert monitor("data.parquet", "--ignore", "t0") == "chunks"
    assert monitor("data.parquet", "--from", "2026-01-01 09:00", "--to", "2026-01-02 12:00") == "chunks"
    assert sorted(path.name for path in Path("parts").iterdir()) == ["events.json", "report.html", "scores.csv"]


STREAMED = {
    "no times": lambda data: saved(data, index=False),
    "european": lambda data: saved(data, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M"),
    "a finer step": lambda data: saved(data.set_axis(pd.date_range("2026", periods=len(data), freq="20s"))),
    "several offsets": lambda data: saved(from_(data, "2026-10-23 20:00", "Europe/Berlin")),
    "status words": lambda data: saved(with_cells(data, slice(900, 2000), "t1", "Bad")),
    "markers": lambda data: saved(with_cells(data, [5, 3000], "t1", -9999)),
    "a late comment": lambda data: saved(data.assign(remark=[""] * (len(data) - 9) + list("abcdefghi"))),
    "a copied row": lambda data: saved(data.iloc[np.r_[:50, 49 : len(data)]]),
}
WHOLE = {
    "newest first": lambda data: saved(data[::-1]),
    "a late step back": lambda data: saved(data.iloc[np.r_[:100, 200 : len(data), 100:200]]),
    "long": lambda data: saved(data.melt(var_name="tag", ignore_index=False)),
    "a marker that is a value": lambda data: saved(with_cells(data, [5, 3000], "t1", [-9999, -9000])),
    "dates that only later rows settle": lambda data: saved(from_(data, "2026-03-04"), date_format="%m/%d/%Y %H:%M"),
    "dates that later rows overturn": lambda data: saved(from_(data, "2026-03-12"), date_format="%m.%d.%Y %H:%M"),
    "stamps cut short": lambda data: saved(data.set_axis(data.index.floor("2min"))),
}


@pytest.mark.parametrize("kind", [*STREAMED, *WHOLE])
def test_files_as_people_save_them(monitor, week, kind):
    assert monitor((STREAMED | WHOLE)[kind](week)) == ("chunks" if kind in STREAMED else "whole")


@pytest.mark.parametrize("start", pd.date_range("2026-10-24 18:00", periods=8, freq="47min"))
def test_the_end_of_daylight_saving_may_fall_anywhere(monitor, week, start):
    monitor(saved(from_(week[:2000], start, "Europe/Berlin").tz_localize(None)), "--no-report")


@pytest.mark.parametrize(("old", "new"), [(",", ",inf,"), ("2026-01", "2026-13")])
def test_an_error_in_a_late_row_damages_nothing(monitor, week, old, new):
    monitor(saved(week))
    before = {path: path.read_bytes() for path in Path("parts").iterdir()}
    lines = Path("data.csv").read_text().splitlines()
    lines[3500] = ",".join(lines[3500].replace(old, new, 1).split(",")[:9])
    Path("data.csv").write_text("\n".join(lines))
    monitor("data.csv", status=2)
    assert {path: path.read_bytes() for path in Path("parts").iterdir()} == before


def test_a_period_with_no_rows_names_the_whole_file(cli, model, week, monkeypatch):
    model.save("m.fdm")
    week.to_parquet("data.parquet")
    monkeypatch.setattr(limits, "CHUNK_CELLS", 9000)
    refusal = cli("monitor", "m.fdm", "data.parquet", "-o", "out", "--from", "2027-01-01", status=2).stderr
    assert f"{week.index[0]} to {week.index[-1]}" in refusal


def test_the_report_loses_nothing_to_chunks(model, week):
    batch, events = Batch(model.trained, ()), model.monitor(week).events
    chunks = [batch.judge(week[at : at + 700])[1] for at in range(0, len(week), 700)]
    one = [Batch(model.trained, ()).judge(week)[1]]
    parts, whole = outline_of(chunks), outline_of(one)
    assert parts[:7] == whole[:7]
    assert np.nanmax(parts.score.values) == pytest.approx(np.nanmax(one[0].score))
    assert len(parts.score.values) < 3100
    assert np.count_nonzero(np.diff(parts.score.runs)) == 1
    curves, wanted = (event_curves(model.trained, verdicts, events, 4) for verdicts in (chunks, one))
    assert sum(map(len, wanted.values())) >= 4
    for key, tags in wanted.items():
        for tag, lines in tags.items():
            got = curves[key][tag]
            np.testing.assert_array_equal(got["measured"].times[[0, -1]], lines["measured"].times[[0, -1]])
            assert np.nanmax(got["measured"].values) == np.nanmax(lines["measured"].values)
            _, mine, theirs = np.intersect1d(got["expected"].times, lines["expected"].times, return_indices=True)
            np.testing.assert_allclose(got["expected"].values[mine], lines["expected"].values[theirs])


@pytest.mark.parametrize("zone", [None, "UTC", "Europe/Berlin", "Asia/Kolkata"])
@pytest.mark.parametrize("step", ["D", "7min", "250ms", "3us"])
def test_times_are_written_so_that_they_read_back(tmp_path, zone, step):
    times = pd.date_range("2026-10-24", periods=400, freq=step, tz=zone)
    with (tmp_path / "a.csv").open("wb") as file:
        csv_of(pd.DataFrame({"a": 1.0}, times))(file)
    spelt = pd.read_csv(tmp_path / "a.csv")["time"]
    assert list(map(pd.Timestamp, spelt)) == list(times)
    assert spelt.str.len().nunique() == 1
