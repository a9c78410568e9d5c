"""The folders and sites that a call's arguments name, to which a grant is narrowed."""

import os
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any
from urllib.parse import unquote, urlsplit

from gateway.protocol.codec import Object

PATH_WORDS = ("path", "file", "dir", "folder", "cwd", "source", "dest", "target", "root", "location", "output")
PROSE_KEYS = ("content", "contents", "text", "oldtext", "newtext", "message", "body", "description", "comment")
# What a folder is to files, these are to a hosted service.
_SCOPE_KEYS = (
    "owner",
    "org",
    "repo",
    "repository",
    "channel",
    "channelid",
    "project",
    "projectid",
    "projectkey",
    "bucket",
    "database",
)
_LONGEST_PATH = 4096
# Stands for a place that could not be worked out, which no grant covers.
_UNREADABLE = "unknown://"


def places_in(arguments: Object) -> list[str]:
    return sorted(set(_places(arguments, "")))


def covers(granted: list[str], wanted: list[str]) -> bool:
    """Whether every place in a call is granted. A call that names none could act anywhere."""
    if not wanted:
        return not granted
    return all(any(_within(place, allowed) for allowed in granted) for place in wanted)


def _within(place: str, allowed: str) -> bool:
    if place == allowed or "://" in place or "://" in allowed:
        return place == allowed != _UNREADABLE
    path = PurePath(place)
    return (
        path.is_relative_to(allowed)
        and os.pardir not in path.relative_to(allowed).parts
        and not (allowed == os.curdir and path.anchor)
    )


def _places(value: Any, key: str) -> Iterator[str]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _places(name, "")
            yield from _places(item, name.casefold())
    elif isinstance(value, list):
        for item in value:
            yield from _places(item, key)
    elif isinstance(value, str | int) and key.replace("_", "") in _SCOPE_KEYS:
        yield f"{key}://{value}"
    elif isinstance(value, str) and key.replace("_", "") not in PROSE_KEYS and (place := _place(value.strip(), key)):
        yield place


def _place(text: str, key: str) -> str | None:
    scheme, separator, _ = text.partition("://")
    is_url = bool(separator) and scheme.isalnum()
    looks_like_path = (
        text.startswith(("/", "~", "\\", "./"))
        or text[1:3] in (":\\", ":/")
        or os.pardir in text.replace("\\", "/").split("/")
    )
    if not text or not (is_url or looks_like_path or any(word in key for word in (*PATH_WORDS, "url", "uri"))):
        return None
    try:
        if is_url and scheme.lower() != "file":
            # Browsers read a backslash as a slash, and so see another host than Python would.
            url = urlsplit(text.replace("\\", "/"))
            return f"{url.scheme}://{url.hostname}" + (f":{url.port}" if url.port else "")
        if not is_url and key.endswith(("url", "uri")):
            return f"unknown://{text.partition('/')[0][:200]}"
        return _folder(unquote(urlsplit(text).path) if is_url else text)
    except (ValueError, OSError):
        return _UNREADABLE


def _folder(path: str) -> str:
    if len(path) > _LONGEST_PATH:
        raise ValueError("not a path")
    path = os.path.expanduser(path)
    if not os.path.isabs(path):
        # Only the server knows what it is relative to.
        return os.path.dirname(os.path.normpath(path.replace("\\", "/"))) or os.curdir
    # Servers differ on whether `..` is applied before or after links are followed.
    real = os.path.realpath(path)
    if real != os.path.realpath(os.path.normpath(path)):
        raise ValueError("ambiguous")
    return real if os.path.isdir(real) else os.path.dirname(real)
