"""The classifier's answers."""

from dataclasses import dataclass
from typing import Literal

Effect = Literal["read", "write", "destructive"]


@dataclass(frozen=True, slots=True)
class CallEffect:
    effect: Effect
    reason: str
    """A short clause in the gateway's own words. It never quotes the server."""
    grantable: bool
    """Whether a person may allow such calls for a while: never deleting, running code or moving money."""
