"""One server's instances: one for each session that shook hands, and one for each principal's stateless requests."""

import asyncio
import time
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field

from gateway.protocol import messages
from gateway.protocol.codec import Object, dumps, loads
from gateway.protocol.messages import OVER_LIMIT, ProtocolError
from gateway.protocol.revisions import member
from gateway.relay.context import Server, Services
from gateway.relay.relay import Relay
from gateway.relay.session import Exchange, Session
from gateway.relay.task_owners import TaskOwners
from gateway.waiting import Tasks

_GREETING_LIFETIME = 60.0
_MOST_GREETINGS = 64
# To make room, a caller's own quiet instance goes at once; another's after this long, or if they hold more.
_OTHERS_IDLE_AFTER = 60.0


@dataclass(eq=False)
class _Instance:
    relay: Relay
    owner: str
    running: bool = False
    used: float = field(default_factory=time.monotonic)


@dataclass
class _Greeting:
    fetching: asyncio.Lock = field(default_factory=asyncio.Lock)
    response: bytes = b""
    expires: float = 0


class Pool:
    def __init__(self, server: Server, services: Services, max_children: int | None = None) -> None:
        """Without `max_children` it serves a wrapper's one client."""
        self.server = server
        self.max_children = max_children
        self._services = services
        self._instances: dict[Hashable, _Instance] = {}
        self._spare: Relay | None = None
        self._greetings: dict[bytes, _Greeting] = {}
        self._task_owners = TaskOwners(server.name, services)
        self._closing = Tasks()
        self._is_closed = False

    @property
    def running(self) -> int:
        return sum(instance.running for instance in self._instances.values())

    @property
    def busy(self) -> bool:
        return any(instance.relay.working for instance in self._instances.values())

    async def start_early(self) -> None:
        """Let the first instance start up while the client is still to speak."""
        self._spare = Relay(self.server, self._services, shared=False)
        await self._spare.upstream.link.open()

    def key(self, exchange: Exchange) -> Hashable:
        client, owner = exchange.client, exchange.session.caller.key
        if not client.modern:
            # A wrapper's stateless client may still send the odd bare request, such as a ping.
            return exchange.session if client.version or not self._instances else next(iter(self._instances))
        # An older server hears capabilities once, in its handshake.
        first = self._instances.get(owner)
        return (
            (owner, client.features) if first and first.relay.bridged_features not in (None, client.features) else owner
        )

    async def handle(self, exchange: Exchange) -> Object:
        key = self.key(exchange)
        if self.max_children is None:
            if exchange.method == "initialize":
                await asyncio.gather(
                    *[
                        self._drop(other)
                        for other, one in self._instances.items()
                        if other is not key and not one.relay.in_use
                    ]
                )
            return await self._instance(key, exchange).relay.handle(exchange)
        if exchange.session.ended.is_set():
            raise ProtocolError(messages.REFUSED, "the session has ended.")
        instance = self._instance(key, exchange)
        if exchange.method == "initialize":
            return await self._greet(instance, exchange)
        if exchange.method == "ping" and not exchange.client.modern:
            return await instance.relay.handle(exchange) if instance.running else messages.success(exchange.id, {})
        await self._task_owners.check(exchange)
        response = await self._use(instance, exchange)
        await self._task_owners.note(exchange, member(response, "result"))
        return response

    def _instance(self, key: Hashable, exchange: Exchange) -> _Instance:
        if self._is_closed:  # nothing would end an instance started now
            raise ProtocolError(messages.UPSTREAM_FAILED, f"`{self.server.name}` was reloaded or stopped. Try again.")
        if key not in self._instances:
            shared = self.max_children is not None and exchange.client.modern
            relay, self._spare = self._spare or Relay(self.server, self._services, shared=shared), None
            self._instances[key] = _Instance(relay, exchange.session.caller.key)
        return self._instances[key]

    async def _use(self, instance: _Instance, exchange: Exchange) -> Object:
        if not instance.running:
            self._make_room(instance.owner)
            instance.running = True
        try:
            return await instance.relay.handle(exchange)
        finally:
            instance.used = time.monotonic()

    async def _greet(self, instance: _Instance, exchange: Exchange) -> Object:
        """A recent handshake's answer serves again, so a session costs no process until it asks for more."""
        if len(self._greetings) > _MOST_GREETINGS:
            self._greetings.clear()
        client = exchange.client
        greeting = self._greetings.setdefault(dumps([client.version, client.capabilities], sort=True), _Greeting())
        async with greeting.fetching:
            if greeting.expires < time.monotonic():
                response = await self._use(instance, exchange)
                if instance.relay.handshake:
                    greeting.response = dumps(instance.relay.handshake)
                    greeting.expires = time.monotonic() + _GREETING_LIFETIME
                return response
        return await instance.relay.greet_as(exchange, loads(greeting.response))

    def _make_room(self, owner: str) -> None:
        if not self.server.local or self.max_children is None or self.running < self.max_children:
            return
        cutoff = time.monotonic() - _OTHERS_IDLE_AFTER
        held = Counter(one.owner for one in self._instances.values() if one.running)
        quiet = [
            (one.owner != owner, one.used, key)
            for key, one in self._instances.items()
            if one.running
            and not one.relay.in_use
            and (one.owner == owner or one.used < cutoff or held[one.owner] > held[owner] + 1)
        ]
        if not quiet:
            raise ProtocolError(
                OVER_LIMIT,
                f"all {self.max_children} instances of `{self.server.name}` are in use (max_children).",
            )
        self._rest(min(quiet, key=lambda item: item[:2])[2])

    def release_held(self) -> None:
        for instance in self._instances.values():
            instance.relay.release_held()

    def rest_idle(self, seconds: float) -> None:
        cutoff = time.monotonic() - seconds
        for key, one in list(self._instances.items()):
            is_spared = isinstance(key, Session) and (key.listening or not one.running)
            if one.used < cutoff and not one.relay.in_use and not is_spared:
                self._rest(key)

    def _rest(self, key: Hashable) -> None:
        """End the process. A session keeps its relay, which starts another if it is asked again."""
        instance = self._instances[key]
        instance.running = False
        if isinstance(key, Session):
            self._closing.start(instance.relay.rest())
        else:
            self._closing.start(self._instances.pop(key).relay.close())

    async def notify(self, session: Session, message: Object) -> None:
        instance = self._instances.get(session)
        if instance is None and self.max_children is None:
            instance = next(iter(self._instances.values()), None)
        if instance:
            await instance.relay.notify(session, message)

    async def leave(self, session: Session) -> None:
        if session in self._instances:
            await self._drop(session)

    async def _drop(self, key: Hashable) -> None:
        await asyncio.shield(self._closing.start(self._instances.pop(key).relay.close()))

    async def close(self) -> None:
        self._is_closed = True
        relays = [one.relay for one in self._instances.values()] + ([self._spare] if self._spare else [])
        self._instances.clear()
        await asyncio.gather(*[relay.close() for relay in relays], *self._closing.running)
        await self._services.provenance.backlog.flush()
