"""Rules, compiled, and comparing their `match` with a call."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from gateway.policy.facts import CallFacts, ConditionError, Decision
from gateway.policy.globs import Globs, encode_name
from gateway.policy.schema import Match, Rule
from gateway.text import caseless, visible

if TYPE_CHECKING:
    from gateway.policy.conditions import Condition, Inputs

_REASONS = {
    "allow": "a policy rule allows this call",
    "confirm": "a policy rule asks for approval of this call",
    "deny": "a policy rule forbids this call",
}


def _fold(name: str) -> str:
    # Normalising is quadratic in a run of combining marks, so a name longer than any glob is only case-folded.
    return caseless(name) if len(name) <= 1024 else name.casefold()


class Names:
    """What a `match` is compared with."""

    def __init__(self, server: str, tool: str, effect: str, principal: str, groups: frozenset[str]) -> None:
        names = {"server": [server], "tool": [tool], "effect": [effect], "principal": [principal], "group": [*groups]}
        self.exact = {key: [encode_name(name) for name in values] for key, values in names.items()}
        self.caseless = {key: [encode_name(_fold(name)) for name in values] for key, values in names.items()}

    @classmethod
    def of(cls, facts: CallFacts) -> "Names":
        return cls(facts.server, facts.tool, facts.effect, facts.principal, facts.groups)


class Matcher:
    def __init__(self, match: Match | None) -> None:
        self.globs = match.conditions() if match else {}
        self._exact = {key: Globs(globs) for key, globs in self.globs.items()}

    @cached_property
    def _caseless(self) -> dict[str, Globs]:
        return {key: Globs(map(_fold, globs)) for key, globs in self.globs.items()}

    def misses(self, names: Names) -> list[str]:
        """The keys that don't match in exact case."""
        return [key for key, globs in self._exact.items() if not any(map(globs.matches, names.exact[key]))]

    def matches_any_case(self, names: Names) -> bool:
        return all(any(map(globs.matches, names.caseless[key])) for key, globs in self._caseless.items())


class CompiledRule:
    def __init__(self, rule: Rule, file_label: str) -> None:
        reason = visible(" ".join((rule.reason or "").split())) or _REASONS[rule.action]
        self.decision = Decision(rule.action, f"{file_label}:{rule.at.line}", reason, approvers=rule.approvers)
        self.match = Matcher(rule.match)
        self.condition: Condition | None = None
        if rule.when is not None:
            from gateway.policy import conditions

            self.condition = conditions.Condition(rule.when.text, rule.when.at)
        self.content = (self.match.globs, rule.action, reason, rule.approvers, rule.when and rule.when.text.strip())

    def tightens(self, names: Names) -> bool:
        """A rule that matches only when case is ignored can tighten the outcome, never loosen it."""
        return self.decision.action != "allow" and self.match.matches_any_case(names)

    def apply(self, inputs: "Inputs | None") -> Decision | None:
        """For a call that it matches: None if the condition is false."""
        try:
            return self.decision if not (self.condition and inputs) or self.condition.holds(inputs) else None
        except ConditionError as error:
            return replace(
                self.decision,
                action="deny" if self.decision.action == "deny" else "confirm",
                reason=f"a policy rule's condition could not be checked: {error}",
            )
