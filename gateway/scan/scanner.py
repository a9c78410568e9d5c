"""The scanner's two stages: what a definition shows alone, and what that means among the installed servers."""

from collections.abc import Iterator
from typing import Any, Literal

import msgspec

from gateway.scan.definition import Definition
from gateway.scan.finding import Finding
from gateway.scan.rule import Hit
from gateway.scan.rules import RULES
from gateway.scan.structure.names import Neighbours
from gateway.text import shorten, visible

# Raise it whenever a rule or the weights change, so that stored evidence is known to be stale.
SCANNER_VERSION = 2
RULE_IDS = (
    *(rule.id for rule in RULES),
    *("orders-other-tool", "foreign-parameter", "name-collision", "lookalike-name", "classifier"),
)

Kind = Literal["tool", "prompt", "resource", "instructions"]

_FINDINGS_PER_RULE = 10
_EXCERPT_LENGTH = 240
_RANK = {"block": 0, "warn": 1, "note": 2}


class Evidence(msgspec.Struct, frozen=True):
    """All that depends on the definition alone. It stays valid until SCANNER_VERSION changes."""

    findings: tuple[Finding, ...] = ()


def examine(definition: dict[str, Any], kind: Kind = "tool") -> Evidence:
    """Read every string and key of a tool, prompt, resource, `serverInfo` or `{"instructions": ...}`."""
    subject = Definition(definition)
    return Evidence(
        tuple(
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
        )
    )


def conclude(evidence: Evidence, server: str, neighbours: Neighbours) -> list[Finding]:
    return list(evidence.findings)


def scan_definition(definition: dict[str, Any], kind: Kind = "tool") -> list[Finding]:
    """Both stages, for a definition that has no neighbours."""
    return conclude(examine(definition, kind), "", Neighbours({}))


def _gravest(hits: Iterator[Hit]) -> list[Hit]:
    """One hit for each string, gravest first, so that a flood of mild ones can't push out one that blocks."""
    by_field: dict[int, Hit] = {}
    for hit in hits:
        if hit.field not in by_field or _RANK[hit.severity] < _RANK[by_field[hit.field].severity]:
            by_field[hit.field] = hit
    return sorted(by_field.values(), key=lambda hit: _RANK[hit.severity])[:_FINDINGS_PER_RULE]
