"""Change notifications at `/mcp`: under the URIs that the client used, and for as long as it listens."""

import asyncio
from collections import defaultdict
from contextlib import suppress

from gateway.errors import GatepostError
from gateway.protocol.codec import Object
from gateway.protocol.revisions import member
from gateway.relay.pool import Pool
from gateway.relay.session import Exchange
from gateway.relay.subscriptions import ACKNOWLEDGED, UPDATED, Backoff, possible_changes, tagged
from gateway.transport.channel import Outlet


class Renaming(Outlet):
    def __init__(self, outlet: Outlet) -> None:
        # For a server's own URI, those that the client subscribed to it by.
        self.names: dict[str, set[str]] = defaultdict(set)
        self._outlet = outlet

    def send(self, message: Object) -> None:
        params = member(message, "params")
        if message["method"] == UPDATED and (names := self.names.get(str(params.get("uri")))):
            for name in names:
                self._outlet.send({**message, "params": {**params, "uri": name}})
        else:
            self._outlet.send(message)

    def reply(self, response: Object | list[Object] | None) -> int:
        return self._outlet.reply(response)


class Tributary(Renaming):
    """One server's part of a listen stream, which the gateway acknowledges itself."""

    def __init__(self, exchange: Exchange, lists: Object) -> None:
        super().__init__(exchange.outlet)
        self.settled = asyncio.Event()
        self.declined: set[str] = set()
        self.is_open = False
        self._exchange = exchange
        self._lists = lists

    @property
    def _wanted(self) -> Object:
        return self._lists | ({"resourceSubscriptions": [*self.names]} if self.names else {})

    async def follow(self, pool: Pool) -> None:
        """The client cannot see that one server's stream has ended, and so would never open it again."""
        params = {**self._exchange.params, "notifications": self._wanted}
        backoff = Backoff()
        while True:
            with suppress(GatepostError):
                await pool.handle(self._exchange.branch(params, outlet=self))
            self.settled.set()
            await backoff.wait()

    def send(self, message: Object) -> None:
        if message["method"] != ACKNOWLEDGED:
            if self.is_open:
                super().send(message)
        elif self.is_open:
            for method, params in possible_changes(self._wanted):
                super().send(tagged(self._exchange, method, params))
        else:
            agreed = member(member(message, "params"), "notifications").get("resourceSubscriptions")
            missing = self.names.keys() - map(str, agreed if isinstance(agreed, list) else ())
            self.declined = {name for own in missing for name in self.names[own]}
            self.settled.set()
