"""One system call for the small writes of one turn of the event loop. Each call also wakes the reader."""

import asyncio
from typing import Any

_SMALL = 16 << 10


class Coalescing:
    """Stands in for a write transport."""

    def __init__(self, transport: asyncio.WriteTransport) -> None:
        self._transport = transport
        self._pending = b""
        self._call_soon = asyncio.get_running_loop().call_soon
        self.is_closing = transport.is_closing
        self.get_write_buffer_size = transport.get_write_buffer_size

    def write(self, data: bytes) -> None:
        if len(self._pending) + len(data) > _SMALL:
            self._flush()
            self._transport.write(data)
            return
        if not self._pending:
            self._call_soon(self._flush)
        self._pending += data

    def _flush(self) -> None:
        pending, self._pending = self._pending, b""
        if pending and not self.is_closing():
            self._transport.write(pending)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)
