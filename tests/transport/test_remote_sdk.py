import asyncio
from typing import Annotated

import pytest
from mcp.server.mcpserver import Context, MCPServer
from pydantic import BaseModel, Field

from gateway.protocol.messages import success
from tests.transport.upstreams import LEGACY, STATELESS, connected, remote, serving


class Name(BaseModel):
    name: str


@pytest.fixture
def sdk():
    server = MCPServer("far", log_level="ERROR")
    crowd = asyncio.Barrier(120)

    @server.tool(structured_output=False)
    def repeat(times: int) -> str:
        return "x" * times

    @server.tool()
    def locate(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
        return region

    @server.tool()
    async def meet() -> str:
        await crowd.wait()
        return "met"

    @server.tool()
    async def ask(ctx: Context) -> str:
        return (await ctx.elicit("Who?", Name)).data.name

    return server


def text(response):
    return response["result"]["content"][0]["text"]


@pytest.mark.parametrize(("kind", "transport"), [("mcp", "auto"), ("sse", "auto"), ("sse", "sse")])
async def test_legacy_session_with_a_question_and_a_large_event(sdk, kind, transport):
    app = sdk.sse_app() if kind == "sse" else sdk.streamable_http_app()
    async with serving(app) as url, connected(remote(f"{url}/{kind}", transport=transport)) as peer:
        if kind == "sse":
            assert (await peer.ask("server/discover", 9, STATELESS))["error"]["code"] == -32601
        await peer.greet()
        question = await peer.ask("tools/call", 1, name="ask")
        peer.channel.send(success(question["id"], {"action": "accept", "content": {"name": "Ada"}}))
        assert text(await peer.next()) == "Ada"
        assert len(text(await peer.ask("tools/call", 2, name="repeat", arguments={"times": 2 << 20}))) == 2 << 20
        refusal = await peer.ask("tools/call", 3, name="repeat", arguments={"times": 5 << 20})
        assert (refusal.request_id, refusal.is_response, "message_bytes" in str(refusal)) == (3, True, True)
        assert text(await peer.ask("tools/call", 4, name="repeat", arguments={"times": 1})) == "x"
        await peer.channel.close()
        await peer.next("closed")


@pytest.mark.parametrize("region", ["west", " Zürich\r\nX: 1", "=?base64?YQ==?="])
async def test_modern_headers_satisfy_a_strict_server(sdk, region):
    async with serving(sdk.streamable_http_app()) as url, connected(remote(f"{url}/mcp")) as peer:
        assert "result" in await peer.ask("server/discover", 1, STATELESS)
        call = {"name": "locate", "arguments": {"region": region}}
        assert (await peer.ask("tools/call", 2, STATELESS, **call))["error"]["code"] == -32020
        await peer.ask("tools/list", 3, STATELESS)
        assert text(await peer.ask("tools/call", 4, STATELESS, **call)) == region


@pytest.mark.parametrize("client", [LEGACY, STATELESS], ids=["legacy", "modern"])
async def test_many_calls_run_at_once(sdk, client):
    async with serving(sdk.streamable_http_app()) as url, connected(remote(f"{url}/mcp")) as peer:
        if not client.modern:
            await peer.greet()
        for number in range(1, 121):
            peer.send("tools/call", number, client, name="meet")
        assert {text(await peer.next()) for _ in range(120)} == {"met"}
