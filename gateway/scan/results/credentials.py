"""Credentials in results. A wrong mask spoils what the model reads, so a name alone is not enough here."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise

from gateway.scan.pattern import Pattern
from gateway.scan.results.marks import Edit
from gateway.scan.secret_formats import STRUCTURES, TOKEN_SIGNS
from gateway.scan.secrets import LONGEST_NAME, by_token, is_reference, kind_named, label
from gateway.scan.sieve import passages

Finder = Callable[[bytes, list[int]], Iterator[Edit]]

_ENDING = (
    r"(?:pass(?:word|wd|phrase)|[_-]pass|pwd|secret(?:_?string|_?value)?|token"
    r"|(?:api|access|account|app|auth|subscription|private|signing|encryption|master|secret)[_-]?key)"
)
_QUOTE = r"""\\?["']"""
_IS = rf"""(?:(?:{_QUOTE})?[ \t]*(?::=|=>|[:=])[ \t]*|{_QUOTE}, ?{_QUOTE}value{_QUOTE}: ?)"""
_ASSIGNMENT = Pattern(
    rf"""(?i)([\w-]*{_ENDING})({_IS})(?:{_QUOTE}((?:[^\s"'\\]|\\/){{6,}}){_QUOTE}|([^\s\x1b"'`\\;&|<>,]{{6,}}))"""
)
_ASSIGNMENT_TRIGGERS = [
    rf"""{_ENDING}{_IS}{_QUOTE}[^\s"']{{6}}""",
    rf"""{_ENDING}{_IS}[^\s"'(\[,\d]{{0,32}}\d""",
    r"(?-i:(?:PASS|PASSWORD|PASSWD|PASSPHRASE|PWD|SECRET|TOKEN|KEY)(?:=|: )\S{6})",
]
_TOKEN_TRIGGERS = [f"(?-i:{sign})" for sign in TOKEN_SIGNS]
_PLACEHOLDERS = (
    *("your", "xxxx", "****", "....", "…", "placeholder", "changeme", "change-me", "change_me", "replace"),
    *("redacted", "_here", "-here", "dummy", "example", "[masked"),
)
_STAND_INS = frozenset(
    {"pass", "password", "passwd", "pwd", "pw", "secret", "token", "bar", "test", "mypassword", "mysecret", "string"}
)
_TEMPLATE = Pattern(r"^[<{%$\[(*/~:]\w*[>}\])]?$|^[<{\[].*[>}\]]$|^%\(|^[~.]*/[a-z.]+/|\{\w*\}|://|^\$[\w.]+$")
_CODE = Pattern(r"^[*&!(\[{]*[A-Za-z_][\w.:-]*[(\[]|^[A-Za-z_]\w*(?:\??\.[A-Za-z_]\w*)+[)\]}:]*$")
_WORDS = Pattern(r"^[_-]*(?:[A-Z]?[a-z]+|[A-Z]+)(?:[_.:/-]+(?:[A-Z]?[a-z]+|[A-Z]+)|[A-Z][a-z]{2,})*[_.:]*$")
_SHORTEST_PASSWORD, _SHORTEST_KEY, _LONGEST_NAMELIKE = 6, 12, 40


def looks_secret(name: str, value: str) -> str | None:
    """The kind of credential, if both the name and the value say that it is one."""
    kind = kind_named(name[-LONGEST_NAME:])
    shortest = _SHORTEST_PASSWORD if kind == "password" else _SHORTEST_KEY
    if not kind or len(value) < shortest or " " in value or not value.isascii() or _is_placeholder(value):
        return None
    if _WORDS.occurs_in(value):
        # People make passwords of words, but so are labels and the names of fields and variables.
        is_label = any(word in value.lower() for word in ("pass", "pwd", "secret", "required", "optional"))
        return kind if kind == "password" and len(value) >= _SHORTEST_KEY and not is_label else None
    if kind == "token" and value.startswith("0x"):  # the address of a coin
        return None
    return kind if any(map(str.isalnum, value)) else None


def _is_placeholder(value: str) -> bool:
    lower = value.lower()
    # Random text holds a short word now and then.
    if len(value) < 100 and any(word in lower for word in _PLACEHOLDERS if word != "example" or word in value):
        return True
    return lower in _STAND_INS or value.endswith("...") or is_reference(value) or _TEMPLATE.occurs_in(value)


def _is_variable(value: str) -> bool:
    """Whether a value without quotes reads as a name in a program."""
    changes = sum(a.isdigit() != b.isdigit() for a, b in pairwise(value[:_LONGEST_NAMELIKE]))
    return (
        value.isidentifier()
        and len(value) < _LONGEST_NAMELIKE
        and changes <= 4
        and (changes <= 2 or not value.islower() or "_" in value)
    )


def _assignments(data: bytes, hits: list[int]) -> Iterator[Edit]:
    for offset, text in passages(data, hits):
        for match in _ASSIGNMENT.compiled.finditer(text):
            name, between = match.group(1).decode(), match.group(2).decode()
            start, value = match.start(match.lastindex), match.group(match.lastindex).decode(errors="replace")
            if match.lastindex == 4:
                value = value.rstrip(":)]}.")
                is_setting = name.isupper() and between in ("=", ": ")
                # `password=hunter22` is likelier a password than a variable.
                is_typed = (
                    between in ("=", ": ") and "_" not in value and kind_named(name[-LONGEST_NAME:]) == "password"
                )
                is_name = _WORDS.occurs_in(value) or (_is_variable(value) and not is_typed)
                # After a quoted name this is a JSON number, which a mask would make invalid.
                if between[0] in "\\\"'" or _CODE.occurs_in(value) or (is_name and not is_setting):
                    continue
            if kind := looks_secret(name, value):
                yield Edit(offset + start, offset + start + len(value), label(kind))


def _tokens(data: bytes, hits: list[int]) -> Iterator[Edit]:
    for offset, text in passages(data, hits):
        for start, end, kind, _ in by_token(text):
            token = text[start:end].lower()
            # A presigned link names its key's id, which is no secret, and is useless without it.
            if b"xxxxxxxx" not in token and b"-your-" not in token and not text.endswith(b"Credential=", 0, start):
                yield Edit(offset + start, offset + end, label(kind))


def _structures(kind: str, data: bytes, hits: list[int]) -> Iterator[Edit]:
    # A key goes on for many lines.
    for offset, text in [(0, data)] if kind == "private-key" else passages(data, hits):
        for certain, pattern in _STRUCTURES[kind]:
            for match in pattern.compiled.finditer(text):
                value = match.group(1).decode(errors="replace")
                is_prose = kind == "authorization" and (len(value) < _SHORTEST_KEY or _WORDS.occurs_in(value))
                if certain or not (is_prose or _is_placeholder(value)):
                    yield Edit(offset + match.start(1), offset + match.end(1), label(kind))


_STRUCTURE_TRIGGERS = {
    "private-key": [r"PRIVATE KEY(?: BLOCK)?-----"],
    "jwt": [r"(?-i:eyJ[\w-]{14})"],
    "url-password": [r"""://[^\s:/"'<>\[]*:[^\s"'<>@]+@"""],
    "authorization": [r"(?:bearer|basic|token|apikey|bot) +[\w.~+/=-]{12}"],
}
_STRUCTURES = {
    wanted: [(certain, Pattern(source)) for kind, certain, source in STRUCTURES if kind == wanted]
    for wanted in _STRUCTURE_TRIGGERS
}

# The surest first: of two that start together, the first names the kind.
FINDERS: list[tuple[list[str], Finder]] = [
    (_TOKEN_TRIGGERS, _tokens),
    *((triggers, partial(_structures, kind)) for kind, triggers in _STRUCTURE_TRIGGERS.items()),
    (_ASSIGNMENT_TRIGGERS, _assignments),
]
