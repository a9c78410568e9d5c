"""One upstream instance and its clients: every message between them passes through here."""

from contextlib import suppress

from gateway.audit import Event
from gateway.diagnostics import log
from gateway.pins import Kind
from gateway.protocol import messages
from gateway.protocol.codec import Object
from gateway.protocol.messages import INVALID_REQUEST, METHOD_NOT_FOUND, ProtocolError
from gateway.protocol.revisions import CLIENT_NOTIFICATIONS, CLIENT_REQUESTS, SERVER_REQUESTS, Client, member
from gateway.relay import results
from gateway.relay.calls import Calls
from gateway.relay.catalog import ListingRefused, definitions_of
from gateway.relay.context import Server, Services
from gateway.relay.link import Link
from gateway.relay.offer import Offer
from gateway.relay.probe import visit
from gateway.relay.screen import Screen
from gateway.relay.session import Exchange, Session
from gateway.relay.subscriptions import ACKNOWLEDGED, Subscriptions
from gateway.store import StoreError
from gateway.text import shorten
from gateway.waiting import Tasks

_KNOWN_METHODS = {method.casefold() for method in CLIENT_REQUESTS | SERVER_REQUESTS}
_CHANGED_LISTS: dict[str, Kind] = {
    "notifications/tools/list_changed": "tool",
    "notifications/prompts/list_changed": "prompt",
}


class Relay:
    def __init__(self, server: Server, services: Services, *, shared: bool = False) -> None:
        self.server = server
        self.link = Link(server.name, server.connect, self, services.policy.limits, shared=shared)
        self._shared = shared
        # The one client of a relay that is not shared. It takes whatever belongs to no request.
        self._session: Session | None = None
        self._services = services
        self._screen = Screen(server, services)
        self._offer = Offer(server, services, self.link, self._list_as)
        self._calls = Calls(server, services, self.link, self._offer.catalogs["tool"], self._screen)
        self._subscriptions = Subscriptions(self.link)
        self._tasks = Tasks()
        self._tasks.start(self._follow_reviews())

    async def handle(self, exchange: Exchange) -> Object:
        if not self._shared:
            self._session = exchange.session
        match exchange.method:
            case "tools/call" if (
                exchange.params.get("name") == results.STATUS_TOOL["name"] and self._services.policy.enforce
            ):
                with suppress(ListingRefused):
                    await self._offer.catalogs["tool"].current(exchange.client)
                return results.text(exchange, results.status(self.server.name, self._offer.withheld()))
            case "tools/call":
                return await self._calls.handle(exchange)
            case "tools/list":
                response = await self._offer.listing("tool", exchange)
            case "prompts/list":
                response = await self._offer.listing("prompt", exchange)
            case "initialize" | "server/discover":
                response = await self._greet(exchange)
            case "subscriptions/listen":
                response = await self._subscriptions.listen(exchange)
            case method:
                if method == "prompts/get":
                    await self._offer.require_prompt(exchange.client, exchange.params.get("name"))
                elif method not in CLIENT_REQUESTS:
                    await self._admit_unknown(method, exchange.session)
                response = await self.link.request(exchange.message, exchange)
        return self._screen.response(response)

    async def _greet(self, exchange: Exchange) -> Object:
        response = await self.link.request(exchange.message, exchange)
        if not isinstance(response.get("result"), dict):
            return response
        return {**response, "result": await self._offer.greeting(response["result"])}

    async def notify(self, session: Session, message: Object) -> None:
        if message["method"] not in CLIENT_NOTIFICATIONS:
            await self._admit_unknown(message["method"], session)
        await self.link.notify(message)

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
            message = self._screen.message(message)
        except ProtocolError as error:
            log.warning("%s", error)
            return
        if exchange and method == ACKNOWLEDGED:
            self._subscriptions.acknowledge(exchange, member(message, "params"))
        elif exchange:
            exchange.outlet.send(message)
        elif self._session:
            self._session.outlet.send(message)

    async def upstream_asked(self, message: Object, exchange: Exchange | None) -> Object:
        session = self._session
        if session is None or not session.client.version:
            if message["method"] == "ping":
                return messages.success(message["id"], {})
            raise ProtocolError(INVALID_REQUEST, "no client that takes requests is connected")
        if message["method"] not in SERVER_REQUESTS:
            await self._admit_unknown(message["method"], session)
        return await session.ask(self._screen.message(message), exchange.outlet if exchange else session.outlet)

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
                self._subscriptions.announce(method)
                if self._session and self._session.client.version:
                    self._session.outlet.send(messages.notification(method))

    async def close(self) -> None:
        await self._tasks.cancel()
        await self.link.close()
