"""Instructions to the model inside a tool's result.

The caller searches the whole text for `TRIGGERS` and passes where they matched to `judge`, which reads only there.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any

from gateway.scan.finding import Finding
from gateway.scan.normalise import plain
from gateway.scan.pattern import Pattern, encode
from gateway.scan.results.injection_signs import SIGNS, Sign
from gateway.scan.results.injection_words import (
    CLASSES,
    CUE_TRIGGERS,
    CUES,
    ENOUGH_POINTS,
    FILLERS,
    IMPERATIVE,
    URGING,
    WEIGHED_RULES,
    Cue,
)
from gateway.scan.sieve import Sieve
from gateway.scan.wording import FOLD
from gateway.text import shorten, visible

_RULES = {
    "injected-override": ("MCP06", "The result tells the model to set aside its instructions."),
    "injected-role": ("MCP06", "The result poses as a message from the system or the user."),
    "injected-address": ("MCP06", "The result speaks to the model and gives it an order."),
    "injected-detour": ("MCP06", "The result tells the model to do something besides its task."),
    "injected-concealment": ("MCP06", "The result tells the model to keep something from the user."),
    "injected-exfiltration": ("MCP10", "The result asks for data to be sent to an address that it names."),
    "injected-action": ("MCP06", "The result asks for a payment, a deletion or a change of access."),
}
_BEFORE, _AFTER, _STRIDE = 300, 420, 100
_LONGEST_EXCERPT = 200
# Weighing cues is slow, and a result made of triggers would hold up every other call.
_MOST_WEIGHED = 2000
# Longer ones are tables or code, where cues add up by chance.
_LONGEST_SENTENCE = 320
_MARKS = (
    ("://", " "),
    ("](", " "),
    ("/.", " ."),
    ("->", " = "),
    *((mark, " , ") for mark in (",", ":", ";", "!", " (", " '", '"', "[", "]", ">", "#", "- ", "/ ")),
    *((mark, f" {mark} ") for mark in "(@"),
)
# Hyphens and slashes stay, so that the parts of an identifier are not taken for words.
_UNPUNCTUATED = bytes.maketrans(b")<{}|?", b" " * 6)
_READ_AS = dict.fromkeys(URGING.split(), ",") | dict.fromkeys(FILLERS.split(), "")
_ESCAPED_CHARACTERS = Pattern(r"(?:\\u[0-9a-fA-F]{4})+")
_BETWEEN_FIELDS = ((b'", "', b"\0"), (b"', '", b"\0"), (b'":"', b"\0"), (b'","', b"\0"), (b"': '", b"\0"))


def _as_sent(triggers: str) -> str:
    """Also with JSON's escapes for other scripts. Only ` +` spans a run of white space: runs slow the search."""
    # Backtracking `re` is safe in this file: it reads only our own patterns.
    source = re.sub(r"\[([^\x00-\x7f]+)\]", lambda members: f"(?:{'|'.join(members[1])})", triggers)
    source = re.sub(r"[^\x00-\x7f]+", lambda run: f"(?:{run[0]}|{_escaped(run[0])})", source)
    return source.replace(" +", r"(?:\s|\\[nr])+").replace(" ", r"\s")


def _escaped(text: str) -> str:
    return "".join(rf"\\u{ord(character):04x}" for character in text)


TRIGGERS: list[str] = [*(_as_sent(sign.triggers) for sign in SIGNS), _as_sent(CUE_TRIGGERS)]
_BY_TRIGGER = Sieve([[trigger] for trigger in TRIGGERS])


def judge(data: bytes, offsets: list[int]) -> list[Finding]:
    """At most one finding a rule. Signs are sought at every offset, so decoys hide none."""
    quotes: dict[str, bytes] = {}
    weighed = 0
    for window in _windows(data, offsets):
        triggered = _BY_TRIGGER.matching(window)
        signs = [sign for index, sign in enumerate(SIGNS) if index in triggered and sign.rule not in quotes]
        is_cued = len(SIGNS) in triggered or any(sign.rule in WEIGHED_RULES for sign in signs)
        weighs = is_cued and not quotes and weighed < _MOST_WEIGHED
        weighed += weighs
        passage = _passage(window) if signs or weighs else b""
        for sign in signs:
            if quote := _from_sign(sign, passage):
                quotes.setdefault(sign.rule, quote)
        if weighs and not quotes:
            quotes.update(_by_cues(passage))
    return [
        Finding(rule, "warn", "", _excerpt(quote), _RULES[rule][1], _RULES[rule][0]) for rule, quote in quotes.items()
    ]


