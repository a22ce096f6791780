"""Prometheus metrics. Labels are fixed words, so neither a tag's name nor a secret can reach one."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from fdframe.errors import RecipeError

if TYPE_CHECKING:
    from fdframe.live.watch import Watch


@contextmanager
def served(address: str, watch: Watch) -> Iterator[None]:
    """``address`` is ``PORT``, for loopback, or ``HOST:PORT``."""
    from prometheus_client import CollectorRegistry, start_http_server

    host, _, port = address.rpartition(":")
    host = host.strip("[]") or "127.0.0.1"
    if not port.isdecimal() or int(port) > 65_535:
        raise RecipeError(f'--metrics cannot be "{address}"; give a port like 9464, or HOST:PORT')
    registry = CollectorRegistry()
    registry.register(_Collector(watch))
    try:
        server, _ = start_http_server(int(port), host, registry)
    except OSError as error:
        raise RecipeError(f"cannot serve metrics on {host}:{port}: {error.strerror}; choose another") from None
    watch.tally.note(f"Metrics are at http://{host}:{server.server_port}/metrics")
    try:
        yield
    finally:
        server.shutdown()
        server.server_close()


class _Collector:
    def __init__(self, watch: Watch) -> None:
        self._watch = watch

    def collect(self) -> Iterator[Any]:
        from prometheus_client.core import CounterMetricFamily as Total
        from prometheus_client.core import GaugeMetricFamily as Gauge

        def by(family: Any, name: str, doc: str, label: str, values: Mapping[str, float]) -> Any:
            metric = family(f"fdframe_{name}", doc, labels=[label])
            for word, value in list(values.items()):
                metric.add_metric([word], value)
            return metric

        watch, now = self._watch, time.monotonic()
        judge, latest, kinds = watch.judge, watch.judge.latest, list(watch.judge.open.values())
        score = math.nan if latest["score"] is None else latest["score"]
        status = {word: word == latest["status"] for word in judge.statuses}
        yield Gauge("fdframe_score", "The latest score. 1 is the limit.", score)
        yield by(Gauge, "status", "1 for the latest status.", "status", status)
        yield by(Gauge, "open_events", "Events under way.", "kind", {kind: kinds.count(kind) for kind in judge.kinds})
        yield by(Total, "rows", "Lines given for rows.", "status", judge.statuses)
        yield by(Total, "events", "Events opened.", "kind", judge.kinds)
        yield by(Total, "problems", "Trouble with the feed.", "problem", watch.tally.counts)
        yield Total("fdframe_values", "Values of the model's tags that arrived.", watch.intake.values)
        yield Gauge("fdframe_connected", "1 while the source works.", watch.inbox.is_connected)
        yield Gauge("fdframe_row_age_seconds", "Time since a row was scored.", now - watch.last_row)
        yield Gauge("fdframe_queue_bytes", "Input that waits to be read.", watch.inbox.size)
        yield Gauge("fdframe_unpublished_lines", "Lines of events that wait for the broker.", len(watch.waiting()))
