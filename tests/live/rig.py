"""Real parts on loopback for the live tests and their benchmark, and the check against ``monitor``."""

import getpass
import json
import os
import random
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress

import numpy as np
import pandas as pd
from paho.mqtt import client as paho

from fdframe.live import links
from fdframe.live.watch import Plan, Watch
from tests.support import biased, plant

PATIENCE = 120
"""Only a failing test waits this long."""


def until(condition, what="the condition"):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return found


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def faulty(rows=300, seed=1):
    """Simulated rows with a bias, a dead sensor and a second bias in each 300."""
    data = plant(rows, seed=seed)
    for first in range(0, rows, 300):
        data = biased(biased(data, first + 40, first + 90, t2=12), first + 200, first + 230, t5=-12)
        data.iloc[first + 130 : first + 150, 3] = np.nan
    return data


def as_json(data):
    """A line for each row."""
    rows = data.astype(object).where(data.notna(), None).to_dict("records")
    return [json.dumps({"time": at.isoformat(), **row}) for at, row in zip(data.index, rows, strict=True)]


def parsed(text):
    return [json.loads(line) for line in text.splitlines()]


def rows_of(lines):
    return [line for line in lines if "status" in line and not line.get("silence")]


def events_of(lines, what):
    return [line for line in lines if line.get("event") == what]


def assert_as_monitor(lines, model, data, ids=True):
    """Each row once, with the score and status of ``monitor``, and its events. Silence takes ids of its own."""
    result, rows = model.monitor(data), rows_of(lines)
    lines = [json.loads(json.dumps(line)) for line in lines if "event" in line and not line.get("silence")]
    assert [row["time"] for row in rows] == [at if isinstance(at, int) else at.isoformat() for at in data.index]
    assert [row["status"] for row in rows] == result.scores["status"].tolist()
    np.testing.assert_allclose(np.array([row["score"] for row in rows], float), result.scores["score"], 1e-7, 1e-9)
    wanted = [json.loads(json.dumps(event.as_dict())) for event in sorted(result.events, key=lambda one: one.id)]
    outline = [(one["kind"], one["start"]) for one in wanted]
    assert [(one["kind"], one["start"]) for one in events_of(lines, "opened")] == outline
    closed = sorted(events_of(lines, "closed"), key=lambda one: one["id"])
    for line, event in zip(closed, [one for one in wanted if not one["ongoing"]], strict=True):
        assert_alike({key: line[key] for key in event} | ({} if ids else {"id": event["id"]}), event)


def assert_alike(one, other):
    """Equal JSON, but for rounding."""
    if isinstance(one, dict):
        assert one.keys() == other.keys()
        assert_alike([one[key] for key in one], [other[key] for key in one])
    elif isinstance(one, list):
        for pair in zip(one, other, strict=True):
            assert_alike(*pair)
    elif isinstance(one, float):
        np.testing.assert_allclose(one, other, 1e-6, 1e-9)
    else:
        assert one == other, (one, other)


def without_repeats(lines):
    """A line that comes again must say the same, its id too."""
    seen = {}
    for line in lines:
        key = line["time"], line.get("event"), line.get("id"), line.get("silence")
        assert_alike(seen.setdefault(key, line), line)
    return list(seen.values())


class Running:
    """A watch in a thread. Unless a test asks for silence, a slow machine must not bring it about."""

    def __init__(self, model, source, tag_map=None, publish=None, **plan):
        self.lines, self.notes, self.error = [], [], None
        ends = links.ends(str(source), publish, links.Map(**(tag_map or {})), model.registry)
        plan = Plan(*ends, **{"silence": 1000, "wait": 1000} | plan)
        self.watch = Watch(model, plan, self.lines.extend, self.notes.append)
        self._thread = threading.Thread(target=self._run, daemon=True)

    def _run(self):
        try:
            self.watch.run()
        except Exception as error:
            self.error = error

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.watch.stop()
        self._thread.join(PATIENCE)
        if self.error:
            raise self.error

    def noted(self, words, times=1):
        until(lambda: self.error or sum(words in note for note in self.notes) >= times, f"the note {words}")

    def scored(self, count):
        until(lambda: self.error or len(rows_of(self.lines)) >= count, f"{count} rows")

    def told(self, what, count=1):
        return until(lambda: events_of(self.lines, what)[count - 1 :], f"an event that is {what}")[0]


