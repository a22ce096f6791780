"""A file that grows, and what is common to all sources: silence, metrics and the queue's bound."""

import re
import time
from urllib.request import ProxyHandler, build_opener

from prometheus_client.parser import text_string_to_metric_families

from fdframe.live import inbox
from fdframe.live.links import End
from fdframe.live.tally import Tally
from fdframe.plugin import Link
from tests.live.rig import Running, assert_as_monitor, events_of, faulty, rows_of, until

DATA = faulty()


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def test_growth_rotation_and_truncation(model, tmp_path):
    path = tmp_path / "plant #1.csv"
    with Running(model, path) as running:
        running.noted("No such file")
        text = DATA.iloc[:50].to_csv()
        append(path, text[:-9])
        running.scored(49)
        append(path, text[-9:])
        path.rename(tmp_path / "old.csv")
        path.touch()
        append(tmp_path / "old.csv", DATA.iloc[50:60].to_csv(header=False).rstrip())
        append(path, DATA.iloc[60:100, ::-1].to_csv())
        running.scored(100)
        path.write_text(DATA.iloc[100:].to_csv())  # Emptied in place, and at once longer than it was.
        running.scored(300)
    assert_as_monitor(running.lines, model, DATA, ids=False)
    assert not running.watch.tally.counts["malformed"]


def test_a_restart_finishes_the_file_that_was_rotated_meanwhile(model, tmp_path):
    path, state = tmp_path / "plant.csv", tmp_path / "state"
    append(path, DATA.iloc[:50].to_csv())
    with Running(model, f"file://{path}", state=state) as first:
        first.scored(50)
    append(path, DATA.iloc[50:140].to_csv(header=False))
    path.rename(tmp_path / "plant.csv.1")
    append(path, DATA.iloc[140:].to_csv())
    with Running(model, f"file://{path}", state=state) as second:
        second.scored(250)
    assert_as_monitor(first.lines + second.lines, model, DATA)
    assert second.watch.intake.skipped == 0


def test_silence_is_one_event_across_a_restart_and_the_backlog_is_still_scored(model, tmp_path):
    path, state = tmp_path / "plant.csv", tmp_path / "state"
    append(path, DATA.iloc[:20].to_csv())
    with Running(model, path, state=state) as first:
        first.scored(20)
    with Running(model, path, state=state, silence=0.2) as second:
        opened = second.told("opened")
    assert second.lines[0] == {"time": "2026-01-01T00:20:00", "score": None, "status": "unknown", "silence": True}
    assert opened["kind"] == "sensor"
    append(path, DATA.iloc[20:].to_csv(header=False))
    with Running(model, path, state=state) as third:
        third.scored(280)
    assert (third.lines[0]["event"], third.lines[0]["id"]) == ("closed", opened["id"])
    lines = first.lines + second.lines + third.lines
    assert_as_monitor(lines, model, DATA, ids=False)
    ids = [line["id"] for line in events_of(lines, "opened")]
    assert ids == list(range(1, len(ids) + 1))


def test_metrics_are_served_on_loopback(model, tmp_path):
    append(tmp_path / "plant.csv", "nonsense\n" + DATA.iloc[:60].to_csv())
    with Running(model, tmp_path / "plant.csv", metrics="0") as running:
        running.scored(60)
        url = re.search(r"http://127\.0\.0\.1:\S+", running.notes[0])[0]
        with build_opener(ProxyHandler({})).open(url) as page:
            families = text_string_to_metric_families(page.read().decode())
    found = {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}
    rows = rows_of(running.lines)
    assert found["fdframe_score",] == rows[-1]["score"]
    assert found["fdframe_rows_total", "alarm"] == sum(row["status"] == "alarm" for row in rows) > 0
    assert found["fdframe_status", "alarm"] == found["fdframe_open_events", "process"] == 1
    assert found["fdframe_problems_total", "malformed"] == found["fdframe_connected",] == 1


def test_a_source_that_outruns_the_watch_is_made_to_wait():
    class Flood:
        def listen(self, link, feed):
            for _ in range(400):
                feed.lines(bytes(1 << 16))

    box = inbox.Inbox(End(Flood(), Link("flood:")), Tally(print), None)
    box.start()
    until(lambda: box.size > inbox.CAPACITY)
    time.sleep(0.1)
    assert box.size < inbox.CAPACITY + (1 << 17)
    items = []
    while not items or items[-1].kind != "end":
        items += box.take(1)
    assert len(items) == 401


def test_the_back_off_grows_to_a_limit():
    backoff = inbox.Backoff()
    waits = [backoff.next() for _ in range(2000)]
    assert waits[0] <= 0.25 and min(waits[10:]) >= 7.5 and max(waits) <= 15
