"""A server as its client's era expects it."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import Protocol

from gateway.policy import Limits
from gateway.protocol import bridging, messages
from gateway.protocol.codec import Object
from gateway.protocol.messages import UPSTREAM_FAILED, ProtocolError
from gateway.protocol.revisions import MODERN, VERSION, Client, member
from gateway.relay.bridge.to_legacy import ToLegacy
from gateway.relay.bridge.to_modern import ToModern
from gateway.relay.client_work import ClientWork
from gateway.relay.context import Server
from gateway.relay.link import Link, Listener, Lost
from gateway.relay.session import Exchange
from gateway.transport.channel import NotDelivered

# Some older servers meet an unknown method with silence.
_PROBE_PATIENCE = 2.0
# A first start may have to download the server, which takes longer than any listing.
_START_PER_LISTING_TIMEOUT = 4
_INITIALIZED = "notifications/initialized"


class Owner(Listener, Protocol):
    def require_permitted(self, method: str) -> None:
        """Raise `ProtocolError` if the server may not ask the client this."""


class Upstream:
    def __init__(self, server: Server, listener: Owner, limits: Limits, *, shared: bool) -> None:
        self.link = Link(server.name, server.connect, self, limits, shared=shared)
        self.bridge: ToLegacy | ToModern | None = None
        # The answer to a handshake that the gateway made for a client.
        self.greeting: Object = {}
        self._name = server.name
        self._listener = listener
        self._start_patience = limits.listing_timeout * _START_PER_LISTING_TIMEOUT
        self._client_work = ClientWork()
        self._modern = False
        self._awaits_initialized = False
        self._settling = asyncio.Lock()

    async def ready(self, client: Client) -> None:
        """Find the server's era and shake hands, unless that is done or this client does it itself."""
        if self._modern or self.link.greeted or not client.version:
            return
        seconds = self._start_patience
        try:
            async with asyncio.timeout(seconds), self._settling:
                if self._modern or self.link.greeted:
                    return
                if client.modern:
                    await self._probe(client)
                    return
                self.greeting = await self._shake_hands(messages.request("initialize", client.handshake()), client)
                if "result" not in self.greeting:
                    raise self._speaks_neither()
                await self._confirm_handshake()
        except TimeoutError:
            raise ProtocolError(UPSTREAM_FAILED, f"`{self._name}` did not start within {seconds:g} s.") from None

    async def initialize(self, exchange: Exchange) -> Object:
        async with self._settling:
            self._awaits_initialized = True
            return await self._shake_hands(exchange.message, exchange.client)

    async def _confirm_handshake(self) -> None:
        self._awaits_initialized = False
        if not self._modern:
            await self.link.notify(messages.notification(_INITIALIZED))

    async def _shake_hands(self, hello: Object, client: Client) -> Object:
        response = await self.link.request(hello)
        if "result" not in response:
            patience = _PROBE_PATIENCE * 2
            if member(response, "error").get("code") == messages.UNSUPPORTED_VERSION:
                await self.link.close()  # the SDK's servers fix a connection's era at its first request
                patience = self._start_patience
            with suppress(ProtocolError, TimeoutError):
                discovery = await asyncio.wait_for(self._discover(bridging.other_era(client)), patience)
                if MODERN in _versions(discovery):
                    await self._set_bridge(ToModern(self.link, self._listener, client, discovery["result"]))
                    self._modern = True
                    return messages.success(0, bridging.handshake_from(discovery["result"], client.version, self._name))
        return response

    async def _discover(self, client: Client) -> Object:
        try:
            return await self.link.request(messages.request("server/discover", client.params()))
        except Lost:
            return {}  # some older servers die of an unknown method

    async def _probe(self, client: Client) -> None:
        await self.link.open()
        probe = asyncio.ensure_future(self._discover(Client(MODERN, client.capabilities, client.info, modern=True)))
        try:
            await asyncio.wait([probe], timeout=_PROBE_PATIENCE)
            if not (probe.done() and MODERN in _versions(probe.result())):
                hello = await self._fall_back(client, is_probed=not probe.done())
                if isinstance(hello.get("result"), dict):
                    await self._set_bridge(ToLegacy(self.link, self._listener, client, hello["result"]))
                    await self._confirm_handshake()
                    return
                # A modern server that was slow to start answers the probe after all.
                if MODERN not in _versions(await probe):
                    raise self._speaks_neither()
            await self._set_bridge(None)
            self._modern = True
        finally:
            probe.cancel()

    async def _fall_back(self, client: Client, *, is_probed: bool) -> Object:
        hello = messages.request("initialize", bridging.other_era(client).handshake())
        if is_probed:
            # It may yet die of the unanswered probe: it was slow to start, or ends only at its next line.
            with suppress(Lost):
                return await self.link.request(hello)
        return await self.link.request(hello)

    def _speaks_neither(self) -> ProtocolError:
        return ProtocolError(UPSTREAM_FAILED, f"`{self._name}` refused both `initialize` and `server/discover`.")

    async def _set_bridge(self, bridge: ToLegacy | ToModern | None) -> None:
        if self.bridge:
            await self.bridge.close()
        self.bridge = bridge

    async def request(
        self, message: Object, exchange: Exchange | None = None, *, generation: int | None = None
    ) -> Object:
        """With `generation`, it goes only to the process that was checked."""
        bridge = self.bridge
        if isinstance(bridge, ToLegacy) and VERSION not in member(message.get("params"), "_meta"):
            bridge = None
        try:
            return await (bridge or self.link).request(message, exchange, generation=generation)
        except NotDelivered:
            if generation is not None:
                raise
            return await (bridge or self.link).request(message, exchange)

    async def notify(self, message: Object) -> None:
        if self._settling.locked():
            async with self._settling:
                pass
        if message["method"] == _INITIALIZED and not self._awaits_initialized:
            return
        self._awaits_initialized &= message["method"] != _INITIALIZED
        if not isinstance(self.bridge, ToModern) and self._client_work.concerns(message):
            await self.link.notify(message)

    def for_client(self, exchange: Exchange, response: Object) -> Object:
        """Comes after the pins, which must see a definition the same whatever the client's era."""
        if isinstance(self.bridge, ToModern) and isinstance(result := response.get("result"), dict):
            return {**response, "result": bridging.legacy_result(exchange.method, result, exchange.client.version)}
        return response

    def upstream_notified(self, message: Object, exchange: Exchange | None) -> None:
        (self.bridge or self._listener).upstream_notified(message, exchange)

    async def upstream_asked(self, message: Object, exchange: Exchange | None) -> Object:
        self._listener.require_permitted(message["method"])
        listener = self.bridge if isinstance(self.bridge, ToLegacy) else self._listener
        return await self._client_work.ask(message, partial(listener.upstream_asked, message, exchange))

    async def close(self, *, for_good: bool = True) -> None:
        if self.bridge:
            await self.bridge.close()
        await self.link.close(for_good=for_good)


def _versions(discovery: Object) -> list[object]:
    versions = member(discovery, "result").get("supportedVersions")
    return versions if isinstance(versions, list) else []
