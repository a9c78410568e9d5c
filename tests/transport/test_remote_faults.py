import asyncio
import gzip
import json

import pytest
from starlette.responses import JSONResponse, Response, StreamingResponse

from gateway.protocol.messages import ProtocolError, notification, success
from gateway.transport.channel import NotDelivered
from gateway.transport.remote.events import EventReader, Position
from tests.transport.upstreams import LEGACY, STATELESS, connected, event, mocked, ok, remote, stream


def on(method, respond):
    async def handle(request, message):
        return respond(message) if message.get("method", request.method) == method else None

    return handle


def error(status, code, text="no"):
    return JSONResponse({"jsonrpc": "2.0", "id": None, "error": {"code": code, "message": text}}, status)


def methods(peer):
    return [method for method, _ in peer.seen]


async def test_session_order_headers_and_end():
    async def handle(request, message):
        if message.get("method") == "notifications/initialized":
            await asyncio.sleep(0.1)
            assert "ping" not in methods(peer)

    async with mocked(handle, headers={"X-Key": "k\n"}) as peer:
        await peer.greet()
        await peer.ask("ping")
    assert methods(peer) == ["initialize", "notifications/initialized", "GET", "ping", "DELETE"]
    for _, headers in peer.seen[1:]:
        found = [headers.get(name) for name in ("mcp-session-id", "mcp-protocol-version", "x-key", "cookie")]
        assert found == ["s1", "2025-06-18", "k", None]


@pytest.mark.parametrize(("status", "advice"), [(401, "gatepost login far"), (403, "headers"), (503, "try later")])
async def test_failures_relay_nothing(status, advice):
    async with mocked(on("ping", lambda _: error(status, -1, "SECRET"))) as peer:
        peer.send("ping")
        problem = str(await peer.next("failed"))
    assert advice in problem and "SECRET" not in problem


@pytest.mark.parametrize(("code", "delivered"), [(-32000, -32601), (-32022, -32022)])
async def test_discovery_tells_the_eras_apart(code, delivered):
    async with mocked(on("server/discover", lambda _: error(400, code))) as peer:
        answer = await peer.ask("server/discover", 7, STATELESS)
    assert (answer["id"], answer["error"]["code"]) == (7, delivered)


@pytest.mark.parametrize("response", [Response(status_code=404), error(400, -32000, "No valid session ID provided")])
async def test_expired_session(response):
    async with mocked(on("tools/call", lambda _: response)) as peer:
        await peer.greet()
        peer.send("tools/call")
        assert isinstance(await peer.next("failed"), NotDelivered)
        await peer.next("closed")
    assert peer.events.empty() and "DELETE" not in methods(peer)


@pytest.mark.parametrize("known", [True, False])
async def test_a_broken_stream_is_resumed_and_never_sent_again(known):
    async def handle(request, message):
        if message.get("method") == "tools/call":
            return stream("id: e1\nretry: 20\ndata:\n\n", 'id: e2\ndata: {"cut')
        if request.headers.get("last-event-id") == "e1":
            return stream(event(success(1, {})), hold=True) if known else Response(status_code=404)
        return None

    async with mocked(handle) as peer:
        await peer.greet()
        peer.send("tools/call")
        outcome = await peer.next("received" if known else "failed")
    assert outcome == success(1, {}) if known else not isinstance(outcome, NotDelivered)
    assert methods(peer).count("tools/call") == 1


async def test_the_own_stream_reconnects():
    async def handle(request, message):
        if request.method == "GET":
            return stream("id: g1\n" + event(notification(request.headers.get("last-event-id", "start"))))
        return None

    async with mocked(handle) as peer:
        await peer.greet()
        assert [(await peer.next())["method"] for _ in range(2)] == ["start", "g1"]


@pytest.mark.parametrize("client", [LEGACY, STATELESS], ids=["legacy", "modern"])
async def test_cancellation_closes_the_stream(client):
    gone = asyncio.Event()

    async def body():
        try:
            yield event(notification("notifications/progress"))
            await asyncio.Event().wait()
        finally:
            gone.set()

    async with mocked(on("tools/call", lambda _: StreamingResponse(body(), media_type="text/event-stream"))) as peer:
        await peer.ask("tools/call", 1, client, name="slow")
        peer.send("tools/call", 2, client, name="never")
        for number in (2, 1):
            peer.channel.send(notification("notifications/cancelled", {"requestId": number}))
        await asyncio.wait_for(gone.wait(), 10)
    assert methods(peer) == ["tools/call"] + ([] if client.modern else ["notifications/cancelled"])


