"""What the scanner reports."""

from collections.abc import Iterable
from typing import Literal

import msgspec

Severity = Literal["note", "warn", "block"]
Verdict = Literal["pass", "warn", "block"]


class Finding(msgspec.Struct, frozen=True):
    rule: str
    severity: Severity
    pointer: str
    excerpt: str
    """The words that matched, with hidden characters spelled out. A server wrote them: never show them to a model."""
    message: str
    owasp: str


def verdict(findings: Iterable[Finding]) -> Verdict:
    severities = {finding.severity for finding in findings}
    if "block" in severities:
        return "block"
    return "warn" if "warn" in severities else "pass"
