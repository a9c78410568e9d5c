"""A change as two columns, with the words that the scanner flagged marked."""

from dataclasses import dataclass
from itertools import groupby, islice

import re2

from gateway.pins.diff import Op, Span
from gateway.pins.review import Item
from gateway.protocol.codec import Object

_NO_WORD = re2.compile(r"(?:<U\+[0-9A-F]+>|\\n|[^\pL\pN])+")

# Its operation, its text, and whether a finding quotes it.
Piece = tuple[Op, str, bool]


@dataclass(frozen=True)
class Row:
    pointer: str
    before: list[Piece]
    after: list[Piece]
    findings: list[Object]


def rows(item: Item) -> list[Row]:
    """A row for each changed value, then one for each unchanged value that has a finding."""
    findings: dict[str, list[Object]] = {}
    for finding in item.pin.findings:
        findings.setdefault(finding["pointer"], []).append(finding)
    changed = []
    for change in item.changes:
        spans, found = change.shown(), findings.pop(change.pointer, [])
        before: list[Piece] = [(op, text, False) for op, text in spans if op != "added"]
        after = _marked([span for span in spans if span[0] != "removed"], [finding["excerpt"] for finding in found])
        changed.append(Row(change.pointer, before, after, found))
    return changed + [Row(pointer, [], [], found) for pointer, found in findings.items()]


def _letters(text: str) -> str:
    """As long as `text`, with all else blanked: an excerpt may lack its source's markup and hidden characters."""
    blanked: str = _NO_WORD.sub(lambda run: " " * len(run.group()), text)
    return blanked


def _marked(spans: list[Span], excerpts: list[str]) -> list[Piece]:
    if not excerpts:
        return [(op, text, False) for op, text in spans]
    whole = "".join(text for _, text in spans)
    letters, flagged = _letters(whole), bytearray(len(whole))
    squeezed = letters.replace(" ", "")
    for excerpt in excerpts:
        words = _letters(excerpt).replace(" ", "")
        if words and (at := squeezed.find(words)) >= 0:
            places = list(islice((index for index, letter in enumerate(letters) if letter != " "), at, at + len(words)))
            first, end = letters.rfind(" ", 0, places[0]) + 1, f"{letters} ".find(" ", places[-1])
            flagged[first:end] = b"\1" * (end - first)
    pieces, start = [], 0
    for op, text in spans:
        for flag, run in groupby(flagged[start : start + len(text)]):
            end = start + len(bytes(run))
            pieces.append((op, whole[start:end], bool(flag)))
            start = end
    return pieces
