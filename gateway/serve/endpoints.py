"""MCP over HTTP: Streamable HTTP in both eras, and the 2024 transport. Plain ASGI, since every call passes here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs, urlsplit

from starlette.types import ASGIApp, Receive, Scope, Send

from gateway.auth import Principal
from gateway.errors import GatepostError
from gateway.protocol import messages
from gateway.protocol.codec import Object, dumps
from gateway.protocol.messages import INVALID_REQUEST, OVER_LIMIT, BadMessage, ProtocolError
from gateway.protocol.revisions import LEGACY, member
from gateway.protocol.trace import adopt_trace
from gateway.relay.context import Services
from gateway.relay.session import Handler, Session
from gateway.serve import mirrored
from gateway.serve.fleet import Fleet
from gateway.serve.sessions import Connected, HttpSession, Refusal, caller_of
from gateway.serve.streams import Headers, Stream, event, send_body

_METHODS = {"mcp": ("GET", "POST", "DELETE"), "sse": ("GET",), "messages": ("POST",)}


@dataclass(slots=True)
class _Request:
    scope: Scope
    receive: Receive
    send: Send
    server: str | None
    handler: Handler
    principal: Principal
    headers: dict[str, str]

    def query(self, name: str) -> str | None:
        text = self.scope["query_string"]
        return parse_qs(text.decode("latin-1")).get(name, [None])[0] if text else None

    @property
    def takes_events(self) -> bool:
        accepted = self.headers.get("accept", "*/*")
        return "text/event-stream" in accepted or "*/*" in accepted


class Endpoints:
    def __init__(self, other_routes: ASGIApp, fleet: Fleet, connected: Connected, services: Services) -> None:
        self._other_routes = other_routes
        self._fleet = fleet
        self._connected = connected
        self._services = services

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        match scope["path"].rstrip("/").split("/"):
            case ["", "servers", server, kind] if kind in _METHODS:
                await self._serve(scope, receive, send, server, kind)
            case ["", kind] if kind in _METHODS:
                await self._serve(scope, receive, send, None, kind)
            case _:
                await self._other_routes(scope, receive, send)

    async def _serve(self, scope: Scope, receive: Receive, send: Send, server: str | None, kind: str) -> None:
        value: Any = None
        method = scope["method"]
        try:
            if (handler := self._fleet.handler(server)) is None:
                raise Refusal(
                    404, f"there is no such server. These are served: {', '.join(sorted(self._fleet.pools))}."
                )
            if method not in _METHODS[kind]:
                raise Refusal(405, f"this endpoint takes {', '.join(_METHODS[kind])}.")
            request = _Request(
                scope, receive, send, server, handler, scope["principal"], mirrored.read_headers(scope["headers"])
            )
            value = self._parse(request) if method == "POST" else None
            if method == "GET" or (isinstance(value, dict) and "method" in value and "id" in value):
                self._connected.require_room(request.principal)
            if kind == "sse":
                await self._open_2024(request)
            elif kind == "messages":
                await self._post_2024(request, value)
            elif method != "POST":
                await self._listen_or_end(request)
            elif mirrored.is_stateless(value, request.headers):
                await self._post_stateless(request, value)
            else:
                await self._post_in_session(request, value)
        except Refusal as refusal:
            error = ProtocolError(OVER_LIMIT if refusal.status in (429, 503) else INVALID_REQUEST, str(refusal))
            hints = {405: [(b"allow", b"POST" if kind != "sse" else b"GET")], 429: _RETRY, 503: _RETRY}
            await send_body(send, refusal.status, dumps(error.response(_id_of(value))), hints.get(refusal.status, ()))
        except ProtocolError as error:
            request_id = error.request_id if isinstance(error, BadMessage) else _id_of(value)
            await send_body(send, 400, dumps(error.response(request_id)))

    def _parse(self, request: _Request) -> Any:
        if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            raise Refusal(415, "the body must be application/json.")
        value = messages.parse(request.scope.pop("body"), self._services.policy.limits.nesting)
        value = value if isinstance(value, list) else messages.validate(value)
        if "traceparent" in request.headers:
            adopt_trace(value, request.headers)
        return value

    async def _write(
        self, request: _Request, stream: Stream, session: Session, describe: Callable[[Stream], tuple[int, Headers]]
    ) -> None:
        self._connected.add(stream, request.principal, session)
        try:
            await stream.write(request.receive, request.send, describe)
        finally:
            self._connected.remove(stream)

    async def _post_stateless(self, request: _Request, message: Object) -> None:
        if "method" not in message:
            raise Refusal(400, "a stateless client sends no responses.")
        if "id" not in message:
            if not message["method"].startswith("notifications/"):
                raise Refusal(400, "a request needs an id.")
            await send_body(request.send, 202, b"")
            return
        mirrored.check_request(message, request.headers)
        if message["method"] == "initialize":
            await send_body(
                request.send,
                404,
                dumps(
                    ProtocolError(messages.METHOD_NOT_FOUND, "this revision has no `initialize`.").response(
                        message["id"]
                    )
                ),
            )
            return
        stream = mirrored.MirroredStream(events=request.takes_events)
        stream.headers, stream.open_ended = request.headers, message["method"] == "subscriptions/listen"
        session = Session(request.handler, caller_of(request.principal), stream, 1, self._profile(request))
        session.receive(message)
        try:
            await self._write(request, stream, session, _describe_stateless)
        finally:
            session.cancel({"requestId": message["id"]})  # a disconnect cancels; after the answer this does nothing

    async def _post_in_session(self, request: _Request, value: Any) -> None:
        mirrored.check_legacy(value, request.headers)
        is_handshake = isinstance(value, dict) and value.get("method") == "initialize" and "id" in value
        opened = self._open(request) if is_handshake else self._find(request)
        stream = Stream(opened.listeners, events=request.takes_events)
        if not opened.session.receive(value, stream):
            await send_body(request.send, 202, b"")
            return

        def describe(stream: Stream) -> tuple[int, Headers]:
            if member(stream.response, "error"):
                return _status(stream.response), ()
            return 200, [(b"mcp-session-id", opened.id.encode())] if is_handshake else ()

        try:
            await self._write(request, stream, opened.session, describe)
        finally:
            # A disconnect cancels nothing, but a held call must not run now that its result would be lost.
            for message in value if isinstance(value, list) else [value]:
                if messages.is_id(_id_of(message)) and (held := opened.session.open.get(message["id"])):
                    held.released.set()
            if is_handshake and "result" not in (stream.response or {}):
                self._connected.end(opened)

    def _profile(self, request: _Request) -> str | None:
        try:
            self._services.policy.shaping.require_profile(profile := request.query("profile"))
        except GatepostError as error:
            raise Refusal(400, str(error)) from error
        return profile

    def _open(self, request: _Request) -> HttpSession:
        limit = self._services.policy.limits.open_requests
        return self._connected.open(request.server, request.principal, request.handler, limit, self._profile(request))

    def _find(self, request: _Request) -> HttpSession:
        found = self._connected.find(request.headers.get("mcp-session-id"), request.server, request.principal)
        version = request.headers.get("mcp-protocol-version", LEGACY[0])
        if version not in LEGACY and version != found.session.client.version:
            raise Refusal(400, "this session does not speak the revision in MCP-Protocol-Version.")
        return found

    async def _listen_or_end(self, request: _Request) -> None:
        if "mcp-session-id" not in request.headers:
            raise Refusal(405, "without a session this endpoint takes only POST.")
        found = self._find(request)
        if request.scope["method"] == "DELETE":
            self._connected.end(found)
            await send_body(request.send, 200, b"")
        else:
            await self._stand(request, found, b":\n\n")

    async def _stand(self, request: _Request, opened: HttpSession, first_event: bytes) -> None:
        stream = Stream()
        stream.open_ended = True
        stream.push(first_event)
        opened.listeners.attach(stream)
        try:
            await self._write(request, stream, opened.session, lambda _: (200, ()))
        finally:
            opened.listeners.streams.remove(stream)

    async def _open_2024(self, request: _Request) -> None:
        opened = self._open(request)
        prefix = urlsplit(self._connected.config.public_url or "").path.rstrip("/")
        path = f"{prefix}{request.scope['path'].rstrip('/').removesuffix('sse')}messages?session_id={opened.id}"
        try:
            await self._stand(request, opened, event(path.encode(), b"endpoint"))
        finally:
            self._connected.end(opened)

    async def _post_2024(self, request: _Request, value: Any) -> None:
        session_id = request.query("session_id") or ""
        self._connected.find(session_id, request.server, request.principal).session.receive(value)
        await send_body(request.send, 202, b"")


_RETRY = [(b"retry-after", b"5")]


def _id_of(value: Any) -> Any:
    return value.get("id") if isinstance(value, dict) else None


def _status(response: Any) -> int:
    """An error that belongs to no request is the POST's own."""
    return 400 if response.get("id") is None else 200


def _describe_stateless(stream: Stream) -> tuple[int, Headers]:
    return mirrored.status_of(stream.response), ()
