"""Prometheus metrics at /metrics, and a health check at /health."""

import json
import logging
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from bestshot.config.site import Metrics
from bestshot.core.errors import require
from bestshot.core.listen import authority, listener
from bestshot.service.outcome import Outcome
from bestshot.store.store import Store

_GAUGES = {
    "up": ("camera_up", "1 while video arrives"),
    "substream_up": ("substream_up", "1 while the sub-stream is of use"),
    "lag": ("lag_seconds", "From a frame's arrival to its result"),
}
_COUNTERS = {
    "frames": ("frames", "Frames received"),
    "analysed": ("frames_analysed", "Frames searched for faces"),
    "skipped": ("frames_skipped", "Frames passed over under load"),
    "idle": ("frames_idle", "Frames not decoded, as the sub-stream showed no movement"),
    "damaged": ("frames_damaged", "Frames spoilt by lost data"),
    "reconnections": ("reconnections", "Connections after the first"),
}

log = logging.getLogger(__name__)


class _Collector:
    def __init__(self, store: Store, outcomes: Callable[[], Sequence[Outcome]]) -> None:
        self._store, self._outcomes = store, outcomes
        self._core = require("prometheus_client.core", "metrics")

    def collect(self) -> Iterator[Any]:
        gauge, counter = self._core.GaugeMetricFamily, self._core.CounterMetricFamily
        cameras = [outcome for outcome in self._outcomes() if outcome.status]
        for kind, metrics in ((gauge, _GAUGES), (counter, _COUNTERS)):
            for field, (name, meaning) in metrics.items():
                yield _family(kind, name, meaning, "source", {c.name: getattr(c.status, field) for c in cameras})
        visits = {outcome.name: outcome.visits for outcome in self._outcomes()}
        yield _family(counter, "shots", "Final shots", "source", visits)
        depths = {receiver: self._store.outbox.depth(receiver) for receiver in self._store.outbox.receivers}
        yield _family(gauge, "outbox_depth", "Events waiting", "receiver", {r: d.waiting for r, d in depths.items()})
        yield _family(
            gauge, "outbox_rejected", "Events set aside", "receiver", {r: d.rejected for r, d in depths.items()}
        )


def _family(kind: Any, name: str, meaning: str, label: str, values: Mapping[str, float | None]) -> Any:
    family = kind(f"bestshot_{name}", meaning, labels=[label])
    for text, value in values.items():
        if value is not None:
            family.add_metric([text], value)
    return family


@contextmanager
def serve_metrics(settings: Metrics, store: Store, outcomes: Callable[[], Sequence[Outcome]]) -> Iterator[None]:
    prometheus = require("prometheus_client", "metrics")
    registry = prometheus.CollectorRegistry()
    registry.register(_Collector(store, outcomes))
    prometheus.ProcessCollector(registry=registry)

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                self._answer(200, "text/plain; version=0.0.4; charset=utf-8", prometheus.generate_latest(registry))
            elif path == "/health":
                cameras = {outcome.name: outcome.status.up for outcome in outcomes() if outcome.status}
                storing = all(outcome.storing for outcome in outcomes())
                body = {"healthy": storing and all(cameras.values()), "storing": storing, "cameras": cameras}
                self._answer(200 if body["healthy"] else 503, "application/json", json.dumps(body).encode())
            else:
                self._answer(404, "text/plain", b"Try /metrics or /health\n")

        def _answer(self, status: int, kind: str, body: bytes) -> None:
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: Any) -> None:
            """Scrapes are not worth a line each."""

    with ThreadingHTTPServer(("", 0), Handler, bind_and_activate=False) as server:
        server.socket.close()
        server.socket = listener(settings.host, settings.port)
        threading.Thread(target=server.serve_forever, name="metrics", daemon=True).start()
        log.info("Metrics are at http://%s/metrics", authority(settings.host, server.socket.getsockname()[1]))
        try:
            yield
        finally:
            server.shutdown()
