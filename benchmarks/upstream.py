"""The least that a stdio MCP server can be, so that what is timed is the proxy."""

import json
import sys
from functools import cache

ECHO = {
    "name": "echo",
    "description": "Return the given text.",
    "inputSchema": {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]},
    "annotations": {"readOnlyHint": True},
}
METHODS = {
    "initialize": lambda params: {
        "protocolVersion": params["protocolVersion"],
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "echo", "version": "1"},
    },
    "ping": lambda params: {},
    "tools/list": lambda params: {"tools": [ECHO]},
    "tools/call": lambda params: {"content": [{"type": "text", "text": params["arguments"]["text"]}]},
}


@cache
def large(order: str) -> bytes:
    """Encoded once, so that the server adds little to the time."""
    import runpy

    large_result = runpy.run_path(__file__.replace("upstream.py", "large_results.py"))["large_result"]

    _, shape, size = order.split(":")
    return json.dumps(large_result(shape, int(size)), ensure_ascii=False).encode()


for request in map(json.loads, sys.stdin.buffer):
    if "id" not in request:
        continue
    if request["method"] == "tools/call" and (text := request["params"]["arguments"]["text"]).startswith("large:"):
        sys.stdout.buffer.write(
            b'{"jsonrpc":"2.0","id":%b,"result":%b}\n' % (json.dumps(request["id"]).encode(), large(text))
        )
        sys.stdout.flush()
        continue
    if method := METHODS.get(request["method"]):
        outcome = {"result": method(request.get("params"))}
    else:
        outcome = {"error": {"code": -32601, "message": "Method not found"}}
    sys.stdout.write(json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}) + "\n")
    sys.stdout.flush()
