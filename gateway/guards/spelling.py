"""The many spellings of one path."""

import os
import posixpath
from fnmatch import fnmatchcase

from gateway.text import percent_decodings

_MOST_ALTERNATIVES = 32
_LONGEST_NAME = 255
_DEEPEST = 100


def decodings(text: str) -> list[str]:
    """The text as it is, and as a server sees it that percent-decodes once or twice."""
    return percent_decodings(text, 2)


def readings(text: str, state_folder: str) -> list[str]:
    """The paths that a server or a shell could take this for, with forward slashes."""
    found = []
    for decoded in decodings(text):
        path = decoded.partition("\0")[0].replace("\\", "/")
        if path[:5].lower() == "file:":
            path = path[5:].partition("?")[0].partition("#")[0]
            if path.startswith("//"):
                host, _, rest = path[2:].partition("/")
                found.append(_expand(path[2:], state_folder) if host else path[2:])
                path = "/" + rest
        found += [_expand(one, state_folder) for one in _alternatives(path)]
    return found


def _alternatives(path: str) -> list[str]:
    """With a shell's `{a,b}` spelled out."""
    paths = [path]
    for one in paths:
        before, closed, after = one.partition("}")
        start, opened, choices = before.rpartition("{")
        if closed and opened and "," in choices:
            room = _MOST_ALTERNATIVES - len(paths)
            paths += [start + choice + after for choice in choices.split(",", room)[:room]]
    return paths


def _expand(path: str, state_folder: str) -> str:
    if not path.startswith(("~", "$", "%")):
        return path
    first, slash, rest = path.partition("/")
    name = first.upper().removeprefix("$").strip("{}%").removeprefix("ENV:")
    if first.startswith("~") or name in ("HOME", "USERPROFILE", "HOMEPATH", "HOMEDRIVE%%HOMEPATH"):
        start = os.path.expanduser("~")
    elif name == "GATEPOST_HOME":
        start = state_folder
    else:
        start = os.environ.get(name, first) if name.isidentifier() else first
    return start.replace("\\", "/") + slash + rest


def canonical(path: str) -> str:
    """One form for all that some file system takes to be the same: no case, drive, stream or trailing dot."""
    path = path.casefold().replace("\\", "/")
    if ":" in path or "./" in path or " /" in path or path.endswith((".", " ")):
        path = path.removeprefix("//?/").removeprefix("//./")
        if path[1:2] == ":" or (path[2:3] == ":" and path[0] == "/"):
            path = path.partition(":")[2]
        path = "/".join([name.partition(":")[0].rstrip(". ") or name for name in path.split("/")])
    return posixpath.normpath(path).replace("//", "/")


def followed(path: str) -> set[str]:
    """Where links lead. Servers differ on whether `..` is applied before or after they are followed."""
    found = set()
    for form in {path, os.path.normpath(path)}:
        # On Windows, looking at a network path would contact its host.
        if os.name == "nt" and form.replace("\\", "/").startswith("//"):
            continue
        # Following takes time quadratic in the depth.
        names = form.split("/", _DEEPEST)
        try:
            found.add("/".join([os.path.realpath("/".join(names[:_DEEPEST])), *names[_DEEPEST:]]))
        except (OSError, ValueError):
            continue  # No file can have this name.
    return found


def is_glob(path: str) -> bool:
    return "*" in path or "?" in path or "[" in path


def glob_matches(pattern: str, name: str) -> bool:
    """As in a shell, where no wildcard stands for a leading dot."""
    if not is_glob(pattern) or len(pattern) > _LONGEST_NAME:
        return pattern == name
    return pattern.startswith(".") == name.startswith(".") and fnmatchcase(name, pattern)
