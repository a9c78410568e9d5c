"""The addresses, links, numbers and paths that a call's arguments mention."""

import posixpath
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from gateway.scan.values import Value, find_values

# Text that is stored or shown. A link in it is data, and the call sends nothing there.
_PROSE_ENDINGS = (
    *("content", "contents", "text", "string", "message", "body", "description", "comment", "observations"),
    *("name", "names", "title", "subject", "query", "pattern", "code", "from"),
)
_DESTINATION_WORDS = (
    "recipient",
    "url",
    "uri",
    "mail",
    "phone",
    "account",
    "iban",
    "address",
    "command",
    "cmd",
    "args",
)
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
_NOUNS = {"email": "recipient", "url": "link", "phone": "phone number", "account": "account", "path": "path"}


class Mention(NamedTuple):
    value: Value
    # Whether it says where the call goes, as opposed to being part of some text.
    addressed: bool

    @property
    def noun(self) -> str:
        return _NOUNS[self.value.kind]


def mentions(texts: Iterable[tuple[str, str]]) -> list[Mention]:
    found: dict[Value, bool] = {}
    for key, text in texts:
        name = key.casefold()
        is_prose = name.endswith(_PROSE_ENDINGS)
        values = find_values(text, paths=not is_prose)
        if not is_prose and len(text) < _LONGEST_PATH and "://" not in text and ("/" in text or "\\" in text):
            values = [*values, Value("path", text)]
        for value in values:
            is_named = name in _DESTINATION_KEYS or any(word in name for word in _DESTINATION_WORDS)
            value = comparable(value)
            found[value] = found.get(value, False) or (not is_prose and (is_named or " " not in text))
    return [Mention(*item) for item in found.items()]


def comparable(value: Value) -> Value:
    if value.kind == "url":
        return Value("url", value.text.removeprefix("www.").rstrip("/"))
    if value.kind != "path":
        return value
    path = posixpath.normpath(value.text.replace("\\", "/"))
    home = Path.home().as_posix()
    return Value("path", "~" + path.removeprefix(home) if path.startswith(f"{home}/") else path)


def site_of(link: str) -> str:
    for separator in "/?#":
        link = link.partition(separator)[0]
    return link


def is_everyday(site: str) -> bool:
    return site.partition(":")[0] in _EVERYDAY_SITES


def path_endings(path: str) -> list[str]:
    """The path, and the relative paths by which a text could have named it."""
    parts = path.split("/")[-12:]
    return [path, *("/".join(parts[start:]) for start in range(1, len(parts) - 1))]