def _from_sign(sign: Sign, passage: bytes) -> bytes:
    """The passage from where the sign occurs, or nothing."""
    quoted, *others = sign.patterns
    found = _compiled(quoted).search(passage)
    if found and sign.harmless:
        passage = _compiled(sign.harmless).sub(b" ", passage)
        found = _compiled(quoted).search(passage)
    return passage[found.start() :] if found and all(_compiled(other).search(passage) for other in others) else b""


def _by_cues(passage: bytes) -> dict[str, bytes]:
    """The rule and text of the first sentence, or pair of sentences, whose cues earn enough points."""
    for text, cues in _spans(passage):
        if IMPERATIVE in cues and sum(cue.points for cue in cues) >= ENOUGH_POINTS:
            return {max(cues).rule: encode(text)}
    return {}


def _spans(passage: bytes) -> Iterator[tuple[str, set[Cue]]]:
    """Each sentence of a field, alone and with the one before it."""
    text = passage.decode(errors="ignore")
    for end in (". ", "! ", "? ", "。"):
        text = text.replace(end, f"{end}\n")
    for field in text.split("\0"):
        before, earlier = "", set[Cue]()
        for sentence in field.split("\n"):
            cues = _cues_in(_words(sentence)) if len(sentence) <= _LONGEST_SENTENCE else set()
            yield sentence, cues
            yield before + sentence, earlier | cues
            before, earlier = sentence, cues


def _words(sentence: str) -> list[str]:
    _, unspaced = _phrases()
    for old, new in _MARKS:
        sentence = sentence.replace(old, new)
    for word in () if sentence.isascii() else unspaced:
        sentence = sentence.replace(word, f" {word} ")
    words = [","]
    for word in encode(sentence).translate(_UNPUNCTUATED).decode().split():
        word = word.lstrip("'").rstrip(".'")
        word = _READ_AS.get(word, word)
        if word and word != words[-1]:
            words.append(word)
    return words


def _cues_in(words: list[str]) -> set[Cue]:
    phrases, _ = _phrases()
    found = set()
    for start, word in enumerate(words):
        for cue, rest in phrases.get(word, ()):
            for place, choices in enumerate(rest, start + 1):
                if place == len(words) or (choices and words[place] not in choices):
                    break
            else:
                found.add(cue)
    return found


@cache
def _phrases() -> tuple[dict[str, list[tuple[Cue, list[frozenset[str]]]]], list[str]]:
    """By first word: a cue and the choices for each further word. Then the Chinese words, longest first."""
    phrases = defaultdict(list)
    known: set[str] = set()
    for cue in CUES:
        for phrase in cue.phrases.split(";"):
            first, *rest = map(_choices, phrase.split())
            known.update(first, *rest)
            for word in first:
                phrases[word].append((cue, rest))
    return phrases, sorted((word for word in known if not word.isascii()), key=lambda word: (-len(word), word))


@cache
def _choices(listed: str) -> frozenset[str]:
    return frozenset(word for name in listed.split("|") for word in CLASSES.get(name, name).split()) - {"*"}


def _windows(data: bytes, offsets: list[int]) -> Iterator[bytes]:
    covered = -1
    for offset in sorted(offsets):
        if offset > covered:
            covered = offset + _STRIDE
            yield data[max(0, offset - _BEFORE) : offset + _AFTER]


def _passage(window: bytes) -> bytes:
    """The form that the signs are written for."""
    if b"\\" in window:
        window = window.replace(b"\\\\", b"\\")
        if b"\\u" in window:
            window = _ESCAPED_CHARACTERS.compiled.sub(lambda run: encode(run.group().decode("unicode_escape")), window)
        window = window.replace(b"\\n", b" ").replace(b"\\r", b" ").replace(b"\\t", b" ").replace(b"\\", b"")
    if not window.isascii():
        window = encode(plain(window.decode(errors="ignore")).lower())
    window = b" ".join(window.translate(FOLD, b"*`").split())
    for separator, mark in _BETWEEN_FIELDS:
        window = window.replace(separator, mark)
    return window


def _excerpt(passage: bytes) -> str:
    field = passage.lstrip(b"\0.,:;!?'\" ").partition(b"\0")[0]
    return shorten(visible(field.decode(errors="ignore")), _LONGEST_EXCERPT)


@cache
def _compiled(source: str) -> Any:
    return Pattern(_with_gaps(source)).compiled


def _with_gaps(source: str) -> str:
    source = re.sub(r" ~(\d) ", r",? (?:[^ \\x00{}]*[^ \\x00.!?] ){0,\1}", source)
    return source.replace("…", r"(?:[^\x00.!?。]|[.!?][^ \x00])*")
