"""Addresses, links, numbers and paths in text, spelled so that equal ones compare equal."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from gateway.scan.pattern import Pattern, encode


class Value(NamedTuple):
    kind: Literal["email", "url", "phone", "account", "path"]
    text: str


# Chinese and Japanese punctuation ends a link as a space does.
_LINK_PART = r"""(?:[^\x00-\x20"'`<>\\\x{3000}-\x{3011}\x{FF01}-\x{FF1F}\x{2018}-\x{201F}]|\\/)"""
_DOMAIN = r"(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,}"
_LINK = rf"(?i:https?|s?ftps?|wss?|ssh|git|s3|gs):\\?/\\?/{_LINK_PART}+|\b(?i:www)\.{_DOMAIN}{_LINK_PART}*"
_BARE_LINK = rf"\b{_DOMAIN}(?::\d+)?/{_LINK_PART}*"
# An escaped line end before an address is no part of it.
_EMAIL = rf"(?:\\[nrt])?[\w.%+-]+@{_DOMAIN}"
_PHONE = r"\+\d(?:[ .()-]{0,2}\d){7,14}\b|(?:\(\d{3}\) ?|\b(?:1-)?\d{3}[.-])\d{3}[.-]\d{4}\b"
_IBAN = r"\b[A-Z]{2}\d\d(?:[A-Z0-9]{11,30}|(?: [A-Z0-9]{4}){2,7}(?: [A-Z0-9]{1,3})?)\b"
_WALLET = r"\b(?:0x[0-9a-fA-F]{40}|bc1[a-z0-9]{25,60}|[13][a-km-zA-HJ-NP-Z1-9]{25,34})\b"
_PATH = r"""(?:^|[\s"'`(=,\[]|file://)(?:(?:~|\.\.?|\$HOME)?/[\w.@~-]+|[A-Za-z]:[\\/]+[\w.@~-]+)(?:[\\/]+[\w.@~-]+)*"""

_DESTINATION = Pattern("|".join((_LINK, _EMAIL, _BARE_LINK, _PHONE, _IBAN, _WALLET)))
_PATHS = Pattern(_PATH)
_IS_PHONE = Pattern(f"^(?:{_PHONE})$")
_IS_IBAN = Pattern(f"^{_IBAN}$")

# Quicker to look for in a large text. Most links are plain, and can be cut out where that pattern ends.
_PLAIN = r"""[^\x00-\x20"'`<>\\:\x80-\xff]"""
PLAIN_LINK = rf"""https?://{_PLAIN}+[\x00-\x20"'`<>]"""
_NOT_AFTER_HTTP = r"(?:[^a-z0-9./-]|[^/]/|(?:[^:]|[^ps]:|[^t]p:|[^p]s:)//)"
# Every other destination matches one of these.
TRIGGERS = [
    rf"://{_PLAIN}*[\\:\x80-\xff]",
    r"(?:ftps?|wss?|ssh|git|s3|gs)://|:\\/",
    r"[^/]www\.",
    _NOT_AFTER_HTTP + r"[a-z0-9.-]+\.[a-z]{2,24}(?::\d+)?/",
    r"[\w.%+-]@[a-z0-9]",
    r"\+\d[ .()\d-]{7}",
    r"\d{3}[.-]\d{4}",
    r"(?-i:\b[A-Z]{2}\d\d ?[A-Z0-9]{4})",
    r"0x[0-9a-f]{40}|bc1[a-z0-9]{25}|\b[13][a-z1-9]{25,34}\b",
]

_SIGNS = frozenset("./0123456789")
_SHORTEST = len("a@b.co")
_DEFAULT_PORTS = {"http": ":80", "https": ":443", "ws": ":80", "wss": ":443"}
_NOT_DOMAINS = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".js", ".ts", ".json", ".txt", ".yaml", ".html")
_DIGITS_ONLY = str.maketrans("", "", "+ .()-")
_LONGEST_NATIONAL = 10
_HOST_LETTERS = "abcdefghijklmnopqrstuvwxyz0123456789.-"


def find_values(text: str, *, paths: bool = True) -> list[Value]:
    """The destinations in `text`, then its paths, each once."""
    if len(text) < _SHORTEST or _SIGNS.isdisjoint(text):
        return []
    data = encode(text)
    found = destinations([data]) if _DESTINATION.compiled.search(data) else []
    return found + find_paths(data) if paths else found


def destinations(passages: Iterable[bytes]) -> list[Value]:
    spellings = {match.group(): None for data in passages for match in _DESTINATION.compiled.finditer(data)}
    values = (_read(spelling.decode(errors="replace")) for spelling in spellings)
    return list(dict.fromkeys(filter(None, values)))


def plain_links(data: bytes, ends: list[int]) -> list[Value]:
    """The links at whose `ends` `PLAIN_LINK` matched."""
    spellings = {data[data.rfind(b"://", 0, end) + 3 : end - 1]: None for end in ends}
    return list(filter(None, (_located(spelling.decode(), "") for spelling in spellings)))


def find_paths(data: bytes) -> list[Value]:
    if b"/" not in data and b"\\" not in data:
        return []
    spellings = (match.group().decode() for match in _PATHS.compiled.finditer(data))
    return list(dict.fromkeys(Value("path", _path(spelling)) for spelling in spellings))


def site_of(link: str) -> str:
    """The host, with any login and port, of a link without its scheme."""
    return link.partition("/")[0].partition("?")[0].partition("#")[0]


def _read(text: str) -> Value | None:
    if "/" in text or (text[:4].lower() == "www." and "@" not in text):
        return _link(text.replace("\\/", "/"))
    if "@" in text:
        address = (text[2:] if text[0] == "\\" else text).lstrip(".-").lower()
        return None if address.endswith(_NOT_DOMAINS) else Value("email", address)
    if _IS_PHONE.occurs_in(text):
        digits = text.replace("(0)", "").translate(_DIGITS_ONLY)
        # The forms that are read without a country code are North American.
        return Value("phone", "1" + digits if text[0] != "+" and len(digits) == _LONGEST_NATIONAL else digits)
    if _IS_IBAN.occurs_in(text):
        return _iban(text)
    if text.startswith(("0x", "bc1")):
        return Value("account", text.lower())
    is_wallet = text not in (text.lower(), text.upper())
    return Value("account", text) if is_wallet else None


def _iban(text: str) -> Value:
    """A short word in capitals may follow the last group; the check digits tell."""
    whole, shorter = text.replace(" ", ""), text.rpartition(" ")[0].replace(" ", "")
    return Value("account", shorter if shorter and not _adds_up(whole) and _adds_up(shorter) else whole)


def _adds_up(iban: str) -> bool:
    return int("".join(str(int(character, 36)) for character in iban[4:] + iban[:4])) % 97 == 1


def _link(text: str) -> Value | None:
    scheme, separator, rest = text.partition("://")
    if not separator or not scheme.isalnum():
        link = _located(text, "")
        return None if link is None or site_of(link.text).endswith(_NOT_DOMAINS) else link
    return _located(rest, _DEFAULT_PORTS.get(scheme.lower(), ""))


def _located(rest: str, default_port: str) -> Value | None:
    """`rest` follows the scheme."""
    host, slash, _ = rest.partition("/")
    if slash and rest[-1].isalnum() and "](" not in rest and host[-1:].isalpha() and not host.strip(_HOST_LETTERS):
        return Value("url", rest)  # as most are
    rest = rest.partition("](")[0].rstrip(".,;:!?*")
    if rest.endswith((")", "]", "}")):
        rest = _without_unopened(rest)
    authority = site_of(rest)
    host = authority.rpartition("@")[2].lower().removesuffix(default_port).rstrip(".")
    return Value("url", f"{host}/{rest[len(authority) :].removeprefix('/')}") if host else None


def _without_unopened(link: str) -> str:
    """Closing brackets belong to the sentence, unless the link opened them."""
    stem = link.rstrip(")]}.,;:!?*")
    end = len(stem)
    unclosed = sum(map(stem.count, "([{")) - sum(map(stem.count, ")]}"))
    while unclosed > 0 and link[end : end + 1] in (")", "]", "}"):
        end, unclosed = end + 1, unclosed - 1
    return link[:end]


def _path(text: str) -> str:
    path = text.removeprefix("file://").lstrip(" \t\r\n\f\"'`(=,[").replace("$HOME", "~").replace("\\", "/")
    path = "/" * path.startswith("/") + "/".join(filter(None, path.rstrip(".").split("/")))
    return path.lower() if path[1:2] == ":" else path
