"""Telling the server's own text in a message from the fields that the protocol needs unchanged."""

import base64
from collections.abc import Callable
from itertools import chain
from typing import Any

from gateway.protocol.codec import Object
from gateway.protocol.revisions import SERVER_INFO

Change = Callable[[Any], Any]

_OPAQUE = frozenset({"nextCursor", "requestState", "taskId", "progressToken", "elicitationId", "toolUseId"})
_KEYWORDS = frozenset({"type", "mimeType", "role", "resultType", "status", "method", "mode", "level", "cacheScope"})
_ENVELOPES = frozenset({"content", "contents", "messages", "resource", "task", "tasks", "result", "params", "_meta"})
_KNOWN = _KEYWORDS | _ENVELOPES | {"text", "structuredContent", "isError", "uri", "blob", "message", "code", "data"}
_LONGEST_KEYWORD = 30
_BINARY = ("image/", "audio/", "video/", "font/", "application/pdf")


def change_payloads(node: Any, change: Change, *, is_top: bool = True) -> Any:
    """Apply `change` to objects that together hold all of the server's text. What stays the same isn't copied."""
    if type(node) is list:
        items = [change_payloads(item, change, is_top=False) for item in node]
        return items if any(new is not old for new, old in zip(items, node, strict=True)) else node
    if type(node) is not dict:
        return change(node)
    changed: Object = {}
    others: Object = {}
    for key, item in node.items():
        if type(item) is str and _is_protocol(key, item, node):
            continue
        if is_top and _is_server_info(key, item):
            continue
        if key not in _KNOWN:
            others[key] = item
            continue
        if key in _ENVELOPES:
            new = change_payloads(item, change, is_top=False)
        elif key == "blob" and type(item) is str:
            new = _change_blob(item, str(node.get("mimeType")), change)
        else:
            new = change(item)
        if new is not item:
            changed[key] = new
    if others and (replaced := change(others)) is not others:
        merged = {key: item for key, item in node.items() if key not in others} | changed
        for key, item in replaced.items():
            name = key
            while name in merged:  # a changed key may now spell one of the protocol's
                name += f"#{len(merged) + 1}"
            merged[name] = item
        return merged
    return node | changed if changed else node


def lone_text(result: Any) -> str | None:
    """The text of a result that is one block of text and nothing else, as most are."""
    match result:
        case {"content": [{"type": "text", "text": str(text)} as block], **rest} if len(block) == 2:
            for key, item in rest.items():
                is_plain = (key == "isError" and type(item) is bool) or (key == "resultType" and item == "complete")
                if not (is_plain or _is_server_info(key, item)):
                    return None
            return text
    return None


def _is_server_info(key: object, item: Any) -> bool:
    """It is in every stateless result, and has been scanned as a definition."""
    return key == "_meta" and type(item) is dict and len(item) == 1 and SERVER_INFO in item


def _is_protocol(key: str, text: str, node: Object) -> bool:
    if key in _KEYWORDS:
        return len(text) <= _LONGEST_KEYWORD and text.isprintable() and " " not in text
    return key in _OPAQUE or (key == "data" and node.get("type") in ("image", "audio"))


def _change_blob(blob: str, media_type: str, change: Change) -> str:
    """Servers label text files as octet streams, so the bytes decide."""
    if media_type.startswith(_BINARY) and "svg" not in media_type:
        return blob
    try:
        data = base64.b64decode(blob)
        text = data.decode()
    except ValueError:
        return blob
    if "\0" in text and not media_type.startswith("text/"):
        return blob
    new = change(text)
    return blob if new is text else base64.b64encode(new.encode()).decode()


def flatten(level: list[Any]) -> tuple[list[str], list[Object], set[str]]:
    """All strings, objects and keys, a level at a time, which keeps most of the work out of Python."""
    strings: list[str] = []
    objects: list[Object] = []
    while level:
        strings += [item for item in level if type(item) is str]
        nested = [item for item in level if type(item) is dict or type(item) is list]
        if not nested:
            break
        objects += [item for item in nested if type(item) is dict]
        level = list(chain.from_iterable([item.values() if type(item) is dict else item for item in nested]))
    return strings, objects, set().union(*objects)


def substitute(value: Any, replacements: dict[str, str]) -> Any:
    """The value with these strings replaced, keys too; the same object if it holds none."""
    if type(value) is str:
        return replacements.get(value, value)
    if type(value) is list:
        items = [substitute(item, replacements) for item in value]
        return value if items == value else items
    if type(value) is not dict:
        return value
    members: Object = {}
    for key, item in value.items():
        name = replacements.get(key, str(key))
        while name != key and (name in members or name in value):
            name += f"#{len(members) + 1}"
        members[name] = substitute(item, replacements)
    return value if members == value else members
