"""The upstream's side: one connection, its requests in flight, and its revival after a crash."""

import asyncio
import itertools
import time
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from gateway.diagnostics import log
from gateway.policy import Limits
from gateway.protocol import messages
from gateway.protocol.codec import Object
from gateway.protocol.messages import UPSTREAM_FAILED, BadMessage, ProtocolError
from gateway.protocol.revisions import SUBSCRIPTION, member
from gateway.relay.questions import Questions
from gateway.relay.session import Exchange
from gateway.transport.channel import NOT_RESENT, Channel, Connector, NotDelivered
from gateway.waiting import Tasks

_OPEN_ENDED = ("subscriptions/listen", "tasks/result")
_NOISE_REPORTS = 10
_HEALTHY_AFTER = 10.0
_LONGEST_BACKOFF = 8.0
_UNASKED_RESTARTS = 5


class Lost(ProtocolError):
    """The connection ended before the answer came."""


class Listener(Protocol):
    """Takes what an upstream sends of its own accord. `exchange` is the request that it belongs to, if known."""

    def upstream_notified(self, message: Object, exchange: Exchange | None) -> None: ...

    async def upstream_asked(self, message: Object, exchange: Exchange | None) -> Object: ...


@dataclass(slots=True)
class _Pending:
    answer: asyncio.Future[Object]
    exchange: Exchange | None
    method: str
    progress_token: Any


