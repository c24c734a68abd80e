"""Prometheus metrics."""

import os
from collections.abc import Iterator
from contextlib import suppress

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from partita.errors import Unavailable
from partita.jobs import Runtime

BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        self._requests = Counter(
            "partita_http_requests", "Requests answered.", ("method", "route", "status"), registry=registry
        )
        self._durations = Histogram(
            "partita_http_request_duration_seconds",
            "Time to answer.",
            ("method", "route"),
            buckets=BUCKETS,
            registry=registry,
        )
        ProcessCollector(registry=registry)
        # Finding a series by its labels costs more than updating it.
        self._series: dict[tuple[str, str, int], tuple[Counter, Histogram]] = {}

    def count(self, method: str, route: str, status: int, seconds: float) -> None:
        series = self._series.get((method, route, status))
        if series is None:
            series = self._requests.labels(method, route, status), self._durations.labels(method, route)
            self._series[method, route, status] = series
        series[0].inc()
        series[1].observe(seconds)

    def render(self, runtime: Runtime) -> bytes:
        """The text format. With several workers, requests are summed over all of them. Blocks."""
        shared = "PROMETHEUS_MULTIPROC_DIR" in os.environ
        requests = MultiProcessCollector(None) if shared else self._registry
        return generate_latest(requests) + generate_latest(_Gauges(runtime))


class _Gauges(Collector):
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def collect(self) -> Iterator[GaugeMetricFamily]:
        runtime = self._runtime
        for name, meaning, value in (
            ("ready", "1 once the kernels are compiled.", runtime.ready),
            ("store_reachable", "1 while the database answers.", runtime.store_reachable),
            ("work_in_progress", "Requests that are computing or waiting for memory.", len(runtime.runner.working)),
            ("work_waiting", "Requests and jobs that are waiting for memory.", runtime.budget.waiting),
            ("memory_reserved_bytes", "Memory granted to work in progress.", runtime.budget.reserved),
            ("memory_budget_bytes", "Memory that can be granted.", runtime.budget.capacity),
            ("cache_bytes", "Models and datasets held in memory.", runtime.store.cache.nbytes),
        ):
            yield GaugeMetricFamily(f"partita_{name}", meaning, value)
        jobs = GaugeMetricFamily("partita_jobs", "Jobs in the store.", labels=["status"])
        with suppress(Unavailable):
            for status, count in runtime.store.jobs.counts().items() if runtime.store_reachable else ():
                jobs.add_metric([status], count)
        yield jobs
