import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fdframe
from fdframe.output.outline import extremes
from tests.support import biased, plant

HOSTILE = [
    "<script>window.hit=1</script>",
    "=1+1",
    '<a href="x">y</a><img src=x onerror="window.hit=1">',
    "烟温 {{7*7}}",
]


def test_the_demos_report_leads_with_what_happened(cli, tmp_path, open_page):
    cli("demo", "-o", "out")
    page = open_page(tmp_path / "out/report.html")
    lead = page.inner_text("header")
    assert "1 sensor event" in page.inner_text("h1")
    assert all(words in lead for words in ("2026-02-23 19:10", "steam_temp", "degC high", "flue_oxygen frozen"))
    names = page.evaluate("[...document.querySelectorAll('.chart')].map(box => box.data.map(trace => trace.name))")
    assert {"score", "limit", "process event"} <= set(names[0])
    assert {"measured", "expected"} <= set(names[1])
    assert "6,048 rows" in page.inner_text("#model")


def test_users_text_stays_text(tmp_path, open_page):
    def renamed(frame):
        frame = frame.rename(columns=dict(zip(frame, HOSTILE, strict=False)))
        frame.attrs = {"units": dict.fromkeys(HOSTILE, HOSTILE[2]), "source": HOSTILE[0]}
        return frame

    faulty = renamed(biased(plant(300, seed=1), 100, 200, t0=9.0, t1=-9.0, t2=9.0))
    model = fdframe.fit("mahalanobis", renamed(plant()), faults={HOSTILE[0]: faulty[100:200]})
    model.monitor(faulty).report(tmp_path / "monitor.html")
    fdframe.fit("kmeans", renamed(plant())).cluster(faulty).write(tmp_path / "clusters")
    model.export(tmp_path / "model", report=True)
    for name in ("monitor.html", "clusters/report.html", "model/report.html"):
        page = open_page(tmp_path / name)
        assert page.evaluate("window.hit") is None
        assert page.locator("img, .chart text a").count() == 0
        assert all(tag in page.text_content("main") for tag in HOSTILE)
    assert HOSTILE[2] in open_page(tmp_path / "monitor.html").locator(".y2title").all_text_contents()
    assert pd.read_csv(tmp_path / "model/tags.csv")["tag"][1] == "'=1+1"


def test_a_year_of_minutes_is_a_small_page_that_keeps_its_peak(tmp_path, open_page):
    model, data = fdframe.fit("mahalanobis", plant(5000, 4)), plant(525_600, 4, seed=1)
    data.iloc[333_333, 0] += 500
    result = model.monitor(data)
    result.report(tmp_path / "year.html")
    assert (tmp_path / "year.html").stat().st_size < 8e6
    drawn = open_page(tmp_path / "year.html").evaluate("document.querySelector('.chart').data.at(-2).y")
    assert len(drawn) < 4000
    assert max(drawn) == pytest.approx(result.scores["score"].max(), rel=1e-6)


@pytest.mark.parametrize(
    ("rows", "headline"),
    [(plant(0), "No row could be judged"), (plant(2) * np.nan, "No row could be judged"), (plant(1), "No events")],
    ids=["none", "empty", "one"],
)
def test_a_report_on_next_to_nothing(rows, headline, tmp_path, open_page):
    fdframe.fit("pca", plant()).monitor(rows).report(tmp_path / "r.html")
    assert open_page(tmp_path / "r.html").inner_text("h1") == headline


@given(st.integers(0, 10**6), st.integers(1, 3000))
def test_thinning_loses_no_peak_and_keeps_gaps(seed, length):
    values = np.random.default_rng(seed).standard_cauchy(length)
    values[length // 3 : length // 2] = np.nan
    kept = values[extremes(values, 20)]
    assert (np.nanmax(kept), np.nanmin(kept)) == (np.nanmax(values), np.nanmin(values))
    assert np.isnan(kept).any() == np.isnan(values).any()


def test_plot_gives_a_plotly_figure():
    figure = fdframe.fit("pca", plant()).monitor(biased(plant(seed=1), 100, 200, t0=9.0)).plot()
    assert [trace.name for trace in figure.data] == ["process event", "score", "limit"]


def test_the_written_files_hold_the_result(tmp_path):
    result = fdframe.fit("dpca", plant()).monitor(biased(plant(300, seed=1), 250, 300, t0=30.0))
    result.write(tmp_path, report=False)
    scores = pd.read_csv(tmp_path / "scores.csv", index_col="time", parse_dates=True, float_precision="round_trip")
    pd.testing.assert_frame_equal(scores, result.scores.astype({"status": str}), check_freq=False, check_exact=True)
    event = json.loads((tmp_path / "events.json").read_text())[-1]
    assert (event["kind"], event["start"], event["ongoing"]) == ("process", "2026-01-01T04:10:00", True)
    assert event["diagnosis"]["tags"][0]["name"] == "t0"
