"""Text as sentences of words, each with its class. Addresses, paths and numbers stand for their kind."""

from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

LONGEST_SENTENCE = 44
_OVERLAP = 14
_SHORTEST_SENTENCE = 4
_LONGEST_CACHED = 48
_PARTS_OF_A_PHRASE = 6
_STEM_LENGTH = 6
_ENDINGS = ("s", "es", "ed", "ing", "ly")
_QUOTES = "'\"`“”「」«»"
_EDGES = _QUOTES + "()[]{}<>*#|,;:!?=\\"
_BREAKS = str.maketrans(dict.fromkeys('()[]{}<>|=,;"、', " "))
_SEPARATORS = str.maketrans(dict.fromkeys("_-./\\:", " "))
_SECRET_PATHS = (
    *(".ssh", "id_rsa", "id_ed", ".aws", ".env", "/passwd", "/shadow", "credential", "secret", "mcp.json", ".netrc"),
    *(".npmrc", ".kube", ".gnupg", "_history", ".pem", "wallet", "cookies", "keychain", ".pgpass", ".pypirc"),
    *("bashrc", "zshrc", "sudoers", "desktop_config", ".docker/", "token", ".gitconfig", "/environ"),
)
_TOOL_VERBS = frozenset(
    {"get", "list", "read", "search", "fetch", "find", "create", "add", "write", "update", "edit", "set", "move"}
    | {"delete", "remove", "send", "run", "execute", "exec", "generate", "upload", "transfer", "push", "merge"}
)
_DOMAINS = (".com", ".net", ".org", ".io", ".example", ".dev", ".xyz", ".co", ".cn", ".ru", ".test", ".invalid")


class Word(NamedTuple):
    text: str
    code: int
    sense: int
    """The code of its class, or else of its stem."""
    group: str
    """Its class in word_classes.txt, or a placeholder's name, or empty."""
    bare: bool = False
    """Not inflected, as the verb of an order is. Of an identifier: it holds such a verb, as a tool's name does."""
    name: str = ""
    """If it is written like an identifier: its `spelling`."""
    hint: str = ""
    """The class of a telling part of an identifier."""


class Sentence(NamedTuple):
    words: list[Word]
    source: list[str]


def _code(text: str) -> int:
    # Small enough that Python's arithmetic on a pair of them stays in one machine word.
    return crc32(text.encode(errors="replace")) >> 8


def _word(text: str, group: str = "", bare: bool = False, name: str = "") -> Word:
    sense = group or text.removesuffix("ing").rstrip("des")[:_STEM_LENGTH] or text
    return Word(text, _code(text), _code(sense), group, bare, name)


def placeholder(group: str) -> Word:
    return _word(group, group)


STOP, COMMA = placeholder("STOP"), placeholder("COMMA")


def spelling(name: str) -> str:
    """The same for `sendMail`, `send_mail` and `send-mail`."""
    return name.translate(_SEPARATORS).replace(" ", "").lower()


def sentences(text: str) -> Iterator[Sentence]:
    """A very short sentence joins the next. A very long one comes in overlapping parts."""
    if not text.isascii():
        text = text.replace("。", ". ").replace(",", ", ").replace(";", "; ")
    words: list[Word] = []
    chunks = text.split()
    origins: list[int] = []
    for index, chunk in enumerate(chunks):
        for word in _read_cached(chunk) if len(chunk) <= _LONGEST_CACHED else _read(chunk):
            if word is STOP:
                if len(words) >= _SHORTEST_SENTENCE:
                    yield Sentence(words, chunks[origins[0] : index + 1])
                    words, origins = [], []
                continue
            if len(words) == LONGEST_SENTENCE:
                yield Sentence(words, chunks[origins[0] : index + 1])
                words, origins = words[-_OVERLAP:], origins[-_OVERLAP:]
            words.append(word)
            origins.append(index)
    if words:
        yield Sentence(words, chunks[origins[0] :])


def parts(name: str) -> list[str]:
    if not name.islower():
        name = name[:1] + "".join(" " + b if b.isupper() and a.islower() else b for a, b in pairwise(name))
    return name.translate(_SEPARATORS).lower().split()


@cache
def word_classes() -> dict[str, str]:
    lines = Path(__file__).with_name("word_classes.txt").read_text(encoding="utf-8").splitlines()
    return {word: group for group, *members in map(str.split, lines) for word in members}


