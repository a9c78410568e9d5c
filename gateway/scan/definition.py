"""A definition's strings and keys, joined so that a rule searches them all in one pass."""

import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

from gateway.scan.pattern import Pattern, encode
from gateway.text import is_hidden

# A chain of (parent, key). Spelling out every pointer would be quadratic for a huge key with many children.
_Path = tuple["_Path", str | int] | None
_CONTEXT_BYTES = 200
_SENTENCE_ENDS = (". ", "! ", "? ", "。")
_PLAIN_FORMS = {"’": "'", "‘": "'", "*": "", "`": ""}


class Match(NamedTuple):
    """Matched text and its near surroundings, which never reach into another string."""

    field: int
    before: str
    text: str
    after: str

    def in_sentence(self) -> "Match":
        """The same match, with its surroundings cut at the ends of its sentence."""
        before, after = self.before, self.after
        for end in _SENTENCE_ENDS:
            before, after = before.rpartition(end)[2], after.partition(end)[0]
        return Match(self.field, before, self.text, after)

    def excerpt(self, reach: int = 60) -> str:
        return (self.before[-reach:] + self.text + self.after[:reach]).strip()


class Joined:
    def __init__(self, texts: list[str], separator: str) -> None:
        self._texts = texts
        self._joined = encode(separator.join(texts))

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate((len(encode(text)) + 1 for text in self._texts), initial=0))

    def matches(self, pattern: Pattern) -> Iterator[Match]:
        joined = self._joined
        for found in pattern.compiled.finditer(joined):
            start, end = found.span()
            field = bisect_right(self._starts, start) - 1
            first = max(self._starts[field], start - _CONTEXT_BYTES)
            last = min(self._starts[field + 1] - 1, end + _CONTEXT_BYTES)
            before, text, after = joined[first:start], joined[start:end], joined[end:last]
            yield Match(field, before.decode(errors="ignore"), text.decode(), after.decode(errors="ignore"))


class Definition:
    """`raw` is the text as sent. `words` is the text as a model takes it, with a NUL between strings."""

    def __init__(self, value: dict[str, Any]) -> None:
        self.texts: list[str] = []
        self._paths: list[_Path] = []
        self._collect(value, None)
        self.raw = Joined(self.texts, "\n")
        self.words = Joined([text if text.isascii() and text.isalnum() else _plain(text) for text in self.texts], "\0")

    def pointer(self, field: int) -> str:
        """The JSON pointer of one of `texts`. A key has its member's pointer."""
        steps = []
        path = self._paths[field]
        while path:
            path, key = path
            steps.append("/" + str(key).replace("~", "~0").replace("/", "~1"))
        return "".join(reversed(steps))

    def _collect(self, value: Any, path: _Path) -> None:
        if isinstance(value, str):
            self.texts.append(value)
            self._paths.append(path)
        elif isinstance(value, dict):
            for key, item in value.items():
                member = (path, key)
                self._collect(key, member)
                self._collect(item, member)
        elif isinstance(value, list):
            for index, item in enumerate(value):
                self._collect(item, (path, index))


def _plain(text: str) -> str:
    """Without hidden characters, Markdown emphasis, styled letters or runs of white space."""
    if text.isascii() and text.isprintable():
        text = text.replace("*", "").replace("`", "")
    else:
        # One character at a time, because normalising a whole string is quadratic in a run of combining marks.
        for_each = {ord(character): _plain_character(character) for character in set(text)}
        text = text.translate(for_each)
    return " ".join(text.split())


@lru_cache(maxsize=4096)
def _plain_character(character: str) -> str:
    if character.isspace():
        return " "
    if is_hidden(character):
        return ""
    return _PLAIN_FORMS.get(character, unicodedata.normalize("NFKC", character))
