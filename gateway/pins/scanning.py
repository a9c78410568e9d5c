"""The scanner's findings on pins. Evidence is stored; what it means is decided anew as servers come and go."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import msgspec

from gateway import scan
from gateway.pins.records import Pin
from gateway.policy import Policy
from gateway.protocol.codec import dumps, loads


def is_stale(pin: Pin) -> bool:
    return pin.scanner != str(scan.SCANNER_VERSION)


def is_blocked(pin: Pin, policy: Policy | None = None) -> bool:
    """With `policy`, its muted rules don't count. Stored states ignore muting, as wrappers' policies may differ."""
    return any(
        finding["severity"] == "block"
        and not (policy and policy.scanner.mutes(pin.server.name, pin.name, finding["rule"]))
        for finding in pin.findings
    )


class PinScanner:
    """Findings among one set of installed servers."""

    def __init__(self, tools_by_server: Mapping[str, Collection[str]]) -> None:
        self._neighbours = scan.Neighbours(tools_by_server)
        self._done: dict[tuple[str, str], Pin] = {}

    def scanned(self, pin: Pin) -> Pin:
        if (done := self._done.get((pin.kind, pin.hash))) is None:
            if is_stale(pin):
                evidence = scan.examine(pin.definition, pin.kind)
                text = dumps(msgspec.to_builtins(evidence)).decode()
            else:
                evidence, text = msgspec.convert(loads(pin.evidence), scan.Evidence), pin.evidence
            findings = msgspec.to_builtins(scan.conclude(evidence, pin.server.name, self._neighbours))
            done = self._done[pin.kind, pin.hash] = replace(pin, evidence=text, findings=findings)
        return replace(pin, evidence=done.evidence, findings=done.findings, scanner=str(scan.SCANNER_VERSION))
