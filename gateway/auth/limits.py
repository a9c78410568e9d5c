"""How much one caller may send, and how slowly."""

import asyncio
import time

from starlette.types import Receive

from gateway.auth.refusal import Refusal


class RateLimit:
    """Counts each principal's requests in the current second, and forgets them in the next."""

    def __init__(self) -> None:
        self._window_ends = 0.0
        self._counts: dict[str, int] = {}

    def spend(self, key: str, per_second: int) -> None:
        if (now := time.monotonic()) >= self._window_ends:
            self._window_ends, self._counts = now + 1, {}
        self._counts[key] = count = self._counts.get(key, 0) + 1
        if count > per_second:
            message = f"More than {per_second:,} requests in a second (requests_per_second). Wait, then try again."
            raise Refusal(429, "too_many_requests", message, [(b"retry-after", b"1")])


async def read_body(receive: Receive, declared: int, limit: int, seconds: float) -> bytes | None:
    """The whole body, or None if the client has left."""
    if declared > limit:
        raise _too_large(limit)
    body = bytearray()
    try:
        async with asyncio.timeout(seconds):
            while (message := await receive())["type"] == "http.request":
                chunk: bytes = message.get("body", b"")
                if len(body) + len(chunk) > limit:
                    raise _too_large(limit)
                if not message.get("more_body"):
                    return b"".join((body, chunk)) if body else chunk
                body += chunk
    except TimeoutError:
        cause = f"The request's body took more than {seconds:g} s to arrive (body_timeout). Send it again."
        raise Refusal(408, "request_timeout", cause, [(b"connection", b"close")]) from None
    return None


def _too_large(limit: int) -> Refusal:
    return Refusal(413, "too_large", f"The request's body passes the message size limit of {limit:,} bytes. Send less.")
