"""The least that a stdio MCP server can be, so that what is timed is the proxy."""

import json
import sys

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

for request in map(json.loads, sys.stdin.buffer):
    if "id" not in request:
        continue
    if method := METHODS.get(request["method"]):
        outcome = {"result": method(request.get("params"))}
    else:
        outcome = {"error": {"code": -32601, "message": "Method not found"}}
    sys.stdout.write(json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}) + "\n")
    sys.stdout.flush()
