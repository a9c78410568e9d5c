"""Cutting a byte stream into one JSON value a line."""

from collections.abc import Iterator
from typing import Any

from gateway.protocol.messages import EDGE_BYTES, BadMessage, oversized, parse


class LineReader:
    """Holds at most `limit` bytes; of a longer line it keeps only the ends, to find its id."""

    def __init__(self, limit: int, nesting: int) -> None:
        self._limit = limit
        self._nesting = nesting
        self._parts: list[bytes] = []
        self._size = 0
        self._head = b""

    def feed(self, data: bytes) -> Iterator[Any | BadMessage]:
        start = 0
        while (end := data.find(b"\n", start)) >= 0:
            self._keep(data[start:end])
            start = end + 1
            line, size, head = b"".join(self._parts), self._size, self._head
            self._parts, self._size, self._head = [], 0, b""
            if size > self._limit:
                yield oversized(self._limit, head, line)
            elif line and not line.isspace():
                try:
                    yield parse(line, self._nesting)
                except BadMessage as error:
                    yield error
        if start < len(data):
            self._keep(data[start:])

    def _keep(self, part: bytes) -> None:
        self._parts.append(part)
        self._size += len(part)
        if self._size > self._limit:
            kept = b"".join(self._parts)
            if len(self._head) < EDGE_BYTES:
                self._head = kept[:EDGE_BYTES]
            self._parts = [kept[-EDGE_BYTES:]]
