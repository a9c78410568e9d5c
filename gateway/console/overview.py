"""The two panels that have to read much of the log. Pages load without them, and fetch them afterwards."""

import asyncio
import time
from collections import Counter
from functools import partial
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response

from gateway.audit.query import count_decisions, last_seq
from gateway.audit.record import iso_time
from gateway.audit.verify import Verdict, verify
from gateway.console.charts import Bar, BarChart, Series
from gateway.console.forms import see_other
from gateway.console.render import link, page
from gateway.store import Store

_HOUR = 3600
# Hours in a bar, bars, and the axis.
_PERIODS = {
    "day": (1, 24, ("24 hours ago", "12 hours ago", "now")),
    "week": (6, 28, ("7 days ago", "", "now")),
    "month": (24, 30, ("30 days ago", "15 days ago", "now")),
}
_LONGEST = max(hours * bars for hours, bars, _ in _PERIODS.values())
_SERIES = {"allow": Series("Allowed", "good"), "confirm": Series("Held", "warn"), "deny": Series("Denied", "bad")}
# A verdict is kept this many times as long as it took, so a small log is checked afresh and a large one seldom.
_KEPT_FOR = 100


class DecisionChart:
    """Keeps a count for each hour, so that a record is read once."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._counts: Counter[tuple[int, str]] = Counter()
        self._through = 0
        self._counting = asyncio.Lock()

    async def _catch_up(self, oldest: int) -> None:
        async with self._counting:
            head = await self._store.read(last_seq)
            count = partial(count_decisions, since=oldest * _HOUR, after=self._through, through=head)
            for hour, decision, calls in await self._store.browse(count):
                self._counts[hour, decision] += calls
            self._counts = Counter({key: calls for key, calls in self._counts.items() if key[0] >= oldest})
            self._through = head

    async def fragment(self, request: Request) -> Response:
        hours, count, axis = _PERIODS.get(request.query_params.get("period", ""), _PERIODS["day"])
        end = int(time.time() // _HOUR) + 1
        await self._catch_up(end - _LONGEST)
        bars = []
        for start in range(end - hours * count, end, hours):
            since, until = (iso_time(hour * _HOUR)[:16] for hour in (start, start + hours))
            values = [sum(self._counts[hour, name] for hour in range(start, start + hours)) for name in _SERIES]
            href = link(request, "log", kind="call", since=f"{since}Z", until=f"{until}Z")
            bars.append(Bar(f"From {since.replace('T', ' ')} UTC", values, href))
        return page(request, "decisions.html", chart=BarChart("Decisions on calls", [*_SERIES.values()], bars, axis))


class Verification:
    """One run at a time, whose verdict all readers share."""

    def __init__(self, store: Store, home: Path) -> None:
        self._store, self._home = store, home
        self._run: asyncio.Task[Verdict] | None = None
        self._started = self._stale_at = 0.0

    async def _verify(self) -> Verdict:
        self._started = time.time()
        verdict = await verify(self._store, self._home)
        self._stale_at = time.time() + _KEPT_FOR * (time.time() - self._started)
        return verdict

    async def fragment(self, request: Request) -> Response:
        if self._run is None or (self._run.done() and time.time() >= self._stale_at):
            self._run = asyncio.create_task(self._verify())
        run = self._run
        await asyncio.wait([run], timeout=1)
        if not run.done():
            return page(request, "verification.html", 202, verdict=None)
        return page(request, "verification.html", verdict=run.result(), started=self._started)

    async def again(self, request: Request) -> Response:
        self._stale_at = 0.0
        return see_other(request, "log")
