"""The classifier's answers."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, get_args

Effect = Literal["read", "write", "destructive"]
# From the least to the most dangerous.
EFFECTS: tuple[Effect, ...] = get_args(Effect)


@dataclass(frozen=True, slots=True)
class CallEffect:
    effect: Effect
    reason: str
    """A short clause in the gateway's own words. It never quotes the server."""
    grantable: bool
    """Whether a person may allow such calls for a while: never deleting, running code or moving money."""


class Kind(IntEnum):
    """What is done, from the least to the most dangerous."""

    READ = 0
    WRITE = 1
    OVERWRITE = 2
    UNKNOWN = 3
    RUN = 4
    PAY = 5
    DELETE = 6


_DOES = {
    Kind.READ: "only reads",
    Kind.WRITE: "changes something",
    Kind.OVERWRITE: "changes what is already there",
    Kind.UNKNOWN: "may change something",
    Kind.RUN: "runs code",
    Kind.PAY: "moves money",
    Kind.DELETE: "deletes",
}


@dataclass(frozen=True, slots=True)
class Evidence:
    kind: Kind
    reason: str

    def answer(self) -> CallEffect:
        effect: Effect = "read" if self.kind is Kind.READ else "write" if self.kind is Kind.WRITE else "destructive"
        # What is unknown may be a deletion, so it cannot be granted either.
        return CallEffect(effect, self.reason, self.kind < Kind.UNKNOWN)


def says(source: str, kind: Kind) -> Evidence:
    return Evidence(kind, f"{source} says that it {_DOES[kind]}")
