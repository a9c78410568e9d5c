"""The 2024 HTTP+SSE transport: one stream brings everything, and names the address that takes messages."""

import asyncio
from collections.abc import Callable

import httpx2

from gateway.errors import GatepostError
from gateway.protocol.messages import UPSTREAM_FAILED, ProtocolError
from gateway.transport.channel import Receiver
from gateway.transport.egress import origin
from gateway.transport.remote.events import Event, Position
from gateway.transport.remote.failures import Rejected
from gateway.transport.remote.post import Post
from gateway.transport.remote.site import EVENT_STREAM, Site, is_event_stream
from gateway.transport.remote.streamable import Expired

_ENDPOINT_WAIT = 10.0


class NoEventStream(ProtocolError):
    """The URL does not serve this transport."""


class SharedStream:
    def __init__(self, site: Site, auth: httpx2.Auth | None, receiver: Receiver) -> None:
        self._site = site
        self._auth = auth
        self._receiver = receiver
        self._known = asyncio.Event()
        self._endpoint: httpx2.URL | None = None
        self.failure: ProtocolError | None = None

    async def listen(self, on_end: Callable[[], None]) -> None:
        """`on_end` is called if the stream ends after it has named its endpoint: the session ends with it."""
        site = self._site
        failure: ProtocolError = NoEventStream(
            UPSTREAM_FAILED, f"`{site.name}` sent no HTTP+SSE `endpoint` event. Check its URL and transport."
        )
        try:
            async with (
                asyncio.timeout(_ENDPOINT_WAIT) as deadline,
                site.request("GET", site.url, {"Accept": EVENT_STREAM}, self._auth) as response,
            ):
                if not is_event_stream(response):
                    return
                async for event in site.events(response, Position(), shared=True):
                    if event.kind == b"endpoint" and self._endpoint is None:
                        self._endpoint = self._same_origin(event)
                        deadline.reschedule(None)
                        self._known.set()
                    elif event.kind == b"message" and self._endpoint:
                        self._receiver.receive(site.value_of(event))
        except TimeoutError:
            pass
        except ProtocolError as error:
            failure = error
        finally:
            if self._endpoint:
                on_end()
            else:
                self.failure = failure
                self._known.set()

    def _same_origin(self, event: Event) -> httpx2.URL:
        base = self._site.url
        try:
            url = base.join(event.data.decode())
            if not event.head and origin(url) == origin(base):
                return url.copy_with(userinfo=base.userinfo)
        except (httpx2.InvalidURL, ValueError, GatepostError):
            pass
        raise ProtocolError(
            UPSTREAM_FAILED,
            f"`{self._site.name}` named an endpoint outside its own origin, so nothing was sent there. "
            "Configure the URL with the scheme, host and port that the server uses for itself.",
        )

    async def opened(self) -> httpx2.URL:
        await self._known.wait()
        if self.failure:
            raise self.failure
        assert self._endpoint is not None
        return self._endpoint

    async def post(self, post: Post) -> None:
        url, headers = await self.opened(), {"Content-Type": "application/json", **post.mirrored, **post.trace}
        try:
            async with self._site.request("POST", url, headers, self._auth, post.body, post.written.set) as response:
                await self._site.discard(response)
        except Rejected as error:
            if error.session_expired and post.method != "initialize":
                raise Expired from None
            raise
