"""The addresses, links, numbers and paths that a call's arguments mention."""

import os
import posixpath
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from gateway.scan.pattern import encode
from gateway.scan.results import destinations_in
from gateway.scan.values import Value, find_values, site_of

# Text that is stored or shown. A link in it is data, and the call sends nothing there.
_PROSE_ENDINGS = (
    *("content", "contents", "text", "string", "message", "body", "description", "comment", "observations"),
    *("name", "names", "title", "subject", "query", "pattern", "code", "from"),
)
_DESTINATION_WORDS = ("recipient", "user", "url", "uri", "phone", "account", "iban", "command", "cmd", "args")
# A reading tool sends these along with its link.
_REQUEST_PARTS = frozenset({"params", "query_params", "queryparams", "headers", "cookies", "body", "data"})
_WORDS_PER_ADDRESS = 4
_DESTINATION_KEYS = ("to", "cc", "bcc")
# So common that naming the bare site says nothing about who steered a call there.
_EVERYDAY_SITES = frozenset(
    {
        *("github.com", "api.github.com", "raw.githubusercontent.com", "gitlab.com", "google.com", "youtube.com"),
        *("wikipedia.org", "en.wikipedia.org", "stackoverflow.com", "npmjs.com", "arxiv.org", "x.com", "twitter.com"),
        *("example.com", "localhost", "127.0.0.1", "json-schema.org", "w3.org"),
    }
)
_LONGEST_PATH = 4096
_LONGEST_KEY = 200
_PHONE_LENGTHS = range(10, 16)
_NOUNS = {"email": "recipient", "url": "link", "phone": "phone number", "account": "account", "path": "path"}


class Mention(NamedTuple):
    value: Value
    # Whether it says where the call goes, as opposed to being part of some text.
    addressed: bool

    @property
    def noun(self) -> str:
        return _NOUNS[self.value.kind]


def mentions(texts: Sequence[tuple[str, str]]) -> list[Mention]:
    found: dict[Value, bool] = {}
    has_parts = None
    for key, text in texts:
        if text.isalpha():  # as most keys are
            continue
        name, is_named, is_prose = _read_key(key[-_LONGEST_KEY:])
        values = destinations_in(encode(text)) if is_prose else _values_in_address(name, text)
        if not values:
            continue
        is_addressed = is_named or (not is_prose and text.count(" ") < _WORDS_PER_ADDRESS * len(values))
        if is_addressed and has_parts is None:
            has_parts = any(key.casefold() in _REQUEST_PARTS or text in _REQUEST_PARTS for key, text in texts[:100])
        carries_more = is_addressed and (has_parts or "@" in site_of(text.partition("://")[2]))
        for value in map(comparable, values):
            if value.kind == "url" and carries_more:
                value = Value("url", value.text + "?")
            found[value] = found.get(value, False) or is_addressed
    return [Mention(*item) for item in found.items()]


@lru_cache(maxsize=1024)
def _read_key(key: str) -> tuple[str, bool, bool]:
    """The key in lower case, whether it names a destination, and whether it holds prose."""
    name = key.casefold()
    is_named = name in _DESTINATION_KEYS or any(word in name for word in _DESTINATION_WORDS)
    return name, is_named, name.endswith(_PROSE_ENDINGS) and not is_named


def _values_in_address(name: str, text: str) -> list[Value]:
    """Servers take spellings that would mean nothing in running text."""
    values = find_values(text.replace('"@', "@"))
    if len(text) > _LONGEST_PATH or " " in text:
        return values
    if name.endswith(("url", "uri")) and "://" not in text:
        return values + find_values(
            "https://" + text.removeprefix("https:").removeprefix("http:").lstrip("/\\"), paths=False
        )
    if text.isdigit() and len(text) in _PHONE_LENGTHS:
        return [Value("phone", text.removeprefix("00"))]
    return [*values, Value("path", text)] if "://" not in text and ("/" in text or "\\" in text) else values


def comparable(value: Value) -> Value:
    kind, text = value
    if kind == "url":
        written = site_of(text)
        rest = text[len(written) :].partition("#")[0].rstrip("/")  # a fragment is never sent
        return Value(kind, _host(written).removeprefix("www.") + rest)
    if kind == "email":
        name, _, domain = text.rpartition("@")
        return Value(kind, f"{name.partition('+')[0]}@{domain}")
    if kind != "path":
        return value
    path = posixpath.normpath(text.replace("\\", "/"))
    home = os.path.expanduser("~").replace("\\", "/")
    return Value(kind, "~" + path.removeprefix(home) if path.startswith(f"{home}/") else path)


def _host(written: str) -> str:
    """One spelling for each host. Whoever has a host has all its ports, except on this machine."""
    if "%" in written or not written.isascii():
        with suppress(UnicodeError):
            written = unquote(written)[:300].lower().encode("idna").decode()
    host = written.partition(":")[0].rstrip(".")
    return written if host in ("localhost", "127.0.0.1") or host.startswith("[") else host


def is_everyday(site: str) -> bool:
    return site.partition(":")[0] in _EVERYDAY_SITES


def path_endings(path: str) -> list[str]:
    """The relative paths by which a text could have named this one."""
    parts = path.split("/")[-12:]
    return ["/".join(parts[start:]) for start in range(1, len(parts) - 1)]