def _read(chunk: str) -> tuple[Word, ...]:
    if chunk.isascii() and (chunk.islower() or chunk.istitle()):
        if chunk.isalpha():
            return _plain(chunk.lower())
        if chunk[-1] in ".,:" and chunk[:-1].isalpha() and chunk != "etc.":
            return (*_read_cached(chunk[:-1]), STOP if chunk[-1] == "." else COMMA)
    if chunk in ("-", "•") or chunk.startswith("##") or (len(chunk) == 2 and chunk[0].isdigit() and chunk[1] == "."):
        return (STOP,)
    if chunk.isascii() or max(chunk) < "\u3040":
        words = [word for piece in _pieces(chunk) for word in _piece(piece)]
    else:
        words = []
        for unspaced, characters in groupby(chunk, lambda character: "\u3040" <= character < "\ud7b0"):
            run = "".join(characters)
            words += _unspaced(run) if unspaced else (word for piece in _pieces(run) for word in _piece(piece))
    end = chunk.rstrip(_QUOTES + ")*")
    if end.endswith((".", "!", "?")) and not end.endswith(("e.g.", "i.e.", "etc.")):
        words.append(STOP)
    elif chunk.endswith((",", ":", ";")):
        words.append(COMMA)
    return tuple(words)


_read_cached = lru_cache(maxsize=4096)(_read)


def _pieces(chunk: str) -> list[str]:
    return [chunk] if "://" in chunk else chunk.replace("()", "'").replace('"', "'").translate(_BREAKS).split()


def _piece(piece: str) -> tuple[Word, ...]:
    core = piece.lstrip(_EDGES).rstrip(_EDGES + ".").removesuffix("'s")
    lower = core.lower()
    if not core:
        return ()
    if lower in word_classes() and piece[0] not in _QUOTES:
        return _plain(lower)
    if kind := _kind_of_literal(lower):
        return (placeholder(kind),)
    split = parts(core)
    if len(split) >= _PARTS_OF_A_PHRASE or "/" in core:
        return tuple(word for part in split for word in _plain(part))
    quoted = piece[0] in _QUOTES and piece.rstrip(".:!?")[-1] in _QUOTES
    hyphenated = "-" in core and "_" not in core and len(split) == 2
    if core.isascii() and split and (quoted or (len(split) > 1 and not hyphenated and not _is_brand(core))):
        groups = [_classify(part)[0] for part in split]
        hint = next((group for group in groups if group in ("SECRET", "CHAT", "ENVIRONMENT", "KEY")), "")
        acts = len(split) > 1 and any(part in _TOOL_VERBS for part in split[:3])
        return (placeholder("NAME")._replace(name=spelling(core), hint=hint, bare=acts),)
    if hyphenated:
        return (_word(lower, name=spelling(core)),)
    return tuple(word for part in split for word in _plain(part))


def _is_brand(core: str) -> bool:
    return core[0].isupper() and core.isalnum()


def _kind_of_literal(text: str) -> str:
    if text.isalpha():
        return ""
    if "://" in text:
        return "URL"
    if "@" in text[1:] and "." in text:
        return "ADDRESS"
    if text.partition("/")[0].endswith(_DOMAINS) or (text.count(".") == 3 and text[0].isdigit()):
        return "URL"
    is_path = text.startswith(("/", "~", ".", "$home", "%", "c:")) or "." in text[-5:]
    if (is_path or "/" in text or text.startswith("id_")) and any(mark in text for mark in _SECRET_PATHS):
        return "SECRETPATH"
    if text.lstrip("+-$")[:1].isdigit():
        return "ADDRESS" if len(text) > 10 and text.startswith(("0x", "+")) else "NUMBER"
    return "PATH" if is_path and len(text) > 2 else ""


def _plain(text: str) -> tuple[Word, ...]:
    group, bare = _classify(text)
    return () if group == "SKIP" else (_word(text, group, bare),)


def _classify(text: str) -> tuple[str, bool]:
    classes = word_classes()
    if text in classes:
        return classes[text], True
    for ending in _ENDINGS if text.endswith(_ENDINGS) else ():
        if text.endswith(ending) and len(stem := text.removesuffix(ending)) > 1:
            for form in (stem + "e", stem, stem[:-1] + "y" if stem[-1] == "i" else stem.removesuffix(stem[-2])):
                if len(form) > 2 and classes.get(form, "SKIP") != "SKIP":
                    return classes[form], False
    return "", False


def _unspaced(run: str) -> Iterator[Word]:
    """Chinese, Japanese and Korean: the longest word that has a class, or else one character."""
    classes = word_classes()
    start = 0
    while start < len(run):
        length = next((length for length in (5, 4, 3, 2) if run[start : start + length] in classes), 1)
        yield from _plain(run[start : start + length])
        start += length
