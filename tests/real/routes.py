"""Notes servers of each transport and era, SDK clients of each, and the visit that every pairing makes."""

import asyncio
import json
import os
import sys
import traceback
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from tests.real.processes import free_port, listening, serving
from tests.real.sdk_client import Visit
from tests.support.terminal import GATEPOST
from tests.support.third_party import pypi_program

HERE = Path(__file__).parent
# For clients and upstreams alike. The 2024 SSE transport has no stateless era.
KINDS = ["stdio-legacy", "stdio-modern", "http-legacy", "http-modern", "sse-legacy"]
PATHS = {"http": "mcp", "sse": "sse"}


def start_upstream(stack, kind, folder):
    """Gives the server's entry under `mcpServers`."""
    transport, era = kind.split("-")
    python, script = (pypi_program("sdk-1"), "old_notes") if era == "legacy" else (sys.executable, "notes")
    port = free_port()
    arguments = [
        str(HERE / f"{script}_server.py"),
        str(folder),
        transport.replace("http", "streamable-http"),
        str(port),
    ]
    if transport == "stdio":
        return {"command": python, "args": arguments}
    stack.enter_context(listening([python, *arguments], port, folder))
    return {"url": f"http://127.0.0.1:{port}/{PATHS[transport]}"}


def start_gateway(stack, folder, upstreams, **settings):
    """Gives the port and a token."""
    config = folder / "gateway.json"
    config.write_text(json.dumps({"mcpServers": upstreams, **settings}), encoding="utf-8")
    return stack.enter_context(serving(folder, "--config", config))[1:]


@asynccontextmanager
async def _streamable_http(url, headers):
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60) as http,
        streamable_http_client(url, http_client=http) as streams,
    ):
        yield streams


async def visit(kind, folder, note, *, command=(GATEPOST,), endpoint=None, token=None):
    """Write a note; then list, summarise and delete through the command or endpoint. A failure is the result."""
    transport, era = kind.split("-")
    (folder / note).touch()
    steps = [
        ["list_tools"],
        ["call_tool", "list_notes", {}],
        ["call_tool", "get_summary", {}],
        ["call_tool", "delete_note", {"name": note}],
    ]
    environment = {"GATEPOST_HOME": os.environ["GATEPOST_HOME"]}
    mode = "legacy" if era == "legacy" else "auto"
    client = Visit(command, environment, mode, folder.as_uri(), steps, ["elicitation", "sampling"], answer=True)
    if transport != "stdio":
        connect = sse_client if transport == "sse" else _streamable_http
        client.server = connect(f"{endpoint}/{PATHS[transport]}", {"Authorization": f"Bearer {token}"})
    try:
        return await asyncio.wait_for(client.make(), 30)
    except Exception as error:
        return {"failure": "".join(traceback.format_exception(error, limit=-2)) + f"during {client.seen}"}


def assert_whole_visit(seen, kind, folder, note):
    assert "failure" not in seen, seen["failure"]
    assert ("supportedVersions" in seen["greeting"]) == kind.endswith("modern")
    listing, read, summary, deletion = seen["steps"]
    assert {"list_notes", "get_summary", "delete_note"} <= {tool["name"] for tool in listing["result"]["tools"]}

    names = read["result"]["structuredContent"]["result"]
    assert note in names
    assert read["progress"] == [[count, len(names), name] for count, name in enumerate(names, 1)], read

    assert summary["result"]["content"][0]["text"] == "A sampled reply."
    [sampling] = summary["samplings"]
    assert sampling["messages"][0]["content"]["text"] == "Summarise the notes of example."
    assert read["confirmations"] == summary["confirmations"] == []

    assert deletion["result"]["content"][0]["text"] == f"Deleted {note} for example."
    [confirmation] = deletion["confirmations"]
    assert "delete_note" in confirmation
    assert note in confirmation
    assert not (folder / note).exists()
    assert (folder / "deletions.log").read_text(encoding="utf-8").splitlines().count(note) == 1

    for step in (summary, deletion):
        [question] = step["questions"]
        assert question["message"].endswith("Whose notes?")


def visit_every_pairing(folder):
    """One gateway and one of each HTTP upstream serve all pairings. The clients of an upstream come at once."""
    folder = Path(folder)
    with ExitStack() as stack:
        upstreams = {kind: start_upstream(stack, kind, folder) for kind in KINDS}
        port, token = start_gateway(stack, folder, upstreams)

        async def visit_with_every_client(name, entry):
            target = ["--url", entry["url"]] if "url" in entry else ["--", entry["command"], *entry["args"]]
            command, endpoint = [GATEPOST, "run", "--name", name, *target], f"http://127.0.0.1:{port}/servers/{name}"
            visits = (
                visit(kind, folder, f"{kind}-to-{name}.txt", command=command, endpoint=endpoint, token=token)
                for kind in KINDS
            )
            return dict(zip(KINDS, await asyncio.gather(*visits), strict=True))

        return {name: asyncio.run(visit_with_every_client(name, entry)) for name, entry in upstreams.items()}
