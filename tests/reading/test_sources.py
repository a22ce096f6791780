"""Where data comes from, and the limits on it."""

import gzip
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from fdframe import DataError, read
from fdframe.reading import limits

EXPORTS = Path(__file__).parent / "exports"
CLEAN = EXPORTS / "clean.csv"


def test_every_kind_of_source(tmp_path):
    clean = read(CLEAN)
    clean.to_parquet(tmp_path / "a.parquet")
    (tmp_path / "a.zst").write_bytes(pa.compress(CLEAN.read_bytes(), "zstd", asbytes=True))
    with CLEAN.open("rb") as binary, CLEAN.open() as text:
        sources = [str(CLEAN), binary, text, tmp_path / "a.parquet", tmp_path / "a.zst", clean[::-1]]
        frames = read([*sources, pd.read_csv(CLEAN), pd.read_csv(EXPORTS / "long_tag_time_value.csv")])
    assert len(frames) == 8
    for frame in frames:
        pd.testing.assert_frame_equal(frame, clean)
        assert json.loads(json.dumps(frame.attrs)) == frame.attrs


def test_an_array():
    expected = pd.DataFrame({"0": [0.0, 2, 4], "1": [1.0, 3, 5]})
    pd.testing.assert_frame_equal(read(np.arange(6).reshape(3, 2)), expected)


def test_a_frame_keeps_its_zone_units_and_states_and_is_not_changed(tmp_path):
    index = pd.date_range("2026-01-01", periods=3, tz="Asia/Tokyo", name="time")
    states = pd.Categorical(["low", "high", "low"], ["low", "high"])
    given = pd.DataFrame({"a": [1, "Bad", "2,5"], "s": states, "m": [1, 3.4028235e38, 2]}, index)
    given.attrs["units"] = {"a": "MW"}
    before, frame = given.copy(), read(given)
    pd.testing.assert_frame_equal(given, before)
    pd.testing.assert_frame_equal(frame, given.assign(a=[1, np.nan, 2.5], m=[1, np.nan, 2]), check_freq=False)
    frame.to_parquet(tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet").attrs["units"] == {"a": "MW"}


def test_paths_that_cannot_be_read(tmp_path):
    for path in (tmp_path, tmp_path / "absent.csv"):
        with pytest.raises(DataError, match="check the path"):
            read(path)


def test_damaged_files_give_a_table_or_one_message(tmp_path):
    read(CLEAN).to_parquet(tmp_path / "a.parquet")
    whole = [path.read_bytes() for path in [*sorted(EXPORTS.glob("[a-z]*")), tmp_path / "a.parquet"]]
    rng, refused = np.random.default_rng(0), 0
    for raw in [*whole, gzip.compress(whole[1])] * 15:
        cut = bytearray(raw[: rng.integers(len(raw))] if rng.random() < 0.4 else raw)
        for place in rng.integers(len(cut) + 1, size=3):
            cut[place : place + rng.integers(4)] = rng.choice([b'"', b",", b";", b"\n", b"\xff", b"9", b" "])
        try:
            assert len(read(io.BytesIO(cut)))
        except DataError as error:
            refused += 1
            assert "; " in str(error)
    assert refused > 20


def test_a_file_over_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 500)
    for source in (CLEAN, io.BytesIO(CLEAN.read_bytes()), io.BytesIO(gzip.compress(CLEAN.read_bytes()))):
        with pytest.raises(DataError, match="GB, which is the limit"):
            read(source)


def test_a_file_that_unpacks_out_of_all_proportion(monkeypatch):
    monkeypatch.setattr(limits, "FREELY_PACKED", 1 << 20)
    rows, packed = b"1,1\n" * 1_000_000, io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", rows)
    for raw in (gzip.compress(rows), packed.getvalue()):
        with pytest.raises(DataError, match="200 times its size"):
            read(io.BytesIO(raw))


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("1," * 20_001, {}, "the limit is 20,000"),
        ("tag,time,value\n" + "".join(f"t{k},2026-01-01,1\n" for k in range(20_001)), {}, "the limit is 20,000"),
        ("x" * 3_000_000, {}, "line of over 1 MB"),
        ("time,a\n2026-01-01,1\n2026-06-01,2", {"step": "1ms"}, "pass the limit"),
    ],
    ids=["wide", "long", "line", "step"],
)
def test_too_many_tags_or_cells(rows, options, message):
    with pytest.raises(DataError, match=message):
        read(io.StringIO(rows), **options)


def test_empty_lines_take_no_room_in_a_wide_table():
    rows = ",".join(f"a{j}" for j in range(2000)) + "\n" + ("1," * 1999 + "1\n") * 120
    frame = read(io.StringIO(rows + "\n" * 1_000_000))
    assert (frame.shape, frame.attrs["notes"]) == ((120, 2000), ["Dropped 1,000,000 empty rows."])
    with pytest.raises(DataError, match="far shorter"):
        read(io.StringIO(rows + "1\n" * 1_000_000))


def test_a_stray_cell_in_the_far_corner_of_a_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(DataError, match="pass the limit"):
        read(tmp_path / "a.xlsx")
