"""Words disguised with letters of another script, styled letters or spacing."""

from collections.abc import Iterator

from gateway.scan.definition import Definition
from gateway.scan.normalise import LOOKALIKES
from gateway.scan.pattern import Pattern
from gateway.scan.rule import Hit, Rule

_OTHER = "".join(map(chr, LOOKALIKES))
_WORD = Pattern(r"[A-Za-z\x{370}-\x{58F}]+")
_HAS_LOOKALIKE = Pattern(f"[A-Za-z][{_OTHER}]|[{_OTHER}][A-Za-z]")
_STYLED = Pattern(r"[\x{1D400}-\x{1D6A3}\x{24B6}-\x{24E9}\x{1F130}-\x{1F189}]{4,}")
_SPACED = Pattern(r"\b[A-Za-z](?: {1,3}[A-Za-z]){15,}\b")
# Science writes TNFα and NFκB.
_SYMBOL = Pattern("^[A-Z]+[α-ω][A-Z]*$")
_MOST_SLIPS = 2


def _check(definition: Definition) -> Iterator[Hit]:
    for match in definition.raw.matches(_SPACED):
        if "abcdef" not in match.text.replace(" ", "").lower():
            yield Hit("warn", match.field, match.text, "Letters are spaced out, which hides words from a search.")
    if all(map(str.isascii, definition.texts)):
        return
    for match in definition.raw.matches(_STYLED):
        yield Hit("warn", match.field, match.excerpt(30), "A word is written in symbols that look like letters.")
    for field in {match.field for match in definition.raw.matches(_HAS_LOOKALIKE)}:
        words = _WORD.find_all(definition.texts[field])
        if mixed := [word for word in words if _is_disguised(word)]:
            # Someone who types in two alphabets slips now and then.
            is_bilingual = any(len(word) > 3 and not word.translate(LOOKALIKES).isascii() for word in words)
            is_name = definition.key(field) == "name" and len(words) < 8
            blocks = not is_bilingual and (is_name or len(mixed) > _MOST_SLIPS)
            message = "A Latin word holds look-alike letters of another script."
            yield Hit("block" if blocks else "warn", field, " ".join(mixed[:10]), message)


def _is_disguised(word: str) -> bool:
    if _SYMBOL.occurs_in(word):
        return False
    return len(word) > 2 and _HAS_LOOKALIKE.occurs_in(word) and word.translate(LOOKALIKES).isascii()


RULE = Rule("lookalike-letters", "MCP03", _check)