class Link:
    def __init__(self, name: str, connect: Connector, listener: Listener, limits: Limits, *, shared: bool) -> None:
        # Moves whenever the connection ends: what was learned of the old process says nothing of the next.
        self.generation = 0
        self._name = name
        self._connect = connect
        self._listener = listener
        self._limits = limits
        self._shared = shared
        self._channel: Channel | None = None
        self._ready = False
        self._closing = False
        self._finished = False
        self._opening = asyncio.Lock()
        self._ids = itertools.count(1)
        self._pending: dict[int, _Pending] = {}
        self._questions = Questions(limits, self._send_if_possible)
        self._tasks = Tasks()
        # What a new process must be told to stand where the last one stood.
        self._setup: dict[str, Object] = {}
        self._opened_at = 0.0
        self._restart_at = 0.0
        self._crashes = 0
        self._noise = 0

    @property
    def busy(self) -> bool:
        return any(pending.method not in _OPEN_ENDED for pending in self._pending.values())

    @property
    def greeted(self) -> bool:
        return bool(self._setup)

    async def open(self) -> None:
        async with self._opening:
            if self._ready:
                return
            if (delay := self._restart_at - time.monotonic()) > 0:
                await asyncio.sleep(delay)
            if self._finished:
                raise ProtocolError(UPSTREAM_FAILED, f"this instance of `{self._name}` has been ended.")
            self._closing = False
            self._opened_at = time.monotonic()
            self._channel = self._channel or await self._connect(self)
            if self._setup:
                await self._restore(self._channel)
            self._ready = True

    async def _restore(self, channel: Channel) -> None:
        handshake, *rest = self._setup.values()
        try:
            if "result" not in await self._round_trip(handshake, None, self._limits.listing_timeout):
                self._setup = {}  # it may have changed eras, which the next request finds out
                raise ProtocolError(
                    UPSTREAM_FAILED, f"`{self._name}` refused the handshake after a restart. Try again."
                )
        except BaseException:
            await channel.close()
            raise
        self._send(messages.notification("notifications/initialized"))
        for step in rest:
            self._send({**step, "id": next(self._ids)})

    async def request(
        self, message: Object, exchange: Exchange | None = None, *, generation: int | None = None
    ) -> Object:
        """Send a request under an id of the link's. With `generation`, only to the process that was checked."""
        if not self._ready:
            await self.open()
        if generation is not None and generation != self.generation:
            raise NotDelivered(UPSTREAM_FAILED, f"`{self._name}` restarted, and this was not sent. Try again.")
        timeout = None if message["method"] in _OPEN_ENDED else self._limits.request_timeout
        response = await self._round_trip(message, exchange, timeout)
        if "result" in response:
            self._remember(message)
        return response

    async def notify(self, message: Object) -> None:
        # A process that is yet to start has no use for news, and gets `initialized` with its handshake.
        if self._ready:
            self._send(message)

    def _remember(self, message: Object) -> None:
        match message["method"]:
            case "initialize":
                self._setup = {"initialize": message}
            case "logging/setLevel" if self._setup:
                self._setup["level"] = message
            case "resources/subscribe" if 0 < len(self._setup) < self._limits.open_requests:
                self._setup[f"uri {member(message, 'params').get('uri')}"] = message
            case "resources/unsubscribe":
                self._setup.pop(f"uri {member(message, 'params').get('uri')}", None)

    def _send(self, message: Object) -> None:
        if self._channel is None:
            raise NotDelivered(UPSTREAM_FAILED, f"`{self._name}` has stopped, and this was not sent. Try again.")
        self._channel.send(message)

    async def _round_trip(self, message: Object, exchange: Exchange | None, seconds: float | None) -> Object:
        request_id = next(self._ids)
        outgoing = {**message, "id": request_id}
        meta = member(message.get("params"), "_meta")
        token = meta.get("progressToken")
        if self._shared and token is not None:
            outgoing["params"] = {**message["params"], "_meta": {**meta, "progressToken": request_id}}
        loop = asyncio.get_running_loop()
        pending = self._pending[request_id] = _Pending(loop.create_future(), exchange, message["method"], token)
        timer = loop.call_later(seconds, self._time_out, request_id, seconds) if seconds else None
        try:
            self._send(outgoing)
            return await pending.answer
        except asyncio.CancelledError:
            if pending.answer.cancelled():
                self._withdraw(request_id, exchange.cancellation if exchange else {})
            raise
        finally:
            del self._pending[request_id]
            if timer:
                timer.cancel()

    def _time_out(self, request_id: int, seconds: float) -> None:
        self._withdraw(request_id, {"reason": "timed out"})
        problem = (
            f"`{self._name}` timed out: no answer within {seconds:g} s (limits.request_timeout, or listing_timeout)."
        )
        self._fail(request_id, ProtocolError(UPSTREAM_FAILED, problem))

    def _withdraw(self, request_id: int, params: Object) -> None:
        if self._pending[request_id].method != "initialize":
            self._send_if_possible(
                messages.notification("notifications/cancelled", {**params, "requestId": request_id})
            )

    def _send_if_possible(self, message: Object) -> None:
        try:
            self._send(message)
        except ProtocolError as error:
            log.debug("%s", error)

    def _waiting(self, request_id: Any) -> _Pending | None:
        pending = self._pending.get(request_id) if type(request_id) is int else None
        return pending if pending and not pending.answer.done() else None

    def _fail(self, request_id: Any, error: ProtocolError) -> bool:
        if pending := self._waiting(request_id):
            pending.answer.set_exception(error)
        return pending is not None

    def receive(self, value: Any, cause: int | None = None) -> None:
        for item in value if isinstance(value, list) else (value,):
            try:
                message = messages.validate(item)
            except BadMessage as error:
                self._unusable(error, cause)
                continue
            if "method" not in message:
                request_id = message.get("id")
                if pending := self._waiting(self._only_request(cause) if request_id is None else request_id):
                    pending.answer.set_result(message)
            elif "id" in message:
                pending = self._waiting(cause)
                self._questions.take(
                    message, partial(self._listener.upstream_asked, message, pending.exchange if pending else None)
                )
            else:
                self._take_notification(message, cause)

    def failed(self, request_id: int, error: ProtocolError) -> None:
        self._fail(request_id, error)

    def _only_request(self, cause: int | None) -> int | None:
        """The request that an answer without an id must be meant for, if only one can be."""
        return next(iter(self._pending)) if cause is None and len(self._pending) == 1 else cause

    def _unusable(self, error: BadMessage, cause: int | None) -> None:
        failure = ProtocolError(error.code, f"the answer from `{self._name}` was dropped: {error}.")
        request_id = self._only_request(cause) if error.request_id is None else error.request_id
        if error.is_response and self._fail(request_id, failure):
            return
        if error.request_id is not None and not error.is_response and error.code != messages.INVALID_REQUEST:
            self._send_if_possible(error.response(error.request_id))
        self._noise += 1
        if self._noise <= _NOISE_REPORTS:
            log.warning("set aside output from `%s`: %s", self._name, error)

    def _take_notification(self, message: Object, cause: int | None) -> None:
        params = member(message, "params")
        meta = member(params, "_meta")
        pending = self._waiting(cause)
        if message["method"] == "notifications/cancelled":
            self._take_cancellation(params.get("requestId"))
            return
        if SUBSCRIPTION in meta:
            pending = self._waiting(meta[SUBSCRIPTION])
            if pending is None:
                return
            if pending.exchange:
                message = {**message, "params": {**params, "_meta": {**meta, SUBSCRIPTION: pending.exchange.id}}}
        elif message["method"] == "notifications/progress":
            token = params.get("progressToken")
            if self._shared:
                if (pending := self._waiting(token)) is None or pending.progress_token is None:
                    return
                message = {**message, "params": {**params, "progressToken": pending.progress_token}}
            else:
                pending = next((item for item in self._pending.values() if item.progress_token == token), None)
        # A response reaches its client on the loop's next turn; a notification that followed it must not overtake it.
        exchange = pending.exchange if pending else None
        asyncio.get_running_loop().call_soon(self._listener.upstream_notified, message, exchange)

    def _take_cancellation(self, request_id: Any) -> None:
        if messages.is_id(request_id) and self._questions.withdraw(request_id):
            return
        if (pending := self._waiting(request_id)) and pending.method == "subscriptions/listen":
            pending.answer.set_result(messages.success(request_id, {"resultType": "complete"}))

    def closed(self, why: str) -> None:
        self._channel, self._ready, self._noise = None, False, 0
        self.generation += 1
        problem = f"the server `{self._name}` {why} before it answered. {NOT_RESENT}"
        for request_id in self._pending:
            self._fail(request_id, Lost(UPSTREAM_FAILED, problem))
        self._questions.withdraw_all()
        if self._closing:
            return
        log.warning("the server `%s` %s", self._name, why)
        now = time.monotonic()
        self._crashes = 1 if now - self._opened_at > _HEALTHY_AFTER else self._crashes + 1
        self._restart_at = now + min(0.05 * 2 ** min(self._crashes, 10), _LONGEST_BACKOFF)
        if self._setup and self._crashes <= _UNASKED_RESTARTS:
            self._tasks.start(self.open())

    async def close(self, *, for_good: bool = False) -> None:
        """End the connection. Unless it is `for_good`, another request opens a new one."""
        self._finished |= for_good
        self._closing, self._ready = True, False
        self._questions.withdraw_all()
        await self._tasks.cancel()
        async with self._opening:
            if self._channel:
                await self._channel.close()
