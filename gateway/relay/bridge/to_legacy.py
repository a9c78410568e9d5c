"""A stateless client, on a server that shakes hands."""

import asyncio
from collections import Counter
from contextlib import suppress
from functools import partial

from gateway.protocol import bridging, messages
from gateway.protocol.codec import Object
from gateway.protocol.messages import INVALID_PARAMS, METHOD_NOT_FOUND, REFUSED, ProtocolError
from gateway.protocol.revisions import (
    CAPABILITIES,
    LIST_FILTERS,
    LOG_LEVEL,
    LOG_LEVELS,
    MODERN,
    VERSION,
    Client,
    member,
)
from gateway.relay.bridge.parking import Parking
from gateway.relay.link import Link, Listener
from gateway.relay.session import Exchange
from gateway.relay.subscriptions import ACKNOWLEDGED
from gateway.waiting import Tasks

_LEGACY_ONLY = ("initialize", "ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe")


class ToLegacy:
    def __init__(self, link: Link, listener: Listener, client: Client, handshake: Object) -> None:
        self.features = client.features
        self.parking = Parking()
        self._link = link
        self._listener = listener
        self._handshake = handshake
        self._offered = member(handshake, "capabilities")
        self._logging = False
        self._subscribers: Counter[str] = Counter()
        self._tasks = Tasks()

    async def request(
        self, message: Object, exchange: Exchange | None = None, *, generation: int | None = None
    ) -> Object:
        method, params = message["method"], message["params"]
        _require_modern(method, params["_meta"])
        if method == "server/discover":
            response = messages.success(message["id"], bridging.discovery_from(self._handshake))
        elif method == "subscriptions/listen" and exchange:
            response = await self._listen(exchange)
        elif _declines_a_link(member(params, "inputResponses")):
            raise ProtocolError(REFUSED, "the server needs the user to open a link, which they declined.")
        else:
            if LOG_LEVEL in params["_meta"] and "logging" in self._offered and not self._logging:
                self._logging = True  # each request's own level is applied on the way back
                await self._link.request(messages.request("logging/setLevel", {"level": LOG_LEVELS[0]}))
            stripped = bridging.without_modern_meta(bridging.without(params, "requestState", "inputResponses", "task"))
            send = partial(self._link.request, {**message, "params": stripped}, exchange, generation=generation)
            if exchange and method in bridging.MAY_ASK and (self.features or "requestState" in params):
                response, is_servers = await self.parking.call(exchange, send)
                if not is_servers:
                    return response
            else:
                response = await send()
        return bridging.modern_response(method, response, self._handshake.get("serverInfo"), self.features)

    async def _listen(self, exchange: Exchange) -> Object:
        wanted = member(exchange.params, "notifications")
        agreed: Object = {
            name: True
            for name in LIST_FILTERS.values()
            if wanted.get(name) and name.removesuffix("ListChanged") in self._offered
        }
        asked = wanted.get("resourceSubscriptions")
        uris = [uri for uri in asked if isinstance(uri, str)] if isinstance(asked, list) else []
        uris = list(dict.fromkeys(uris)) if member(self._offered, "resources").get("subscribe") else []
        self._subscribers.update(uris)
        try:
            if uris:
                agreed["resourceSubscriptions"] = [uri for uri in uris if await self._tell("resources/subscribe", uri)]
            self._listener.upstream_notified(messages.notification(ACKNOWLEDGED, {"notifications": agreed}), exchange)
            return await asyncio.Future[Object]()
        finally:
            self._subscribers -= Counter(uris)
            if uris:
                self._tasks.start(self._unsubscribe(uris))

    async def _unsubscribe(self, uris: list[str]) -> None:
        with suppress(ProtocolError):
            for uri in uris:
                if uri not in self._subscribers:
                    await self._tell("resources/unsubscribe", uri)

    async def _tell(self, method: str, uri: str) -> bool:
        return "result" in await self._link.request(messages.request(method, {"uri": uri}))

    def upstream_notified(self, message: Object, exchange: Exchange | None) -> None:
        current = self.parking.current(exchange) if exchange else None
        if message["method"] == "notifications/progress":
            token = member(current.params, "_meta").get("progressToken") if current else None
            if token is None:
                return
            message = {**message, "params": {**member(message, "params"), "progressToken": token}}
        self._listener.upstream_notified(message, current)

    async def upstream_asked(self, message: Object, exchange: Exchange | None) -> Object:
        if message["method"] == "ping":
            return messages.success(message["id"], {})
        needs = {"elicitation/create": "elicitation", "sampling/createMessage": "sampling", "roots/list": "roots"}
        if needs.get(message["method"]) not in self.features:
            raise ProtocolError(METHOD_NOT_FOUND, "the client did not declare that it takes this request.")
        if (feature := _further_feature(message)) and feature not in self.features:
            raise ProtocolError(INVALID_PARAMS, f"the client did not declare the capability `{feature}`.")
        return await self.parking.ask(message, exchange)

    async def close(self) -> None:
        self.parking.close()
        await self._tasks.cancel()


def _declines_a_link(answers: Object) -> bool:
    """An older server would never hear the no, and would ask again."""
    links = (member(answers, key) for key in answers if key.startswith(bridging.LINK_KEY))
    return any(answer.get("action") != "accept" for answer in links)


def _further_feature(question: Object) -> str | None:
    params = member(question, "params")
    if question["method"] == "elicitation/create" and params.get("mode") == "url":
        return "elicitation.url"
    return "sampling.tools" if question["method"] == "sampling/createMessage" and "tools" in params else None


def _require_modern(method: str, meta: Object) -> None:
    """What a modern server would refuse by itself."""
    if meta[VERSION] != MODERN:
        versions = {"supported": [MODERN], "requested": str(meta[VERSION])}
        raise ProtocolError(messages.UNSUPPORTED_VERSION, "unsupported protocol version.", versions)
    if not isinstance(meta.get(CAPABILITIES), dict):
        raise ProtocolError(INVALID_PARAMS, f"`_meta` lacks `{CAPABILITIES}`.")
    if method in _LEGACY_ONLY or method.startswith("tasks/"):
        raise ProtocolError(METHOD_NOT_FOUND, f"this server has no such method in revision {MODERN}.")
