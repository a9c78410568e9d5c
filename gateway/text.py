"""Outside text: showing it so that it hides nothing, and the forms in which it is compared."""

import json
import unicodedata
from urllib.parse import unquote

_HIDDEN_CATEGORIES = ("Cc", "Cf", "Cs", "Co", "Cn", "Zl", "Zp")
# Letters and marks by category, but drawn as nothing: fillers and variation selectors.
_BLANK_GLYPHS = frozenset(
    map(
        chr,
        (
            *(0x034F, 0x115F, 0x1160, 0x17B4, 0x17B5, 0x2800, 0x3164, 0xFFA0),
            *range(0x180B, 0x1810),
            *range(0xFE00, 0xFE10),
            *range(0xE0100, 0xE01F0),
        ),
    )
)


def is_hidden(character: str) -> bool:
    """Whether a reader would not see this character, or a terminal would act on it."""
    return character in _BLANK_GLYPHS or unicodedata.category(character) in _HIDDEN_CATEGORIES


def visible(text: str, *, keep: str = "") -> str:
    """Spell out control and invisible characters as `<U+200B>`, except those in `keep`."""
    hidden = {ord(c): f"<U+{ord(c):04X}>" for c in set(text) if c not in keep and is_hidden(c)}
    return text.translate(hidden) if hidden else text


def escape_hidden(document: str) -> str:
    """The same JSON document, with hidden characters written as escapes."""
    hidden = {ord(c): json.dumps(c)[1:-1] for c in set(document) if c >= "\x7f" and is_hidden(c)}
    return document.translate(hidden) if hidden else document


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def caseless(text: str) -> str:
    """The same for names that differ only in letter case or in how their accents are composed."""
    return unicodedata.normalize("NFC", text).casefold()


def percent_decodings(text: str, most: int) -> list[str]:
    """The text as it is, then after each round of percent-decoding that changes it, for `most` rounds."""
    found = [text]
    while len(found) <= most and "%" in text and text != (text := unquote(text)):
        found.append(text)
    return found
