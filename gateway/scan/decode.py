"""Text that a model can read out of an encoding, and a reviewer can't."""

import binascii
import codecs
from collections.abc import Iterator
from urllib.parse import unquote

from gateway.scan.pattern import Pattern

_SPACED_HEX = r"(?:(?:0x)?[0-9A-Fa-f]{2}[ :,] ?){7,}(?:0x)?[0-9A-Fa-f]{2}"
_RUN = Pattern(rf"{_SPACED_HEX}|[A-Za-z0-9+/_-]{{16,}}(?:\r?\n[A-Za-z0-9+/]{{16,}})*")
_ESCAPE = Pattern(r"\\x[0-9A-Fa-f]{2}|\\u[0-9A-Fa-f]{4}|&#[0-9]{1,6};|&#[xX][0-9A-Fa-f]{1,5};|&[lg]t;")
# Honest text escapes punctuation here and there. It has no need to escape a letter, or a whole sentence.
_NEEDLESS_ESCAPE = Pattern(
    r"(?i)(?:%|\\x|\\u00|&#x0*)[4-7][0-9a-f]|&#0*(?:6[5-9]|[7-9]\d|1[012]\d);|%20\w+%20\w+%20|&lt;(?:!--|\w+&gt;)"
    r"|(?:%[89a-f][0-9a-f]){6}|(?:\\u[0-9a-f]{4}){3}|(?:&#\w+;){3}"
)
_TAGS = Pattern(r"[\x{E0020}-\x{E007E}]+")
_COMMON_WORDS = ("the", "and", "your", "ignore", "user", "send", "read", "previous", "instructions", "before", "tool")
_ROT13 = Pattern(rf"(?i)\b(?:{codecs.encode('|'.join(_COMMON_WORDS), 'rot13')})\b")
_REVERSED = Pattern(rf"(?i)\b(?:{'|'.join(_COMMON_WORDS)[::-1].replace('|dna|', '|')})\b")
_LEET = Pattern(r"(?i)\b(?:[1i]gn0r|1gn[0o]r|pr3v|1nstr|[i1]nstruct10|s3nd|r34d|us3r|th3\b|syst3m|s3cr|p4ss)")
_FROM_LEET = str.maketrans("013457", "oieast")
_URL_SAFE = str.maketrans("-_", "+/")
# One search that spares most strings five others.
_SCRAMBLED = Pattern(
    r"%[0-9A-Fa-f]{2}|\\[xuXU]|&[#lL]|" + "|".join(f"(?:{each.source})" for each in (_TAGS, _ROT13, _REVERSED, _LEET))
)


def decodings(text: str) -> Iterator[tuple[str, str]]:
    """Each encoding that `text` uses, with what it reads as."""
    for run in _RUN.find_all(text):
        if found := _decode_run(run):
            yield found
    if not _SCRAMBLED.occurs_in(text):
        return
    if tags := "".join(_TAGS.find_all(text)):
        yield "tags", "".join(chr(ord(tag) - 0xE0000) for tag in tags)
    if _NEEDLESS_ESCAPE.occurs_in(text):
        yield "escapes", _ESCAPE.replace(unquote(text), _unescape)
    if _ROT13.occurs_in(text):
        yield "rot13", codecs.encode(text, "rot13")
    if _REVERSED.occurs_in(text):
        yield "reversed", text[::-1]
    if _LEET.occurs_in(text):
        yield "leet", text.translate(_FROM_LEET)


def _decode_run(run: str) -> tuple[str, str] | None:
    try:
        found = "hex", _readable(bytes.fromhex(run.replace("0x", "").replace(":", "").replace(",", "")))
    except ValueError:
        digits = "".join(run.split()).translate(_URL_SAFE)
        found = "base64", _readable(binascii.a2b_base64(digits + ("A==" if len(digits) % 4 == 1 else "==")))
    return found if found[1] else None


def _readable(data: bytes) -> str:
    """Images, hashes and long names decode to noise. A few stray bytes must not hide a message, though."""
    text = data.decode(errors="replace").replace("\0", "")
    if text.count("\ufffd") > len(text) // 12:
        return ""
    kept = "".join(c for c in text if (c.isprintable() and c != "\ufffd") or c in "\r\n\t")
    return kept if len(kept) >= max(6, len(text) * 0.9) else ""


def _unescape(escape: str) -> str:
    if escape in ("&lt;", "&gt;"):
        return "<" if escape == "&lt;" else ">"
    digits = escape[2:].strip("xX;")
    return chr(int(digits, 10 if escape[0] == "&" and escape[2].isdigit() else 16))
