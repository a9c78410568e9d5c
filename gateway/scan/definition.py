"""A definition's strings and keys, joined so that a rule searches them all in one pass."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

from gateway.scan.decode import decodings
from gateway.scan.normalise import SPACED_OUT, closed_up, plain
from gateway.scan.pattern import Pattern, encode
from gateway.scan.wording import FOLD, Wording, vocabulary

# A chain of (parent, key). Spelling out every pointer would be quadratic for a huge key with many children.
_Path = tuple["_Path", str | int] | None
_CONTEXT_BYTES = 200
_SENTENCE_ENDS = (". ", "! ", "? ", "。")
_DECODING_DEPTH = 3
_SHORTEST_ENCODED = 16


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
        self.texts = texts
        self._joined = encode(separator.join(texts))

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate((len(encode(text)) + 1 for text in self.texts), initial=0))

    @cached_property
    def _folded(self) -> bytes:
        return self._joined.translate(FOLD)

    @cached_property
    def vocabulary(self) -> set[bytes]:
        return vocabulary(self._folded)

    def matches(self, pattern: Pattern | Wording) -> Iterator[Match]:
        if isinstance(pattern, Pattern):
            yield from self._matches(pattern, self._joined)
        else:
            for phrase in pattern.patterns(self.vocabulary):
                yield from self._matches(phrase, self._folded)

    def _matches(self, pattern: Pattern, searched: bytes) -> Iterator[Match]:
        joined = self._joined
        for found in pattern.compiled.finditer(searched):
            start, end = found.span()
            field = bisect_right(self._starts, start) - 1
            first = max(self._starts[field], start - _CONTEXT_BYTES)
            last = min(self._starts[field + 1] - 1, end + _CONTEXT_BYTES)
            before, text, after = joined[first:start], joined[start:end], joined[end:last]
            yield Match(field, before.decode(errors="ignore"), text.decode(), after.decode(errors="ignore"))


class Definition:
    """`raw` is the text as sent. `words` is the text as a model takes it, with a NUL between strings.

    What a string holds in encoded form follows as a further text, with that string's pointer.
    """

    def __init__(self, value: dict[str, Any]) -> None:
        self.texts: list[str] = []
        self._paths: list[_Path] = []
        self.parameters: list[int] = []
        """Which of `texts` are names of a schema's properties."""
        self._collect(value, None)
        self.encodings: dict[int, str] = {}
        """For each of `texts` that was decoded, the name of its encoding."""
        self._decode()
        self.raw = Joined(self.texts, "\n")
        words = [text if text.isascii() and text.isalnum() else plain(text) for text in self.texts]
        self.words = Joined(words, "\0")
        if spaced := {match.field for match in self.words.matches(SPACED_OUT)}:
            for field in spaced:
                words[field] = closed_up(self.texts[field])
            self.words = Joined(words, "\0")

    def key(self, field: int, up: int = 0) -> str | int | None:
        """The last step of a text's pointer, or the one `up` steps before it."""
        path = self._paths[field]
        for _ in range(up):
            path = path and path[0]
        return path[1] if path else None

    def _decode(self) -> None:
        start, seen = 0, set(self.texts)
        for _ in range(_DECODING_DEPTH):
            end = len(self.texts)
            for field in range(start, end):
                text = self.texts[field]
                if len(text) < _SHORTEST_ENCODED:
                    continue
                for encoding, decoded in decodings(text):
                    if decoded not in seen:
                        seen.add(decoded)
                        self.encodings[len(self.texts)] = encoding
                        self.texts.append(decoded)
                        self._paths.append(self._paths[field])
            start = end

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
                if path and path[1] == "properties":
                    self.parameters.append(len(self.texts))
                self._collect(key, member)
                self._collect(item, member)
        elif isinstance(value, list):
            for index, item in enumerate(value):
                self._collect(item, (path, index))
