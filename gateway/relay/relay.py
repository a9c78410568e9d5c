"""One upstream instance and its clients: every message between them passes through here."""

from contextlib import suppress

from gateway.audit import Event
from gateway.diagnostics import log
from gateway.pins import Kind
from gateway.protocol import messages
from gateway.protocol.codec import Object
from gateway.protocol.messages import INVALID_REQUEST, METHOD_NOT_FOUND, ProtocolError
from gateway.protocol.revisions import (
    CLIENT_NOTIFICATIONS,
    CLIENT_REQUESTS,
    SERVER_REQUESTS,
    Client,
    member,
)
from gateway.relay import results
from gateway.relay.audience import Audience
from gateway.relay.bridge.to_legacy import ToLegacy
from gateway.relay.bridge.upstream import Upstream
from gateway.relay.calls import Calls
from gateway.relay.catalog import ListingRefused, definitions_of
from gateway.relay.context import Server, Services
from gateway.relay.offer import Offer
from gateway.relay.probe import visit
from gateway.relay.resources import LISTS, Resources
from gateway.relay.screen import Screen
from gateway.relay.session import Exchange, Session
from gateway.store import StoreError
from gateway.text import shorten
from gateway.waiting import Tasks

_KNOWN_METHODS = {method.casefold() for method in CLIENT_REQUESTS | SERVER_REQUESTS}
_CHANGED_LISTS: dict[str, Kind] = {
    "notifications/tools/list_changed": "tool",
    "notifications/prompts/list_changed": "prompt",
}


