"""Server-sent events. Unlike the HTTP client's own reader, this one outlives an event that is too large."""

from collections.abc import Iterator
from dataclasses import dataclass

from gateway.protocol.messages import EDGE_BYTES

_LONGEST_FIELD = 8192
_DATA = b"data:"


@dataclass(frozen=True, slots=True)
class Event:
    """Of an event over the limit, `head` is the start and `data` only the end."""

    kind: bytes
    data: bytes
    head: bytes = b""


@dataclass(slots=True)
class Position:
    """Where a stream can be resumed, and the pause in seconds that its server asked for."""

    event_id: bytes = b""
    retry: float | None = None


class EventReader:
    """Holds at most `limit` bytes, and one chunk."""

    def __init__(self, limit: int, position: Position) -> None:
        self._limit = limit
        self._position = position
        self._event_id = position.event_id
        self._kind = b""
        self._data = bytearray()
        self._head = b""
        self._line = b""
        self._in_data = False
        self._after_return = False
        self._first_line = True

    @property
    def overflowing(self) -> bool:
        return bool(self._head)

    def feed(self, chunk: bytes) -> Iterator[Event]:
        if self._after_return:
            chunk = chunk.removeprefix(b"\n")
        self._after_return = chunk.endswith(b"\r")
        for piece in chunk.splitlines(keepends=True):
            text = piece.rstrip(b"\r\n")
            ends = len(text) < len(piece)
            self._extend(text, ends)
            if not ends:
                return
            if self._in_data:
                self._data += b"\n"
            elif self._line:
                self._take_field()
            elif event := self._finish():
                yield event
            self._line, self._in_data, self._first_line = b"", False, False

    def _extend(self, text: bytes, ends: bool) -> None:
        if not self._in_data:
            line = self._line + text
            if self._first_line:
                line = line.removeprefix(b"\xef\xbb\xbf")
            if not line.startswith(_DATA) or (line == _DATA and not ends):
                self._line = line[: _LONGEST_FIELD + 1]
                return
            self._in_data, text = True, line[len(_DATA) :].removeprefix(b" ")
        self._data += text
        if self._head or len(self._data) > self._limit:
            self._head = self._head or bytes(self._data[:EDGE_BYTES])
            self._data = self._data[-EDGE_BYTES:]

    def _take_field(self) -> None:
        name, _, value = self._line.partition(b":")
        value = value.removeprefix(b" ")
        if name == b"event":
            self._kind = value
        elif name == b"id" and b"\0" not in value:
            self._event_id = value.strip() if len(self._line) <= _LONGEST_FIELD else b""
        elif name == b"retry" and value.isdigit() and len(value) < 10:
            self._position.retry = int(value) / 1000

    def _finish(self) -> Event | None:
        # Only a whole event moves the position: one that was cut off must be sent again.
        self._position.event_id = self._event_id
        event = Event(self._kind or b"message", bytes(self._data).strip(), self._head)
        self._kind, self._data, self._head = b"", bytearray(), b""
        return event if event.data or event.head else None
