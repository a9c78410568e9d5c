"""The client's side: its requests in flight, and the questions put to it."""

import asyncio
import itertools
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol
from urllib.parse import unquote

from gateway.diagnostics import log
from gateway.errors import GatepostError
from gateway.protocol import messages
from gateway.protocol.codec import Object
from gateway.protocol.messages import BadMessage, ProtocolError, RequestId
from gateway.protocol.revisions import VERSION, WITH_BATCHES, Client, member
from gateway.transport.channel import Outlet
from gateway.waiting import Tasks

_UNKNOWN_CLIENT = Client()


@dataclass(frozen=True)
class Caller:
    name: str
    # Unique where names are not: two issuers may each have an "alex".
    key: str
    groups: frozenset[str] = frozenset()
    identity: Object | None = None


class Handler(Protocol):
    async def handle(self, exchange: "Exchange") -> Object:
        """The response to a request, whatever its id. Cancelled if the client cancels."""

    async def notify(self, session: "Session", message: Object) -> None: ...

    async def leave(self, session: "Session") -> None: ...


class Exchange:
    """One request, from its arrival to its response."""

    __slots__ = (
        "answered",
        "cancellation",
        "client",
        "epilogue",
        "id",
        "message",
        "method",
        "outlet",
        "params",
        "released",
        "session",
        "task",
        "via",
    )

    def __init__(self, session: "Session", message: Object, outlet: Outlet) -> None:
        self.session = session
        self.message = message
        self.outlet = outlet
        self.id: RequestId = message["id"]
        self.method: str = message["method"]
        self.params: Object = message.get("params") or {}
        self.client = session.client
        self.answered = False
        # In search mode, the gateway's tool through which the real one is called.
        self.via = ""
        self.cancellation: Object = {}
        # Once set, a held call returns "waiting", and its request stays open for the same call made again.
        self.released = asyncio.Event()
        # Runs once the response is on its way, with its size.
        self.epilogue: Callable[[int], None] | None = None
        self.task: asyncio.Task[None] | None = None

    def rewrite(self, params: Object) -> None:
        self.params, self.message = params, {**self.message, "params": params}

    def branch(self, params: Object, method: str | None = None, outlet: Outlet | None = None) -> "Exchange":
        """A request made to one of several servers, in answering this one."""
        message = {**self.message, "method": method or self.method, "params": params}
        branch = Exchange(self.session, message, outlet or self.outlet)
        branch.client = self.client
        return branch


