"""Standard input, through the command."""

import json
import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fdframe
from fdframe.live.inbox import Item
from fdframe.live.intake import Intake
from fdframe.live.judge import Judge
from fdframe.live.tally import Tally
from fdframe.reading.choices import Choices
from tests.live.rig import (
    as_json,
    assert_alike,
    assert_as_monitor,
    command,
    events_of,
    faulty,
    parsed,
    rows_of,
)
from tests.support import biased, plant

DATA = faulty()
LONG = DATA.stack().rename_axis(["time", "tag"]).rename("value")
QUALITY = np.where(DATA.t3.isna(), 24, 192)
FORMS = {
    "csv": DATA.to_csv(),
    "json": "\n".join(as_json(DATA)),
    "spreadsheet": "\ufeff" + DATA.iloc[:, ::-1].to_csv(sep=";", decimal=",", lineterminator="\r\n", na_rep="Bad"),
    "a comma in a remark": DATA.assign(remark="a, b").to_csv(sep=";"),
    "quoted, with a title": "Boiler 3\n\n" + DATA.assign(remark="a, b").to_csv(quoting=1, index_label=""),
    "markers": DATA.fillna(-9999).to_csv(sep="\t"),
    "seconds": DATA.set_axis(DATA.index.as_unit("s").astype(int)).to_csv(),
    "date and time": DATA.assign(Date=DATA.index.date, Time=DATA.index.time).to_csv(index=False),
    "months by name": DATA.to_csv(date_format="%d-%b-%Y %I:%M:%S %p"),
    "qualities": DATA.iloc[:, :4].fillna(0).assign(t3_quality=QUALITY).join(DATA.iloc[:, 4:]).to_csv(),
    "long": LONG.to_csv(),
    "long json": "\n".join(as_json(LONG.reset_index("tag"))),
}  # fmt: skip

SHAKY_SOURCE = """
import pathlib, attrs
from fdframe.plugin import provides

@provides("source", "shaky")
@attrs.frozen
class Shaky:
    def listen(self, link, feed):
        feed.connected()
        first = feed.position or 0
        feed.lines(b"\\n".join(pathlib.Path("rows").read_bytes().splitlines()[first : first + 100]), first + 100)
        if first < 200:
            raise OSError("dropped")
"""


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_scores_and_events_of_monitor(cli, model, model_file, form):
    assert_as_monitor(parsed(cli("watch", model_file, "--wait", "1h", input=FORMS[form]).stdout), model, DATA)


def test_an_event_opens_is_diagnosed_and_closes_in_lines_of_its_own(cli, model_file):
    lines = parsed(cli("watch", model_file, input=DATA.to_csv()).stdout)
    assert all(list(row) == ["time", "score", "status"] for row in lines if "event" not in row)
    assert not any({"score", "status"} & set(line) for line in lines if "event" in line)
    event = next(line for line in events_of(lines, "opened") if line["start"] == DATA.index[40].isoformat())
    own = [line for line in lines if line.get("id") == event["id"]]
    assert [line["event"] for line in own] == ["opened", "diagnosed", "diagnosed", "closed"]
    assert {line["diagnosis"]["tags"][0]["name"] for line in own[1:]} == {"t2"}
    raised = lines[lines.index(event) - 1]
    assert (raised["time"], raised["status"]) == (DATA.index[42].isoformat(), "alarm") == (event["time"], "alarm")


@pytest.mark.parametrize("recipe", ["pca", "dpca", "default"])
def test_restarts_change_no_line(cli, models, recipe):
    """The cuts fall before an alarm is raised, within events, and while they clear."""
    model, file = models(recipe)
    data = biased(faulty(700), 330, 690, t0=12)
    lines = []
    for first, stop in zip((0, 0, 41, 60, 95, 131, 140, 500), (1, 41, 60, 95, 131, 140, 500, 700), strict=True):
        again = data.iloc[max(first - 5, 0) : stop]
        lines += parsed(cli("watch", file, "--state", "state", input=again.to_csv()).stdout)
    assert_as_monitor(lines, model, data)
    assert_alike(lines, parsed(cli("watch", file, input=data.to_csv()).stdout))


def test_rows_without_times_are_numbered_on_across_a_restart(cli, model, model_file):
    lines = []
    for part in (DATA.iloc[:50], DATA.iloc[50:]):
        lines += parsed(cli("watch", model_file, "--state", "state", input=part.to_csv(index=False)).stdout)
    assert_as_monitor(lines, model, DATA.reset_index(drop=True))


