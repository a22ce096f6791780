"""Live sources for ``fdframe watch``."""

from fdframe.plugin import hookimpl
from fdframe_plugins.feeds.mqtt import Mqtt, SecureMqtt
from fdframe_plugins.feeds.opcua import OpcUa
from fdframe_plugins.feeds.text import GrowingFile, StandardInput


@hookimpl
def fdframe_sources() -> dict[str, type]:
    return {"stdin": StandardInput, "file": GrowingFile, "mqtt": Mqtt, "mqtts": SecureMqtt, "opc-tcp": OpcUa}
