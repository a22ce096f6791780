"""A random table, written in a random mix of the forms that plants use, comes back equal."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from fdframe import read

NAMES = ["load", "FIC-101.PV", "10LAB20CF001", "gas temp", "Kühlwasser", "a,b;c", "T", "x_2", "=1+1", "<b>"]
SPELLINGS = [
    ("%Y-%m-%d", " ", "%H:%M:%S"), ("%Y-%m-%d", "T", "%H:%M:%S.%f"), ("%Y/%m/%d", " ", "%H:%M:%S"),
    ("%d.%m.%Y", " ", "%H:%M:%S"), ("%d/%m/%y", " ", "%H:%M:%S"), ("%m/%d/%Y", " ", "%I:%M:%S %p"),
    ("%d-%b-%y", " ", "%H:%M:%S"), ("%b %d, %Y", " ", "%H:%M:%S"), ("%d %B %Y", " ", "%H:%M:%S"),
]  # fmt: skip
WORDS = ["", "Bad", "I/O Timeout", "#N/A", "Comm Fail", "Over Range", 3.4028235e38]
QUALITIES = [("Quality", "Good", "Bad"), ("Quality", 192, 24), ("Validity", 1, 0), ("StatusCode", 0, 2147483648)]


def table(rng):
    rows, tags = rng.integers(20, 90), rng.integers(1, 6)
    step = pd.Timedelta(rng.choice(["1s", "10s", "5min", "1h"]))
    # The rows run through a midnight, without which a date like 04/03 is ambiguous.
    midnight = pd.Timestamp("2024-01-01") + pd.Timedelta(days=int(rng.integers(900)))
    index = pd.date_range(midnight - 7 * step, periods=rows, freq=step, name="time")
    values = (rng.normal(size=(rows, tags)) * 10.0 ** rng.integers(-1, 5, tags)).round(4)
    values[rng.random(values.shape) < rng.choice([0, 0.05])] = np.nan
    return pd.DataFrame(values, index, [str(name) for name in rng.choice(NAMES, tags, replace=False)])


def laid_out(frame, rng, pick):
    """The rows of cells, and the table and units that they stand for."""
    date, between, clock = pick(SPELLINGS)
    formats = pick([[date + between + clock], [date, clock]])
    heads = ["Date", "Time"] if len(formats) == 2 else [pick(["Timestamp", "DateTime", "time"])]
    ordered = frame[:: pick([1, -1])]
    times = [[time.strftime(one) for one in formats] for time in ordered.index]
    cells = [[pick(WORDS) if np.isnan(value) else value for value in row] for row in ordered.to_numpy().tolist()]
    tags, units, layout = list(frame), {}, pick(["wide", "wide", "long", "blocks", "bare"])
    if layout == "long":
        name, good, bad = pick(QUALITIES)
        is_by_tag = pick([True, False])
        places = sorted(np.ndindex(frame.shape), key=lambda place: place[1] if is_by_tag else 0)
        is_bad = ordered.isna().to_numpy()
        top = [["TagName", *heads, "Value", name]]
        body = [[tags[j], *times[i], *([0.0, bad] if is_bad[i, j] else [cells[i][j], good])] for i, j in places]
    elif layout == "blocks":
        gap = [""] * pick([0, 1])
        top = [[cell for tag in tags for cell in (*heads, tag, *gap)]]
        body = [
            [cell for value in row for cell in (*time, value, *gap)] for time, row in zip(times, cells, strict=True)
        ]
    else:
        counter = pick([0, 1])
        top = [[""] * counter + heads + tags]
        body = [[i] * counter + times[i] + row for i, row in enumerate(cells)]
        if layout == "bare":
            return body, frame.set_axis([str(j) for j in range(len(tags))], axis=1), units
        if pick([True, False]):
            units = {tag: pick(["MW", "kg/s", "degC", "%", "m3/h", "bar(g)"]) for tag in tags}
            top.append([""] * (counter + len(heads)) + list(units.values()))
    titles = pick(
        [[], [["Unit 2 boiler"], []], [["Report", "Daily"], ["Exported", "2026-03-14 10:00"], ["Rows", 7], []]]
    )
    return titles + top + body + pick([[], [[]], [[""] * len(top[0])], [["End of report"]]]), frame, units


def saved(rows, pick):
    stream = io.BytesIO()
    if pick([True, *[False] * 5]):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append([None if cell in ("", "=1+1") else cell for cell in row])
            for cell, value in zip(book.active[book.active.max_row], row, strict=False):
                if value == "=1+1":
                    cell.value, cell.data_type = value, "s"
        book.save(stream)
        return stream.getvalue()
    separator, mark, text = pick(",;\t|"), pick(".,"), io.StringIO()
    width = max(map(len, rows)) * pick([0, 1])
    quoting = pick([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(text, delimiter=separator, lineterminator=pick(["\n", "\r\n", "\r"]), quoting=quoting)
    for row in rows:
        spelt = [repr(cell).replace(".", mark) if isinstance(cell, float) else cell for cell in row]
        writer.writerow(spelt + [""] * (width - len(row)))
    raw = text.getvalue().encode(pick(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    if pick([True, *[False] * 5]):
        with zipfile.ZipFile(stream, "w") as archive:
            archive.writestr("export.csv", raw)
        return stream.getvalue()
    return pick([bytes, bytes, gzip.compress, bz2.compress, lzma.compress])(raw)


def check(seed):
    rng = np.random.default_rng(seed)

    def pick(choices):
        return choices[rng.integers(len(choices))]

    rows, expected, units = laid_out(table(rng), rng, pick)
    frame = read(io.BytesIO(saved(rows, pick)))
    pd.testing.assert_frame_equal(frame, expected, check_freq=False, check_exact=True)
    assert frame.attrs["units"] == units


@settings(max_examples=300)
@given(st.integers(0, 2**32))
def test_round_trip(seed):
    check(seed)
