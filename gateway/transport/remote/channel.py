"""One conversation with an HTTP upstream: the order of its messages, their fate, and its end."""

import asyncio
from contextlib import suppress
from typing import Any

from gateway.diagnostics import log
from gateway.protocol.codec import Object, dumps
from gateway.protocol.messages import METHOD_NOT_FOUND, OVER_LIMIT, UPSTREAM_FAILED, BadMessage, ProtocolError, is_id
from gateway.protocol.revisions import member
from gateway.protocol.trace import trace_context
from gateway.transport.channel import NotDelivered, Receiver
from gateway.transport.remote.failures import Rejected
from gateway.transport.remote.mirror import is_modern
from gateway.transport.remote.post import Post
from gateway.transport.remote.site import Site
from gateway.transport.remote.sse import NoEventStream, SharedStream
from gateway.transport.remote.streamable import Expired, Streamable
from gateway.waiting import Tasks, first

MOST_OPEN = 4096
_NOT_MODERN = (400, 404, 405, 406, 415, 422)
_NOT_STREAMABLE = (400, 404, 405)
_ACCEPT_WAIT = 30.0
_LISTEN_WAIT = 0.3
_EXPIRY_GRACE = 1.0
# Clients give a wrapper about two seconds to end.
_DELETE_WAIT = 1.0


