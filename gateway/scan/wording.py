"""Sets of phrases, each compiled and searched for only when a text has the words that it needs.

A phrase is an RE2 pattern over text in lower case, without accents and with spaces for underscores. It also has:

- `«send|passes|api keys?»`: one of these whole words. A text with none of them is never searched.
- ` ~3 `: up to three more words of the same sentence.
- `…9`: up to nine more characters of the same sentence, for languages that are written without spaces.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from string import ascii_lowercase, ascii_uppercase

from gateway.scan.pattern import Pattern, encode

# It keeps every offset, so that a match can be quoted from the text as it was.
FOLD = bytes.maketrans(f"{ascii_uppercase}_".encode(), f"{ascii_lowercase} ".encode())
_ONLY_LETTERS = bytes(byte if chr(byte) in ascii_lowercase else 32 for byte in range(256))
# The first bytes of UTF-8 characters in each script.
_SCRIPTS = {b"<cyrillic>": b"\xd0\xd1", b"<cjk>": b"\xe3\xe4\xe5\xe6\xe7\xe8\xe9", b"<hangul>": b"\xea\xeb\xec\xed"}


def vocabulary(folded: bytes) -> set[bytes]:
    """The Latin words of a text, and the names of its other scripts."""
    return set(folded.translate(_ONLY_LETTERS).split()) | _scripts(folded)


def _scripts(data: bytes) -> set[bytes]:
    if data.isascii():
        return set()
    return {name for name, first_bytes in _SCRIPTS.items() if any(byte in data for byte in first_bytes)}


class _Phrase:
    def __init__(self, source: str) -> None:
        self._source = source

    @cached_property
    def pattern(self) -> Pattern:
        # Backtracking `re` is safe here: it reads only the phrase.
        source = self._source.replace("«", r"\b(?:").replace("»", r")\b")
        source = re.sub(r" ~(\d+) ", r"""[,:'")]* (?:[^ \\x00]*[^ \\x00.!?;] ){0,\1}['"(]?""", source)
        source = re.sub(r"…(\d+)", r"[^\\x00。!?;]{0,\1}", source)
        return Pattern(f"(?i){source}" if b"<cyrillic>" in _scripts(source.encode()) else source)


class Wording:
    def __init__(self, *sources: str) -> None:
        self._sources = sources

    @cached_property
    def _index(self) -> tuple[dict[bytes, int], set[bytes], list[tuple[int, _Phrase]]]:
        """A bit for each group of words; the bits that each word sets; the bits that each phrase needs."""
        bits: dict[str, int] = {}
        phrases = []
        for source in self._sources:
            groups = [part.partition("»")[0] for part in source.split("«")[1:]]
            groups += [script.decode() for script in _scripts(source.encode())]
            needed = sum({bits.setdefault(group, 1 << len(bits)) for group in groups})
            phrases.append((needed, _Phrase(source)))
        by_word: dict[bytes, int] = {}
        for group, bit in bits.items():
            for word in _cues(group):
                by_word[word] = by_word.get(word, 0) | bit
        return by_word, set(by_word), phrases

    def patterns(self, words: set[bytes]) -> list[Pattern]:
        """Those that can match a text with this vocabulary."""
        by_word, cues, phrases = self._index
        present = 0
        for word in cues & words:
            present |= by_word[word]
        return [phrase.pattern for needed, phrase in phrases if needed & present == needed]

    def occurs_in(self, text: str) -> bool:
        folded = encode(text).translate(FOLD)
        return any(pattern.compiled.search(folded) for pattern in self.patterns(vocabulary(folded)))


def _cues(group: str) -> Iterator[bytes]:
    for words in group.encode().replace(b"'", b" ").replace(b"-", b" ").replace(b"\\.", b" ").split(b"|"):
        longest = max(words.split(), key=len)
        if longest.endswith(b"?"):
            yield longest[:-2]
        yield longest.rstrip(b"?")
