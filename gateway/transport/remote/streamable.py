"""Streamable HTTP: a POST for each message and, in the legacy era, a session with streams that can be resumed."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress
from typing import Any

import httpx2

from gateway.diagnostics import log
from gateway.protocol.messages import UPSTREAM_FAILED, BadMessage, ProtocolError
from gateway.protocol.revisions import member
from gateway.transport.channel import NOT_RESENT_CHECK_FIRST, Receiver
from gateway.transport.remote.events import Position
from gateway.transport.remote.failures import Broken, Rejected
from gateway.transport.remote.mirror import is_plain
from gateway.transport.remote.post import Post
from gateway.transport.remote.site import EVENT_STREAM, Site, is_event_stream

_POST_HEADERS = {"Content-Type": "application/json", "Accept": f"application/json, {EVENT_STREAM}"}
_SESSION = "Mcp-Session-Id"
_SHORTEST_PAUSE = 0.1
_LONGEST_PAUSE = 30.0
_HEALTHY_AFTER = 5.0
_RESUME_ATTEMPTS = 4
_LINGER = 1.0


class Expired(Exception):
    """The server no longer knows the session, and so did not act on the message."""


def _pause(position: Position, failures: int) -> float:
    return max(position.retry or 0, min(_SHORTEST_PAUSE * 2.0 ** min(failures, 10), _LONGEST_PAUSE))


class Streamable:
    def __init__(self, site: Site, auth: httpx2.Auth | None, receiver: Receiver, on_expiry: Callable[[], None]) -> None:
        self._site = site
        self._auth = auth
        self._receiver = receiver
        self._on_expiry = on_expiry
        self._session: dict[str, str] = {}

    async def post(self, post: Post) -> None:
        """Send the message and deliver what comes back. A request is answered when this returns."""
        session = {} if post.mirrored or post.method == "initialize" else self._session
        headers = {**_POST_HEADERS, **session, **post.mirrored, **post.trace}
        position = Position()
        site = self._site
        try:
            async with site.request("POST", site.url, headers, self._auth, post.body, post.written.set) as response:
                if post.method == "initialize":
                    self._start_session(response)
                await self._read(post, response, position)
        except Rejected as error:
            if _SESSION in session and error.session_expired:
                raise Expired from None
            raise
        except Broken:
            if not position.event_id or post.mirrored:
                raise
        if post.request_id is None or post.settled:
            return
        if position.event_id and not post.mirrored:
            await self._resume(post, position)
        if not post.settled:
            raise Broken(f"`{site.name}` ended its response without an answer. {NOT_RESENT_CHECK_FIRST}")

    def _start_session(self, response: httpx2.Response) -> None:
        session_id = response.headers.get(_SESSION, "")
        if not is_plain(session_id):
            raise ProtocolError(UPSTREAM_FAILED, f"`{self._site.name}` gave a session id that is not plain ASCII.")
        self._session = {_SESSION: session_id} if session_id else {}

    async def _read(self, post: Post, response: httpx2.Response, position: Position) -> None:
        site = self._site
        if post.request_id is None:
            await site.discard(response)
        elif is_event_stream(response):
            with suppress(TimeoutError):
                async with asyncio.timeout(None) as deadline:
                    async for event in site.events(response, position, shared=False):
                        if event.kind == b"message":
                            self._deliver(post, site.value_of(event))
                        if post.settled and deadline.when() is None:
                            # Reading to the end keeps the connection for the next request, but not all streams end.
                            deadline.reschedule(asyncio.get_running_loop().time() + _LINGER)
        elif (body := await site.read(response, site.remote.message_bytes)) is None:
            raise site.too_large()
        elif "html" in response.headers.get("content-type", "") and not body.lstrip().startswith(b"{"):
            raise ProtocolError(UPSTREAM_FAILED, f"`{site.name}` answered with a web page, not MCP. Check its URL.")
        elif body:
            if isinstance(value := site.parse(body), BadMessage):
                raise value
            self._deliver(post, value)

    def _deliver(self, post: Post, value: Any) -> None:
        if not post.settled and (answer := post.answer_in(value)) is not None:
            post.settled = True
            if post.method == "tools/list" and post.mirrored and isinstance(answer, dict):
                self._site.mirror.learn(answer)
            elif post.method == "initialize":
                version = member(answer, "result").get("protocolVersion")
                if isinstance(version, str) and is_plain(version):
                    self._session["MCP-Protocol-Version"] = version
        self._receiver.receive(value, post.request_id)

    def _get(self, position: Position) -> AbstractAsyncContextManager[httpx2.Response]:
        headers = {"Accept": EVENT_STREAM, **self._session}
        if position.event_id:
            headers["Last-Event-ID"] = position.event_id.decode("latin-1")
        return self._site.request("GET", self._site.url, headers, self._auth)

    async def _resume(self, post: Post, position: Position) -> None:
        failures = 0
        while not post.settled and position.event_id and failures < _RESUME_ATTEMPTS:
            await asyncio.sleep(_pause(position, failures))
            before, opened = position.event_id, False
            try:
                async with self._get(position) as response:
                    if not (opened := is_event_stream(response)):
                        return
                    await self._read(post, response, position)
            except Rejected as error:
                # The request did arrive, so this must never look like one that can be sent again.
                if not error.temporary:
                    return
            except Broken:
                pass
            # A server that names a pause wants to be polled, for as long as the request takes.
            polled = opened and position.retry is not None
            failures = 0 if polled or position.event_id != before else failures + 1

    async def listen(self, tried: asyncio.Event) -> None:
        """Keep the session's own stream open, if the server has one."""
        position, failures, ever_open = Position(), 0, False
        clock = asyncio.get_running_loop().time
        while True:
            began = clock()
            try:
                async with self._get(position) as response:
                    tried.set()
                    if not is_event_stream(response):
                        return
                    ever_open = True
                    async for event in self._site.events(response, position, shared=True):
                        if event.kind == b"message":
                            failures = 0
                            self._receiver.receive(self._site.value_of(event))
            except Rejected as error:
                # A server without a GET route says 404 too, so that counts only after a stream was open.
                if ever_open and _SESSION in self._session and error.session_expired:
                    self._on_expiry()
                    return
                if ever_open and position.event_id and error.status == 400:
                    position.event_id = b""
                elif error.status == 405 or not (ever_open or error.temporary):
                    return
            except ProtocolError as error:
                log.debug("%s", error)
            finally:
                tried.set()
            failures = 0 if clock() - began > _HEALTHY_AFTER else failures + 1
            await asyncio.sleep(_pause(position, failures))

    async def end_session(self) -> None:
        if _SESSION in self._session:
            async with self._site.request("DELETE", self._site.url, self._session, self._auth) as response:
                await self._site.discard(response)
