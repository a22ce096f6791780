"""Values that come tag by tag, on a clock that the test turns, against the file reader."""

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

import fdframe
from fdframe.live.gathering import Gatherer

SECOND = 10**9
START = pd.Timestamp("2026-01-01").value


def gathered(samples, tags, step=60, on_change=False, restart=None):
    """Samples are (arrival, tag, time, value), in seconds. Gives the rows, and the problems."""
    gatherer, rows, problems = Gatherer(tags, range(tags), step * SECOND, 2), {}, []

    def collect(now, at_end=False):
        times, values = gatherer.due(now, at_end)
        rows.update(zip(((times - START) / SECOND).tolist(), values.tolist(), strict=True))

    for k, (now, tag, time, value) in enumerate(sorted(samples)):
        if k == restart:
            memory, gatherer = gatherer.memory(), Gatherer(tags, range(tags), step * SECOND, 2)
            gatherer.recall(memory)
        collect(now)
        problems.append(gatherer.add(tag, START + round(time * 1000) * 10**6, value, now, on_change, False))
        collect(now)
    collect(now, True)
    return rows, list(filter(None, problems))


@given(st.integers(0, 10**6), st.booleans())
def test_values_logged_on_change_give_the_rows_of_a_file(seed, on_change):
    rng = np.random.default_rng(seed)
    times = rng.choice(1800, 120, replace=False)
    samples = [(time + rng.uniform(0, 0.9), k % 4, time, float(k)) for k, time in enumerate(times.tolist())]
    long = pd.DataFrame([(START + time * SECOND, f"t{tag}", value) for _, tag, time, value in sorted(samples)])
    long = long.set_axis(["time", "tag", "value"], axis=1).astype({"time": "M8[ns]"})
    wanted = fdframe.read(long, step="1min").sort_index(axis=1)
    rows, problems = gathered(samples, 4, on_change=on_change, restart=None if on_change else seed % 120)
    np.testing.assert_array_equal(list(rows), (wanted.index.as_unit("ns").asi8 - START) / SECOND)
    np.testing.assert_array_equal(list(rows.values()), wanted)
    assert not problems


def scans(rows, tags=4, offset=0):
    return [(60 * k + offset, tag, 60 * k + offset, float(k)) for k in range(rows) for tag in range(tags)]


def test_rows_fall_on_the_time_that_the_tags_share():
    assert gathered(scans(3, offset=7), 4)[0] == {7: [0] * 4, 67: [1] * 4, 127: [2] * 4}


def test_a_polled_tag_that_stops_is_missing_and_not_steady():
    rows, _ = gathered([one for one in scans(30) if one[1] or not 10 <= one[3] < 20], 4)
    np.testing.assert_array_equal([row[0] for row in rows.values()], [*range(10), *[np.nan] * 10, *range(20, 30)])


def test_polled_values_may_jitter_round_their_step():
    rng = np.random.default_rng(0)
    samples = [(at := time + rng.uniform(-0.5, 0.5), tag, at, value) for _, tag, time, value in scans(40)]
    rows, _ = gathered(samples, 4)
    assert [rows[60 * k] for k in range(8, 40)] == [[k] * 4 for k in range(8, 40)]


def test_one_wrong_clock_does_not_make_the_others_late():
    samples = [(now, tag, time + 3600 * (tag == 0), value) for now, tag, time, value in scans(20)]
    rows, problems = gathered(samples, 4)
    assert not problems
    assert [rows[60 * k][1:] for k in range(20)] == [[k] * 3 for k in range(20)]


def test_an_outage_makes_up_no_rows():
    rows, _ = gathered([one for one in scans(30) if not 10 <= one[3] < 20], 4)
    assert list(rows) == [60 * k for k in (*range(10), *range(20, 30))]


def test_late_and_repeated_values_are_told():
    assert gathered([*scans(5), (61, 0, 60, 9.0), (130, 1, 90, 9.0)], 4) == (
        gathered(scans(5), 4)[0],
        ["repeated", "late"],
    )


def test_a_value_that_turns_bad_and_keeps_its_time_is_missing():
    samples = [one for one in scans(3) if one[1] or not one[2]] + [(30, 0, 0, np.nan)]
    np.testing.assert_array_equal(
        [row[0] for row in gathered(samples, 4, on_change=True)[0].values()], [0, np.nan, np.nan]
    )
