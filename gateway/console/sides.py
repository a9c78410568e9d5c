"""A change as two columns, with the words that the scanner flagged marked."""

from dataclasses import dataclass
from itertools import groupby, islice

from gateway.pins.diff import Op, Span
from gateway.pins.review import Item
from gateway.protocol.codec import Object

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
        before = [(op, text, False) for op, text in spans if op != "added"]
        after = _marked([span for span in spans if span[0] != "removed"], [finding["excerpt"] for finding in found])
        changed.append(Row(change.pointer, before, after, found))
    return changed + [Row(pointer, [], [], found) for pointer, found in findings.items()]


def _marked(spans: list[Span], excerpts: list[str]) -> list[Piece]:
    if not excerpts:
        return [(op, text, False) for op, text in spans]
    whole = "".join(text for _, text in spans)
    # An excerpt is spaced differently from its source, so they are compared without white space.
    blanked = whole.replace("\\n", "  ")
    squeezed, flagged = "".join(blanked.split()), bytearray(len(whole))
    for excerpt in excerpts:
        words = "".join(excerpt.removesuffix("…").replace("<U+000A>", "").replace("\\n", "").split())
        if words and (at := squeezed.find(words)) >= 0:
            inked = (index for index, character in enumerate(blanked) if not character.isspace())
            places = list(islice(inked, at, at + len(words)))
            flagged[places[0] : places[-1] + 1] = b"\1" * (places[-1] + 1 - places[0])
    pieces, start = [], 0
    for op, text in spans:
        for flag, run in groupby(flagged[start : start + len(text)]):
            end = start + len(bytes(run))
            pieces.append((op, whole[start:end], bool(flag)))
            start = end
    return pieces
