"""JSON-RPC messages as plain objects: reading them strictly, and building the gateway's own."""

from collections.abc import Iterable
from typing import Any

import re2

from gateway.errors import GatepostError
from gateway.protocol.codec import Object, loads
from gateway.protocol.revisions import CLIENT_REQUESTS, SERVER_REQUESTS

RequestId = int | str

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
HEADER_MISMATCH = -32020
UNSUPPORTED_VERSION = -32022
# The gateway's own codes lie outside the range that JSON-RPC and MCP reserve.
UPSTREAM_FAILED = -31000
REFUSED = -31001
OVER_LIMIT = -31002

EDGE_BYTES = 512


class ProtocolError(GatepostError):
    """Costs one request, which is answered with this error."""

    def __init__(self, code: int, message: str, data: Object | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.data = data

    def response(self, request_id: RequestId | None) -> Object:
        error = {"code": self.code, "message": f"Gatepost: {self}", **({"data": self.data} if self.data else {})}
        return {"jsonrpc": "2.0", "id": request_id, "error": error}


def as_protocol_error(error: GatepostError) -> ProtocolError:
    return error if isinstance(error, ProtocolError) else ProtocolError(REFUSED, str(error))


class BadMessage(ProtocolError):
    """A message that cannot be used, with what could be learned of it so that nobody waits for it in vain."""

    def __init__(self, code: int, message: str, request_id: RequestId | None, is_response: bool) -> None:
        super().__init__(code, message)
        self.request_id = request_id
        self.is_response = is_response


class ExactKeys:
    """Keys that must be spelled exactly: Go's decoder would take `Name` for `name`, and so read another value."""

    def __init__(self, *keys: str) -> None:
        self._keys = frozenset(keys)
        self._folded = {key.casefold(): key for key in keys}

    def check(self, value: Object) -> None:
        for key in value:
            if key not in self._keys and (exact := self._folded.get(key.casefold())):
                raise ProtocolError(INVALID_REQUEST, f"a key differs from `{exact}` only in letter case")


_ENVELOPE = ExactKeys("jsonrpc", "id", "method", "params", "result", "error")
_PARAMS = ExactKeys(
    *("name", "arguments", "uri", "cursor", "task", "taskId", "message", "_meta", "requestState", "inputResponses")
)
_RESULT = ExactKeys(
    *("tools", "prompts", "instructions", "serverInfo", "_meta", "resultType", "inputRequests", "requestState")
)


def request(method: str, params: Object | None = None, request_id: RequestId = 0) -> Object:
    return {**notification(method, params), "id": request_id}


def notification(method: str, params: Object | None = None) -> Object:
    return {"jsonrpc": "2.0", "method": method, **({} if params is None else {"params": params})}


def success(request_id: RequestId, result: Object) -> Object:
    return {"jsonrpc": "2.0", "id": request_id, "result": result}


def is_id(value: Any) -> bool:
    return type(value) in (int, str)


def parse(data: bytes, nesting: int) -> Any:
    """One JSON value within the nesting limit; `validate` says whether it is a message."""
    try:
        value = loads(data)
    except ValueError as error:
        raise unreadable(PARSE_ERROR, f"the message is not valid JSON: {error}", data, data) from None
    if len(data) > 2 * nesting and deeper_than(value, nesting):
        problem = f"the message is nested deeper than {nesting} levels (limits.nesting)"
        raise unreadable(INVALID_REQUEST, problem, data, data)
    return value


def deeper_than(value: Any, limit: int) -> bool:
    level: list[Any] = [[value]]
    for _ in range(limit + 1):
        members: Iterable[Any] = (item.values() if type(item) is dict else item for item in level)
        level = [child for group in members for child in group if type(child) is dict or type(child) is list]
        if not level:
            return False
    return True


def validate(message: Any) -> Object:
    """The message, if it is one that every decoder reads the same way."""
    if isinstance(message, BadMessage):  # as a reader passes on what it could not parse
        raise message
    if not isinstance(message, dict):
        raise BadMessage(INVALID_REQUEST, "a message must be a JSON object", None, is_response=False)
    try:
        _ENVELOPE.check(message)
        if message.get("jsonrpc") != "2.0":
            raise ProtocolError(INVALID_REQUEST, 'the message lacks "jsonrpc": "2.0"')
        if "method" in message:
            _validate_request(message)
        else:
            _validate_response(message)
    except ProtocolError as error:
        request_id = message["id"] if is_id(message.get("id")) else None
        is_message = request_id is not None or "jsonrpc" in message
        is_response = is_message and "method" not in message and ("result" in message or "error" in message)
        raise BadMessage(error.code, str(error), request_id, is_response) from None
    return message


def _validate_request(message: Object) -> None:
    if not isinstance(message["method"], str) or "result" in message or "error" in message:
        raise ProtocolError(INVALID_REQUEST, "a request needs a method name, and has no result or error")
    if "id" in message and not is_id(message["id"]):
        raise ProtocolError(INVALID_REQUEST, "an id must be a string or an integer")
    if (params := message.get("params")) is not None:
        if not isinstance(params, dict):
            raise ProtocolError(INVALID_PARAMS, "params must be an object")
        if message["method"] in CLIENT_REQUESTS or message["method"] in SERVER_REQUESTS:
            _PARAMS.check(params)


def _validate_response(message: Object) -> None:
    result, error = message.get("result"), message.get("error")
    if result is not None and error is not None:
        raise ProtocolError(INVALID_REQUEST, "a response has a result or an error, not both")
    if "result" not in message and error is None:
        raise ProtocolError(INVALID_REQUEST, "a message needs a method, a result or an error")
    if isinstance(result, dict):
        _RESULT.check(result)


_SCALAR_MEMBER = rb'\s*"[^"\\]*"\s*:\s*(?:"(?:[^"\\]|\\.)*"|[-+.\w]+)\s*'
_ID_MEMBER = rb'\s*"id"\s*:\s*(-?\d{1,40}|"[ !#-\[\]-~]*")\s*'
_ID_FIRST = rb"^[^{]*\{(?:%b,)*%b(?:[,}]|$)" % (_SCALAR_MEMBER, _ID_MEMBER)
_ID_LAST = rb",%b(?:,%b)*\}\s*$" % (_ID_MEMBER, _SCALAR_MEMBER)
_ANSWER_FIRST = rb'^[^{]*\{(?:%b,)*\s*"(?:result|error)"' % _SCALAR_MEMBER


def unreadable(code: int, problem: str, head: bytes, tail: bytes) -> BadMessage:
    """The error for a message that was not parsed. Its id is looked for at both ends, where encoders put it."""
    head, tail = head[:EDGE_BYTES], tail[-EDGE_BYTES:]
    found = re2.search(_ID_FIRST, head) or re2.search(_ID_LAST, tail)
    text = found.group(1).decode() if found else None
    request_id = None if text is None else text[1:-1] if text.startswith('"') else int(text)
    # A line in the server's own log may have a "result" too.
    is_message = code == OVER_LIMIT or b'"jsonrpc"' in head or b'"jsonrpc"' in tail
    return BadMessage(code, problem, request_id, is_message and re2.search(_ANSWER_FIRST, head) is not None)


def oversized(limit: int, head: bytes, tail: bytes) -> BadMessage:
    return unreadable(OVER_LIMIT, f"the message is too large: over {limit:,} bytes (limits.message_bytes)", head, tail)
