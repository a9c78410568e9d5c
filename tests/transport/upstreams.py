"""HTTP upstreams on loopback, and a receiver that records what a channel brings."""

import asyncio
import json
import socket
from contextlib import asynccontextmanager, nullcontext

import uvicorn
from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from gateway.protocol.messages import notification, request, success
from gateway.protocol.revisions import MODERN, Client
from gateway.transport.remote import Remote

LEGACY = Client("2025-11-25", {"elicitation": {}})
STATELESS = Client(MODERN, modern=True)


@asynccontextmanager
async def serving(app, **options):
    config = uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=0.1, **options)
    server = uvicorn.Server(config)
    server.capture_signals = nullcontext
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        task = asyncio.create_task(server.serve([listener]))
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            await task


def remote(url, **options):
    return Remote(
        **{
            "name": "far",
            "url": url,
            "headers": {},
            "transport": "auto",
            "message_bytes": 4 << 20,
            "nesting": 200,
            **options,
        }
    )


class Recorder:
    def __init__(self):
        self.events = asyncio.Queue()

    def receive(self, value, cause=None):
        self.events.put_nowait(("received", value, cause))

    def failed(self, request_id, error):
        self.events.put_nowait(("failed", error, request_id))

    def closed(self, why):
        self.events.put_nowait(("closed", why, None))

    async def next(self, kind="received"):
        found, value, self.cause = await asyncio.wait_for(self.events.get(), 10)
        assert found == kind, value
        return value

    def send(self, method, request_id=1, client=LEGACY, **params):
        self.channel.send(request(method, client.params(**params), request_id))

    async def ask(self, *args, **params):
        self.send(*args, **params)
        return await self.next()

    async def greet(self):
        assert "result" in await self.ask("initialize", 0, **LEGACY.handshake())
        self.channel.send(notification("notifications/initialized"))


@asynccontextmanager
async def connected(upstream):
    peer = Recorder()
    peer.channel = await upstream.connect(peer)
    try:
        yield peer
    finally:
        await peer.channel.close()


def event(message):
    return f"data: {json.dumps(message)}\n\n"


def stream(*parts, hold=False):
    async def body():
        for part in parts:
            yield part
        if hold:
            await asyncio.Event().wait()

    return StreamingResponse(body(), media_type="text/event-stream")


def ok(message, **result):
    return JSONResponse(success(message["id"], result))


@asynccontextmanager
async def mocked(handle, **options):
    """`handle(request, message)` gives a response, or None for what a plain legacy server would do."""
    seen = []

    async def endpoint(incoming):
        message = await incoming.json() if incoming.method == "POST" else {}
        seen.append((message.get("method", incoming.method), incoming.headers))
        if response := await handle(incoming, message):
            return response
        if message.get("method") == "initialize":
            headers = {"Mcp-Session-Id": "s1", "Set-Cookie": "who=me"}
            return JSONResponse(success(message["id"], {"protocolVersion": "2025-06-18"}), headers=headers)
        return ok(message) if "id" in message else Response(status_code=202 if message else 405)

    app = Starlette(routes=[Route("/{path:path}", endpoint, methods=["GET", "POST", "DELETE"])])
    async with serving(app) as url, connected(remote(f"{url}/mcp?key=SECRET", **options)) as peer:
        peer.seen = seen
        yield peer
