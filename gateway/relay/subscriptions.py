"""Stateless clients' `subscriptions/listen` streams, which carry the gateway's change notifications too."""

import asyncio
from dataclasses import dataclass

from gateway.protocol import messages
from gateway.protocol.codec import Object
from gateway.protocol.revisions import LIST_FILTERS, SUBSCRIPTION, member
from gateway.relay.link import Link, Lost
from gateway.relay.session import Exchange

ACKNOWLEDGED = "notifications/subscriptions/acknowledged"
# A review changes these lists even where the server never would.
_OWN_FILTERS = ("toolsListChanged", "promptsListChanged")


def tagged(exchange: Exchange, method: str, params: Object) -> Object:
    meta = {**member(params, "_meta"), SUBSCRIPTION: exchange.id}
    return messages.notification(method, {**params, "_meta": meta})


@dataclass
class _Stream:
    wanted: Object
    acknowledged: bool = False


class Subscriptions:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._streams: dict[Exchange, _Stream] = {}

    async def listen(self, exchange: Exchange) -> Object:
        stream = self._streams[exchange] = _Stream(member(exchange.params, "notifications"))
        try:
            while True:
                try:
                    response = await self._link.request(exchange.message, exchange)
                except Lost:
                    if stream.acknowledged:
                        continue  # to the restarted server; the link paces this
                    raise
                if member(response, "error").get("code") == messages.METHOD_NOT_FOUND:
                    self.acknowledge(exchange, {})
                    await asyncio.Event().wait()
                if isinstance(result := response.get("result"), dict):
                    result["_meta"] = {**member(result, "_meta"), SUBSCRIPTION: exchange.id}
                return response
        finally:
            del self._streams[exchange]

    def acknowledge(self, exchange: Exchange, params: Object) -> None:
        stream = self._streams.get(exchange)
        if stream and not stream.acknowledged:
            stream.acknowledged = True
            agreed = member(params, "notifications") | {name: True for name in _OWN_FILTERS if stream.wanted.get(name)}
            exchange.outlet.send(tagged(exchange, ACKNOWLEDGED, {**params, "notifications": agreed}))

    def announce(self, method: str) -> None:
        for exchange, stream in self._streams.items():
            if stream.acknowledged and stream.wanted.get(LIST_FILTERS[method]):
                exchange.outlet.send(tagged(exchange, method, {}))
