"""W3C trace context, which MCP carries in `_meta` and HTTP in headers of the same names."""

from typing import Any

from gateway.protocol.revisions import member

_HEX = frozenset("0123456789abcdef")
_KEY = frozenset("abcdefghijklmnopqrstuvwxyz0123456789_-*/@")
_LONGEST_PARENT = 128
_LONGEST_STATE = 4096


def trace_context(carrier: Any) -> dict[str, str]:
    """The valid part of what a `_meta` or a request's headers hold. A state counts only beside a valid parent."""
    if not isinstance(carrier, dict) or not _is_parent(parent := carrier.get("traceparent")):
        return {}
    context: dict[str, Any] = {"traceparent": parent}
    if isinstance(state := carrier.get("tracestate"), str) and _is_state(state):
        context["tracestate"] = state.strip(" \t")
    return context


def adopt_trace(value: Any, headers: dict[str, str]) -> None:
    """Put the headers' context into each request of a body that has none of its own."""
    if context := trace_context(headers):
        for message in value if isinstance(value, list) else (value,):
            if isinstance(message, dict) and "method" in message and "id" in message:
                params = message.get("params", {})
                meta = member(params, "_meta")
                if isinstance(params, dict) and params.get("_meta", meta) is meta and "traceparent" not in meta:
                    own = {key: item for key, item in meta.items() if key != "tracestate"}
                    message["params"] = {**params, "_meta": own | context}


def _is_parent(value: object) -> bool:
    if not isinstance(value, str) or len(value) > _LONGEST_PARENT:
        return False
    parts = value.split("-")
    if [len(part) for part in parts[:4]] != [2, 32, 16, 2] or not _HEX.issuperset("".join(parts[:4])):
        return False
    version, trace, span, _, *later = parts
    # Only a later version may add fields.
    is_known_shape = not later or (version != "00" and value.isascii() and "".join(later).isalnum())
    return is_known_shape and version != "ff" and bool(trace.strip("0") and span.strip("0"))


def _is_state(value: str) -> bool:
    if len(value) > _LONGEST_STATE:
        return False
    entries = [entry.partition("=") for part in value.split(",") if (entry := part.strip(" \t"))]
    return 0 < len(entries) <= 32 and all(
        0 < len(key) <= 256
        and key[0].isalnum()
        and _KEY.issuperset(key)
        and 0 < len(text) <= 256
        and text.isascii()
        and text.isprintable()
        and "=" not in text
        for key, _, text in entries
    )
