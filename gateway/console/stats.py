"""How the tools are used."""

import time
from datetime import date, datetime, timedelta

from starlette.requests import Request
from starlette.responses import Response

from gateway.audit.query import Filter
from gateway.console.charts import Bar, BarChart, Series
from gateway.console.render import link, page
from gateway.store import Store
from gateway.surface.stats.report import Report, report
from gateway.surface.stats.words import HEADINGS, cells
from gateway.text import shorten

_PERIODS = {"7": 7, "30": 30, "90": 90}
_BUSIEST = 30


class Stats:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def listing(self, request: Request) -> Response:
        length = _PERIODS.get(request.query_params.get("days", ""), 30)
        days = [date.fromtimestamp(time.time()) - timedelta(age) for age in reversed(range(length))]
        wanted = Filter(since=datetime.fromisoformat(days[0].isoformat()).timestamp())
        found = await self._store.browse(lambda tx: report(tx, wanted))
        charts = [_calls(request, found), _prompts(request, found, days)]
        return page(
            request, "stats.html", report=found, charts=charts, days=length, periods=_PERIODS.values(),
            headings=HEADINGS, cells=cells,
        )  # fmt: skip


def _calls(request: Request, found: Report) -> BarChart:
    tools = found.used[:_BUSIEST]
    bars = [
        Bar(
            f"{tool.server}: {tool.tool}",
            [max(tool.calls - tool.errors - tool.denied, 0), tool.denied, tool.errors],
            link(request, "log", server=tool.server, tool=tool.tool),
        )
        for tool in tools
    ]
    series = [Series("Other calls", "good"), Series("Denied", "warn"), Series("Failed", "bad")]
    most, least = (shorten(tools[end].tool, 24) if tools else "" for end in (0, -1))
    return BarChart("Calls of the busiest tools", series, bars, (most, "", least))


def _prompts(request: Request, found: Report, days: list[date]) -> BarChart:
    counts = {day.day: [day.approved, day.prompts - day.approved] for day in found.days}
    bars = [
        Bar(
            str(day),
            counts.get(str(day), [0, 0]),
            link(request, "log", decision="confirm", since=day, until=day + timedelta(1)),
        )
        for day in days
    ]
    series = [Series("Approved", "good"), Series("Not approved", "warn")]
    return BarChart("Prompts per day", series, bars, (str(days[0]), "", "today"))
