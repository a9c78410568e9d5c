"""A change to a config file as a diff of its servers' entries. Nothing else in the file is shown, nor any secret."""

import difflib
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any

from gateway.clients.config import configured_servers
from gateway.clients.files import SavedFile
from gateway.clients.wrapping import HEADER_PREFIX, URL_KEYS, URL_VARIABLE, holds_no_secret
from gateway.errors import GatepostError
from gateway.protocol.codec import dumps
from gateway.scan.secrets import is_reference, kind_named, mask

_MASK = "[masked]"
_HEADER_OPTIONS = ("--header", "--headers", "-H")
_NAMES_A_VARIABLE = ("--header-env", "--bearer-env", "--url-env")


def diff(file: SavedFile, after: bytes) -> Iterator[str]:
    value = file.read(after)
    yield from (f"--- {file.path}", f"+++ {file.path}")
    for server in configured_servers(file) or ():
        if (entry := reduce(getitem, server.keys, value)) != server.entry:
            yield f"@@ {server.name}, line {file.line(server.keys)} @@"
            yield from list(difflib.unified_diff(_lines(server.entry), _lines(entry), n=99))[3:]


def _lines(entry: dict[str, Any]) -> list[str]:
    return [f"  {key}: {dumps(value).decode()}" for key, value in sorted(mask(_hidden(entry, "", "")).items())]


def _hidden(value: Any, key: str, parent: str) -> Any:
    """Besides what `mask` recognises: every header, a URL that may hold a key, and an option's secret value."""
    if isinstance(value, dict):
        return {name: _hidden(item, name, key) for name, item in value.items()}
    if isinstance(value, list):
        return [_hidden(item, str(before), "args") for before, item in zip(["", *value], value, strict=False)]
    if not isinstance(value, str) or is_reference(value.removeprefix("Bearer ")):
        return value
    if parent == "args" and key in _NAMES_A_VARIABLE:
        return value
    if parent != "args" and key in (*URL_KEYS, URL_VARIABLE):
        return _hidden_url(value)
    is_header = parent in ("headers", "http_headers") or (parent == "env" and key.startswith(HEADER_PREFIX))
    if is_header or (parent == "args" and key.startswith("-") and kind_named(key)):
        return _MASK
    if (parent == "args" and key in _HEADER_OPTIONS) or any(
        f" {option}{gap}" in f" {value}" for option in _HEADER_OPTIONS for gap in " ="
    ):
        name, colon, rest = value.partition(":")
        if colon and not is_reference(rest.strip().removeprefix("Bearer ")):
            return f"{name}: {_MASK}"
    return " ".join(map(_hidden_word, value.split(" ")))


def _hidden_word(word: str) -> str:
    starts = [word.lower().find(scheme) for scheme in ("http://", "https://", "ws://", "wss://")]
    at = min((start for start in starts if start >= 0), default=None)
    return word if at is None else word[:at] + _hidden_url(word[at:])


def _hidden_url(url: str) -> str:
    with suppress(GatepostError):  # such as a port that is a placeholder
        if holds_no_secret(url):
            return url
    scheme, slashes, rest = url.partition("://")
    host = rest.partition("/")[0].partition("?")[0].rpartition("@")[2].partition("#")[0].partition(";")[0]
    return f"{scheme}{slashes}{host}/{_MASK}"