class Session:
    def __init__(
        self, handler: Handler, caller: Caller, outlet: Outlet, max_open: int, profile: str | None = None
    ) -> None:
        self.profile = profile
        self.caller = caller
        self.outlet = outlet
        self.client = _UNKNOWN_CLIENT
        self.roots: Any = None
        self.root_folders: list[str] = []
        # Whether the client holds a standing stream, and so is known to be there.
        self.listening = False
        # The requests for approval whose dialog this client is showing.
        self.dialogs: set[str] = set()
        self.ended = asyncio.Event()
        self.tasks = Tasks()
        self.open: dict[RequestId, Exchange] = {}
        self._handler = handler
        self._max_open = max_open
        self._handshake: asyncio.Task[None] | None = None
        self._questions: dict[RequestId, asyncio.Future[Object]] = {}
        self._question_numbers = itertools.count(1)

    def receive(self, value: Any, outlet: Outlet | None = None) -> bool:
        """Take a parsed value or a `BadMessage`. Returns whether `outlet.reply` is called for it, now or later."""
        outlet = outlet or self.outlet
        if isinstance(value, list):
            return self._receive_batch(value, outlet)
        try:
            message = messages.validate(value)
        except BadMessage as error:
            if error.is_response and error.request_id is not None:
                self._resolve(error.response(error.request_id))
                return False
            outlet.reply(error.response(error.request_id))
            return True
        if "method" not in message:
            self._resolve(message)
        elif "id" in message:
            self._start(Exchange(self, message, outlet))
            return True
        elif message["method"] == "notifications/cancelled":
            self.cancel(member(message, "params"))
        elif len(self.tasks.running) < 2 * self._max_open:
            self.tasks.start(self._notify(message))
        return False

    def _receive_batch(self, values: list[Any], outlet: Outlet) -> bool:
        if self.client.version != WITH_BATCHES or not 0 < len(values) <= self._max_open:
            problem = f"a batch needs protocol revision {WITH_BATCHES} and 1 to {self._max_open} messages"
            outlet.reply(ProtocolError(messages.INVALID_REQUEST, problem).response(None))
            return True
        batch = _Batch(outlet)
        expected = sum([self.receive(None if isinstance(value, list) else value, batch) for value in values])
        batch.expect(expected)
        return expected > 0

    def _start(self, exchange: Exchange) -> None:
        refusal = None
        if exchange.id in self.open:
            refusal = ProtocolError(messages.INVALID_REQUEST, "a request with this id is still open")
        elif len(self.open) >= self._max_open:
            refusal = ProtocolError(messages.OVER_LIMIT, f"{self._max_open} requests are open (limits.open_requests)")
        if refusal:
            exchange.outlet.reply(refusal.response(exchange.id))
            return
        self.open[exchange.id] = exchange
        exchange.task = self.tasks.start(self._serve(exchange, self._handshake))
        if exchange.method == "initialize":
            exchange.client = self.client = Client.from_handshake(exchange.params)
            self._handshake = exchange.task

    async def _serve(self, exchange: Exchange, handshake: asyncio.Task[None] | None) -> None:
        response = None
        try:
            if handshake and not handshake.done():
                await asyncio.wait([handshake])
            meta = member(exchange.params, "_meta")
            exchange.client = (
                Client.from_meta(meta) if VERSION in meta and exchange.method != "initialize" else self.client
            )
            response = {**await self._handler.handle(exchange), "id": exchange.id}
            if exchange.method == "initialize":
                self._handshake = None
                agreed = str(member(response, "result").get("protocolVersion", ""))
                self.client = Client(agreed, self.client.capabilities, self.client.info)
        except GatepostError as error:
            response = messages.as_protocol_error(error).response(exchange.id)
        except Exception as error:
            log.exception("%s failed", exchange.method)
            problem = f"internal error ({type(error).__name__}); see the gateway's stderr"
            response = ProtocolError(messages.INTERNAL_ERROR, problem).response(exchange.id)
        finally:
            size = self._finish(exchange, response)
            if exchange.epilogue:
                exchange.epilogue(size)
            # Left in place, these form cycles that keep the arguments, however large, until a collection.
            exchange.epilogue = exchange.task = None

    def _finish(self, exchange: Exchange, response: Object | None) -> int:
        if exchange.answered:
            return 0
        exchange.answered = True
        del self.open[exchange.id]
        return exchange.outlet.reply(response)

    async def _notify(self, message: Object) -> None:
        if self._handshake and not self._handshake.done():
            await asyncio.wait([self._handshake])
        await self._handler.notify(self, message)

    def cancel(self, params: Object) -> None:
        request_id = params.get("requestId")
        exchange = self.open.get(request_id) if isinstance(request_id, int | str) else None
        if exchange and exchange.task and exchange.method != "initialize":
            exchange.cancellation = params
            exchange.task.cancel()
            self._finish(exchange, None)

    async def ask(self, message: Object, outlet: Outlet) -> Object:
        """Put a request to the client under an id of the gateway's, so that no upstream can forge or catch one."""
        question_id = next(self._question_numbers)
        answer = self._questions[question_id] = asyncio.get_running_loop().create_future()
        try:
            outlet.send({**message, "id": question_id})
            response: Object = await answer
        except asyncio.CancelledError:
            outlet.send(messages.notification("notifications/cancelled", {"requestId": question_id}))
            raise
        finally:
            del self._questions[question_id]
        if message["method"] == "roots/list":
            self.roots = roots = member(response, "result").get("roots")
            uris = [str(root.get("uri")) for root in roots if isinstance(root, dict)] if isinstance(roots, list) else []
            self.root_folders = [_local_path(uri) for uri in uris if uri.startswith("file://")]
        return response

    def _resolve(self, response: Object) -> None:
        answer = self._questions.get(response["id"]) if messages.is_id(response.get("id")) else None
        if answer and not answer.done():
            answer.set_result(response)

    async def close(self, grace: float = 0) -> None:
        """No held call runs from now on; those already forwarded get `grace` seconds to finish."""
        self.ended.set()
        if grace and self._handshake:
            await asyncio.wait([self._handshake], timeout=5 * grace)
        finishing = [item.task for item in self.open.values() if item.task and item.method != "subscriptions/listen"]
        if grace and finishing:
            await asyncio.wait(finishing, timeout=grace)
        await self.tasks.cancel()
        for exchange in list(self.open.values()):
            self._finish(exchange, None)
        await self._handler.leave(self)


def _local_path(uri: str) -> str:
    """Without the host, and on Windows without the slash before the drive."""
    path = unquote("/" + uri.removeprefix("file://").partition("/")[2])
    return path[1:] if sys.platform == "win32" and path[2:3] == ":" else path


class _Batch(Outlet):
    """Regroups the responses to a batch, whose messages are checked and forwarded singly."""

    def __init__(self, outlet: Outlet) -> None:
        self._outlet = outlet
        self._responses: list[Any] = []
        self._expected = 0

    def expect(self, count: int) -> None:
        self._expected = count
        if count and len(self._responses) == count:
            self._outlet.reply([response for response in self._responses if response] or None)

    def send(self, message: Object) -> None:
        self._outlet.send(message)

    def reply(self, response: Object | list[Object] | None) -> int:
        self._responses.append(response)
        self.expect(self._expected)
        return 0
