"""The socket and the HTTP server, for `serve` and for the local console."""

import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from gateway.errors import GatepostError
from gateway.serve.connections import GuardedProtocol


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except (OSError, OverflowError) as error:
        raise GatepostError(f"Cannot listen on {host} port {port}: {error}. Choose another with --port.") from error
    # Connections inherit it. uvloop would set it, but on such a socket asyncio, which serves on Windows, does not.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class HttpServer(uvicorn.Server):
    def __init__(self, door: ASGIApp, cert: Path | None = None, key: Path | None = None) -> None:
        config = uvicorn.Config(
            door,
            http=GuardedProtocol,
            ws="none",
            lifespan="off",
            interface="asgi3",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            date_header=False,
            timeout_keep_alive=75,  # longer than proxies keep an idle connection, so that they close it first
            timeout_graceful_shutdown=2,
            ssl_certfile=cert,
            ssl_keyfile=key,
        )
        try:
            config.load()
        except (OSError, ssl.SSLError) as error:
            raise GatepostError(f"Cannot use the TLS certificate and key: {error}. Both must be PEM files.") from error
        super().__init__(config)

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Its owner drains first, and then tells it to stop."""
        yield
