import json
import subprocess
from unittest.mock import Mock

import pytest

import fdframe
from fdframe.live import watch
from fdframe.plugin import Link, RecipeError
from fdframe_plugins.feeds.mqtt import Mqtt, _Receipts
from tests.live.rig import Running, as_json, assert_as_monitor, events_of, faulty, rows_of, tag_by_tag, until
from tests.support import plant

DATA = faulty()
SECRET = "c0rrect-h0rse"


@pytest.mark.parametrize("version", [5, "3.1.1"])
def test_the_broker_keeps_what_comes_while_the_watch_is_stopped(model, broker, tmp_path, version):
    """The stop falls within a row, and within an event."""
    messages, cut = tag_by_tag(DATA), 50 * 8 + 3
    plan = {"source": f"{broker.url}/plant/#", "tag_map": {"source": {"version": version}}, "state": tmp_path / "state"}
    with Running(model, **plan) as first:
        first.noted("Listening")
        broker.send(messages[:cut])
        first.scored(50)
    broker.send(messages[cut:])
    with Running(model, **plan) as second:
        second.scored(250)
    assert_as_monitor(first.lines + second.lines, model, DATA)


def test_nothing_is_acknowledged_before_it_is_saved_and_a_full_window_hurries_that(monkeypatch):
    feed, client = Mock(saved=0), Mock()
    receipts = _Receipts(feed)
    for first, stall in ((1, -1), (21, 1000)):  # Only the first window has to stall.
        monkeypatch.setattr("fdframe_plugins.feeds.mqtt.STALL", stall)
        for number in range(first, first + 20):
            receipts.add(number, 100 + number)
        receipts.send(client)
        receipts.send(client)
        assert (client.ack.call_count, feed.hurry.call_count) == (first - 1, first // 20 + 1)
        feed.saved = first + 19
        receipts.send(client)
    assert [call.args[0] for call in client.ack.call_args_list] == list(range(101, 141))


def test_mapped_topics_devices_with_a_few_tags_each_and_rubbish(model, broker):
    left, right = as_json(DATA.iloc[:, 1:4]), as_json(DATA.iloc[:, 4:])
    single = [payload for _, payload in tag_by_tag(DATA[["t0"]])]
    messages = [
        one for row in zip(single, left, right, strict=True) for one in zip(("x/FI1", "x/a", "x/b"), row, strict=True)
    ]
    messages[30:30] = [("x/a", b"\xff\xfe"), ("x/a", "{"), ("x/a", "[1]"), ("x/else", "1"), ("x/a", ""), messages[0]]
    with Running(model, f"{broker.url}/x/+", {"tags": {"x/FI1": "t0"}}) as running:
        running.noted("Listening")
        broker.send(messages)
        running.scored(300)
    assert_as_monitor(running.lines, model, DATA)
    assert running.watch.tally.summary() == "1 repeated, 3 malformed, 1 unmapped"


def test_a_retained_value_counts_only_for_a_tag_that_holds_by_nature(broker):
    normal = plant(1000).assign(setpoint=[1.0, 2.0] * 2 + [1.0] * 496 + [2.0] * 500)
    model, row = fdframe.fit("pca", normal), normal.iloc[-1:].drop(columns="setpoint")
    broker.send([("plant/setpoint", "2"), ("plant/t0", "200")], retain=True)
    with Running(model, f"{broker.url}/plant/#") as running:
        until(lambda: running.watch.intake.values == 2)
        broker.send(tag_by_tag(row))
        until(lambda: running.watch.intake.values == 10)
        broker.send([("plant/setpoint", json.dumps({"time": "2026-01-01 16:40", "value": 1}))])
        running.scored(1)
    assert_as_monitor(running.lines, model, normal.iloc[-1:])
    assert running.watch.tally.counts["stale"] == 1


def test_bare_values_take_the_time_of_their_arrival(models, broker):
    model, choices = models("pca")[0], fdframe.reading.choices.Choices.of({"step": "200ms"})
    with Running(model, f"{broker.url}/plant/#", wait=1, choices=choices) as running:
        running.noted("Listening")
        broker.send((f"plant/{tag}", str(value)) for tag, value in DATA.iloc[0].items())
        wanted = pytest.approx(model.score(DATA.iloc[:1])["score"].item())
        until(lambda: any(row["score"] == wanted for row in rows_of(running.lines)))
    assert running.lines[0]["time"].endswith("+00:00")


def test_a_broker_that_stops_is_unknown_and_events_wait_for_it(model, mosquitto, tmp_path, monkeypatch):
    monkeypatch.setattr(watch, "GRACE", 0.2)
    broker, heard = mosquitto(tmp_path), []
    texts = [("plant", text) for text in as_json(DATA)]

    running = Running(model, f"{broker.url}/plant", publish=f"{broker.url}/events", state=tmp_path / "state")
    broker.__enter__()
    try:
        with broker.client(name="listener") as client:
            answers = []
            client.on_subscribe = lambda *_: answers.append(1)
            client.subscribe("events", 1)
            until(lambda: answers)
        with running:
            running.noted("Listening")
            broker.send(texts[:30])
            running.scored(30)
            broker.__exit__()
            until(lambda: [line for line in events_of(running.lines, "opened") if line.get("silence")])
            assert running.watch.judge.latest["status"] == "unknown"
            broker.__enter__()
            broker.send(texts[30:])
            running.scored(300)
            events = [line for line in running.lines if "event" in line]

            def listen(client):
                client.on_message = lambda _, __, message: heard.append(json.loads(message.payload))

            with broker.client(listen, "listener"):
                until(lambda: all(json.loads(json.dumps(line)) in heard for line in events), "the events")
    finally:
        broker.__exit__()
    assert_as_monitor(running.lines, model, DATA, ids=False)
    assert [line["event"] for line in events if line.get("silence")] == ["opened", "diagnosed", "closed"]


@pytest.fixture
def guarded(mosquitto, tmp_path, certify, monkeypatch):
    """Makes a broker with TLS and a password, whose certificate is for this address."""

    def make(address="127.0.0.1"):
        certificate, key = certify("broker", address)
        subprocess.run(["mosquitto_passwd", "-c", "-b", tmp_path / "users", "watcher", SECRET], check=True)
        broker = mosquitto(tmp_path, f"certfile {certificate}", f"keyfile {key}", f"password_file {tmp_path}/users")
        return broker, f"mqtts://127.0.0.1:{broker.port}/plant", certificate

    (tmp_path / "secret").write_text(f"{SECRET}\n")
    monkeypatch.setenv("FDFRAME_USER", "watcher")
    monkeypatch.setenv("FDFRAME_PASSWORD_FILE", str(tmp_path / "secret"))
    return make


def test_tls_and_a_password_which_is_never_shown(model, guarded, tmp_path):
    broker, url, ca = guarded()

    def log_in(client):
        client.tls_set(ca)
        client.username_pw_set("watcher", SECRET)

    with broker, Running(model, url, {"source": {"ca": ca}}, f"{url}s", state=tmp_path / "state") as running:
        running.noted("Listening")
        broker.send([("plant", SECRET), *(("plant", text) for text in as_json(DATA))], prepare=log_in)
        running.scored(300)
        until(lambda: running.watch.judge.kinds.total() and not running.watch.waiting())
        running.watch.tally.note(f"a library says {SECRET}")
    assert_as_monitor(running.lines, model, DATA)
    assert SECRET not in f"{running.notes} {running.lines} {(tmp_path / 'state').read_bytes()}"


@pytest.mark.parametrize("wrong", ["authority", "name", "password"])
def test_a_wrong_certificate_or_password_gets_no_connection(model, guarded, tmp_path, wrong):
    broker, url, ca = guarded("127.0.0.2" if wrong == "name" else "127.0.0.1")
    if wrong == "password":
        (tmp_path / "secret").write_text("another")
    with broker, Running(model, url, {} if wrong == "authority" else {"source": {"ca": ca}}) as running:
        running.noted("Not authorized" if wrong == "password" else "CERTIFICATE_VERIFY_FAILED", times=2)
    assert not any("Listening" in note for note in running.notes)


@pytest.mark.parametrize("url", [f"mqtt://me:{SECRET}@127.0.0.1/a", f"mqtt://me:{SECRET}/#@127.0.0.1/a"])
def test_a_password_in_a_url_is_refused_and_not_echoed(cli, model_file, url):
    output = cli("watch", model_file, "--source", url, status=2).output
    assert "FDFRAME_PASSWORD" in output and SECRET not in output


def test_a_password_does_not_leave_the_machine_unencrypted():
    """``prepare`` only reads the URL: no socket is opened."""
    link = Link("mqtt://broker.invalid/plant", "me", SECRET)
    with pytest.raises(RecipeError, match="use mqtts"):
        Mqtt().prepare(link)
    assert SECRET not in repr(link)
