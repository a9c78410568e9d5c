"""One upstream's HTTP side, shared by all channels to it: connections, requests and the reading of bodies."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

import httpx2
import re2

from gateway.errors import GatepostError
from gateway.protocol.codec import Object
from gateway.protocol.messages import UPSTREAM_FAILED, BadMessage, ProtocolError, oversized, parse
from gateway.protocol.revisions import member
from gateway.transport.egress import guarded_client, origin
from gateway.transport.remote.events import Event, EventReader, Position
from gateway.transport.remote.failures import Rejected, network_failure
from gateway.transport.remote.mirror import Mirror, is_plain

if TYPE_CHECKING:
    from gateway.transport.remote import Remote

EVENT_STREAM = "text/event-stream"
# The layer above times requests out; a stream may be silent for hours.
_TIMEOUTS = httpx2.Timeout(None, connect=15, write=60).as_dict()
_ERROR_BYTES = 1 << 20
_TOKEN = r"[!#$%&'*+.^_`|~0-9A-Za-z-]+"


def is_event_stream(response: httpx2.Response) -> bool:
    return str(response.headers.get("content-type", "")).lower().startswith(EVENT_STREAM)


class Site:
    def __init__(self, remote: "Remote") -> None:
        self.remote = remote
        self.name = remote.name
        self.mirror = Mirror(remote.name)
        self.url = _checked_url(remote)
        self._headers = _checked_headers(remote)
        self._users = 0

    def acquire(self) -> None:
        if not self._users:
            self._client = guarded_client(self.remote.url)
        self._users += 1

    async def release(self) -> None:
        self._users -= 1
        if not self._users:
            await self._client.aclose()

    @asynccontextmanager
    async def request(
        self,
        method: str,
        url: httpx2.URL,
        headers: Mapping[str, str],
        auth: httpx2.Auth | None,
        body: bytes | None = None,
        on_written: Callable[[], None] | None = None,
    ) -> AsyncIterator[httpx2.Response]:
        """A 2xx response whose body is still to be read. Any failure, in the block too, is a `ProtocolError`."""

        async def trace(step: str, _: Object) -> None:
            if on_written and step.endswith("send_request_body.complete"):
                on_written()

        # Latin-1 gives an event id back byte for byte.
        merged = httpx2.Headers(self._headers, encoding="latin-1")
        merged.update(httpx2.Headers(headers, encoding="latin-1"))
        extensions = {"timeout": _TIMEOUTS, "trace": trace}
        try:
            request = self._client.build_request(method, url, headers=merged, content=body, extensions=extensions)
            response = await self._client.send(request, stream=True, auth=auth or httpx2.USE_CLIENT_DEFAULT)
            try:
                if not response.is_success:
                    raise await self._rejection(response)
                yield response
            finally:
                await response.aclose()
        except (httpx2.HTTPError, httpx2.InvalidURL, httpx2.StreamError, OSError) as error:
            raise network_failure(self.name, error) from None
        except ProtocolError:
            raise
        except GatepostError as error:
            raise ProtocolError(UPSTREAM_FAILED, str(error)) from None

    async def _rejection(self, response: httpx2.Response) -> Rejected:
        status = response.status_code
        if not response.is_client_error or status in (401, 403, 407):
            return Rejected(self.name, status, b"", None)
        body = await self.read(response, min(_ERROR_BYTES, self.remote.message_bytes)) or b""
        value = self.parse(body)
        error = member(value, "error")
        is_answer = type(error.get("code")) is int and "jsonrpc" in value
        return Rejected(self.name, status, body, value if is_answer else None)

    @staticmethod
    async def read(response: httpx2.Response, limit: int) -> bytes | None:
        """The decompressed body, or None as soon as it passes the limit."""
        chunks, size = [], 0
        async for chunk in response.aiter_bytes():
            if (size := size + len(chunk)) > limit:
                return None
            chunks.append(chunk)
        return b"".join(chunks)

    async def discard(self, response: httpx2.Response) -> None:
        """Read a body that says nothing, so that its connection can be used again."""
        if not is_event_stream(response):
            await self.read(response, _ERROR_BYTES)

    async def events(self, response: httpx2.Response, position: Position, *, shared: bool) -> AsyncIterator[Event]:
        """On a `shared` stream, an event over the limit is read to its end, for the sake of those behind it."""
        reader = EventReader(self.remote.message_bytes, position)
        async for chunk in response.aiter_bytes():
            for event in reader.feed(chunk):
                if event.head and not shared:
                    raise self.too_large()
                yield event
            if reader.overflowing and not shared:
                raise self.too_large()
            # One compressed packet can unfold into many chunks, with no wait for the network between them.
            await asyncio.sleep(0)

    def too_large(self) -> BadMessage:
        return oversized(self.remote.message_bytes, b"", b"")

    def value_of(self, event: Event) -> Any:
        return oversized(self.remote.message_bytes, event.head, event.data) if event.head else self.parse(event.data)

    def parse(self, data: bytes) -> Any:
        try:
            return parse(data, self.remote.nesting)
        except BadMessage as error:
            return error


def _checked_url(remote: "Remote") -> httpx2.URL:
    try:
        origin(remote.url)
    except GatepostError as error:
        raise ProtocolError(UPSTREAM_FAILED, f"`{remote.name}`: {error}") from None
    return httpx2.URL(remote.url)


def _checked_headers(remote: "Remote") -> dict[str, str]:
    headers = {name.strip(): value.strip() for name, value in remote.headers.items()}
    for number, (name, value) in enumerate(headers.items(), 1):
        if not (name.isascii() and re2.fullmatch(_TOKEN, name) and is_plain(value)):
            problem = f"entry {number} in the `headers` of `{remote.name}` is no valid HTTP header."
            raise ProtocolError(UPSTREAM_FAILED, f"{problem} Use a name without spaces and one line of ASCII.")
    return headers
