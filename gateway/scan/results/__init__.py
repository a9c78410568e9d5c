"""Inspecting what a server returns: credentials, hidden text, instructions and destinations."""

from gateway.scan.results.inspection import Inspection, destinations_in, inspect
from gateway.scan.results.marks import has_mark

__all__ = ["Inspection", "destinations_in", "has_mark", "inspect"]
