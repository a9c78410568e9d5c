"""Visiting a server as a client that only lists."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from gateway.pins import Kind
from gateway.policy import Limits
from gateway.protocol import messages
from gateway.protocol.codec import Object
from gateway.protocol.messages import METHOD_NOT_FOUND, ProtocolError
from gateway.protocol.revisions import Client, member
from gateway.relay.bridge.upstream import Upstream
from gateway.relay.catalog import ListingRefused, Page, fetch_pages
from gateway.relay.context import Server
from gateway.relay.session import Exchange

# The capability that announces a list, its method, and its key in the answer.
_LISTS = (
    ("tools", "tools/list", "tools"),
    ("prompts", "prompts/list", "prompts"),
    ("resources", "resources/list", "resources"),
    ("resources", "resources/templates/list", "resourceTemplates"),
)


class Visitor:
    def __init__(self, server: Server, limits: Limits, client: Client) -> None:
        self.upstream = Upstream(server, self, limits, shared=False)
        self._limits = limits
        self._client = client

    async def pages(self, kind: Kind) -> dict[str | None, Page]:
        return await self._pages(f"{kind}s/list", f"{kind}s")

    async def _pages(self, method: str, key: str) -> dict[str | None, Page]:
        return await fetch_pages(self.upstream.request, method, key, self._client.params(), self._limits)

    async def everything(self) -> AsyncIterator[tuple[str, Any]]:
        """All that the server offers a legacy client, by its key, with malformed definitions left in."""
        greeting = member(self.upstream.greeting, "result")
        for key in ("instructions", "serverInfo"):
            if key in greeting:
                yield key, greeting[key]
        for capability, method, key in _LISTS:
            announced = capability in member(greeting, "capabilities")
            if not announced and key != "tools":  # clients ask for tools regardless
                continue
            try:
                pages = await self._pages(method, key)
            except ListingRefused as refusal:
                if announced and member(refusal.upstream_response, "error").get("code") != METHOD_NOT_FOUND:
                    raise
            else:
                yield key, [item for page in pages.values() for item in page.response["result"][key]]

    def require_permitted(self, method: str) -> None:
        """Every question is refused anyway."""

    def upstream_notified(self, message: Object, exchange: Exchange | None) -> None:
        """A visit is over before news could matter."""

    async def upstream_asked(self, message: Object, exchange: Exchange | None) -> Object:
        if message["method"] == "ping":
            return messages.success(message["id"], {})
        raise ProtocolError(METHOD_NOT_FOUND, "this client only lists")


@asynccontextmanager
async def visit(server: Server, limits: Limits, client: Client) -> AsyncIterator[Visitor]:
    visitor = Visitor(server, limits, client)
    try:
        await visitor.upstream.ready(client)
        yield visitor
    finally:
        await visitor.upstream.close()
