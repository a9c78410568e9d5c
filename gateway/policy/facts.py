"""What a policy is asked, and what it answers."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gateway.policy.schema import Action

if TYPE_CHECKING:
    from gateway.effect import Effect

# These count as calls of a tool that has the method's name.
READ_METHODS = ("resources/read", "resources/subscribe", "prompts/get")


@dataclass(frozen=True, slots=True)
class Decision:
    action: Action
    rule: str  # Such as "default:write" or "team.yaml:12".
    reason: str
    grantable: bool = False  # A timed grant may stand in for the person.
    approvers: str | None = None


@dataclass(slots=True)
class CallFacts:
    server: str
    tool: str
    effect: "Effect"
    principal: str
    groups: frozenset[str]
    reviewed: bool  # A person accepted the tool's pin.
    arguments: dict[str, Any]
    local: bool = False  # The server sees this machine's files, so links in paths can be followed.


@dataclass(frozen=True, slots=True)
class Rate:
    rule: str  # Such as "rate:team.yaml:12".
    calls: int
    per: float
    scope: str  # Its `match`, as text.


class ConditionError(Exception):
    """A `when` gave no answer. The message is in the gateway's own words."""
