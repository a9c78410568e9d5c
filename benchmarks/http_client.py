"""A Streamable HTTP client on one socket, light enough to leave the cores to the proxy."""

import asyncio
import itertools
import json
import time
from dataclasses import dataclass
from typing import Any, Self

from benchmarks.caller import ENVELOPE, HELLO, LEGACY, MODERN, Caller


@dataclass(frozen=True)
class Endpoint:
    port: int
    path: str = "/mcp"
    token: str = ""
    revision: str = LEGACY


class HttpClient:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._ids = itertools.count(1)
        self._headers = (
            f"Host: 127.0.0.1:{endpoint.port}\r\nMCP-Protocol-Version: {endpoint.revision}\r\n"
            "Accept: application/json, text/event-stream\r\nContent-Type: application/json\r\n"
        )
        if endpoint.token:
            self._headers += f"Authorization: Bearer {endpoint.token}\r\n"

    async def connect(self) -> None:
        self._reader, self._writer = await asyncio.open_connection("127.0.0.1", self._endpoint.port)

    def disconnect(self) -> None:
        self._writer.close()

    async def greet(self) -> Self:
        await self.connect()
        if self._endpoint.revision == LEGACY:
            headers = await self._post({"id": 0, "method": "initialize", "params": HELLO})
            await self._body(headers)
            if session := headers.get("mcp-session-id"):
                self._headers += f"Mcp-Session-Id: {session}\r\n"
            await self._body(await self._post({"method": "notifications/initialized"}))
        return self

    async def request(self, method: str, params: dict[str, Any]) -> Any:
        request_id = next(self._ids)
        headers = await self._post({"id": request_id, "method": method, "params": params})
        body = await self._body(headers)
        if headers["content-type"].startswith("text/event-stream"):
            body = (b"\n" + body).rpartition(b"\ndata:")[2].partition(b"\n")[0]
        answer = json.loads(body)
        if answer.get("id") != request_id or "result" not in answer:
            raise RuntimeError(f"{self._endpoint.path} answered {method} with {answer}")
        return answer["result"]

    async def echo(self, text: str) -> None:
        result = await self.request("tools/call", {"name": "echo", "arguments": {"text": text}})
        if result.get("isError") or [part["text"] for part in result["content"]] != [text]:
            raise RuntimeError(f"{self._endpoint.path} gave a wrong answer: {result}")

    async def open_stream(self) -> None:
        if self._endpoint.revision == LEGACY:
            headers = await self._send("GET", "", b"")
        else:
            params = {"notifications": {"toolsListChanged": True}}
            headers = await self._post({"id": next(self._ids), "method": "subscriptions/listen", "params": params})
        if not headers["content-type"].startswith("text/event-stream"):
            raise RuntimeError(f"{self._endpoint.path} opened no stream: {await self._body(headers)}")

    async def until_stream_ends(self) -> None:
        while await self._chunk():
            pass

    async def _post(self, message: dict[str, Any]) -> dict[str, str]:
        mirrored = ""
        if self._endpoint.revision == MODERN:
            message["params"]["_meta"] = ENVELOPE
            mirrored = f"Mcp-Method: {message['method']}\r\n"
            if name := message["params"].get("name"):
                mirrored += f"Mcp-Name: {name}\r\n"
        return await self._send("POST", mirrored, json.dumps({"jsonrpc": "2.0", **message}).encode())

    async def _send(self, verb: str, extra: str, body: bytes) -> dict[str, str]:
        head = f"{verb} {self._endpoint.path} HTTP/1.1\r\n{self._headers}{extra}Content-Length: {len(body)}\r\n\r\n"
        self._writer.write(head.encode() + body)
        status, *lines = (await self._reader.readuntil(b"\r\n\r\n")).decode().rstrip().split("\r\n")
        headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
        if status.split()[1] not in ("200", "202"):
            raise RuntimeError(f"{self._endpoint.path} answered {status}: {await self._body(headers)}")
        return headers

    async def _body(self, headers: dict[str, str]) -> bytes:
        if "content-length" in headers:
            return await self._reader.readexactly(int(headers["content-length"]))
        chunks = []
        while chunk := await self._chunk():
            chunks.append(chunk)
        return b"".join(chunks)

    async def _chunk(self) -> bytes:
        size = int(await self._reader.readuntil(b"\r\n"), 16)
        return (await self._reader.readexactly(size + 2))[:-2]


class BlockingHttpClient(Caller):
    """One call at a time."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint, self._client, self._loop = endpoint, HttpClient(endpoint), asyncio.new_event_loop()
        self._loop.run_until_complete(self._client.greet())
        self._last_used = time.monotonic()
        self.list_tools()

    def request(self, method: str, params: dict[str, Any]) -> Any:
        if time.monotonic() - self._last_used > 2:  # servers close connections that idle through the others' turns
            self._client.disconnect()
            self._loop.run_until_complete(self._client.connect())
        result = self._loop.run_until_complete(asyncio.wait_for(self._client.request(method, params), 60))
        self._last_used = time.monotonic()
        return result

    def failure(self, what: str) -> RuntimeError:
        return RuntimeError(f"{self._endpoint.path} {what}")

    def close(self) -> None:
        self._client.disconnect()
        self._loop.run_until_complete(asyncio.sleep(0))
        self._loop.close()
