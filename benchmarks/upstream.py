"""The least that an MCP server can be, so that what is timed is the proxy.

Usage: upstream.py [--modern] [--tools FILE] [--port PORT]
"""

import json
import sys
from functools import cache

ECHO = {
    "name": "echo",
    "description": "Return the given text.",
    "inputSchema": {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]},
    "annotations": {"readOnlyHint": True},
}
CAPABILITIES = {"capabilities": {"tools": {}}}
MODERN = "--modern" in sys.argv
COMPLETE = {"resultType": "complete"} if MODERN else {}
UNCACHED = {**COMPLETE, "ttlMs": 0, "cacheScope": "private"} if MODERN else {}


def option(name):
    return sys.argv[sys.argv.index(name) + 1] if name in sys.argv else None


def encode(value):
    return json.dumps(value).encode()


@cache
def listing():
    if not (path := option("--tools")):
        return encode({"tools": [ECHO], **UNCACHED})
    with open(path, "rb") as file:
        return encode({"tools": [ECHO, *json.load(file)["tools"][1:]], **UNCACHED})


@cache
def large_results():
    import runpy

    return runpy.run_path(__file__.replace("upstream.py", "large_results.py"))


def call(params):
    text = params["arguments"]["text"]
    if text.startswith("large:"):
        _, shape, size, serial = text.split(":")
        return large_results()["large_result"](shape, int(size), int(serial))
    answer = str(len(text)) if text.startswith("count:") else text
    return encode({"content": [{"type": "text", "text": answer}], **COMPLETE})


METHODS = {"ping": lambda params: b"{}", "tools/list": lambda params: listing(), "tools/call": call}
if MODERN:
    METHODS["server/discover"] = lambda params: encode(
        {"supportedVersions": ["2026-07-28"], **CAPABILITIES, **UNCACHED}
    )
else:
    METHODS["initialize"] = lambda params: encode(
        {"protocolVersion": params["protocolVersion"], "serverInfo": {"name": "echo", "version": "1"}, **CAPABILITIES}
    )


def respond(line):
    request = json.loads(line)
    if "id" not in request:
        return b""
    if method := METHODS.get(request["method"]):
        outcome = b'"result":' + method(request.get("params"))
    else:
        outcome = b'"error":{"code":-32601,"message":"Method not found"}'
    return b'{"jsonrpc":"2.0","id":%b,%b}\n' % (encode(request["id"]), outcome)


def serve_http(port):
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            body = respond(self.rfile.read(int(self.headers["Content-Length"])))
            self.send(b"200 OK" if body else b"202 Accepted", body)

        def do_GET(self):
            self.send(b"405 Method Not Allowed", b"")

        def send(self, status, body):
            head = b"HTTP/1.1 %b\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n" % (status, len(body))
            self.wfile.write(head + body)

    ThreadingHTTPServer(("127.0.0.1", port), Handler).serve_forever()


if port := option("--port"):
    serve_http(int(port))
else:
    for line in sys.stdin.buffer:
        sys.stdout.buffer.write(respond(line))
        sys.stdout.flush()
