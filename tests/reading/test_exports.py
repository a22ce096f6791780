"""The sample exports, and the public data sets as they are published."""

import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fdframe import DataError, read

EXPORTS = Path(__file__).parent / "exports"


@pytest.fixture
def clean():
    return pd.read_csv(EXPORTS / "clean.csv", index_col=0, parse_dates=True)


@pytest.mark.parametrize(
    "name",
    [
        "clean.csv",
        "semicolon_decimal_comma.csv",
        "tab_utf16_month_first.txt",
        "newest_first.csv",
        "date_and_time_columns.csv",
        "long_tag_time_value.csv",
        "workbook.xlsx",
        "title_and_units.csv",
    ],
)
def test_gives_the_clean_table(name, clean):
    frame = read(EXPORTS / name)
    pd.testing.assert_frame_equal(frame, clean)
    assert frame.attrs["source"] == name
    assert bool(frame.attrs["notes"]) == (name != "clean.csv")


def test_units():
    assert read(EXPORTS / "title_and_units.csv").attrs["units"] == {"load": "MW", "gas_temp": "degC", "gas_dp": "kPa"}


def test_gbk(clean):
    pd.testing.assert_frame_equal(
        read(EXPORTS / "gbk.csv"), clean.set_axis(["有功功率", "出口烟温", "烟气压降"], axis=1)
    )


def test_status_words(clean):
    for row, column in [(3, 0), (7, 1), (8, 1), (15, 2), (20, 0)]:
        clean.iloc[row, column] = np.nan
    frame = read(EXPORTS / "status_words.csv")
    pd.testing.assert_frame_equal(frame, clean)
    assert frame.attrs["missing"]["load"] == {"I/O Timeout": 1, "3.40282e+38": 1}


def test_validity(clean):
    clean.iloc[5, 2] = np.nan
    pd.testing.assert_frame_equal(read(EXPORTS / "long_with_validity.csv"), clean)


def test_side_by_side(clean):
    clean.iloc[1::2, 1:] = np.nan
    pd.testing.assert_frame_equal(read(EXPORTS / "side_by_side_blocks.csv"), clean.ffill())


def test_ambiguous_dates():
    path = EXPORTS / "ambiguous_dates.csv"
    with pytest.raises(DataError, match="4 March or 3 April; give --dates day-first or --dates month-first"):
        read(path)
    assert read(path, dates="day-first").index[0] == pd.Timestamp("2026-03-04 23:00")
    assert read(path, dates="month-first").index[0] == pd.Timestamp("2026-04-03 23:00")


def test_a_small_file_loads_no_heavy_library():
    code = "import sys, fdframe; fdframe.read(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, EXPORTS / "clean.csv"], text=True).split()
    assert not {"scipy", "sklearn", "numba", "python_calamine", "attrs", "yaml", "pyarrow.parquet"} & set(loaded)


def assert_same_table(frame, expected):
    pd.testing.assert_frame_equal(frame, expected.astype(float), check_names=False, rtol=1e-12, atol=0)


def test_skab(public_data):
    paths = list(public_data.glob("skab/*/*.csv"))
    assert len(paths) == 35
    for path in paths:
        assert_same_table(read(path), pd.read_csv(path, sep=";", index_col=0, parse_dates=True))


def test_wells(public_data):
    paths = list(public_data.glob("wells/*/*.csv"))
    assert len(paths) == 12
    for path in paths:
        expected = pd.read_csv(path, index_col=0, parse_dates=True)
        assert_same_table(read(path), expected.mask(expected.abs() > 1e38))


@pytest.mark.parametrize("name", ["dataset03.csv", "dataset04.csv", "test_dataset.zip"])
def test_batadal(public_data, name):
    path = public_data / f"batadal/BATADAL_{name}"
    assert zipfile.is_zipfile(path) == name.endswith("zip")
    expected = pd.read_csv(path, index_col=0, parse_dates=True, date_format="%d/%m/%y %H", skipinitialspace=True)
    assert_same_table(read(path), expected)


def test_petrobras(public_data):
    path = public_data / "petrobras/real_process_data.csv"
    words = ["Bad", "Inp OutRange", "Scan Timeout"]
    frame = read(path)
    assert_same_table(frame, pd.read_csv(path, index_col=0, parse_dates=True, na_values=words))
    assert sum(sum(counts.values()) for counts in frame.attrs["missing"].values()) == 498


def test_cracker(public_data):
    paths = list(public_data.glob("fccu/*.csv"))
    assert len(paths) == 7
    for path in paths:
        assert_same_table(read(path), pd.DataFrame(np.loadtxt(path, delimiter=",")[:, 1:]).rename(columns=str))


@pytest.mark.parametrize("name", ["d00", "d00_te", "d06", "d21_te"])
def test_tennessee_eastman(public_data, name):
    values = np.loadtxt(path := public_data / f"tep/{name}.dat")
    assert_same_table(read(path), pd.DataFrame(values.T if name == "d00" else values).rename(columns=str))
