"""A stateless request's headers mirror its body, and must agree with it. The SDK holds the rules."""

from collections.abc import Iterable
from typing import Any

from mcp.shared import inbound

from gateway.protocol.codec import Object, dumps
from gateway.protocol.messages import HEADER_MISMATCH, METHOD_NOT_FOUND, UNSUPPORTED_VERSION, ProtocolError
from gateway.protocol.revisions import LEGACY, MODERN, VERSION, member
from gateway.serve.streams import Stream

MISSING_CAPABILITY = -32021
_STATUS = {METHOD_NOT_FOUND: 404, HEADER_MISMATCH: 400, MISSING_CAPABILITY: 400, UNSUPPORTED_VERSION: 400}


def read_headers(raw: Iterable[tuple[bytes, bytes]]) -> dict[str, str]:
    headers: dict[str, str] = {}
    for key, value in raw:
        name, text = key.decode("latin-1"), value.decode("latin-1").strip(" \t")
        if name in headers:
            if name.startswith("mcp-"):
                raise ProtocolError(HEADER_MISMATCH, f"the header {name} is given twice.")
            text = f"{headers[name]}, {text}"
        headers[name] = text
    return headers


def is_stateless(message: Any, headers: dict[str, str]) -> bool:
    if not isinstance(message, dict):
        return False
    if VERSION in member(member(message, "params"), "_meta"):
        return True
    return (
        headers.get("mcp-protocol-version", LEGACY[0]) not in LEGACY
        and "mcp-session-id" not in headers
        and message.get("method") != "initialize"
    )


def check_request(message: Object, headers: dict[str, str]) -> None:
    name_param = "taskId" if message["method"].startswith("tasks/") else None
    route = inbound.classify_inbound_request(
        message, headers=headers, supported_modern_versions=(MODERN,), name_param=name_param
    )
    if isinstance(route, inbound.InboundLadderRejection):
        raise ProtocolError(route.code, route.message, route.data)


def check_legacy(message: Any, headers: dict[str, str]) -> None:
    """Older revisions define no such headers, but a proxy that routes by them must not be misled."""
    if isinstance(message, dict) and "method" in message:
        name = member(message, "params").get(inbound.NAME_BEARING_METHODS.get(str(message["method"]), ""))
        misnamed = (
            name is not None and "mcp-name" in headers and inbound.decode_header_value(headers["mcp-name"]) != name
        )
        if misnamed or headers.get("mcp-method", message["method"]) != message["method"]:
            raise ProtocolError(HEADER_MISMATCH, "the Mcp-Method or Mcp-Name header differs from the body.")


def status_of(response: Any) -> int:
    code = member(response, "error").get("code")
    return _STATUS.get(code, 200) if isinstance(code, int) else 200


class MirroredStream(Stream):
    """`Mcp-Param-*` can be checked only once the tool's schema is known."""

    headers: dict[str, str]

    def check_mirrored(self, tool: Object, arguments: Object) -> None:
        schema = tool.get("inputSchema")
        if b"x-mcp-header" in dumps(schema) and (
            rejection := inbound.validate_mcp_param_headers(schema, arguments, self.headers)
        ):
            raise ProtocolError(rejection.code, rejection.message, rejection.data)