class HttpChannel:
    def __init__(self, site: Site, receiver: Receiver) -> None:
        self._site = site
        self._receiver = receiver
        self._auth = site.remote.auth() if site.remote.auth else None
        self._streamable = Streamable(site, self._auth, receiver, self._expire)
        self._stream: SharedStream | None = None
        self._tasks = Tasks()
        self._open: set[Post] = set()
        self._requests: dict[int, Post] = {}
        self._unwritten: set[Post] = set()
        self._greeting: Post | None = None
        self._listening: asyncio.Task[None] | None = None
        self._expired = False
        self._undelivered: list[int] = []
        self._ending: asyncio.Task[None] | None = None
        self._closed = False
        site.acquire()

    def send(self, message: Object) -> None:
        if self._ending:
            raise self._not_delivered()
        method = message.get("method", "")
        cancelled = None
        if method == "notifications/cancelled":
            target: Any = member(message, "params").get("requestId")
            cancelled = self._requests.pop(target, None) if is_id(target) else None
            if not self._withdraw(cancelled):
                return
        if cancelled is None:
            self._check_room()
        mirrored = self._site.mirror.headers(message) if method and is_modern(message) else {}
        trace = trace_context(member(message, "params").get("_meta"))
        post = Post(method, message.get("id") if method else None, dumps(message), mirrored, trace)
        post.task = self._tasks.start(self._carry(post, self._greeting, cancelled))
        post.task.add_done_callback(lambda _: self._forget(post))
        self._open.add(post)
        self._unwritten.add(post)
        if post.request_id is not None:
            self._requests[post.request_id] = post
        if method == "notifications/initialized":
            self._greeting = post

    def _check_room(self) -> None:
        self._unwritten = {post for post in self._unwritten if not post.written.is_set()}
        waiting = sum(len(post.body) for post in self._unwritten)
        if len(self._open) >= MOST_OPEN or waiting > self._site.remote.message_bytes:
            raise ProtocolError(OVER_LIMIT, f"`{self._site.name}` is too far behind, so this was not sent. Try later.")

    def _withdraw(self, request: Post | None) -> bool:
        """Whether the server must be told. A modern one learns it from the closed stream."""
        if request is None:
            # On the shared stream a request outlives its POST.
            return self._stream is not None
        request.settled = True
        if request.started and (self._stream or not request.mirrored):
            return True
        request.task.cancel()
        return False

    def _forget(self, post: Post) -> None:
        post.written.set()
        self._open.discard(post)
        self._unwritten.discard(post)
        if post.request_id is not None and self._requests.get(post.request_id) is post:
            del self._requests[post.request_id]
        self._end_if_drained()

    async def _carry(self, post: Post, greeting: Post | None, cancelled: Post | None) -> None:
        try:
            if greeting and not greeting.task.done():
                await asyncio.wait([greeting.task])
            async with asyncio.timeout(_ACCEPT_WAIT if post.request_id is None else None):
                if cancelled:
                    await cancelled.written.wait()
                await self._route(post)
        except Expired:
            if post.request_id is not None and not post.settled:
                self._undelivered.append(post.request_id)
            post.settled = True
            self._expire()
        except ProtocolError as error:
            self._fail(post, error)
        except TimeoutError:
            self._fail(post, ProtocolError(UPSTREAM_FAILED, f"`{self._site.name}` did not accept it in time."))
        except Exception as error:
            # An authentication flow can raise anything, with the upstream's words in it; nobody may wait in vain.
            problem = f"the request to `{self._site.name}` failed ({type(error).__name__}). Check its settings."
            self._fail(post, ProtocolError(UPSTREAM_FAILED, problem))
        finally:
            if cancelled:
                cancelled.task.cancel()
        if post.method == "notifications/initialized" and not (self._stream or self._listening or self._expired):
            # What the server sends while no stream is open is lost, so the first requests give it a moment.
            tried = asyncio.Event()
            self._listening = self._tasks.start(self._streamable.listen(tried))
            await first(tried.wait(), seconds=_LISTEN_WAIT)

    async def _route(self, post: Post) -> None:
        if self._expired:
            raise Expired
        transport = self._site.remote.transport
        if transport == "sse" or self._stream:
            if post.method == "server/discover":
                self._deny_discovery(post)
            else:
                await self._post_beside_stream(post)
            return
        post.started = True
        try:
            await self._streamable.post(post)
        except Rejected as error:
            if post.method == "server/discover" and error.status in _NOT_MODERN and not error.modern:
                self._deny_discovery(post)
            elif post.method == "initialize" and transport == "auto" and self._may_be_sse(post, error):
                await self._fall_back(post, error)
            else:
                raise

    @staticmethod
    def _may_be_sse(post: Post, error: Rejected) -> bool:
        answered = error.modern or (error.answer is not None and error.answer.get("id") == post.request_id)
        return error.status in _NOT_STREAMABLE and not answered

    async def _fall_back(self, post: Post, rejection: Rejected) -> None:
        try:
            await self._post_beside_stream(post)
        except NoEventStream:
            raise rejection from None
        except Rejected as error:
            raise (rejection if error.status in _NOT_STREAMABLE else error) from None

    async def _post_beside_stream(self, post: Post) -> None:
        if (stream := self._stream) is None:
            stream = self._stream = SharedStream(self._site, self._auth, self._receiver)
            self._tasks.start(stream.listen(lambda: self._break_off("closed its event stream")))
        try:
            await stream.opened()
        except ProtocolError:
            if self._stream is stream:
                self._stream = None
            raise
        post.started = True
        await stream.post(post)

    def _deny_discovery(self, post: Post) -> None:
        self._answer(post, {"code": METHOD_NOT_FOUND, "message": "Method not found"})

    def _answer(self, post: Post, error: Object) -> None:
        self._receiver.receive({"jsonrpc": "2.0", "id": post.request_id, "error": error}, post.request_id)

    def _fail(self, post: Post, error: ProtocolError) -> None:
        if post.settled or self._closed:
            return
        if post.request_id is None:
            log.warning("a notification or reply was not delivered: %s", error)
        elif isinstance(error, Rejected) and error.answer:
            self._answer(post, error.answer["error"])
        elif isinstance(error, BadMessage):
            self._receiver.receive(BadMessage(error.code, str(error), post.request_id, True), post.request_id)
        else:
            self._receiver.failed(post.request_id, error)

    def _not_delivered(self) -> NotDelivered:
        problem = f"the session with `{self._site.name}` has ended, and this request did not run. Try again."
        return NotDelivered(UPSTREAM_FAILED, problem)

    def _expire(self) -> None:
        if not self._expired:
            self._expired = True
            self._tasks.start(self._end_after_grace())
        self._end_if_drained()

    async def _end_after_grace(self) -> None:
        await asyncio.sleep(_EXPIRY_GRACE)
        self._break_off("ended the session")

    def _end_if_drained(self) -> None:
        if self._expired and all(post.settled for post in self._requests.values()):
            self._break_off("ended the session")

    def _break_off(self, why: str) -> None:
        if not self._ending:
            self._end()
            self._report_end(why)

    def _report_end(self, why: str) -> None:
        if self._closed:
            return
        self._closed = True
        # Reported in one step with the end, so that a second try finds a new channel and not this one.
        for request_id in self._undelivered:
            self._receiver.failed(request_id, self._not_delivered())
        self._receiver.closed(why)

    def _end(self) -> asyncio.Task[None]:
        if self._ending is None:
            unsent = (key for key, post in self._requests.items() if not post.started and not post.settled)
            self._undelivered.extend(unsent)
            for task in self._tasks.running:
                task.cancel()
            self._ending = asyncio.create_task(self._shut_down())
        return self._ending

    async def _shut_down(self) -> None:
        try:
            # A second `cancel` would interrupt them while they give their connections back.
            await asyncio.gather(*self._tasks.running, return_exceptions=True)
            if not self._expired:
                with suppress(Exception):
                    await asyncio.wait_for(self._streamable.end_session(), _DELETE_WAIT)
            await self._site.release()
        finally:
            self._report_end("was disconnected")

    async def close(self) -> None:
        await asyncio.shield(self._end())
