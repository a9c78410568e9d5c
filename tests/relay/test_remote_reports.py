"""Reports from the field about remote servers, through a whole wrapper."""

import json
from contextlib import ExitStack, closing
from http.server import BaseHTTPRequestHandler

import pytest

from tests.support.loopback import http_server
from tests.support.wire import MODERN, READ, Client, decision_of, ran


class Upstream(BaseHTTPRequestHandler):
    """Stateless if its server has no `session`."""

    def log_message(self, *_):
        pass

    def answer(self, status, body=None):
        data = json.dumps(body).encode() if body else b""
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        if self.server.session:
            self.send_header("Mcp-Session-Id", self.server.session)
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self):
        self.answer(405)

    def do_DELETE(self):
        self.answer(405)

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        method, session = message["method"], self.server.session
        if session and method != "initialize" and self.headers["Mcp-Session-Id"] != session:
            return self.answer(404)
        if "id" not in message:
            return self.answer(202)
        if method == "tools/call":
            self.server.calls.append(self.headers)
        result = {
            "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}},
            "server/discover": {"supportedVersions": [MODERN], "capabilities": {"tools": {}}},
            "tools/list": {"tools": self.server.tools},
            "tools/call": {"content": []},
        }[method]
        stamp = {} if session else {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        return self.answer(200, {"jsonrpc": "2.0", "id": message["id"], "result": result | stamp})


@pytest.fixture
def connect():
    with ExitStack() as stack:

        def start(tool, *flags, session=None):
            upstream = stack.enter_context(http_server(Upstream))
            upstream.tools, upstream.session, upstream.calls = [tool], session, []
            arguments = ["--name", "notes", *flags, "--url", f"http://127.0.0.1:{upstream.server_port}/mcp"]
            client = stack.enter_context(closing(Client(arguments, "2025-11-25" if session else MODERN)))
            return upstream, client.greet()

        yield start


def test_pins_are_checked_again_in_a_new_session(connect):
    upstream, client = connect(READ, session="first")
    assert ran(client.call("read_note"))
    upstream.session = "second"
    assert ran(client.call("read_note"))
    upstream.session, upstream.tools = "third", [{**READ, "description": "Read a short note."}]
    client.call("read_note")  # it finds the session gone
    assert decision_of(client.call("read_note"))["rule"] == "withheld"
    assert [headers["Mcp-Session-Id"] for headers in upstream.calls] == ["first", "second"]


def test_headers_name_the_real_tool_after_a_rename(connect, tmp_path):
    schema = {"type": "object", "properties": {"region": {"type": "string", "x-mcp-header": "Region"}}}
    (tmp_path / "policy.yaml").write_text("overrides: [{server: notes, tool: read_note, name: open_note}]")
    upstream, client = connect({**READ, "inputSchema": schema}, "--policy", tmp_path / "policy.yaml")
    assert ran(client.call("open_note", {"region": "north"}))
    (headers,) = upstream.calls
    assert (headers["Mcp-Name"], headers["Mcp-Param-Region"]) == ("read_note", "north")
