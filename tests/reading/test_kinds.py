"""Each kind of export, written out small. Rows are parted by | here, to keep a case on one line."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

from fdframe import DataError, RecipeError, read
from fdframe.reading import delimited, holding, limits

NAN = np.nan


def text(rows, **options):
    return read(io.BytesIO(rows.replace("|", "\n").replace("@", "2026-03-12 ").encode()), **options)


def assert_holds(frame, expected):
    assert list(frame) == list(expected)
    for tag, values in expected.items():
        np.testing.assert_array_equal(frame[tag], values)


def clock(frame):
    return " ".join(frame.index.strftime("%H:%M:%S")).replace(":00 ", " ").removesuffix(":00")


def noted(frame, words):
    return any(words in note for note in frame.attrs["notes"])


@pytest.mark.parametrize(
    "rows",
    [
        "a,b|1.5,3|2.5,4",
        ",a,b|0,1.5,3|1,2.5,4",
        '"a" "b"|"1" 1.5 3|"2" 2.5 4|"3"',
        "a   b|  1.5  3|  2.5  4",
        "sep=;|a;b|1,5;3|2,5;4",
        "# logger 7|# a,b|1.5,3|2.5,4",
        "Gain,0.5||a,b|1.5,3|2.5,4",
        "a,b|1.5,3|a,b|2.5,4",
        "a,b|1.5,3|2.5,4|Total,7",
        "Time (s),a,b|0.0,1.5,3|0.1,2.5,4",
        "time,a,b|10:00:00,1.5,3|10:00:01,2.5,4",
        "time,a,b|@10:00,1.5,3|@10:01,2.5,4|@10:02,3",
        "time,a,b|@10:00,1.5,3|@10:01,2.5,4|2026-03-",
        "time,a,b,|@10:00,1.5,3|@10:01,2.5,4",
        "time,a,b|@10:00,1.5,3,|@10:01,2.5,4,",
        "time,a,b|@10:00,1.5,3|time,a,b|@10:01,2.5,4|Average,2,3.5",
        "time a b|@10:00 1.5 3|@10:01 2.5 4",
        "a,b|@10:00,1.5,3|@10:01,2.5,4",
        "No.,time,a,b|1,@10:00,1.5,3|2,@10:01,2.5,4",
        "time,a,b,a|@10:00,1.5,3,1.5|@10:01,2.5,4,2.5",
        "start,end,a,b|@10:00,@10:01,1.5,3|@10:01,@10:02,2.5,4",
        "time,a,b|,Feed flow,Drum level|Unit,t/h,mm|Min,0,0|@10:00,1.5,3|@10:01,2.5,4",
        "time,a [t/h],b (mm)|@10:00,1.5,3|@10:01,2.5,4",
        "time,a,b|@10:00,1.5 kPa,3%|@10:01,2.5 kPa,4%",
        "time,a,b|@10:00,１.５,+3|@10:01,25e-1, 4 ",
        "a,,b,|Timestamp,Value,Timestamp,Value|@10:00,1.5,@10:00,3|@10:01,2.5,@10:01,4",
        "a,time,b,time|1.5,@10:00,3,@10:00|2.5,@10:01,4,@10:01",
        "time,a,a Quality,b,b Quality|@10:00,1.5,Good,3,192|@10:01,2.5,Good,4,192",
        "a,@10:00,1.5,192|b,@10:00,3,192|a,@10:01,2.5,192|b,@10:01,4,192",
        "time,what,x|@10:00,a,1.5|@10:00,b,3|@10:01,a,2.5|@10:01,b,4",
        "Year,Month,Day,a,b|2026,3,1,1.5,3|2026,3,2,2.5,4",
        'time,a,b,note|@10:00,1.5,3,|@10:01,2.5,4,|,,,"two|lines"',
    ],
)
def test_forms_of_one_table(rows):
    frame = text(rows)
    assert_holds(frame.dropna(axis=1, how="all"), {"a": [1.5, 2.5], "b": [3, 4]})
    assert isinstance(frame.index, pd.DatetimeIndex if "@" in rows or "Year" in rows else pd.RangeIndex)


@pytest.mark.parametrize(
    "cell",
    [
        "13.03.26 14:05", "3/13/2026 2:05 PM", "13-MAR-2026 14:05:00.000", "13. März 2026 14:05", "2026年3月13日 14:05",
        "Fri 13 Mar 2026 14:05", "March 13 2026 2:05 p.m.", "20260313 1405", "20260313140500", "2026-03-13_14.05.00",
        "46094.58681", "46094.586805555555", "1773410700", "1773410700000", "2026-03-13 14:05:00.0000000",
    ],
)  # fmt: skip
def test_spellings_of_a_time(cell):
    assert text(f"time;a|{cell};1").index[0] == pd.Timestamp("2026-03-13 14:05")


@pytest.mark.parametrize("dates", [("04/03/26", "05/03/26"), ("03/04/26", "03/05/26"), ("26/03/04", "26/03/05")])
def test_midnight_tells_the_order_of_a_date(dates):
    assert text("t,a|{} 23:59,1|{} 00:00,2".format(*dates)).index[1] == pd.Timestamp("2026-03-05")


def test_date_once_a_day_and_milliseconds_apart():
    frame = text("Date,Time,Millitm,a|2026-03-12,23:59:59,250,1|,24:00:00,0,2|2026-03-13,00:00:01,5,3")
    assert list(frame.index) == list(pd.Timestamp("2026-03-13") + pd.to_timedelta([-750, 0, 1005], "ms"))
    assert list(frame) == ["a"]


@pytest.mark.parametrize(
    ("rows", "values"),
    [
        ("a;b|1.234,5;1|987;2", [1234.5, 987]),
        ("a;b|1.234;1,5|987;2", [1234, 987]),
        ('a,b|"1,234",1.5|987,2', [1234, 987]),
        ("a;b|1 234,5;1|−2,5;2", [1234.5, -2.5]),
        ("a;b|1,234;1|2,345;2", [1.234, 2.345]),
        ("a,b|inf,1|-1.18e42,2", [np.inf, NAN]),
        ("a,b|-9999,1|5,2", [NAN, 5]),
        ("a,b|-9999,1|-9000,2", [-9999, -9000]),
        ("a,b|True,1|FALSE,2", [1, 0]),
        ("a,b|Bad,1|Comm Fail,2", [NAN, NAN]),
    ],
)
def test_spellings_of_a_number(rows, values):
    np.testing.assert_array_equal(text(rows)["a"].to_numpy(float), values)
    assert text(rows)["a"].dtype == float


def test_the_users_own_markers():
    assert_holds(text("a,b|-1,-9999|5,2", missing=-1), {"a": [NAN, 5], "b": [-9999, 2]})


def test_states_and_free_text():
    frame = text("pump,a,remark|On,1,x1|Bad,2,x2|Off,3,x3|On,4,x4")
    assert list(frame) == ["pump", "a"]
    pd.testing.assert_extension_array_equal(frame["pump"].array, pd.Categorical(["On", None, "Off", "On"]))
    assert list(text("M,T|low,none|high,some|low,none")["T"]) == ["none", "some", "none"]


def test_states_and_units_in_a_long_file():
    frame = text("tag,time,value,unit|p,@10:00,On,|a,@10:00,1,MW|p,@10:01,Off,|a,@10:01,2,MW")
    assert (list(frame["p"]), list(frame["a"]), frame.attrs["units"]) == (["On", "Off"], [1, 2], {"a": "MW"})


def test_several_machines_in_one_table():
    frame = text("time,pump,x,y|@10:00,A,1,2|@10:00,B,3,4|@10:01,A,5,6|@10:01,B,7,8")
    assert_holds(frame, {"A.x": [1, 5], "A.y": [2, 6], "B.x": [3, 7], "B.y": [4, 8]})


@pytest.mark.parametrize(
    ("good", "bad"), [(192, 0), (216, 64), ("0x80", "0x1C"), ("Good", "Uncertain"), (0, "0x80000000")]
)
def test_quality_codes(good, bad):
    assert_holds(text(f"tag,time,value,quality|a,@10:00,1,{good}|a,@10:01,2,{bad}"), {"a": [1, NAN]})


@pytest.mark.parametrize(
    "rows",
    [
        "time,flow,steam quality|@10:00,1,0.9|@10:01,2,1",
        "time,flow,status|@10:00,1,OK|@10:01,2,Alarm",
        "time,mode,value|@10:00,auto,1|@10:01,auto,2|@10:02,auto,2|@10:03,hand,3|@10:04,hand,4",
        "time,sensor,value,flow|@10:00,1,1,2|@10:01,0,2,2",
    ],
)
def test_tags_with_misleading_names(rows):
    frame = text(rows)
    assert list(frame) == rows.split("|")[0].split(",")[1:]
    assert frame.notna().all(axis=None)


@pytest.mark.parametrize(
    "rows", ["date,hour,a|2026-03-12,5,1", "date,time,a|46093,05:00,1", "date,time,a|20260312,5:00,1"]
)
def test_a_date_and_its_hour(rows):
    assert list(text(rows).index) == [pd.Timestamp("2026-03-12 05:00")]


def test_seconds_since_a_start_are_no_days():
    assert isinstance(text("time,a|30000,1|30001,2").index, pd.RangeIndex)


@pytest.mark.parametrize(
    "rows",
    [
        "tag,time,value|a,@10:00:00,1|a,@10:00:58,2|a,@10:02:05,3|a,@10:03:00,4|b,@10:00:30,7|b,@10:02:41,8",
        "time,a,b|@10:00:00,1,|@10:00:30,,7|@10:00:58,2,|@10:02:05,3,|@10:02:41,,8|@10:03:00,4,",
    ],
)
def test_logged_on_change(rows):
    frame = text(rows)
    assert clock(frame) == "10:00 10:01 10:02 10:03"
    assert_holds(frame, {"a": [1, 2, 2, 4], "b": [NAN, 7, 7, 8]})
    assert_holds(text(rows, hold="45s"), {"a": [1, 2, NAN, 4], "b": [NAN, 7, NAN, 8]})
    assert len(text(rows, step="30s")) == 7


def test_a_polled_tag_that_falls_silent_is_missing():
    rows = [f"{tag},@10:{minute:02},{minute}" for tag, last in (("a", 20), ("b", 10)) for minute in range(last)]
    assert_holds(text("|".join(["tag,time,value", *rows])), {"a": range(20), "b": [*range(10), *[NAN] * 10]})


def test_a_stray_time_makes_up_no_rows():
    rows = [f"{'ab'[k % 2]},@10:{k:02}:{k * k % 60:02},{k}" for k in range(40)]
    assert len(text("|".join(["tag,time,value", "a,1970-01-01 00:00:00,0", *rows]))) < 50


def test_holding_agrees_with_pandas():
    rng = np.random.default_rng(0)
    times, values, grid = np.unique(rng.integers(0, 999, 80)), rng.normal(size=80), np.arange(0, 1100, 7)
    expected = pd.Series(values[: len(times)], times).reindex(grid, method="ffill", tolerance=20)
    np.testing.assert_array_equal(holding.held(times, values[: len(times)], grid, 20), expected)


def test_times_cut_to_the_minute():
    true = pd.date_range("2026-03-12 10:00:40", periods=170, freq="s")
    frame = text("|".join(["time,a", *(f"{time:%Y-%m-%d %H:%M},{k // 9}" for k, time in enumerate(true))]))
    assert list(frame.index) == list(true)
    assert_holds(frame, {"a": np.arange(170) // 9})


@pytest.mark.parametrize(
    ("repeats", "values", "times"),
    [
        (None, [1, 2, 3, 4, 5, 6], "10:00 10:01 10:02 10:02:30 10:03 10:04"),
        ("last", [1, 2, 4, 5, 6], "10:00 10:01 10:02 10:03 10:04"),
        ("first", [1, 2, 3, 5, 6], "10:00 10:01 10:02 10:03 10:04"),
        ("keep", [1, 2, 2, 3, 4, 5, 6], "10:00 10:01 10:01 10:02 10:02 10:03 10:04"),
    ],
)
def test_repeated_times(repeats, values, times):
    frame = text("t,a|@10:00,1|@10:01,2|@10:02,3|@10:02,4|@10:01,2|@10:03,5|@10:04,6", repeats=repeats)
    assert (list(frame["a"]), clock(frame)) == (values, times)
    assert noted(frame, "Sorted")


@pytest.mark.parametrize("step", ["10min", "1h"])
@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("head", ["time,a", "tag,time,value"])
def test_the_hour_that_daylight_saving_repeats(step, direction, head):
    true = pd.date_range("2026-10-24 20:00", "2026-10-25 08:00", freq=step, tz="Europe/Berlin")

    def rows(spelling):
        lines = [f"{'a,' * ('tag' in head)}{time:{spelling}},{k}" for k, time in enumerate(true)]
        return "|".join([head, *lines[::direction]])

    frame = text(rows("%d.%m.%Y %H:%M"))
    assert_holds(frame, {"a": range(len(true))})
    assert frame.index.is_unique and frame.index.is_monotonic_increasing
    assert list(frame.index[true.hour != 2]) == list(true.tz_localize(None)[true.hour != 2])
    for frame in (text(rows("%d.%m.%Y %H:%M"), timezone="Europe/Berlin"), text(rows("%Y-%m-%dT%H:%M%z"))):
        assert_holds(frame, {"a": range(len(true))})
        assert list(frame.index) == list(true)


def test_ragged_rows():
    rows = "a,b,c|" + "1,2,3|4,5|6,7,8|" * 9
    with pytest.raises(DataError, match=r"line 3 has 2 cells, not 3; give --ragged pad"):
        text(rows)
    assert_holds(text(rows, ragged="pad")[:2], {"a": [1, 4], "b": [2, 5], "c": [3, NAN]})
    assert len(text(rows, ragged="drop")) == 18
    assert noted(text("a,b|1,2|3,4,5|6,7|8,9"), "Dropped 1 row cut off or ragged: line 3 has 3 cells")


def test_a_header_on_an_empty_line():
    with pytest.raises(DataError, match="nothing on line 2"):
        text("title||a,b|1,2", header=2)


def test_options_overrule():
    assert_holds(text("7,8|1,2", header=1), {"7": [1], "8": [2]})
    assert_holds(text("a\tb|1,234\t1", decimal="point"), {"a": [1234], "b": [1]})
    assert_holds(text("a|1,5|2,5", separator="semicolon"), {"a": [1.5, 2.5]})
    assert list(text("1,5|2,3|3,9|4,1|5,1|6,0", time="none")) == ["0", "1"]
    assert clock(text("start,end,a|@10:00,@10:01,1|@10:01,@10:02,2", time="end")) == "10:01 10:02"
    assert_holds(text("tag,time,value,q|a,@10:00,1,0|a,@10:01,2,1", good=0), {"a": [1, NAN]})
    assert_holds(text("k,time,x,y|7,@10:00,1,0|7,@10:01,2,1", tag_column="k", value_column="y"), {"7": [0, 1]})
    assert read(io.BytesIO("°C,b\n1,2".encode("cp1252")), encoding="cp1252").columns[0] == "°C"


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("", "is empty"),
        (" | |", "is empty"),
        ("time,a,b|", "no rows of values"),
        ("\0\1\2\3\4\5" * 50, "not text"),
        ('{"a": [1, 2]}', "JSON"),
        ("name,city|Ann,Rome|Bob,Oslo|Cy,Bern", "no column of numbers"),
        ("time|@10:00|@10:01", "no column of numbers"),
        ("time,a,a|@10:00,1,2", 'two columns are named "a"'),
        ("time,a,b|@10:00,1,5,2,5|@10:01,1,6,2,6", "header has 3 names"),
        ("a\tb|1,234\t1", "--decimal point"),
        ("a;b|1.234;1|987;2", "--decimal point"),
        ("t,a|01/02/2026,1|01/03/2026,2|01/04/2026,3", "--dates"),
        ("t,a|13/03/2026 10:00,1|03/14/2026 10:00,2", "line 3 has values, but"),
        ("t,a|@10:00,1|2026-02-30 10:00,2|@10:02,3", "line 3 has values, but"),
        ("t,a|2026-11-03 10:00,1|2026-12-03 10:00,2|13/03/2026 10:00,3", "swapped day and month"),
        ("t,a|@11:59,1|@12:00,2|@12:59,3|@01:00,4", "12-hour clock"),
        ("t,a|@10:00Z,1|@10:01,2", "some times name their zone"),
        ("t,a|0001-01-01 00:00,1|@10:01,2|9999-01-01 00:00,1", "wrong year"),
        ("time,a,b|@10:00,1,2|@10:01,2,3|time,b,a|@10:02,9,1", "line 4 begins a table with other columns"),
        ("a,b|1,2|2,3|3,4|b,a|9,1|9,2|9,3", "line 5 begins a table with other columns"),
        ("time,a|week 1,1|week 2,2", "no known spelling of a time"),
        ("tag,@10:00,@10:01,@10:02|a,1,2,3|b,4,5,6", "transpose"),
        ("tag,time,value,status|a,@10:00,1,0|a,@10:01,2,1", "--good"),
        ("tag,time,value,unit|a,@10:00,1,bar|a,@10:01,2,kPa", "several units"),
        ('a,b,c|1,2,3|1,2,3|1,2,3|1,2,3|1,2,"x|4,5,6|7,8,9|', "never closed"),
    ],
)
def test_refusals_name_the_cause(rows, message):
    with pytest.raises(DataError, match=message):
        text(rows)


@pytest.mark.parametrize(
    "option",
    [{"date": 1}, {"dates": "dmy"}, {"step": "5"}, {"encoding": "hex"}, {"timezone": "Mars"}, {"header": -1}],
)
def test_wrong_options(option):
    with pytest.raises(RecipeError, match=next(iter(option))):
        text("a|1", **option)


def test_blocks_of_any_size_give_the_same(monkeypatch):
    rows = "time;a;é|" + "".join(f'@10:{k:02};{"Bad" if k == 44 else f"{k},5"};"x|é{k % 2}"|' for k in range(60))
    whole = text(rows)
    monkeypatch.setattr(limits, "LINE_BYTES", 200)
    monkeypatch.setattr(delimited, "_BLOCK", 37)
    pd.testing.assert_frame_equal(text(rows), whole)
    assert (whole["a"].count(), whole["a"].iloc[-1]) == (59, 59.5)


def test_choice_of_a_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on unit", 2])
    for name in ("March", "April"):
        sheet = book.create_sheet(name)
        for row in [["a", "b"], *([k * k, len(name)] for k in range(9))]:
            sheet.append(row)
        book.save(tmp_path / f"{name}.xlsx")
    assert read(tmp_path / "March.xlsx").attrs["how"]["sheet"] == "March"
    with pytest.raises(DataError, match="March, April; choose one"):
        read(tmp_path / "April.xlsx")
    assert read(tmp_path / "April.xlsx", sheet="April").shape == (9, 2)


@pytest.mark.parametrize("mark", [".", ","])
@pytest.mark.parametrize(
    ("odd", "value"), [("Bad", NAN), ("-", NAN), ("1-2", NAN), ("", NAN), (" 7", 7), ("+2e1", 20), ("-.5", -0.5)]
)
def test_an_odd_cell_among_plain_numbers_and_a_status_word(mark, odd, value):
    cells = ["Bad", "1.5", "-2.25", odd, "3", "4.5", "5.5"]
    rows = "".join(f"|@10:0{k};{cell.replace('.', mark)}" for k, cell in enumerate(cells))
    assert_holds(text(f"time;a{rows}"), {"a": [NAN, 1.5, -2.25, value, 3, 4.5, 5.5]})
