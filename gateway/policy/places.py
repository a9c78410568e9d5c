"""`under` and `host` for conditions. Where servers could read the input in ways that differ, they raise."""

import ipaddress
import os
import posixpath
from urllib.parse import unquote

import re2

from gateway.text import caseless, percent_decodings

_LONGEST_PATH = 4096
_DECODINGS = 3
_UNREADABLE = re2.compile(r"[\x00-\x1f\x7f\x{fffd}]")
_FILE_URL = re2.compile(r"(?i)file:(?://(?:localhost)?)?(/[^?#]*)")
_DRIVE = re2.compile(r"/?([A-Za-z]:[/\\].*)")
# Short names, streams, and the dots and spaces that Windows drops from the end of a name.
_WINDOWS_ALIAS = re2.compile(r"~[0-9]|:| (/|$)|([^/.]|\.\.)\.(/|$)")
_URL = re2.compile(
    r"[A-Za-z][A-Za-z0-9+.-]*://(?:[\w.~%!$&'()*+,;=:-]*@)?([\w.-]+|\[[0-9A-Fa-f:.]+\])(?::[0-9]*)?(?:[/?#]\S*)?"
)
_NUMBER = re2.compile(r"[0-9]+|0x[0-9a-f]*")


class Ambiguous(ValueError):
    """Its message never quotes the input."""


def under(path: str, folder: str, *, local: bool) -> bool:
    """Whether `path` is `folder` or lies below it, however a server reads it."""
    path, folder = _absolute(path, local), _absolute(folder, local)
    windows = bool(_DRIVE.fullmatch(folder))
    if windows != bool(_DRIVE.fullmatch(path)):
        raise Ambiguous("under() can't compare a path that has a drive letter with one that has none")
    follow = local and windows == (os.name == "nt")
    folders = _targets(folder, windows, follow)
    answers = {
        any(f"{fold(target)}/".startswith(fold(one).rstrip("/") + "/") for one in folders)
        for spelling in _spellings(path)
        for target in _targets(spelling, windows, follow)
        for fold in ((str.lower, caseless) if windows else (str, caseless))
    }
    if len(answers) > 1:
        raise Ambiguous("under() got a path that is inside or outside, depending on links, case or escapes")
    return answers.pop()


def _absolute(path: str, local: bool) -> str:
    if len(path) > _LONGEST_PATH:
        raise Ambiguous(f"under() got a path of more than {_LONGEST_PATH} characters")
    if url := _FILE_URL.fullmatch(path):
        path = unquote(url.group(1))
    elif local and path[:2] in ("~", "~/", "~\\"):
        path = os.path.expanduser(path)
    if drive := _DRIVE.fullmatch(path):
        return str(drive.group(1))
    if not path.startswith("/") or path[1:2] in ("/", "\\"):
        raise Ambiguous("under() needs absolute paths on the server's own machine")
    return path


def _spellings(path: str) -> set[str]:
    decoded = percent_decodings(path, _DECODINGS + 1)
    if len(decoded) - 1 > _DECODINGS:
        raise Ambiguous("under() got a path that is percent-encoded many times")
    return {form for one in decoded for text in (one, one.strip()) for form in (text, text.replace("\\", "/"))}


def _targets(path: str, windows: bool, follow: bool) -> set[str]:
    """Where a path may lead: servers resolve `..` before or after links, and some calls act on a link itself."""
    if _UNREADABLE.search(path):
        raise Ambiguous("under() got a path with a control character or broken text")
    drive = ""
    if windows:
        drive, path = path[:2], path[2:].replace("\\", "/")
        if _WINDOWS_ALIAS.search(path):
            raise Ambiguous("under() got a Windows path that may be another name for a file")
    plain = drive + posixpath.normpath("/" + path.lstrip("/"))
    if not follow:
        return {plain}
    parent, name = os.path.split(plain)
    real = (os.path.realpath(drive + path), os.path.realpath(plain), os.path.join(os.path.realpath(parent), name))
    return {one.replace(os.sep, "/") for one in real}


def host(url: str) -> str:
    """In lower case, without user, port, brackets or a trailing dot."""
    found = None if _UNREADABLE.search(url) else _URL.fullmatch(url)
    if not found:
        raise Ambiguous("host() needs a plain URL: a scheme, //, and a host in ASCII")
    name: str = found.group(1).lower().removesuffix(".")
    labels = name.split(".")
    try:
        if name.startswith("["):
            address = ipaddress.IPv6Address(name[1:-1])
            return str(address.ipv4_mapped or address)
        if _NUMBER.fullmatch(labels[-1]):
            return str(ipaddress.IPv4Address(name))
    except ValueError:
        raise Ambiguous("host() got an IP address in an unusual form") from None
    if not all(labels):
        raise Ambiguous("host() got a name with an empty part")
    return name