def test_bad_lines_are_counted_and_change_nothing(cli, model, model_file):
    good = as_json(DATA)
    bad = [
        good[20], good[3], good[21][:30], '{"time": "soon", "t0": 1}', '{"t0": 1}', '{"a": ' * 100_000, "\0\xff?",
        good[21].replace("2026", "2126"), '{"time": null, "t0": 1}', '{"other": 1}', "x" * (3 << 20),
    ]  # fmt: skip
    result = cli("watch", model_file, input="\n".join([*good[:21], *bad, *good[21:]]))
    assert_as_monitor(parsed(result.stdout), model, DATA)
    assert "1 late, 1 repeated, 8 malformed, 1 unmapped" in result.stderr
    assert len(result.stderr.splitlines()) < 12


@pytest.mark.parametrize("cell", ["Infinity", '"broken"', "[1]", "1e999", "9" * 400, "3.5e38"])
def test_a_value_that_is_no_number_degrades_its_row(cli, models, cell):
    line = json.dumps(DATA.iloc[0].to_dict() | {"t1": "CELL"}).replace('"CELL"', cell)
    assert parsed(cli("watch", models("pca")[1], input=line).stdout)[0]["status"] == "degraded"


CELLS = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=8) | st.datetimes().map(str),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["t0", "value"]), inner),
    max_leaves=3,
)
FIELDS = st.sampled_from(["time", "Date", "value", "values", "tag", "quality", "t0", "t1", "t1 [K]", ""])


@settings(max_examples=150)
@given(st.lists(st.tuples(st.sampled_from(["message", "json", "csv"]), st.dictionaries(FIELDS, CELLS)), max_size=6))
def test_no_input_stops_the_watch(models, inputs):
    model, tally = models("dpca")[0], Tally(lambda _: None)
    intake, judge = Intake(model.trained, {}, [], Choices(), 2, tally), Judge(model, [], tally)
    for now, (form, fields) in enumerate(inputs):
        text = f"{','.join(fields)}\n{','.join(map(str, fields.values()))}" if form == "csv" else json.dumps(fields)
        content = ("plant/t0", text.encode(), False, 18 * 10**17) if form == "message" else (text.encode(), None)
        intake.add(Item("message" if form == "message" else "lines", content, 0, now, now))
        rows = intake.rows(3 * now, now == len(inputs) - 1)
        lines = judge.rows(rows, bool(intake.timed), intake.decoder.times.zone)
        assert len(rows_of(parsed("\n".join(json.dumps(line, allow_nan=False) for line in lines)))) == len(rows)


def test_numbers_with_other_spaces_digits_and_signs(cli, models):
    odd, clean = "t0;t1;t2;t3;t4\n1\xa0200,5;２１０,５;−3;230;240", "t0,t1,t2,t3,t4\n1200.5,210.5,-3,230,240"
    assert len({cli("watch", models("pca")[1], input=text).stdout for text in (odd, clean)}) == 1


def test_another_table_is_not_read_under_the_old_header(cli, model, model_file):
    text = DATA.iloc[:20].to_csv() + DATA.iloc[20:].add_prefix("other_").to_csv()
    assert_as_monitor(parsed(cli("watch", model_file, input=text).stdout), model, DATA.iloc[:20])


def test_a_counter_called_time_can_be_passed_over(cli, model, model_file):
    text = DATA.reset_index(drop=True).to_csv(index_label="time")
    assert "--time" in cli("watch", model_file, input=text, status=2).stderr
    lines = parsed(cli("watch", model_file, "--time", "none", input=text).stdout)
    assert_as_monitor(lines, model, DATA.reset_index(drop=True))


def test_a_finer_feed_is_interleaved_as_monitor_does_it(cli, model, model_file):
    data = faulty(900).set_axis(pd.date_range("2026-01-01", periods=900, freq="20s"))
    texts = [cli("watch", model_file, "--state", "state", input=data.iloc[:stop].to_csv()).stdout for stop in (62, 900)]
    assert_as_monitor(parsed("".join(texts)), model, data)


def test_a_feed_too_coarse_for_the_lags_is_unknown(cli, model_file):
    result = cli("watch", model_file, input=plant(100, seed=3).iloc[::2].to_csv())
    assert {row["status"] for row in rows_of(parsed(result.stdout))[15:]} == {"unknown"}
    assert "a row every 2 min" in result.stderr


def test_the_hour_that_comes_twice_is_not_late(cli, model, model_file):
    data = DATA.set_axis(pd.date_range("2026-10-25 01:00", periods=300, freq="min", tz="Europe/Berlin"))
    result = cli("watch", model_file, "--timezone", "Europe/Berlin", input=data.tz_localize(None).to_csv())
    assert_as_monitor(parsed(result.stdout), model, data)


