"""The client on this process's stdin and stdout."""

import asyncio
import os
import stat
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from gateway.protocol.codec import Object, dumps
from gateway.protocol.framing import LineReader
from gateway.transport.channel import Outlet

_BACKLOG_BYTES = 32 << 20


def _is_pipe(descriptor: int) -> bool:
    """Whether the event loop can watch it. Files, terminals and Windows' pipes need blocking calls."""
    mode = os.fstat(descriptor).st_mode
    return sys.platform != "win32" and (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode))


def _widen(descriptor: int) -> None:
    """With Linux's usual 64 KiB, a large result wakes both processes many times."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):  # a socket, or the user's share of pipe memory is used up
            fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, 1 << 20)


class StdioClient(asyncio.Protocol, Outlet):
    def __init__(self, message_bytes: int, nesting: int) -> None:
        self.ended = asyncio.Event()
        self._lines = LineReader(message_bytes, nesting)
        self._input: asyncio.ReadTransport | None = None
        self._output: asyncio.WriteTransport | None = None
        self._longest_backlog = message_bytes + _BACKLOG_BYTES

    async def start(self, receive: Callable[[Any], object]) -> None:
        self._receive = receive
        loop = asyncio.get_running_loop()
        if _is_pipe(1):
            _widen(1)
            self._output, _ = await loop.connect_write_pipe(lambda: self, os.fdopen(os.dup(1), "wb", 0))
            self._output.set_write_buffer_limits(_BACKLOG_BYTES)
        if _is_pipe(0):
            self._input, _ = await loop.connect_read_pipe(lambda: self, os.fdopen(os.dup(0), "rb", 0))
        else:
            threading.Thread(target=self._read_blocking, args=(loop,), daemon=True).start()

    def _read_blocking(self, loop: asyncio.AbstractEventLoop) -> None:
        async def deliver(data: bytes) -> None:
            self.data_received(data)

        with suppress(RuntimeError):  # the loop has closed
            with suppress(OSError):
                while data := os.read(0, 1 << 16):
                    asyncio.run_coroutine_threadsafe(deliver(data), loop).result()
            loop.call_soon_threadsafe(self.connection_lost, None)

    def data_received(self, data: bytes) -> None:
        for value in self._lines.feed(data):
            self._receive(value)

    def connection_lost(self, exc: Exception | None) -> None:
        self.data_received(b"\n")
        self.ended.set()

    def pause_writing(self) -> None:
        if self._input and not self._input.is_closing():
            self._input.pause_reading()

    def resume_writing(self) -> None:
        if self._input and not self._input.is_closing():
            self._input.resume_reading()

    def send(self, message: Object) -> None:
        if self._output is None or self._output.get_write_buffer_size() < self._longest_backlog:
            self.reply(message)

    def reply(self, response: Object | list[Object] | None) -> int:
        if response is None:
            return 0
        line = dumps(response) + b"\n"
        if self._output is None:
            with suppress(OSError):
                sys.stdout.buffer.write(line)
                sys.stdout.buffer.flush()
        elif not self._output.is_closing():
            self._output.write(line)
        return len(line)

    async def flush(self, seconds: float) -> None:
        """Give the client time to read the last answers."""
        deadline = asyncio.get_running_loop().time() + seconds
        while self._output and self._output.get_write_buffer_size() and asyncio.get_running_loop().time() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