class Relay:
    def __init__(self, server: Server, services: Services, *, shared: bool) -> None:
        self.server = server
        self.upstream = Upstream(server, self, services.policy.limits, shared=shared)
        # The server's own answer to `initialize`, before the pins.
        self.handshake: Object | None = None
        self._audience = Audience(self.upstream, shared=shared)
        self._services = services
        self._screen = Screen(server, services)
        self._offer = Offer(server, services, self.upstream, self._list_as)
        self._resources = Resources(server, services)
        self._calls = Calls(server, services, self.upstream, self._offer.catalogs["tool"], self._screen)
        self._tasks = Tasks()
        self._tasks.start(self._follow_reviews())

    @property
    def working(self) -> bool:
        """Whether ending the server's process now would cost someone an answer."""
        bridge = self.upstream.bridge
        parked = isinstance(bridge, ToLegacy) and bridge.parking.occupied
        return parked or any(exchange.method != "subscriptions/listen" for exchange in self._audience.open)

    @property
    def in_use(self) -> bool:
        return bool(self._audience.open) or self.working

    @property
    def bridged_features(self) -> frozenset[str] | None:
        return self.upstream.bridge.features if isinstance(self.upstream.bridge, ToLegacy) else None

    async def handle(self, exchange: Exchange) -> Object:
        if not self._audience.shared:
            self._audience.session = exchange.session
        self._audience.open[exchange] = None
        try:
            if exchange.method == "initialize":
                return await self.greet_as(exchange, await self.upstream.initialize(exchange))
            await self.upstream.ready(exchange.client)
            return self.upstream.for_client(exchange, await self._route(exchange))
        finally:
            del self._audience.open[exchange]

    async def _route(self, exchange: Exchange) -> Object:
        match exchange.method:
            case "tools/call" if exchange.params.get("name") == results.STATUS_TOOL["name"]:
                with suppress(ListingRefused):
                    await self._offer.catalogs["tool"].current(exchange.client)
                return results.text(
                    exchange,
                    results.status(self.server.name, self._offer.withheld(), sum(self._resources.withheld.values())),
                )
            case "tools/call" | "resources/read" | "resources/subscribe":
                return await self._calls.handle(exchange)
            case "prompts/get":
                await self._offer.require_prompt(exchange.client, exchange.params.get("name"))
                return await self._calls.handle(exchange)
            case "tools/list":
                response = await self._offer.listing("tool", exchange)
            case "prompts/list":
                response = await self._offer.listing("prompt", exchange)
            case method if method in LISTS:
                response = await self._resources.filter(method, await self.upstream.request(exchange.message, exchange))
            case "server/discover":
                response = await self._offer.greeting(await self.upstream.request(exchange.message, exchange))
            case "subscriptions/listen":
                response = await self._listen(exchange)
            case method:
                if method not in CLIENT_REQUESTS:
                    await self._admit_unknown(method, exchange.session)
                response = await self.upstream.request(exchange.message, exchange)
        return await self._screen.response(exchange, response)

    async def _listen(self, exchange: Exchange) -> Object:
        wanted = member(exchange.params, "notifications")
        if uris := wanted.get("resourceSubscriptions"):
            listed = uris if isinstance(uris, list) else [uris]
            allowed = [uri for uri in listed if await self._calls.permits_subscription(exchange, uri)]
            exchange.rewrite({**exchange.params, "notifications": {**wanted, "resourceSubscriptions": allowed}})
        return await self._audience.subscriptions.listen(exchange)

    async def greet_as(self, exchange: Exchange, response: Object) -> Object:
        """Answer `initialize` with what the server said, to this instance or just before to another."""
        self._audience.session = exchange.session
        response = self.upstream.for_client(exchange, response)
        self.handshake = response if "result" in response else None
        return await self._screen.response(exchange, await self._offer.greeting(response))

    async def notify(self, session: Session, message: Object) -> None:
        if message["method"] not in CLIENT_NOTIFICATIONS:
            await self._admit_unknown(message["method"], session)
        await self.upstream.notify(message)

    async def _admit_unknown(self, method: str, session: Session) -> None:
        """Also reached by a known request that lacks an id or is misspelled, either of which a lax server would run."""
        policy, refusal = self._services.policy, None
        if method.strip("/ \t\r\n\0").casefold() in _KNOWN_METHODS:
            refusal = ProtocolError(INVALID_REQUEST, "this request needs an id, and its method's exact spelling.")
        elif policy.enforce and policy.unknown_methods == "deny":
            refusal = ProtocolError(METHOD_NOT_FOUND, "the policy refuses unknown methods (unknown_methods).")
        details = {
            "method": shorten(method, 200),
            "policy": policy.digest,
            **({"reason": str(refusal)} if refusal else {}),
        }
        decision = "deny" if refusal else "allow"
        await self._services.audit.record(
            Event("method", decision, self.server.name, "", session.caller.name, "", details)
        )
        if refusal:
            raise refusal

    def upstream_notified(self, message: Object, exchange: Exchange | None) -> None:
        method = message["method"]
        if kind := _CHANGED_LISTS.get(method):
            self._offer.catalogs[kind].changed()
        try:
            self._audience.deliver(self._screen.notification(message, self._audience.caller), exchange)
        except ProtocolError as error:
            log.warning("%s", error)

    def require_permitted(self, method: str) -> None:
        self._screen.forgery.require_permitted(method)

    async def upstream_asked(self, message: Object, exchange: Exchange | None) -> Object:
        session = self._audience.session
        if session is None or not session.client.version:
            if message["method"] == "ping":
                return messages.success(message["id"], {})
            raise ProtocolError(INVALID_REQUEST, "no client that takes requests is connected")
        if message["method"] not in SERVER_REQUESTS:
            await self._admit_unknown(message["method"], session)
        message = await self._screen.question(message, session.caller)
        return await session.ask(message, self._audience.outlet(exchange, session))

    async def _list_as(self, kind: Kind, client: Client, features: frozenset[str]) -> list[Object]:
        """What a second, short-lived instance lists to a client with other capabilities."""
        async with visit(self.server, self._services.policy.limits, client.with_features(features)) as visitor:
            return definitions_of(await visitor.pages(kind))

    async def _follow_reviews(self) -> None:
        revision = -1
        while True:
            revision = await self._services.pin_changes.changed(revision)
            try:
                due = await self._offer.rejudge()
            except StoreError as error:
                log.warning("%s", error)
                continue
            for method in due:
                self._audience.announce(messages.notification(method))

    async def rest(self) -> None:
        """End the server's process, unless a request has come meanwhile."""
        if not self.in_use:
            await self.upstream.close(for_good=False)

    def release_held(self) -> None:
        for exchange in self._audience.open:
            exchange.released.set()

    async def close(self) -> None:
        await self._tasks.cancel()
        self._audience.subscriptions.end()
        await self._offer.close()
        await self.upstream.close()
