"""The figures that `GET /metrics` gives to Prometheus."""

import time
from collections.abc import Iterator
from http import HTTPMethod

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .follower import Follower

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class ArchiveFigures:
    def __init__(self, follower: Follower) -> None:
        self._follower = follower

    def collect(self) -> Iterator[GaugeMetricFamily]:
        status = self._follower.status()
        pages = GaugeMetricFamily("samehand_pages", "Pages by result.", labels=["result"])
        for result in ("indexed", "skipped", "failed", "removed"):
            pages.add_metric([result], getattr(status, result))
        recall = GaugeMetricFamily(
            "samehand_index_recall", "As measured when the index was built.", labels=["metric"]
        )
        for metric, index in status.indexes.items():
            recall.add_metric([metric], index.recall)
        lag = time.monotonic() - self._follower.followed_at
        replicas = self._follower.replicas()
        yield from (pages, recall)
        yield GaugeMetricFamily("samehand_replicas", "Of the partition with fewest.", replicas)
        yield GaugeMetricFamily("samehand_lag_seconds", "Since the index had every page.", lag)


def registry_of(follower: Follower) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(ArchiveFigures(follower))
    ProcessCollector(registry=registry)
    return registry


class Counting:
    """Labels come from closed sets, so that no caller can make them grow."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app, labels = app, ["method", "route"]
        self._requests = Counter(
            "samehand_requests", "Requests answered.", [*labels, "status"], registry=registry
        )
        self._seconds = Histogram(
            "samehand_request_seconds", "Their time.", labels, registry=registry, buckets=_SECONDS
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start, status = time.perf_counter(), 500

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, noting)
        finally:
            method = scope["method"] if scope.get("method") in HTTPMethod.__members__ else "other"
            route = getattr(scope.get("route"), "path", "none")
            self._requests.labels(method, route, status).inc()
            self._seconds.labels(method, route).observe(time.perf_counter() - start)
