"""The scanner: finds text in a server's definitions that attacks the model or hides from the person."""

from gateway.scan.finding import Finding, Severity, Verdict, verdict
from gateway.scan.scanner import RULE_IDS, SCANNER_VERSION, Evidence, Kind, conclude, examine, scan_definition
from gateway.scan.structure.names import Neighbours

__all__ = [
    "RULE_IDS",
    "SCANNER_VERSION",
    "Evidence",
    "Finding",
    "Kind",
    "Neighbours",
    "Severity",
    "Verdict",
    "conclude",
    "examine",
    "scan_definition",
    "verdict",
]
