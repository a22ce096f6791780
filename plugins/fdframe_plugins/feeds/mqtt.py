"""MQTT at QoS 1, in a persistent session. A message is acknowledged only once the watch has saved it."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, ClassVar, Literal
from urllib.parse import unquote

import attrs

from fdframe.plugin import Feed, Link, RecipeError, listing, setting
from fdframe_plugins.feeds.extras import require

if TYPE_CHECKING:
    import ssl

    from paho.mqtt.client import Client

PATIENCE = 30
"""Seconds in which a broker must answer."""
IN_FLIGHT = 65_535
"""The most that MQTT 5 allows. Acknowledgements wait for the state file, and a narrow window would stall the feed."""
NARROWEST, STALL = 10, 0.1
"""The fewest messages, and the seconds without another, that suggest a full window."""
LONGEST_PACKET = 1 << 20


@attrs.frozen
class Mqtt:
    """Values or rows from an MQTT broker, without encryption. It can also publish events."""

    PORT: ClassVar[int] = 1883

    version: Literal[5, "3.1.1"] = setting(5, "The protocol's version.")
    keepalive: int = setting(15, "Seconds between signs of life.", at_least=5, at_most=65_535)
    session: int = setting(
        7 * 86_400,
        "Seconds for which the broker keeps messages for a watch with a state file.",
        at_least=0,
        below=2**32,
    )
    plain_password: bool = setting(False, "Whether a password may cross the network unencrypted.")

    def prepare(self, link: Link) -> None:
        require("paho", "mqtt", link)
        if self._tls() is None and not self.plain_password:
            link.keep_secret("use mqtts://")
        if not (topics := _topics(link)):
            raise RecipeError(
                f"the URL names no topic; write it like {link.parts.scheme}://host/plant/#, or give --map"
            )
        for topic in topics:
            levels = topic.split("/")
            if "#" in levels[:-1] or any(len(level) > 1 and {"#", "+"} & set(level) for level in levels):
                raise RecipeError(f'"{topic}" is no topic filter; + stands for a whole level, and # for all the rest')

    def listen(self, link: Link, feed: Feed, /) -> None:
        topics, answers = _topics(link), list[Any]()
        receipts = _Receipts(feed)

        def on_message(_: Any, __: Any, message: Any) -> None:
            number = feed.message(message.topic, message.payload, bool(message.retain))
            if message.qos:
                receipts.add(number if link.lasting else 0, message.mid)

        with self._connected(link, link.name, self.session if link.lasting else 300, on_message) as client:
            client.on_subscribe = lambda _, __, ___, codes, ____: answers.extend(codes)
            client.subscribe([(topic, 1) for topic in topics])
            _until(client, lambda: bool(answers))
            refused = [topic for topic, code in zip(topics, answers, strict=True) if code.is_failure]
            if len(refused) == len(topics):
                raise ConnectionError(f"the broker refuses the topics {listing(refused)}")
            if refused:
                feed.complain("lost", f"the broker refuses the topics {listing(refused)}")
            feed.connected()
            while not feed.stopping():
                _turn(client, 0.001 if receipts.is_hurried else 0.05)
                receipts.send(client)
            receipts.send(client)

    def publish(self, link: Link, messages: Sequence[bytes], /) -> None:
        with self._connected(link, f"{link.name}e", 0, None) as client:
            answers: list[Any] = []
            client.on_publish = lambda _, __, ___, code, ____: answers.append(code)
            for message in messages:
                client.publish(_topics(link)[0], message, qos=1)
            _until(client, lambda: len(answers) == len(messages))
            for code in answers:
                if code.is_failure:
                    raise ConnectionError(f"the broker refuses the event: {code}")

    def _tls(self) -> ssl.SSLContext | None:
        return None

    @contextmanager
    def _connected(self, link: Link, name: str, expiry: int, on_message: Any) -> Iterator[Client]:
        from paho.mqtt import client as paho
        from paho.mqtt.enums import CallbackAPIVersion
        from paho.mqtt.packettypes import PacketTypes
        from paho.mqtt.properties import Properties

        options: dict[str, Any] = {}
        if self.version == 5:
            client = paho.Client(CallbackAPIVersion.VERSION2, name, protocol=paho.MQTTv5, manual_ack=True)
            properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            properties.SessionExpiryInterval, properties.ReceiveMaximum = expiry, IN_FLIGHT
            properties.MaximumPacketSize = LONGEST_PACKET
            options = {"clean_start": not expiry, "properties": properties}
        else:  # Such a session never expires, so only a watch that will come back may leave one.
            client = paho.Client(CallbackAPIVersion.VERSION2, name, not (expiry and link.lasting), manual_ack=True)
        if link.user is not None:
            client.username_pw_set(link.user, link.password)
        if tls := self._tls():
            client.tls_set_context(tls)
        answers: list[Any] = []
        client.on_connect, client.on_message = lambda _, __, ___, code, ____: answers.append(code), on_message
        try:
            client.connect(link.parts.hostname or "", link.parts.port or self.PORT, self.keepalive, **options)
            try:
                _until(client, lambda: bool(answers))
            finally:
                if answers and answers[0].is_failure:
                    raise ConnectionError(f"the broker refuses the connection: {answers[0]}")
            yield client
        finally:
            client.disconnect()


@attrs.frozen
class SecureMqtt(Mqtt):
    """Values or rows from an MQTT broker over TLS. The broker's certificate and name are always checked."""

    PORT: ClassVar[int] = 8883

    ca: str | None = setting(None, "A PEM file of the authorities to trust, in place of the system's.")
    certificate: str | None = setting(None, "A PEM file with this client's certificate, if the broker wants one.")
    key: str | None = setting(None, "A PEM file with its private key, not encrypted.")

    def _tls(self) -> ssl.SSLContext:
        import ssl

        try:
            context = ssl.create_default_context(cafile=self.ca)
            if self.certificate:
                context.load_cert_chain(self.certificate, self.key, password="")
        except OSError as error:
            files = listing(filter(None, [self.ca, self.certificate, self.key]))
            raise RecipeError(f"cannot use {files} for TLS: {error.strerror}; give PEM files") from None
        return context


class _Receipts:
    """The acknowledgements that wait for the state file.

    Some brokers let only a few messages await theirs, and do not say how few. So the count at which the feed stalls
    is taken for that window, until more come, and a full window has the state saved at once.
    """

    def __init__(self, feed: Feed) -> None:
        self._feed, self._window, self._heard, self.is_hurried = feed, 0, 0.0, False
        self._waiting: deque[tuple[int, int]] = deque()

    def add(self, number: int, packet: int) -> None:
        self._waiting.append((number, packet))
        self._heard = time.monotonic()

    def send(self, client: Client) -> None:
        while self._waiting and self._waiting[0][0] <= self._feed.saved:
            client.ack(self._waiting.popleft()[1], 1)
            self.is_hurried = False
        count = len(self._waiting)
        if count > self._window:
            self._window = count if count >= NARROWEST and time.monotonic() - self._heard > STALL else 0
        if count and count == self._window and not self.is_hurried:
            self.is_hurried = True
            self._feed.hurry()


def _topics(link: Link) -> list[str]:
    """The URL's topic filter, or else the map's topics."""
    path = unquote(link.parts.path[1:])
    return [path] if path else list(link.tags)


def _turn(client: Client, wait: float = 0.05) -> None:
    if code := client.loop(wait):
        from paho.mqtt.client import error_string

        raise ConnectionError(error_string(code))


def _until(client: Client, done: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not done():
        if time.monotonic() > deadline:
            raise TimeoutError(f"the broker gave no answer in {PATIENCE} s")
        _turn(client)
