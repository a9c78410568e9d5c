"""Where the values in a call's arguments came from: another definition, or an earlier result."""

from gateway.provenance.trace import Provenance, Trace

__all__ = ["Provenance", "Trace"]
