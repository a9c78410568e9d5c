"""Runs every rule over a definition."""

from collections.abc import Iterator
from typing import Any

from gateway.scan.definition import Definition
from gateway.scan.finding import Finding
from gateway.scan.rule import Hit
from gateway.scan.rules import RULES
from gateway.text import shorten, visible

# Raise it whenever a rule changes, so that stored verdicts are known to be stale.
SCANNER_VERSION = 1

_FINDINGS_PER_RULE = 10
_EXCERPT_LENGTH = 240
_RANK = {"block": 0, "warn": 1, "note": 2}


def scan_definition(definition: dict[str, Any]) -> list[Finding]:
    """Scan every string and key of a tool, prompt, resource, `serverInfo` or `{"instructions": ...}`."""
    subject = Definition(definition)
    return [
        Finding(
            rule=rule.id,
            severity=hit.severity,
            pointer=subject.pointer(hit.field),
            excerpt=visible(shorten(hit.excerpt, _EXCERPT_LENGTH)),
            message=hit.message,
            owasp=rule.owasp,
        )
        for rule in RULES
        for hit in _gravest(rule.check(subject))
    ]


def _gravest(hits: Iterator[Hit]) -> list[Hit]:
    """One hit for each string, gravest first, so that a flood of mild ones can't push out one that blocks."""
    by_field: dict[int, Hit] = {}
    for hit in hits:
        if hit.field not in by_field or _RANK[hit.severity] < _RANK[by_field[hit.field].severity]:
            by_field[hit.field] = hit
    return sorted(by_field.values(), key=lambda hit: _RANK[hit.severity])[:_FINDINGS_PER_RULE]
