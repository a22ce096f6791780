"""An OPC UA subscription. Nothing here writes a node or calls a method."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal

import attrs

from fdframe.plugin import Feed, Link, RecipeError, setting
from fdframe_plugins.feeds.extras import require

if TYPE_CHECKING:
    from asyncua.client.client import Client

PATIENCE = 10
"""Seconds in which a server must answer."""
OVERFLOW = 0x480
"""The bits of a status code which say that the server's queue for the node ran over."""


@attrs.frozen
class OpcUa:
    """Values from an OPC UA server, with their source times. One that is bad or uncertain is missing."""

    interval: float = setting(0.25, "Seconds between the server's samples and reports.", above=0, at_most=3600)
    queue: int = setting(
        1000, "How many changes of a node the server keeps between reports.", at_least=1, at_most=10**5
    )
    server_certificate: str | None = setting(None, "The server's certificate. With it, all is signed and encrypted.")
    certificate: str | None = setting(None, "This client's certificate, which the server must trust.")
    key: str | None = setting(None, "Its private key, not encrypted.")
    policy: Literal["Basic256Sha256", "Aes128Sha256RsaOaep", "Aes256Sha256RsaPss"] = setting(
        "Basic256Sha256", "The security policy."
    )
    plain_password: bool = setting(False, "Whether a password may go to a server whose certificate is not checked.")

    def check(self, _: object) -> None:
        if len({bool(file) for file in (self.server_certificate, self.certificate, self.key)}) > 1:
            raise RecipeError("a secure channel needs server_certificate, certificate and key; give all three")

    def prepare(self, link: Link) -> None:
        require("asyncua", "opcua", link, self.server_certificate, self.certificate, self.key)
        from asyncua import ua

        if not self.server_certificate and not self.plain_password:
            link.keep_secret("give server_certificate, certificate and key")
        if not link.tags:
            raise RecipeError('OPC UA needs the node of each tag; give --map a file like tags: {"ns=2;s=FI1": flow}')
        for address in link.tags:
            try:
                ua.NodeId.from_string(address.partition(";")[2] if address.startswith("nsu=") else address)
            except (ua.UaError, ValueError):  # type: ignore[attr-defined]
                raise RecipeError(f'"{address}" is no node id; write it like ns=2;s=FI1 or nsu=URI;i=7') from None

    def listen(self, link: Link, feed: Feed, /) -> None:
        import asyncio
        import logging

        logging.getLogger("asyncua").setLevel(logging.CRITICAL + 1)  # The watch reports each failure, once.
        asyncio.run(self._listen(link, feed))

    async def _listen(self, link: Link, feed: Feed) -> None:
        import asyncio

        from asyncua import ua

        client = await self._client(link)
        await client.connect()
        try:
            namespaces = await client.get_namespace_array()
            nodes = {address: client.get_node(_resolved(address, namespaces)) for address in link.tags}
            handler = _Handler(feed, {node.nodeid: address for address, node in nodes.items()})
            subscription = await client.create_subscription(1000 * self.interval, handler)
            answers = await subscription.subscribe_data_change(
                list(nodes.values()), queuesize=self.queue, sampling_interval=ua.Double(1000 * self.interval)
            )
            refused = {at: one.name for at, one in zip(nodes, answers, strict=True) if isinstance(one, ua.StatusCode)}
            if len(refused) == len(nodes):
                raise ConnectionError(f"the server refuses every node: {next(iter(refused.values()))}")
            for address, why in refused.items():
                feed.complain("lost", f"the server refuses the node {address}: {why}")
            feed.connected()
            while not feed.stopping():
                await asyncio.sleep(0.1)
                await client.check_connection()
                if handler.ended:
                    raise ConnectionError(f"the server ended the subscription: {handler.ended}")
        finally:
            with suppress(Exception):
                await client.disconnect()

    async def _client(self, link: Link) -> Client:
        from asyncua.client.client import Client
        from asyncua.crypto import security_policies, uacrypto
        from cryptography import x509

        client = Client(link.url, timeout=PATIENCE, watchdog_intervall=PATIENCE / 2)
        client.name = client.description = "fdframe"
        client.session_timeout = 60_000  # Servers allow few sessions, and a killed watch leaves its own behind.
        if link.user is not None:
            client.set_user(link.user)
        if link.password is not None:
            client.set_password(link.password)
        if self.certificate and self.key:
            own = await uacrypto.load_certificate(self.certificate)
            names = own.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
            client.application_uri = names.get_values_for_type(x509.UniformResourceIdentifier)[0]
            policy = getattr(security_policies, f"SecurityPolicy{self.policy}")
            await client.set_security(policy, self.certificate, self.key, server_certificate=self.server_certificate)
        return client


def _resolved(address: str, namespaces: list[str]) -> str:
    """A namespace's index may change when the server restarts, but its URI does not."""
    if not address.startswith("nsu="):
        return address
    uri, _, rest = address[4:].partition(";")
    if uri not in namespaces:
        raise ConnectionError(f"the server has no namespace {uri}")
    return f"ns={namespaces.index(uri)};{rest}"


class _Handler:
    def __init__(self, feed: Feed, addresses: dict[Any, str]) -> None:
        self._feed, self._addresses, self._heard = feed, addresses, set[str]()
        self.ended = ""

    def datachange_notification(self, node: Any, value: Any, data: Any) -> None:
        address, sample = self._addresses[node.nodeid], data.monitored_item.Value
        code = 0 if sample.StatusCode is None else sample.StatusCode.value
        if code & OVERFLOW == OVERFLOW:
            self._feed.complain("lost", f"the server dropped changes of {address}; raise the setting queue")
        # A time of 1601 is OPC UA's way to give none.
        times = [time for time in (sample.SourceTimestamp, sample.ServerTimestamp) if time and time.year > 1601]
        is_good = code >> 30 == 0
        self._feed.value(address, value if is_good else None, next(iter(times), None), address not in self._heard)
        self._heard.add(address)

    def status_change_notification(self, status: Any) -> None:
        self.ended = status.Status.name
