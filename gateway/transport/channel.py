"""What the relay asks of a transport."""

from collections.abc import Awaitable, Callable
from typing import Any, Protocol

from gateway.protocol.codec import Object


class Receiver(Protocol):
    def receive(self, value: Any, cause: int | None = None) -> None:
        """Take a parsed value or a `BadMessage`. `cause` is the request on whose stream it came, where known."""

    def closed(self, why: str) -> None: ...


class Channel(Protocol):
    """A connection to an upstream."""

    def send(self, message: Object) -> None:
        """Queue a message. Raises `ProtocolError` if the upstream is too far behind."""

    async def close(self) -> None: ...


Connector = Callable[[Receiver], Awaitable[Channel]]


class Outlet(Protocol):
    """The way back to a client."""

    def send(self, message: Object) -> None:
        """Deliver a notification or a question; dropped if the client has stopped reading."""

    def reply(self, response: Object | list[Object] | None) -> int:
        """End a request, without an answer if it was cancelled. Returns the bytes sent."""
