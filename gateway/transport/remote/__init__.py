"""An upstream that is reached over HTTP: Streamable HTTP in both eras, or the 2024 HTTP+SSE transport."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from gateway.transport.channel import Channel, Receiver

if TYPE_CHECKING:
    import httpx2

    from gateway.transport.remote.site import Site


@dataclass(frozen=True)
class Remote:
    """Channels that come from one instance share its connections."""

    name: str
    url: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    transport: Literal["auto", "http", "sse"]
    message_bytes: int
    nesting: int
    auth: "Callable[[], httpx2.Auth | None] | None" = None

    @cached_property
    def _site(self) -> "Site":
        # The HTTP client is slow to import, and a wrapper around a command never needs it.
        from gateway.transport.remote.site import Site

        return Site(self)

    async def connect(self, receiver: Receiver) -> Channel:
        """Nothing goes over the network until the first message is sent."""
        from gateway.transport.remote.channel import HttpChannel

        return HttpChannel(self._site, receiver)
