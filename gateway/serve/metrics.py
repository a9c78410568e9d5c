"""`/metrics`, for Prometheus. Labels are configured servers' names and fixed words, so peers cannot add series."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import get_args

import psutil
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import Response

from gateway.auth.door import SCRAPE_PATIENCE
from gateway.policy.schema import GuardId
from gateway.relay.context import Services
from gateway.relay.tally import BUCKETS
from gateway.serve.fleet import Fleet
from gateway.serve.sessions import Connected
from gateway.store import StoreError, Transaction

_WAITING = "SELECT COUNT(*) FROM approvals WHERE state = 'waiting' AND expires > ?"
_WITHHELD = "SELECT server, COUNT(*) FROM pins WHERE state = 'pending' GROUP BY server"

Series = Mapping[tuple[str, ...], float]


@dataclass
class _Snapshot(Collector):
    families: list[Metric]

    def collect(self) -> list[Metric]:
        return self.families


class Metrics:
    def __init__(self, services: Services, fleet: Fleet, connected: Connected) -> None:
        self.refusals: Counter[int] = Counter()
        self.failed_polls = 0
        self._services = services
        self._fleet = fleet
        self._connected = connected

    async def scrape(self, request: Request) -> Response:
        families = [*await self._stored(), *self._counted(), self._durations(), *self._current()]
        headers = {"content-type": CONTENT_TYPE_PLAIN_0_0_4, "cache-control": "no-store"}
        return Response(generate_latest(_Snapshot(families)), headers=headers)

    async def _stored(self) -> list[Metric]:
        up = "store_up", "Whether the store answered this scrape."
        try:
            waiting, withheld = await asyncio.wait_for(self._services.store.read(_backlog), SCRAPE_PATIENCE)
        except (StoreError, TimeoutError):
            self.failed_polls += 1
            return [_gauge(*up, {(): 0})]
        by_server: Series = {(name,): withheld.get(name, 0) for name in self._fleet.pools}
        return [
            _gauge(*up, {(): 1}),
            _gauge("approvals_waiting", "Requests in the store that wait for a person.", {(): waiting}),
            _gauge("definitions_withheld", "Definitions in the store that wait for review.", by_server, "server"),
        ]

    def _counted(self) -> Iterator[Metric]:
        tallies = self._services.tallies.items()
        series: Series = {(name, *key): n for name, tally in tallies for key, n in tally.calls.items()}
        yield _counter("calls", "Decisions on calls.", series, "server", "decision", "effect")
        series = {(name, key): n for name, tally in tallies for key, n in tally.outcomes.items()}
        yield _counter("outcomes", "How forwarded calls ended.", series, "server", "outcome")
        guards = get_args(GuardId)
        series = {(name, *key): n for name, tally in tallies for key, n in tally.objections.items() if key[0] in guards}
        yield _counter("guard_decisions", "Calls that a guard objected to.", series, "server", "guard", "decision")
        series = {(name, key): n for name, tally in tallies for key, n in tally.results.items()}
        yield _counter("results", "Texts from servers with instructions or secrets.", series, "server", "finding")
        series = {(str(status),): n for status, n in self.refusals.items()}
        yield _counter("door_refusals", "Requests refused before any route.", series, "status")
        series = {("call",): sum(tally.store_failures for _, tally in tallies), ("poll",): self.failed_polls}
        yield _counter("store_failures", "Calls and polls that the store failed.", series, "during")

    def _durations(self) -> Metric:
        family = HistogramMetricFamily(
            "gatepost_call_duration_seconds", "From forwarding a call to its response.", labels=["server"]
        )
        for name, tally in self._services.tallies.items():
            buckets = zip([*map(str, BUCKETS), "+Inf"], accumulate(tally.durations), strict=True)
            family.add_metric([name], list(buckets), tally.seconds)
        return family

    def _current(self) -> Iterator[Metric]:
        yield _gauge("sessions", "Open client sessions.", {(): len(self._connected.sessions)})
        yield _gauge("streams", "Open responses.", {(): len(self._connected.streams)})
        running: Series = {(name,): pool.running for name, pool in self._fleet.pools.items()}
        yield _gauge("children", "Running processes of a server, or connections to a remote one.", running, "server")
        memory = psutil.Process().memory_info().rss
        yield GaugeMetricFamily("process_resident_memory_bytes", "The gateway's memory, without children.", memory)


def _backlog(tx: Transaction) -> tuple[int, dict[str, int]]:
    return tx.execute(_WAITING, (time.time(),)).fetchone()[0], dict(tx.execute(_WITHHELD).fetchall())


def _counter(name: str, meaning: str, series: Series, *labels: str) -> Metric:
    return _filled(CounterMetricFamily(f"gatepost_{name}", meaning, labels=labels), series)


def _gauge(name: str, meaning: str, series: Series, *labels: str) -> Metric:
    return _filled(GaugeMetricFamily(f"gatepost_{name}", meaning, labels=labels), series)


def _filled(family: CounterMetricFamily | GaugeMetricFamily, series: Series) -> Metric:
    for labels, value in series.items():
        family.add_metric(labels, value)
    return family
