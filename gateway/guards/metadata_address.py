"""URLs that name a link-local address or a cloud's metadata service. Nothing is resolved or contacted."""

import ipaddress
import unicodedata
from collections.abc import Iterator

from gateway.guards.paths import Role, role_of
from gateway.guards.spelling import decodings
from gateway.guards.subject import Subject
from gateway.scan.pattern import Pattern

_NAMES = ("metadata.google.internal", "metadata.goog", "instance-data.ec2.internal", "metadata.tencentyun.com")
_SHORT_NAMES = ("metadata", "instance-data")
# Alibaba's and Oracle's metadata services and Azure's host agent; then AWS's and Google's over IPv6.
_V4 = frozenset(int(ipaddress.IPv4Address(text)) for text in ("100.100.100.200", "192.0.0.192", "168.63.129.16"))
_V6 = tuple(map(ipaddress.IPv6Network, ("fe80::/10", "fd00:ec2::/32", "fd20:ce::254/128")))
# The upper 96 bits of compatible, mapped, translated and NAT64 addresses.
_CARRIERS = (0, 0xFFFF, 0xFFFF0000, 0x64FF9B << 64)
_LINK_LOCAL = 0xA9FE
_LONGEST_HOST = 253
_HOST_KEYS = ("url", "urls", "uri", "host", "hostname", "address", "endpoint", "target", "server", "domain", "ip")
_AUTHORITY = Pattern(r"""(?i)(?:(?:https?|wss?|ftp):[/\\]*|://|^[/\\]{2})[^\s/?#"<>]+""")
_DROPPED = str.maketrans({"。": "."} | dict.fromkeys("\t\r\n\u00ad\u200b\u2060\ufeff"))
_FETCHERS = ("curl", "wget", "nc ", "telnet", "Invoke-", "iwr ", "irm ", "http ")


def metadata_address(subject: Subject) -> str | None:
    for key, text in subject.texts:
        is_host = key.lower().endswith(_HOST_KEYS)
        if is_host or "/" in text or ":" in text or "." in text or " " in text or "%" in text:
            for authority in _authorities(key, text, is_host):
                if any(map(_is_metadata, _hosts(authority))):
                    return "the arguments name a link-local or cloud metadata address"
    return None


def _authorities(key: str, text: str, is_host: bool) -> Iterator[str]:
    role = role_of(key[-100:])
    if role is Role.PROSE and not is_host and (text[:4].lower() != "http" or " " in text):
        return
    if role is Role.COMMAND and (key in ("args", "argv") or any(program in text for program in _FETCHERS)):
        words = (word.strip("\"'").partition("/")[0] for word in text.split())
        yield from (word for word in words if word not in _SHORT_NAMES)
    # A URL's parser drops tabs and line ends; in other text they end the URL.
    for spelling in {*decodings(text), text.translate(_DROPPED) if is_host else text}:
        if ":" in spelling or spelling.startswith(("//", "\\\\")):
            for found in set(_AUTHORITY.find_all(spelling)):
                yield (found if found[0] in "/\\" else found.partition(":")[2]).lstrip("/\\")
        if is_host and (bare := spelling.strip().partition("/")[0]) not in _SHORT_NAMES:
            yield bare.partition("?")[0].partition("#")[0]


def _hosts(authority: str) -> Iterator[str]:
    # To a browser a backslash ends the host; to most libraries it is part of the user's name.
    for form in {authority, authority.partition("\\")[0]}:
        host = decodings(form.rpartition("@")[2])[-1]
        if not host.isascii():
            host = unicodedata.normalize("NFKC", host.translate(_DROPPED)[: 4 * _LONGEST_HOST])
        if host.startswith("["):
            yield host[1:].partition("]")[0]
        else:
            for mark in "');,`|":
                host = host.partition(mark)[0]
            yield (host if host.count(":") > 1 else host.partition(":")[0]).rstrip(".").lower()


def _is_metadata(host: str) -> bool:
    if ":" in host:
        return _is_metadata_v6(host.partition("%")[0])
    if host in _NAMES or host in _SHORT_NAMES or _is_metadata_v4(host):
        return True
    if len(host) > _LONGEST_HOST or "." not in host:
        return False
    # Wildcard DNS services answer with the address that is spelled in the name.
    pieces = host.replace("-", ".").split(".")[:-1]
    return any(
        (piece.isdigit() and len(pieces) - index >= 4 and _is_metadata_v4(".".join(pieces[index : index + 4])))
        or (len(piece) >= 8 and (_is_metadata_v4(piece) or _is_metadata_v4("0x" + piece)))
        for index, piece in enumerate(pieces)
    ) or ("--" in host and any(_is_metadata_v6(label.replace("-", ":")) for label in host.split(".")))


def _is_metadata_v4(host: str) -> bool:
    """Reads one to four decimal, octal or hexadecimal parts, as `inet_aton` and browsers do."""
    if not host[:1].isdigit() or host.count(".") > 3:
        return False
    try:
        *leading, last = (int(p, 16 if p[:2] == "0x" else 8 if p[:1] == "0" else 10) for p in host.split("."))
    except ValueError:
        return False
    if any(part > 255 for part in leading) or last >> (32 - 8 * len(leading)):
        return False
    return _is_listed(sum(part << (24 - 8 * index) for index, part in enumerate(leading)) + last)


def _is_metadata_v6(host: str) -> bool:
    try:
        address = ipaddress.IPv6Address(host)
    except ValueError:
        return False
    if int(address) >> 32 in _CARRIERS:
        return _is_listed(int(address) & 0xFFFFFFFF)
    return _is_listed(int(address.sixtofour or 0)) or any(address in network for network in _V6)


def _is_listed(number: int) -> bool:
    return number >> 16 == _LINK_LOCAL or number in _V4
