"""Visiting a server as a client that only lists."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from gateway.pins import Kind
from gateway.policy import Limits
from gateway.protocol import messages
from gateway.protocol.codec import Object
from gateway.protocol.messages import METHOD_NOT_FOUND, ProtocolError
from gateway.protocol.revisions import Client
from gateway.relay.bridge.upstream import Upstream
from gateway.relay.catalog import Page, fetch_pages
from gateway.relay.context import Server
from gateway.relay.session import Exchange


class Visitor:
    def __init__(self, server: Server, limits: Limits, client: Client) -> None:
        self.upstream = Upstream(server, self, limits, shared=False)
        self._limits = limits
        self._client = client

    async def pages(self, kind: Kind) -> dict[str | None, Page]:
        return await fetch_pages(
            self.upstream.request, f"{kind}s/list", f"{kind}s", self._client.params(), self._limits
        )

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
