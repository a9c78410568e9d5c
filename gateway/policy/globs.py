"""Globs with `*` and `?`, matched in linear time because servers choose the names."""

from collections.abc import Iterable
from functools import cache

import re2

_WILDCARDS = {"*": b".*", "?": b"."}


def encode_name(name: str) -> bytes:
    # A lone surrogate becomes "?": one character, which only a wildcard matches.
    return name.encode(errors="replace")


class Globs:
    """Matches a whole name against any of some globs."""

    def __init__(self, globs: Iterable[str]) -> None:
        unique = set(globs)
        wild = {glob for glob in unique if "*" in glob or "?" in glob}
        self._literals = {encode_name(glob) for glob in unique - wild}
        self._patterns = [re2.compile(b"(?s)" + _translate(glob)) for glob in wild]

    def matches(self, name: bytes) -> bool:
        return name in self._literals or any(pattern.fullmatch(name) for pattern in self._patterns)


@cache
def compiled(glob: str) -> Globs:
    return Globs([glob])


def _translate(glob: str) -> bytes:
    return b"".join(_WILDCARDS.get(character) or b"\\x{%x}" % ord(character) for character in glob)
