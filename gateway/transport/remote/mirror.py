"""The `Mcp-*` headers in which a modern request repeats parts of its body."""

from typing import Any

from gateway.diagnostics import log
from gateway.protocol.codec import Object, dumps
from gateway.protocol.messages import INVALID_PARAMS, ProtocolError
from gateway.protocol.revisions import VERSION, member

_NAMED_BY = {
    "tools/call": "name",
    "prompts/get": "name",
    "resources/read": "uri",
    **dict.fromkeys(("tasks/get", "tasks/update", "tasks/cancel"), "taskId"),
}
_MOST_TOOLS = 10_000


def is_modern(message: Object) -> bool:
    return VERSION in member(message.get("params"), "_meta")


def is_plain(text: str) -> bool:
    """Whether a header can carry it as it is."""
    return text.isascii() and text.isprintable() and text == text.strip()


def _encoded(text: str) -> str:
    if is_plain(text) and not text.startswith("=?"):
        return text
    # Any import from `mcp` takes half a second, so the common case above does without.
    from mcp.shared.inbound import encode_header_value

    return encode_header_value(text)


class Mirror:
    def __init__(self, server: str) -> None:
        self._server = server
        self._marked: dict[str, dict[tuple[str, ...], str]] = {}

    def headers(self, message: Object) -> dict[str, str]:
        method, params = message["method"], message["params"]
        values = {"MCP-Protocol-Version": params["_meta"][VERSION], "Mcp-Method": method}
        if method in _NAMED_BY:
            values["Mcp-Name"] = params.get(_NAMED_BY[method])
        try:
            headers = {name: _encoded(value) for name, value in values.items() if isinstance(value, str)}
            if method == "tools/call" and (marked := self._marked.get(str(params.get("name")))):
                from mcp.shared.inbound import mcp_param_headers

                headers |= mcp_param_headers(marked, member(params, "arguments"))
        except UnicodeEncodeError:
            problem = "a value that goes into an HTTP header holds half a surrogate pair. Send valid Unicode."
            raise ProtocolError(INVALID_PARAMS, problem) from None
        return headers

    def learn(self, response: Object) -> None:
        """Note which arguments a listing marks for headers, and take out the tools that mark them wrongly."""
        result = member(response, "result")
        if isinstance(result.get("tools"), list):
            result["tools"] = [tool for tool in result["tools"] if self._learn_tool(tool)]

    def _learn_tool(self, tool: Any) -> bool:
        if not isinstance(tool, dict) or not isinstance(name := tool.get("name"), str):
            return True
        self._marked.pop(name, None)
        schema = member(tool, "inputSchema")
        if b'"x-mcp-header"' not in dumps(schema):
            return True
        from mcp.shared.inbound import find_invalid_x_mcp_header, x_mcp_header_map

        if reason := find_invalid_x_mcp_header(schema):
            log.warning("left out the tool %.130r of `%s`: %.300s", name, self._server, reason)
            return False
        if len(self._marked) >= _MOST_TOOLS:
            del self._marked[next(iter(self._marked))]
        self._marked[name] = x_mcp_header_map(schema)
        return True
