"""An HTTP response as the way back to a client: plain JSON where that will do, else server-sent events."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Sequence

from starlette.types import Message, Receive, Send

from gateway.protocol.codec import Object, dumps
from gateway.transport.channel import Outlet

Headers = Sequence[tuple[bytes, bytes]]

_KEEP_ALIVE = 15.0
# Watching for a disconnect costs a task, which a quick call never needs.
_WATCH_AFTER = 0.02
_BACKLOG_BYTES = 8 << 20
_UNDELIVERED = 100
_PIECE_BYTES = 256 << 10
_STALLED_AFTER = 60.0
_EVENT_HEADERS = [
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-store"),
    (b"x-accel-buffering", b"no"),
]


async def send_body(send: Send, status: int, body: bytes, headers: Headers = ()) -> None:
    await send(_start(status, body, headers))
    await send({"type": "http.response.body", "body": body})


def _start(status: int, body: bytes, headers: Headers) -> Message:
    kind = [(b"content-type", b"application/json")] if body else []
    return {
        "type": "http.response.start",
        "status": status,
        "headers": [*kind, (b"content-length", b"%d" % len(body)), *headers],
    }


def event(data: bytes, name: bytes = b"message") -> bytes:
    return b"event: %b\ndata: %b\n\n" % (name, data)


class Stream(Outlet):
    def __init__(self, fallback: Outlet | None = None, *, events: bool = True) -> None:
        """`fallback` takes what this response cannot carry: messages after its end, or all without `events`."""
        self.ended = False
        self.open_ended = False
        self.response: Object | list[Object] | None = None
        self._fallback = fallback
        self._takes_events = events
        self._is_streaming = False
        self._body = b""
        self._queue: list[bytes] = []
        self._backlog = 0
        self._wake: asyncio.Future[None] | None = None
        self._writer: asyncio.Task[object] | None = None
        self._writing_since = 0.0
        self._aborted = False

    @property
    def stalled(self) -> bool:
        return self._writer is not None and time.monotonic() - self._writing_since > _STALLED_AFTER

    def send(self, message: Object) -> None:
        if not self.ended and self._takes_events:
            self.push(event(dumps(message)))
        elif self._fallback:
            self._fallback.send(message)

    def push(self, data: bytes) -> None:
        if self._backlog > _BACKLOG_BYTES + max(map(len, self._queue[:1]), default=0):
            self.abort()
            return
        self._is_streaming = True
        self._queue.append(data)
        self._backlog += len(data)
        self._signal()

    def reply(self, response: Object | list[Object] | None) -> int:
        if not self.ended and response is not None:
            self.response, self._body = response, dumps(response)
        self.end()
        return len(self._body)

    def end(self) -> None:
        self.ended = True
        self._signal()

    def abort(self) -> None:
        """End at once, also if the client is not reading."""
        self._queue.clear()
        self.end()
        if self._writer and not self._aborted:
            self._aborted = True
            self._writer.cancel()

    def _signal(self) -> None:
        if self._wake and not self._wake.done():
            self._wake.set_result(None)

    async def _wait(self, seconds: float) -> None:
        if not (self.ended or self._queue):
            loop = asyncio.get_running_loop()
            self._wake = loop.create_future()
            timer = loop.call_later(seconds, self._signal)
            await self._wake
            timer.cancel()

    async def write(self, receive: Receive, send: Send, describe: Callable[["Stream"], tuple[int, Headers]]) -> None:
        """Carry what is sent, until the reply or a disconnect. `describe` gives the status and extra headers."""
        watcher = None
        try:
            await self._wait(_WATCH_AFTER)
            if not self.ended:
                watcher = asyncio.ensure_future(receive())
                watcher.add_done_callback(lambda _: self.end())
                await self._wait(_KEEP_ALIVE)
                while not (self._takes_events or self.ended):
                    await self._wait(_KEEP_ALIVE)
            status, headers = describe(self)
            if (self._body and not self._is_streaming) or not self._takes_events:
                await send(_start(status if self._body else 202, self._body, headers))
                await self._write_pieces(send, self._body, is_last=True)
                return
            await send({"type": "http.response.start", "status": 200, "headers": [*_EVENT_HEADERS, *headers]})
            await self._write_events(send)
        except asyncio.CancelledError:
            if not self._aborted:
                raise
        finally:
            self.ended, self._writer = True, None
            if watcher:
                watcher.cancel()

    async def _write_events(self, send: Send) -> None:
        while True:
            is_last = self.ended
            data = b"".join(self._queue) + (event(self._body) if self._body else b"")
            self._queue, self._backlog = [], 0
            await self._write_pieces(send, data or b":\n\n", is_last=is_last)
            if is_last:
                return
            await self._wait(_KEEP_ALIVE)

    async def _write_pieces(self, send: Send, data: bytes, *, is_last: bool) -> None:
        """The server takes whatever it is given, so only small pieces keep an unread answer counted and abortable."""
        self._writer = asyncio.current_task()
        for start in range(0, len(data) or 1, _PIECE_BYTES):
            self._writing_since, end = time.monotonic(), start + _PIECE_BYTES
            await send(
                {"type": "http.response.body", "body": data[start:end], "more_body": not is_last or end < len(data)}
            )
        self._writer = None


class Listeners(Outlet):
    """A session's standing streams. Until it opens one, the latest messages wait."""

    def __init__(self) -> None:
        self.streams: list[Stream] = []
        self._undelivered: deque[bytes] = deque(maxlen=_UNDELIVERED)

    def attach(self, stream: Stream) -> None:
        self.streams.append(stream)
        while self._undelivered:
            stream.push(self._undelivered.popleft())

    def send(self, message: Object) -> None:
        self.reply(message)

    def reply(self, response: Object | list[Object] | None) -> int:
        if response is None:
            return 0
        data = event(dumps(response))
        if stream := next((stream for stream in reversed(self.streams) if not stream.ended), None):
            stream.push(data)
        elif len(data) <= _BACKLOG_BYTES // _UNDELIVERED:
            self._undelivered.append(data)
        return len(data)