def command(*arguments):
    return [sys.executable, "-m", "fdframe", "watch", *map(str, arguments)]


class Broker:
    """Mosquitto, with its sessions kept on disk across a stop."""

    def __init__(self, folder, *settings):
        self.port, self._folder, self._process = free_port(), folder, None
        self.url = f"mqtt://127.0.0.1:{self.port}"
        lines = [f"user {getpass.getuser()}", "persistence true", f"persistence_location {folder}/"]
        lines += [
            "max_queued_messages 1000000",
            f"listener {self.port} 127.0.0.1",
            *(settings or ["allow_anonymous true"]),
        ]
        (folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")

    @staticmethod
    def program():
        return shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin:/usr/local/sbin")

    def __enter__(self):
        log = self._folder / "mosquitto.log"
        with log.open("w") as file:
            self._process = subprocess.Popen([self.program(), "-c", self._folder / "mosquitto.conf"], stderr=file)
        until(lambda: self._process.poll() is not None or " running" in log.read_text(), "the broker")
        assert self._process.poll() is None, log.read_text()
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait()

    @contextmanager
    def client(self, prepare=lambda client: None, name=""):
        """With a name, its session lasts."""
        client = paho.Client(paho.CallbackAPIVersion.VERSION2, name, clean_session=not name)
        client.max_inflight_messages_set(0)
        prepare(client)
        client.connect("127.0.0.1", self.port)
        client.loop_start()
        try:
            until(client.is_connected, "the test's own client")
            yield client
        finally:
            client.disconnect()
            client.loop_stop()

    def send(self, messages, retain=False, prepare=lambda client: None):
        with self.client(prepare) as client:
            for sent in [client.publish(topic, payload, 1, retain) for topic, payload in messages]:
                sent.wait_for_publish(PATIENCE)


def tag_by_tag(data):
    """A message for each cell."""
    return [
        (f"plant/{tag}", json.dumps({"time": at.isoformat(), "value": None if pd.isna(value) else value}))
        for at, row in zip(data.index, data.to_dict("records"), strict=True)
        for tag, value in row.items()
    ]


def killed_at_random(model_file, folder, source, feed, total, kills, seed=0):
    """All that a watch prints while ``feed(first, stop)`` sends it ``total`` rows and it is killed so many times.

    A third of the kills come at any moment, a third while the state is being written, and a third just after a line.
    """
    rng, share, lines = random.Random(seed), total // (kills + 1), []
    arguments = command(model_file, "--source", source, "--state", folder / "state", "--silence", "1h", "--wait", "1h")
    out, err, draft = folder / "out", folder / "err", folder / "state.part"

    def printed():
        return parsed(out.read_text().rpartition("\n")[0])  # A kill may cut the last line.

    for turn in range(kills + 1):
        with out.open("w") as stdout, err.open("w") as stderr:
            process = subprocess.Popen(arguments, stdout=stdout, stderr=stderr)
        try:
            until(lambda: process.poll() is not None or "Listening" in err.read_text(), "the watch")  # noqa: B023
            assert process.poll() is None, err.read_text()
            if turn == kills:
                feed(turn * share, total)
                until(lambda: len({row["time"] for row in rows_of(lines + printed())}) >= total, "the last row")  # noqa: B023
                process.terminate()
                assert process.wait(PATIENCE) == 0
            else:
                feeder = threading.Thread(target=_trickle, args=(feed, turn * share, (turn + 1) * share))
                feeder.start()
                time.sleep(rng.uniform(0, 0.5))
                size, deadline = out.stat().st_size, time.monotonic() + 0.5
                while turn % 3 and time.monotonic() < deadline:
                    if draft.exists() if turn % 3 == 1 else out.stat().st_size > size:
                        break
                    time.sleep(0.0002)
                process.kill()
                feeder.join()
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            process.wait()
        lines += printed()
    return lines


def _trickle(feed, first, stop):
    for start in range(first, stop, 10):
        feed(start, min(start + 10, stop))
        time.sleep(0.04)