@pytest.mark.parametrize("kind", ["application/json", "text/event-stream"])
async def test_the_limit_counts_decompressed_bytes(kind):
    bomb = Response(gzip.compress(b"data: " + b"x" * (8 << 20)), headers={"Content-Encoding": "gzip"}, media_type=kind)
    async with mocked(on("tools/call", lambda _: bomb)) as peer:
        assert "message_bytes" in str(await peer.ask("tools/call"))
        assert await peer.ask("ping", 2) == success(2, {})


@pytest.mark.parametrize(
    "response", [Response(status_code=202), stream(": hello\n\n"), Response(b"<p>", 200, None, "text/html")]
)
async def test_no_answer_fails_the_request(response):
    async with mocked(on("ping", lambda _: response)) as peer:
        peer.send("ping", 5)
        await peer.next("failed")
    assert (peer.cause, methods(peer)) == (5, ["ping"])


async def test_tools_with_invalid_header_marks_are_left_out():
    marks = {"good": "Region", "bad": "Two words"}
    tools = [
        {"name": name, "inputSchema": {"properties": {"a": {"type": "string", "x-mcp-header": mark}}}}
        for name, mark in marks.items()
    ]
    async with mocked(on("tools/list", lambda message: ok(message, tools=tools))) as peer:
        assert (await peer.ask("tools/list", 1, STATELESS))["result"]["tools"] == tools[:1]


async def test_an_endpoint_on_another_origin_gets_nothing():
    async def handle(request, message):
        return stream(f"event: endpoint\ndata: http://localhost:{request.url.port}/in\n\n", hold=True)

    async with mocked(handle, transport="sse") as peer:
        peer.send("initialize")
        assert "outside its own origin" in str(await peer.next("failed"))
    assert methods(peer) == ["GET"]


async def test_a_connection_that_the_server_closed_is_not_used_again():
    hung_up = asyncio.Queue()

    async def answer_once(reader, writer):
        await reader.readuntil(b'"id":1}')
        body = json.dumps(success(1, {})).encode()
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))
        writer.close()
        await writer.wait_closed()
        hung_up.put_nowait(True)

    server = await asyncio.start_server(answer_once, "127.0.0.1", 0)
    url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/?SECRET"
    async with server, connected(remote(url)) as peer:
        for _ in range(5):
            assert await peer.ask("ping") == success(1, {})
            await hung_up.get()
        server.close()
        peer.send("ping")
        problem = str(await peer.next("failed"))
    assert "cannot connect" in problem and "SECRET" not in problem


async def test_unsent_bytes_are_bounded():
    async with mocked(on("", None), message_bytes=1000) as peer:
        peer.send("ping", text="x" * 1000)
        with pytest.raises(ProtocolError, match="too far behind"):
            peer.send("ping", 2)


@pytest.mark.parametrize("newline", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("size", [1, 2, 7, 5000])
def test_events_do_not_depend_on_chunks_or_line_ends(newline, size):
    text = (
        b"\xef\xbb\xbfdata: a\ndata:b\n\n: note\n\ndata: "
        + b"x" * 2000
        + b"\n\nevent: e\nid: 7\nretry: 50\ndata: c\n\n"
    )
    text = text.replace(b"\n", newline)
    position = Position()
    reader = EventReader(1000, position)
    events = [found for start in range(0, len(text), size) for found in reader.feed(text[start : start + size])]
    assert [(found.kind, bool(found.head) or found.data) for found in events] == [
        (b"message", b"a\nb"),
        (b"message", True),
        (b"e", b"c"),
    ]
    assert position == Position(b"7", 0.05)


async def test_calls_in_flight_finish_before_an_expired_session_ends():
    rejected = asyncio.Event()

    async def handle(request, message):
        if message.get("method") == "slow":
            await rejected.wait()
            await asyncio.sleep(0.1)
        elif message.get("method") == "late":
            rejected.set()
            return Response(status_code=404)
        return None

    async with mocked(handle) as peer:
        await peer.greet()
        peer.send("slow", 1)
        assert await peer.ask("late", 2) == success(1, {})
        assert isinstance(await peer.next("failed"), NotDelivered) and peer.cause == 2
        await peer.next("closed")


async def test_the_end_of_a_shared_stream_ends_the_channel():
    posted = asyncio.Event()

    async def body():
        yield "event: endpoint\ndata: /in\n\n"
        await posted.wait()

    async def handle(request, message):
        if not message:
            return StreamingResponse(body(), media_type="text/event-stream")
        posted.set()
        return Response(status_code=202)

    async with mocked(handle, transport="sse") as peer:
        peer.send("initialize")
        assert await peer.next("closed") == "closed its event stream"
    assert peer.events.empty()
