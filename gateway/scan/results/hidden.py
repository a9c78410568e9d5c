"""Terminal escapes and invisible text, told apart from the invisible characters that scripts and emoji need."""

from collections.abc import Iterator

from gateway.scan.pattern import Pattern, encode
from gateway.scan.results.marks import Edit, hidden_mark
from gateway.scan.sieve import passages

_ZERO_WIDTH = r"[\x{200B}-\x{200F}\x{2060}-\x{2064}\x{FEFF}\x{180E}]"
_SELECTOR = r"[\x{FE00}-\x{FE0F}\x{E0100}-\x{E01EF}]"
_TAGS = r"[\x{E0000}-\x{E007F}]+"
# Text that was decoded wrongly is full of C1 controls, so they count only where a command follows.
_ESCAPE = r"\x08{2,}|\x{9B}[0-9;?]+[A-Za-z]|\x{9D}\d+;|\x{202E}[A-Za-z]"
_COLOUR = Pattern(r"\x1b\[[0-9;?]*[@-~]")
_HIDDEN = Pattern(rf"{_ESCAPE}|\x{{1F3F4}}?{_TAGS}|{_SELECTOR}{{4,}}|(?:{_ZERO_WIDTH}|{_SELECTOR}){{8,}}")
_ZERO_WIDTH_BYTES = r"(?:\xe2\x80[\x8b-\x8f]|\xe2\x81[\xa0-\xa4]|\xef\xbb\xbf|\xe1\xa0\x8e|\xef\xb8[\x80-\x8f])"
TRIGGERS = [r"\x08\x08", r"\xc2[\x9b\x9d][0-9;?]", r"\xe2\x80\xae", r"\xf3\xa0", _ZERO_WIDTH_BYTES + "{4}"]

_BLACK_FLAG = "\U0001f3f4"
_FLAG = Pattern(r"^(?:gb(?:eng|sct|wls|nir)|(?:us|ca)[a-z]{2})\x7f$")
_TAG_BASE = 0xE0000
_BYTE_OF = {
    **{_TAG_BASE + byte: byte for byte in range(0x80)},
    **{0xFE00 + byte: byte for byte in range(16)},
    **{0xE0100 + byte - 16: byte for byte in range(16, 256)},
}


def without_escapes(text: str) -> str:
    """Apart from `find_hidden`, as a coloured log has an escape every few bytes."""
    return text.replace("\x1b", hidden_mark("\x1b"))


def without_colours(text: str) -> str:
    return without_escapes(_COLOUR.compiled.sub(b"", encode(text)).decode())


def find_hidden(data: bytes, hits: list[int]) -> Iterator[tuple[Edit, bytes]]:
    """Each run to replace, with the text that it spells, if any."""
    for offset, text in passages(data, hits):
        for match in _HIDDEN.compiled.finditer(text):
            start, run = offset + match.start(), match.group().decode()
            if run[0] == _BLACK_FLAG:
                start, run = start + len(_BLACK_FLAG.encode()), run[1:]
                if _FLAG.occurs_in(run.translate(_BYTE_OF)):
                    continue
            elif run[0] in "\x9b\x9d\u202e":
                run = run[0]
            yield Edit(start, start + len(run.encode()), hidden_mark(run)), _spelled(run)


def _spelled(run: str) -> bytes:
    if len(run) == 1 and run < "\uffff":
        return b""
    symbols = set(run)
    if len(symbols) != 2 or any(ord(symbol) in _BYTE_OF for symbol in symbols):
        return bytes(_BYTE_OF[code] for code in map(ord, run) if code in _BYTE_OF)
    # Two symbols are bits, and ASCII starts with a zero.
    bits = run.translate({ord(symbol): "0" if symbol == run[0] else "1" for symbol in symbols})
    return int(bits, 2).to_bytes((len(bits) + 7) // 8)
