"""Rewriting one era's messages in the other's shape."""

from typing import Any

from gateway.protocol.codec import Object, dumps
from gateway.protocol.messages import INTERNAL_ERROR, INVALID_PARAMS
from gateway.protocol.revisions import (
    CAPABILITIES,
    CLIENT_INFO,
    LEGACY,
    LOG_LEVEL,
    MODERN,
    SERVER_INFO,
    SUBSCRIPTION,
    VERSION,
    Client,
    member,
)

CACHEABLE = (
    "server/discover",
    "tools/list",
    "prompts/list",
    "resources/list",
    "resources/templates/list",
    "resources/read",
)
UNCACHED = {"ttlMs": 0, "cacheScope": "private"}
_TASKS = "io.modelcontextprotocol/tasks"
_MODERN_META = (VERSION, CAPABILITIES, CLIENT_INFO, LOG_LEVEL, SERVER_INFO, SUBSCRIPTION)
_RESOURCE_NOT_FOUND = -32002
_URL_ELICITATION_REQUIRED = -32042
_MISSING_CAPABILITY = -32021
# Older servers were free to use these, which the modern revision keeps for its own meanings.
_RESERVED_CODES = range(-32099, -32019)
MAY_ASK = ("tools/call", "prompts/get", "resources/read")
LINK_KEY = "url-"


def without(value: Object, *keys: str) -> Object:
    return {key: item for key, item in value.items() if key not in keys}


def without_tasks(capabilities: Object) -> Object:
    """The eras' task designs are incompatible, so a bridge offers neither."""
    kept = without(capabilities, "tasks", "extensions")
    extensions = without(member(capabilities, "extensions"), _TASKS)
    return {**kept, "extensions": extensions} if extensions else kept


def without_modern_meta(body: Object) -> Object:
    meta = without(member(body, "_meta"), *_MODERN_META)
    return {**body, "_meta": meta} if meta else without(body, "_meta")


def other_era(client: Client) -> Client:
    """The same client, as the gateway presents it to a server of the other era."""
    capabilities = without_tasks(client.capabilities)
    if "roots" in capabilities:
        capabilities["roots"] = {}
    return Client(LEGACY[0] if client.modern else MODERN, capabilities, client.info, modern=not client.modern)


def agreed_version(wanted: str) -> str:
    return wanted if wanted in LEGACY else LEGACY[0]


def discovery_from(handshake: Object) -> Object:
    rest = without(handshake, "protocolVersion", "serverInfo")
    return {**rest, "supportedVersions": [MODERN], "capabilities": without_tasks(member(handshake, "capabilities"))}


def handshake_from(discovery: Object, version: str, name: str) -> Object:
    return {
        **without(discovery, "supportedVersions"),
        "protocolVersion": agreed_version(version),
        "capabilities": without_tasks(member(discovery, "capabilities")),
        "serverInfo": member(member(discovery, "_meta"), SERVER_INFO) or {"name": name, "version": "0"},
    }


def modern_response(method: str, response: Object, server_info: Any, features: frozenset[str]) -> Object:
    if isinstance(result := response.get("result"), dict):
        meta = {**member(result, "_meta"), SERVER_INFO: server_info}
        return {
            **response,
            "result": {**result, **(UNCACHED if method in CACHEABLE else {}), "resultType": "complete", "_meta": meta},
        }
    error = member(response, "error")
    asked = member(error, "data").get("elicitations")
    if error.get("code") == _URL_ELICITATION_REQUIRED and isinstance(asked, list) and asked and method in MAY_ASK:
        if "elicitation.url" not in features:
            data = {**error["data"], "requiredCapabilities": {"elicitation": {"url": {}}}}
            return {**response, "error": {**error, "code": _MISSING_CAPABILITY, "data": data}}
        questions = {
            f"{LINK_KEY}{n}": modern_question({"method": "elicitation/create", "params": item})
            for n, item in enumerate(asked)
        }
        return {**without(response, "error"), "result": {"resultType": "input_required", "inputRequests": questions}}
    if error.get("code") in (_RESOURCE_NOT_FOUND, _URL_ELICITATION_REQUIRED):
        return {**response, "error": {**error, "code": INVALID_PARAMS}}
    if error.get("code") in _RESERVED_CODES:
        return {**response, "error": {**error, "code": INTERNAL_ERROR}}
    return response


def modern_question(request: Object) -> Object:
    return {"method": request["method"], "params": without(member(request, "params"), "elicitationId", "task")}


def legacy_result(method: str, result: Object, version: str) -> Object:
    """Leave out, or put in words, what this revision has no shape for."""
    result = without_modern_meta(without(result, "resultType", *UNCACHED))
    if method == "tools/list" and isinstance(result.get("tools"), list):
        result["tools"] = [
            without(tool, "outputSchema")
            if isinstance(tool, dict) and member(tool, "outputSchema").get("type") != "object"
            else tool
            for tool in result["tools"]
        ]
    elif method == "tools/call" and isinstance(result.get("content"), list):
        result["content"] = [_legacy_block(block, version) for block in result["content"]]
        if not isinstance(result.get("structuredContent", {}), dict):
            value = result.pop("structuredContent")
            result["content"] = result["content"] or [{"type": "text", "text": dumps(value).decode()}]
    elif method == "prompts/get" and isinstance(result.get("messages"), list):
        for message in result["messages"]:
            if content := member(message, "content"):
                message["content"] = _legacy_block(content, version)
    return result


def _legacy_block(block: Any, version: str) -> Any:
    kind = block.get("type") if isinstance(block, dict) else None
    if kind == "resource_link" and version < "2025-06-18":
        return {"type": "text", "text": f"Resource {block.get('name', '')}: {block.get('uri', '')}"}
    if kind == "audio" and version < "2025-03-26":
        resource = {"uri": "audio://result", "mimeType": block.get("mimeType"), "blob": block.get("data")}
        return {"type": "resource", "resource": resource}
    return block
