import asyncio
import threading
from datetime import UTC, timedelta

import pandas as pd
from asyncua import Server, ua
from asyncua.common.callback import CallbackType
from asyncua.crypto.permission_rules import User, UserRole

from fdframe.live import watch
from tests.live.rig import PATIENCE, Running, assert_as_monitor, events_of, faulty, free_port, until

DATA = faulty().tz_localize(UTC)
TAGS = {f"nsu=urn:plant;s={tag}" if tag == "t0" else f"ns=2;s={tag}": tag for tag in DATA}


class Plant:
    """An asyncua server in a thread. It can stop listening and start again."""

    def __init__(self, first_row, security=None):
        self.url, self.writes = f"opc.tcp://127.0.0.1:{free_port()}", []
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._do(self._build(security))
        self.write(first_row)

    def _do(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(PATIENCE)

    async def _build(self, security):
        self._server = server = Server(user_manager=self if security else None)
        await server.init()
        server.set_endpoint(self.url)
        kinds = ua.SecurityPolicyType
        server.set_security_policy([kinds.Basic256Sha256_SignAndEncrypt if security else kinds.NoSecurity])
        if security:
            await server.load_certificate(security[0])
            await server.load_private_key(security[1])
        space = await server.register_namespace("urn:plant")
        self._nodes = {tag: await server.nodes.objects.add_variable(f"ns={space};s={tag}", tag, 0.0) for tag in DATA}
        server.subscribe_server_callback(CallbackType.PreWrite, self._written)

    def _written(self, event, _):
        if event.is_external:
            self.writes.append(event)

    def get_user(self, _, username=None, password=None, certificate=None):
        return User(UserRole.User) if (username, password) == ("watcher", "open sesame") else None

    def write(self, rows):
        """A missing cell is sent as a plausible number whose status is bad or uncertain."""

        async def send():
            for at, row in rows.iterrows():
                for tag, value in row.items():
                    trouble = (
                        ua.StatusCodes.BadSensorFailure if at.minute % 2 else ua.StatusCodes.UncertainLastUsableValue
                    )
                    value, code = (230.0 + at.minute, trouble) if pd.isna(value) else (value, ua.StatusCodes.Good)
                    sample = ua.DataValue(ua.Variant(value), ua.StatusCode(code), SourceTimestamp=at.to_pydatetime())
                    await self._server.write_attribute_value(self._nodes[tag].nodeid, sample)

        self._do(send())

    def __enter__(self):
        self._do(self._server.start())
        return self

    def __exit__(self, *_):
        self._do(self._server.stop())


def test_source_times_and_status_codes_across_a_restart_and_an_outage(model, tmp_path, monkeypatch):
    monkeypatch.setattr(watch, "GRACE", 0.2)
    plant = Plant(DATA.iloc[:1])
    plan = {"source": plant.url, "tag_map": {"tags": TAGS}, "state": tmp_path / "state"}
    second = Running(model, **plan)
    with plant:
        with Running(model, **plan) as first:
            first.scored(1)
            plant.write(DATA.iloc[1:60])
            first.scored(60)
        second.__enter__()
        second.noted("Listening")
        until(lambda: second.watch.intake.values == 8)
        plant.write(DATA.iloc[60:170])
        second.scored(110)
    try:
        until(lambda: [line for line in events_of(second.lines, "opened") if line.get("silence")])
        assert second.watch.judge.latest["status"] == "unknown"
        plant.write(DATA.iloc[170:181])
        with plant:
            second.scored(111)
            plant.write(DATA.iloc[181:])
            second.scored(230)
    finally:
        second.__exit__()
    assert_as_monitor(first.lines + second.lines, model, DATA.drop(DATA.index[170:180]), ids=False)
    assert [line for line in events_of(second.lines, "closed") if line.get("silence")]
    assert not plant.writes


def test_a_secure_channel_checks_the_server_and_an_old_value_still_holds(models, certify, monkeypatch):
    monkeypatch.setenv("FDFRAME_USER", "watcher")
    monkeypatch.setenv("FDFRAME_PASSWORD", "open sesame")
    model, server, (certificate, key) = models("pca")[0], certify("server"), certify("client")
    settings = {"certificate": certificate, "key": key, "server_certificate": server[0]}
    data = DATA.iloc[:3].assign(t0=DATA.t0.iloc[0])
    plant = Plant(data.iloc[:1, 1:], server)
    plant.write(data.iloc[:1, :1].shift(freq=-timedelta(400)))
    with plant:
        with Running(model, plant.url, {"tags": TAGS, "source": settings}, wait=1) as running:
            running.scored(1)
        assert_as_monitor(running.lines, model, data.iloc[:1])
        monkeypatch.setattr("fdframe_plugins.feeds.opcua.PATIENCE", 1)  # The server cannot even read the greeting.
        impostor = settings | {"server_certificate": certify("other")[0]}
        with Running(model, plant.url, {"tags": TAGS, "source": impostor}) as running:
            running.noted("trying again")
        assert not running.watch.intake.values
