"""Stateless clients' `subscriptions/listen` streams, which carry the gateway's change notifications too."""

import asyncio
import time
from dataclasses import dataclass
from typing import Protocol

from gateway.protocol import messages
from gateway.protocol.codec import Object
from gateway.protocol.revisions import LIST_FILTERS, SUBSCRIPTION, member
from gateway.relay.link import Lost
from gateway.relay.session import Exchange
from gateway.waiting import first

ACKNOWLEDGED = "notifications/subscriptions/acknowledged"
UPDATED = "notifications/resources/updated"
# A review changes these lists even where the server never would.
_OWN_FILTERS = ("toolsListChanged", "promptsListChanged")
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.5, 30.0


def tagged(exchange: Exchange, method: str, params: Object) -> Object:
    meta = {**member(params, "_meta"), SUBSCRIPTION: exchange.id}
    return messages.notification(method, {**params, "_meta": meta})


def closure(exchange: Exchange) -> Object:
    return messages.success(exchange.id, {"resultType": "complete", "_meta": {SUBSCRIPTION: exchange.id}})


def possible_changes(wanted: Object) -> list[tuple[str, Object]]:
    """Nothing is replayed after a gap in a stream, so a client that did not see the gap is told to look again."""
    uris = wanted.get("resourceSubscriptions")
    lists: list[tuple[str, Object]] = [(method, {}) for method, name in LIST_FILTERS.items() if wanted.get(name)]
    return lists + [(UPDATED, {"uri": uri}) for uri in (uris if isinstance(uris, list) else ())]


class Backoff:
    """The pauses before a stream is opened again. One that lasted starts them over."""

    def __init__(self) -> None:
        self._pause = _SHORTEST_PAUSE
        self._opened = time.monotonic()

    async def wait(self) -> None:
        if time.monotonic() - self._opened > _LONGEST_PAUSE:
            self._pause = _SHORTEST_PAUSE
        await asyncio.sleep(self._pause)
        self._pause, self._opened = min(self._pause * 2, _LONGEST_PAUSE), time.monotonic()


@dataclass
class _Stream:
    wanted: Object
    acknowledged: bool = False


class Requester(Protocol):
    async def request(self, message: Object, exchange: Exchange) -> Object: ...


class Subscriptions:
    def __init__(self, upstream: Requester) -> None:
        self._upstream = upstream
        self._streams: dict[Exchange, _Stream] = {}
        self._ended = asyncio.Event()

    async def listen(self, exchange: Exchange) -> Object:
        stream = self._streams[exchange] = _Stream(member(exchange.params, "notifications"))
        relaying = asyncio.ensure_future(self._relay(exchange, stream))
        try:
            await first(relaying, self._ended.wait())
            return relaying.result() if relaying.done() and not self._ended.is_set() else closure(exchange)
        finally:
            del self._streams[exchange]

    async def _relay(self, exchange: Exchange, stream: _Stream) -> Object:
        while True:
            try:
                response = await self._upstream.request(exchange.message, exchange)
            except Lost:
                if stream.acknowledged:
                    continue  # to the restarted server; the link paces this
                raise
            if member(response, "error").get("code") == messages.METHOD_NOT_FOUND:
                self.acknowledge(exchange, {})
                await self._ended.wait()
            if isinstance(result := response.get("result"), dict):
                result["_meta"] = {**member(result, "_meta"), SUBSCRIPTION: exchange.id}
            return response

    def end(self) -> None:
        """Close every stream, so that its client lists and listens again, on whatever replaces this instance."""
        for method in LIST_FILTERS:
            self.announce(messages.notification(method))
        self._ended.set()

    def acknowledge(self, exchange: Exchange, params: Object) -> None:
        stream = self._streams.get(exchange)
        if stream and stream.acknowledged:  # by the restarted server
            for method, change in possible_changes(stream.wanted):
                exchange.outlet.send(tagged(exchange, method, change))
        elif stream:
            stream.acknowledged = True
            agreed = member(params, "notifications") | {name: True for name in _OWN_FILTERS if stream.wanted.get(name)}
            exchange.outlet.send(tagged(exchange, ACKNOWLEDGED, {**params, "notifications": agreed}))

    @staticmethod
    def carries(method: str) -> bool:
        return method in LIST_FILTERS or method == UPDATED

    def announce(self, message: Object) -> None:
        """Put a change on every stream that asked for its kind."""
        method, params = message["method"], member(message, "params")
        for exchange, stream in self._streams.items():
            uris = stream.wanted.get("resourceSubscriptions")
            is_subscribed = (
                method == UPDATED and isinstance(uris, list) and any(_is_under(params.get("uri"), uri) for uri in uris)
            )
            if stream.acknowledged and (is_subscribed or stream.wanted.get(LIST_FILTERS.get(method, ""))):
                exchange.outlet.send(tagged(exchange, method, params))


def _is_under(uri: object, subscribed: object) -> bool:
    return uri == subscribed or str(uri).startswith(f"{subscribed}".rstrip("/") + "/")