def test_an_ambiguous_date_names_the_option(cli, model, model_file):
    data = DATA.shift(1, freq="D")
    text = data.to_csv(date_format="%d/%m/%Y %H:%M")
    assert "--dates" in cli("watch", model_file, input=text, status=2).stderr
    assert_as_monitor(parsed(cli("watch", model_file, "--dates", "day-first", input=text).stdout), model, data)


def test_a_tag_in_another_unit_is_missing(cli):
    normal = plant()
    normal.attrs["units"] = {"t0": "degC"}
    fdframe.fit("pca", normal).save("m")
    for unit, status in (("°C", "normal"), ("K", "degraded")):
        text = normal.iloc[:1].rename(columns={"t0": f"t0 [{unit}]"}).to_csv()
        assert parsed(cli("watch", "m", input=text).stdout)[0]["status"] == status


def test_the_map_renames_columns(cli, model, model_file, tmp_path):
    (tmp_path / "map.yaml").write_text("tags: {FI1: t0, 7: t1}")
    text = DATA.rename(columns={"t0": "FI1", "t1": "7"}).to_csv()
    assert_as_monitor(parsed(cli("watch", model_file, "--map", "map.yaml", input=text).stdout), model, DATA)


@pytest.mark.parametrize(
    ("arguments", "tag_map", "message"),
    [
        (["--source", "mqt://127.0.0.1/x"], "", 'did you mean "mqtt"'),
        (["--source", "mqtt://127.0.0.1"], "", "names no topic"),
        (["--source", "mqtt://127.0.0.1/a/#/b"], "", "no topic filter"),
        (["--source", "mqtt://127.0.0.1:port/a"], "", "port is wrong"),
        (["--source", "opc.tcp://127.0.0.1:1"], "", "give --map"),
        (["--source", "opc.tcp://127.0.0.1:1"], "tags: {FI1: t0}", "no node id"),
        (["--source", "mqtts://127.0.0.1/a"], "source: {ca: none.pem}", "cannot use none.pem"),
        (["--source", "nowhere/plant.csv"], "", "folder is missing"),
        (["--publish", "events.json"], "", "cannot be published"),
        (["--publish", "mqtt://127.0.0.1/#"], "", "one topic"),
        (["--metrics", "http"], "", "give a port"),
        (["--silence", "soon"], "", "no length of time"),
        (["--ignore", "t9"], "", "no tag"),
        ([], "tags: {a: t00}", 'did you mean "t0"'),
        ([], "tags: {a: t0, b: t0}", "keep one"),
        ([], "tag: {a: t0}", 'did you mean "tags"'),
        ([], "", "no row that could be read"),
    ],
)
def test_mistakes_are_refused_with_the_fix(cli, model_file, tmp_path, arguments, tag_map, message):
    (tmp_path / "map.yaml").write_text(tag_map or "{}")
    assert message in cli("watch", model_file, *arguments, "--map", "map.yaml", input="a,b\n1,2\n", status=2).stderr


def test_a_third_party_source_is_retried_and_goes_on_from_its_position(cli, model, model_file, tmp_path):
    (tmp_path / "rows").write_text("\n".join(as_json(DATA)))
    (tmp_path / "mine.py").write_text(SHAKY_SOURCE)
    result = cli("watch", model_file, "--plugin", "mine.py", "--source", "shaky://here")
    assert_as_monitor(parsed(result.stdout), model, DATA)
    assert "Problems in all: 2 connection." in result.stderr


def test_a_missing_extra_is_named(cli, model_file, monkeypatch):
    monkeypatch.setattr("fdframe_plugins.feeds.extras.find_spec", lambda _: None)
    assert '"fdframe[mqtt]"' in cli("watch", model_file, "--source", "mqtt://127.0.0.1/a", status=2).stderr


def test_lines_are_flushed_at_once_and_a_stalled_pipe_is_unknown(model_file, tmp_path):
    arguments = command(model_file, "--silence", "0.5", "--state", tmp_path / "state")
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        process.stdin.write(DATA.iloc[:1].to_csv())
        process.stdin.flush()
        lines = map(json.loads, process.stdout)
        assert next(line for line in lines if not line.get("silence"))["time"] == "2026-01-01T00:00:00"
        assert next(line for line in lines if "status" in line)["status"] == "unknown"
        opened = next(lines)
        assert (opened["event"], opened["kind"], opened["start"]) == ("opened", "sensor", "2026-01-01T00:01:00")
        process.terminate()
        assert process.wait() == 0


def test_the_live_demo_finds_the_faults(cli):
    text = cli("demo", "--live").stdout
    for words in ("opens: process", "steam_temp", "flue_oxygen frozen", "closes"):
        assert words in text
