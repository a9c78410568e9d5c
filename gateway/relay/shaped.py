"""The outermost layer of an endpoint: search mode and the result budget. Real calls pass through to every check."""

import asyncio
import time
from collections.abc import Hashable
from typing import TYPE_CHECKING

from gateway.protocol.bridging import UNCACHED, without
from gateway.protocol.codec import Object, dumps, loads
from gateway.protocol.revisions import member
from gateway.relay import budget, results
from gateway.relay.catalog import definitions_of, fetch_pages
from gateway.relay.context import Services
from gateway.relay.session import Exchange, Handler, Session

if TYPE_CHECKING:
    from gateway.surface.search import ToolIndex

# A call is always checked against the present definition, so a search may go by a slightly older list.
_INDEX_LIFETIME = 30.0
_MOST_INDEXES = 32


class Shaped:
    def __init__(self, inner: Handler, services: Services) -> None:
        self._inner = inner
        self._services = services
        self._indexes: dict[int, ToolIndex] = {}
        self._recent: dict[Hashable, tuple[float, int]] = {}

    async def handle(self, exchange: Exchange) -> Object:
        policy = self._services.policy
        limit, searches = policy.results.budget, policy.shaping.search
        if not (limit or searches) or exchange.method not in ("tools/list", "tools/call"):
            return await self._inner.handle(exchange)
        if exchange.method == "tools/list":
            return await self._list(exchange, searches=searches, cuts=bool(limit))
        name, arguments = exchange.params.get("name"), member(exchange.params, "arguments")
        if limit and name == budget.MORE_TOOL["name"]:
            return await budget.more(self._services, exchange, limit)
        if searches and name == "gatepost_find_tools":
            return await self._find(exchange, str(arguments.get("query", "")))
        if searches and name in ("gatepost_read", "gatepost_change"):
            if (real := _real_call(arguments)) is None:
                return results.text(
                    exchange, "Give `tool`, a name from gatepost_find_tools, and `arguments`, an object.", isError=True
                )
            exchange.via = str(name)
            exchange.rewrite({**exchange.params, **real})
        response = await self._inner.handle(exchange)
        return await budget.cut(self._services, exchange, response, limit) if limit else response

    async def notify(self, session: Session, message: Object) -> None:
        await self._inner.notify(session, message)

    async def leave(self, session: Session) -> None:
        await self._inner.leave(session)

    async def _list(self, exchange: Exchange, *, searches: bool, cuts: bool) -> Object:
        own = [budget.MORE_TOOL] if cuts and exchange.params.get("cursor") is None else []
        if searches:
            from gateway.surface.search import SEARCH_TOOLS

            self._recent.clear()
            status = [tool for tool in await self._all_tools(exchange) if tool == results.STATUS_TOOL]
            return results.complete(
                exchange, {"tools": [*SEARCH_TOOLS, *own, *status], **(UNCACHED if exchange.client.modern else {})}
            )
        response = await self._inner.handle(exchange)
        if not isinstance(tools := member(response, "result").get("tools"), list):
            return response
        # A cut result has no structured content, which a client would refuse from a tool that promises it.
        shown = [
            without(tool, "outputSchema")
            for tool in tools
            if isinstance(tool, dict) and tool.get("name") != budget.MORE_TOOL["name"]
        ]
        return {**response, "result": {**response["result"], "tools": shown + own}}

    async def _all_tools(self, exchange: Exchange) -> list[Object]:
        async def send(request: Object) -> Object:
            return await self._inner.handle(exchange.branch(request["params"], "tools/list"))

        return definitions_of(
            await fetch_pages(send, "tools/list", "tools", exchange.client.params(), self._services.policy.limits)
        )

    async def _find(self, exchange: Exchange, query: str) -> Object:
        from gateway.surface.search import ToolIndex, render

        session, services = exchange.session, self._services
        view = (
            session.caller.key,
            session.caller.groups,
            session.profile,
            exchange.client.features,
            services.policy,
            await services.pin_changes.revision(),
        )
        until, fingerprint = self._recent.get(view, (0.0, 0))
        if until < time.monotonic() or (index := self._indexes.get(fingerprint)) is None:
            tools = [tool for tool in await self._all_tools(exchange) if tool != results.STATUS_TOOL]
            if len(self._indexes) >= _MOST_INDEXES or len(self._recent) >= 100 * _MOST_INDEXES:
                self._indexes, self._recent = {}, {}
            fingerprint = hash(dumps(tools))
            index = self._indexes.get(fingerprint) or await asyncio.to_thread(ToolIndex, tools)
            self._indexes[fingerprint] = index
            self._recent[view] = (time.monotonic() + _INDEX_LIFETIME, fingerprint)
        return results.text(exchange, render(index.find(query), query))


def _real_call(arguments: Object) -> Object | None:
    tool, inner = arguments.get("tool"), arguments.get("arguments") or {}
    if isinstance(inner, str):  # models often write an open object as JSON text
        try:
            inner = loads(inner)
        except ValueError:
            return None
    return {"name": tool, "arguments": inner} if isinstance(tool, str) and isinstance(inner, dict) else None
