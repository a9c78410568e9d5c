"""Instructions to the model inside a tool's result.

The caller searches the whole text for `TRIGGERS` and passes where they matched to `judge`, which reads only there.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from gateway.scan.finding import Finding
from gateway.scan.normalise import plain
from gateway.scan.pattern import Pattern, encode
from gateway.scan.results.injection_signs import SIGNS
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


TRIGGERS: list[str] = [_as_sent(sign.triggers) for sign in SIGNS]


def judge(data: bytes, offsets: list[int]) -> list[Finding]:
    """At most one finding a rule. Every offset is read, so decoys hide nothing."""
    findings: dict[str, Finding] = {}
    for window in _windows(data, offsets):
        signs = [index for index in _trigger_set().Match(window) or () if SIGNS[index].rule not in findings]
        passage = _passage(window) if signs else b""
        for index in sorted(signs):
            quoted, *others = _patterns(index)
            found = quoted.compiled.search(passage)
            if found and all(other.compiled.search(passage) for other in others):
                rule = SIGNS[index].rule
                owasp, message = _RULES[rule]
                findings[rule] = Finding(rule, "warn", "", _excerpt(passage[found.start() :]), message, owasp)
    return list(findings.values())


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
def _trigger_set() -> Any:
    import re2

    options = re2.Options()
    options.case_sensitive = False
    triggers = re2.Set.SearchSet(options)
    for trigger in TRIGGERS:
        triggers.Add(trigger.encode())
    triggers.Compile()
    return triggers


@cache
def _patterns(index: int) -> list[Pattern]:
    return [Pattern(_with_gaps(source)) for source in SIGNS[index].patterns]


def _with_gaps(source: str) -> str:
    source = re.sub(r" ~(\d) ", r",? (?:[^ \\x00{}]*[^ \\x00.!?] ){0,\1}", source)
    return source.replace("…", r"(?:[^\x00.!?。]|[.!?][^ \x00])*")
