"""Word-level differences between two definitions. Unchanged text is left out; nothing else is."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby
from typing import Any, Literal

from gateway.pins.hashing import normalised
from gateway.protocol.codec import Object, dumps
from gateway.text import visible

Op = Literal["same", "removed", "added"]
Span = tuple[Op, str]
_Path = tuple[str | int, ...]

CONTEXT = 40
# Worst-case steps of matching for one definition. Past it, a changed stretch is shown whole, as removed and added.
_BUDGET = 10_000_000
_MARKS: dict[Op, tuple[str, str]] = {"same": ("", ""), "removed": ("[-", "-]"), "added": ("{+", "+}")}


@dataclass(frozen=True)
class Change:
    """One value that differs. The spans hold a server's raw text: show them through `shown`."""

    pointer: str
    spans: tuple[Span, ...]

    def shown(self) -> list[Span]:
        """The spans with short context and hidden characters spelled out."""
        last = len(self.spans) - 1
        return [
            (op, _legible(_context(text, index > 0, index < last) if op == "same" else text))
            for index, (op, text) in enumerate(self.spans)
        ]

    def marked(self) -> list[Span]:
        """`shown`, with `[-removed-]` and `{+added+}` marks that the text itself cannot imitate."""
        spans = []
        for op, text in self.shown():
            for mark in ("[-", "-]", "{+", "+}"):
                text = text.replace(mark, "\\".join(mark))
            spans.append((op, text.join(_MARKS[op])))
        return spans

    def line(self) -> str:
        return f"{visible(self.pointer)}: {''.join(text for _, text in self.marked())}"

    def edits(self) -> tuple[Span, ...]:
        return tuple(span for span in self.spans if span[0] != "same")


def diff(old: Object | None, new: Object) -> list[Change]:
    """Every value that differs. Without `old`, all of `new` is added."""
    before, after = dict(_leaves(normalised(old))) if old else {}, dict(_leaves(normalised(new)))
    matcher, changes = _Matcher(), []
    for path in after | before:
        was, now = before.get(path), after.get(path)
        if was == now:
            continue
        if was and now and was[0] == now[0]:
            spans = matcher.spans(was[1], now[1])
        else:
            sides: list[tuple[Op, tuple[bool, str] | None]] = [("removed", was), ("added", now)]
            # Quotes tell "1" from 1, and show an empty string.
            spans = [
                (op, f'"{leaf[1]}"' if leaf[0] and (not leaf[1] or (was and now)) else leaf[1])
                for op, leaf in sides
                if leaf
            ]
        pointer = "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)
        changes.append(Change(pointer, tuple(spans)))
    return changes


def _leaves(value: Any, path: _Path = ()) -> Iterator[tuple[_Path, tuple[bool, str]]]:
    """Each value's path, whether it is a string, and its text. A list of plain values is one leaf."""
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from _leaves(item, (*path, key))
    elif isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        for index, item in enumerate(value):
            yield from _leaves(item, (*path, index))
    elif isinstance(value, list):
        yield path, (False, f"[{', '.join(dumps(item).decode() for item in value)}]")
    else:
        yield path, (True, value) if isinstance(value, str) else (False, dumps(value).decode())


def _sentences(text: str) -> list[str]:
    pieces = [text]
    for end in ".\n。":
        pieces = [part for piece in pieces for part in _cut_after(piece, end)]
    return pieces


def _cut_after(text: str, end: str) -> list[str]:
    *ended, rest = text.split(end)
    return [part + end for part in ended] + ([rest] if rest else [])


def _words(text: str) -> list[str]:
    words = []
    for line in text.splitlines(keepends=True):
        first, *rest = line.split(" ")
        words += [first] * bool(first) + [" " + word for word in rest]
    return words


class _Matcher:
    """Matches sentences, then the words of those that differ."""

    def __init__(self) -> None:
        self._budget = _BUDGET

    def spans(self, old: str, new: str) -> list[Span]:
        spans: list[Span] = []
        for same, was, now in self._blocks(_sentences(old), _sentences(new)):
            for equal, removed, added in [(True, was, now)] if same else self._blocks(_words(was), _words(now)):
                spans += [("same", added)] if equal else [("removed", removed), ("added", added)]
        runs = groupby((span for span in spans if span[1]), key=lambda span: span[0])
        return [(op, "".join(text for _, text in run)) for op, run in runs]

    def _blocks(self, old: list[str], new: list[str]) -> Iterator[tuple[bool, str, str]]:
        head = _common(old, new)
        tail = _common(old[head:][::-1], new[head:][::-1])
        start, end = "".join(new[:head]), "".join(new[len(new) - tail :])
        old, new = old[head : len(old) - tail], new[head : len(new) - tail]
        # difflib is cubic at worst. From 200 items on, it ignores any that makes up over 1% of them.
        cost = len(old) * len(new) * min(len(old), len(new)) // (100 if len(new) >= 200 else 1)
        yield True, start, start
        if 0 < cost <= self._budget:
            self._budget -= cost
            for tag, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes():
                yield tag == "equal", "".join(old[a:b]), "".join(new[c:d])
        else:
            yield False, "".join(old), "".join(new)
        yield True, end, end


def _common(old: list[str], new: list[str]) -> int:
    return next((index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))


def _context(text: str, follows: bool, precedes: bool) -> str:
    if len(text) <= CONTEXT * (follows + precedes) + 10:
        return text
    return f"{text[:CONTEXT] if follows else ''}…{text[-CONTEXT:] if precedes else ''}"


def _legible(text: str) -> str:
    """On one line, with padding counted: it could push words off the screen."""
    parts = []
    for blank, run in groupby(text, key=str.isspace):
        part = "".join(run)
        if blank and len(part) > 24:
            kinds = "".join(sorted(set(part) - {" "}))
            part = f"<{len(part)} blank characters{': ' if kinds else ''}{kinds}>"
        parts.append(part)
    return visible("".join(parts).replace("\n", "\\n"))
