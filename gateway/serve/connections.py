"""Limits on a connection before the door sees its request. uvicorn's httptools protocol sets none on headers."""

import asyncio
from typing import cast

import httptools
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from gateway.transport.coalescing import Coalescing


class GuardedProtocol(HttpToolsProtocol):
    header_timeout = 10.0
    max_header_bytes = 64 * 1024

    _timer: asyncio.TimerHandle | None = None
    # Bytes since the last complete header section or piece of body: what the parser may be holding.
    _held = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        # uvicorn writes a response's head and body separately.
        self.transport = cast(asyncio.Transport, Coalescing(transport))
        self._start_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._held += len(data)
        self._unset_keepalive_if_required()
        try:
            self._parse(data)
        except httptools.HttpParserError:
            self.logger.warning(problem := "Invalid HTTP request received.")
            self.send_400_response(problem)
        if self._held > self.max_header_bytes:
            self._refuse_size()
        elif self._between_requests():
            # Any byte stops uvicorn's keep-alive timer, also the rest of a body whose request was refused.
            self._start_timer()

    def _parse(self, data: bytes | memoryview) -> None:
        """httptools drops the body of a request that offers an upgrade, as Java's do. It is read again without."""
        while True:
            try:
                self.parser.feed_data(data)
                return
            except httptools.HttpParserUpgrade as upgrade:
                data = memoryview(data)[upgrade.args[0] :]
            method, version = self.parser.get_method(), self.parser.get_http_version().encode()
            if method == b"CONNECT":
                raise httptools.HttpParserError
            lines = b"".join(b"%b: %b\r\n" % header for header in self.headers if header[0] != b"upgrade")
            self.parser = httptools.HttpRequestParser(self)
            self.parser.feed_data(b"%b %b HTTP/%b\r\n%b\r\n" % (method, self.url, version, lines))

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_message_complete()

    def on_headers_complete(self) -> None:
        if self.parser.should_upgrade():
            return
        self._stop_timer()
        self._held = 0
        if len(self.url) + sum([len(name) + len(value) for name, value in self.headers]) > self.max_header_bytes:
            self._refuse_size()
            raise ValueError("headers too large")  # stops the parser
        super().on_headers_complete()
        # uvicorn would add a chunked body's trailers to the request's headers, after the door has checked those.
        self.headers = self.headers.copy()

    def on_body(self, body: bytes) -> None:
        self._held = 0
        super().on_body(body)

    def send_400_response(self, msg: str) -> None:
        if not self.transport.is_closing():
            super().send_400_response(msg)

    def _between_requests(self) -> bool:
        return self.cycle is None or self.cycle.response_complete

    def _start_timer(self) -> None:
        if self._timer is None:
            self._timer = self.loop.call_later(self.header_timeout, self._refuse_delay)

    def _stop_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None

    def _refuse_delay(self) -> None:
        self._end(408, f"The request's headers took more than {self.header_timeout:g} s to arrive.")

    def _refuse_size(self) -> None:
        self._end(431, f"The request's headers pass the limit of {self.max_header_bytes:,} bytes.")

    def _end(self, status: int, message: str) -> None:
        if self.transport.is_closing():
            return
        # Only a request that was begun, and has no other answer, gets this one.
        if self.scope is not None and "path" not in self.scope and self._between_requests():
            head = b"content-type: text/plain\r\ncontent-length: %d\r\nconnection: close\r\n\r\n" % len(message)
            self.transport.write(STATUS_LINE[status] + head + message.encode())
        self.transport.close()
