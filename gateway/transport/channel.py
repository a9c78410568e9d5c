"""What the relay asks of a transport."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from typing import Any, Protocol

from gateway.protocol.codec import Object
from gateway.protocol.messages import ProtocolError

# How the error of a request that may have taken effect ends.
NOT_RESENT = "The request was not sent again."
NOT_RESENT_CHECK_FIRST = "The request was not sent again; check whether it took effect before you repeat it."
NOT_RESENT_TRY_LATER = "The request was not sent again; try later"


class NotDelivered(ProtocolError):
    """The request never reached the server, so sending it again cannot run it twice."""


class Receiver(Protocol):
    def receive(self, value: Any, cause: int | None = None) -> None:
        """Take a parsed value or a `BadMessage`. `cause` is the request on whose stream it came, where known."""

    def failed(self, request_id: int, error: ProtocolError) -> None:
        """This request will get no answer, though the connection lives."""

    def closed(self, why: str) -> None:
        """The connection is over, also after `Channel.close`. `why` completes "the server …"."""


class Channel(Protocol):
    """A connection to an upstream."""

    def send(self, message: Object) -> None:
        """Queue a message. Raises `ProtocolError` if the upstream is too far behind."""

    async def close(self) -> None: ...


Connector = Callable[[Receiver], Awaitable[Channel]]


class Outlet(ABC):
    """The way back to a client."""

    @abstractmethod
    def send(self, message: Object) -> None:
        """Deliver a notification or a question; dropped if the client has stopped reading."""

    @abstractmethod
    def reply(self, response: Object | list[Object] | None) -> int:
        """End a request, without an answer if it was cancelled. Returns the bytes sent."""

    def check_mirrored(self, tool: Object, arguments: Object) -> None:
        """Raise `ProtocolError` if the transport carried copies of a call's arguments, and they disagree."""
        return
