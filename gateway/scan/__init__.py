"""The scanner: finds text in a server's definitions that attacks the model or hides from the person."""

from gateway.scan.finding import Finding, Severity, Verdict, verdict
from gateway.scan.scanner import SCANNER_VERSION, scan_definition

__all__ = ["SCANNER_VERSION", "Finding", "Severity", "Verdict", "scan_definition", "verdict"]
