"""Finding credentials in text, and masking them in JSON values."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

from gateway.scan.pattern import Pattern
from gateway.scan.secret_formats import NAME_ENDINGS, OTHER_TOKENS, STRUCTURES, TOKEN_SIGNS, TOKENS
from gateway.scan.sieve import LARGE, Sieve, passages

MASK_PREFIX = "[masked:"


class Secret(NamedTuple):
    """`text[start:end]` is a credential. It is `certain` if its format says so, and not just its surroundings."""

    start: int
    end: int
    kind: str
    certain: bool


# A token may also follow an escaped line end, a percent-encoded character, an underscore or a colour code.
_TOKEN_START = r"(?:\b|_|\\[nrt]|%[0-9A-Fa-f]{2}|\[[0-9;]{0,16}m)"
_TOKEN = Pattern(_TOKEN_START + "(?:" + "|".join(f"({source})" for source in TOKENS.values()) + ")")
_TOKEN_KINDS = tuple(TOKENS)
_STRUCTURES = tuple((kind, certain, Pattern(source)) for kind, certain, source in STRUCTURES)

_ENDING = "(?i:pass(?:word|wd|phrase|code)?|pwd|secret|token|key|credentials?|authorization)"
_IS = r"""\\?["']?[ \t]*(?::=|=>|[:=])"""
_ASSIGNMENT = Pattern(rf"(--[\w-]*{_ENDING}) +|([\w-]*{_ENDING}){_IS}[ \t]*")
# A bare value ends where a shell's word does, so that a mask never swallows the command after it.
_VALUE = Pattern(r"""\"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|\\?["']?([^\s"'`\\;&|<>]+)""")
_NOT_VALUES = frozenset(
    {"true", "false", "null", "none", "nil", "undefined", "str", "string", "int", "bool", "await", "new"}
    | {"bearer", "basic", "token", "bot", "apikey"}
)
_REFERENCES = (MASK_PREFIX, "${", "{{", "os.environ", "os.getenv", "process.env", "self.", "this.")

# Every credential matches one of these, so that ordinary text takes a single search. Only a key spans lines.
_KEY_SIGN = "PRIVATE KEY"
_SIGNS = [
    *TOKEN_SIGNS,
    *(rf"--[\w-]*{_ENDING} ", _ENDING + _IS, r"://[^\n @]*@", "Bearer ", "(?i:cookie):", r"\s(?:-u|--user)[ =]"),
]
_SUSPECT = Pattern("|".join((_KEY_SIGN, *_SIGNS)))
_ON_ONE_LINE, _ON_MANY_LINES = range(2)
_SIEVE = Sieve([[f"(?-i:{sign})" for sign in group] for group in (_SIGNS, [_KEY_SIGN])])
_SHORTEST_SUSPECT = len("pwd=x")
LONGEST_NAME = 100
_PUNCTUATION = str.maketrans("", "", "_-. ")


def find_secrets(text: str) -> list[Secret]:
    """The credentials in `text`, in order and without overlaps."""
    # One byte for each character, lone surrogates too, so that offsets in both are the same.
    data = text.encode("ascii", "replace")
    if len(data) < LARGE:
        return _secrets_in(data) if _SUSPECT.compiled.search(data) else []
    hits = _SIEVE.hits(data)
    if _ON_MANY_LINES in hits:
        return _secrets_in(data)
    lines = list(passages(data, hits.get(_ON_ONE_LINE, []), look_back=len(data)))
    starts = list(accumulate((len(line) for _, line in lines), initial=0))
    found = []
    for secret in _secrets_in(b"".join(line for _, line in lines)):
        index = bisect_right(starts, secret.start) - 1
        skipped = lines[index][0] - starts[index]
        found.append(secret._replace(start=secret.start + skipped, end=secret.end + skipped))
    return found


def _secrets_in(data: bytes) -> list[Secret]:
    found = sorted(
        (*by_token(data), *_by_structure(data), *_by_name(data)), key=lambda s: (s.start, not s.certain, -s.end)
    )
    merged: list[Secret] = []
    for secret in found:
        if merged and secret.start < merged[-1].end:
            last = merged.pop()
            surer = secret if secret.certain and not last.certain else last
            secret = surer._replace(start=last.start, end=max(last.end, secret.end))
        merged.append(secret)
    return merged


def by_token(data: bytes) -> Iterator[Secret]:
    for match in _TOKEN.compiled.finditer(data):
        group = match.lastindex
        yield Secret(match.start(group), match.end(group), _TOKEN_KINDS[group - 1], True)


def _by_structure(data: bytes) -> Iterator[Secret]:
    for kind, certain, pattern in _STRUCTURES:
        for match in pattern.compiled.finditer(data):
            if not is_reference(match.group(1).decode()):
                yield Secret(match.start(1), match.end(1), kind, certain)


def _by_name(data: bytes) -> Iterator[Secret]:
    done = 0
    for match in _ASSIGNMENT.compiled.finditer(data):
        kind = kind_named(match.group(match.lastindex).decode()[-LONGEST_NAME:])
        if not kind or match.end() < done or not (value := _VALUE.compiled.match(data, match.end())):
            continue
        start, done = value.span(value.lastindex)
        text = data[start:done].decode()
        is_bare = value.start() == start
        if is_bare:
            text = text.rstrip(",:)}")
        if text and not is_reference(text) and not (is_bare and _is_code(text)):
            yield Secret(start, start + len(text), kind, False)


def is_reference(value: str) -> bool:
    """Whether this says where a credential comes from. A person who approves a command must see what it runs."""
    if value.startswith(_REFERENCES) or "$(" in value or value.count("`") > 1:
        return True
    return value.startswith("$") and value[1:].isidentifier() and value.isupper()


def _is_code(value: str) -> bool:
    callee, bracket, _ = value.partition("(")
    is_call = bool(bracket) and callee.replace(".", "").replace("_", "").isalpha()
    return is_call or value.lower() in _NOT_VALUES or value.startswith("--") or not value.strip("={[|:")


@lru_cache(maxsize=1024)
def kind_named(name: str) -> str | None:
    """The kind of credential that a key, variable or option of this name holds."""
    if name in ("PWD", "OLDPWD"):
        return None
    lower = name.lower()
    if lower == "pass" or lower.endswith(("_pass", "-pass")):
        return "password"
    compact = lower.translate(_PUNCTUATION)
    if compact.endswith(OTHER_TOKENS):
        return None
    return next((kind for kind, endings in NAME_ENDINGS.items() if compact.endswith(endings)), None)


def mask(value: Any) -> Any:
    """A copy of a JSON value with `[masked:KIND]` for each credential, or the same object if it holds none."""
    return _mask(value, None)


def _mask(value: Any, kind: str | None) -> Any:
    """`kind` is set where the value's name says that it is a credential."""
    if isinstance(value, str):
        if kind:
            return _mask_whole(value, kind)
        return _mask_text(value) if len(value) >= _SHORTEST_SUSPECT else value
    if isinstance(value, dict):
        return _mask_object(value, kind)
    if isinstance(value, list):
        return _mask_list(value, kind)
    return label(kind) if kind and value is not None and not isinstance(value, bool) else value


def label(kind: str) -> str:
    return f"{MASK_PREFIX}{kind}]"


def _mask_text(text: str) -> str:
    secrets = find_secrets(text)
    if not secrets:
        return text
    pieces: list[str] = []
    position = 0
    for secret in secrets:
        pieces += text[position : secret.start], label(secret.kind)
        position = secret.end
    return "".join(pieces) + text[position:]


def _mask_whole(text: str, kind: str) -> str:
    if not text or (text.startswith(MASK_PREFIX) and text.find("]") == len(text) - 1):
        return text
    return label(next((secret.kind for secret in find_secrets(text) if secret.certain), kind))


@lru_cache(maxsize=1024)
def _read_key(key: str) -> tuple[str, str | None]:
    return _mask_text(key), kind_named(key[-LONGEST_NAME:])


def _mask_object(members: dict[str, Any], kind: str | None) -> dict[str, Any]:
    masked: dict[str, Any] = {}
    changed = False
    for key, item in members.items():
        # The same few keys come with every call. Long ones would make the cache large.
        shown, named = _read_key(key) if len(key) <= LONGEST_NAME else _read_key.__wrapped__(key)
        if key in ("value", "Value"):
            named = _kind_of_pair(members)
        new = _mask(item, named or kind)
        if shown != key:
            changed = True
            while shown in masked or shown in members:
                shown += f"#{len(masked) + 1}"
        changed = changed or new is not item
        masked[shown] = new
    return masked if changed else members


def _kind_of_pair(members: dict[str, Any]) -> str | None:
    """For `{"name": "DB_PASSWORD", "value": ...}`, the usual form of headers, variables and form fields."""
    names = (members.get(key) for key in ("name", "key", "Name", "Key"))
    return next(filter(None, (kind_named(name[-LONGEST_NAME:]) for name in names if isinstance(name, str))), None)


def _mask_list(items: list[Any], kind: str | None) -> list[Any]:
    masked = []
    option_kind = None
    for item in items:
        is_option = isinstance(item, str) and item.startswith("--") and "=" not in item
        masked.append(_mask(item, kind if is_option else option_kind or kind))
        option_kind = kind_named(item[-LONGEST_NAME:]) if is_option else None
    return masked if any(new is not old for new, old in zip(masked, items, strict=True)) else items
