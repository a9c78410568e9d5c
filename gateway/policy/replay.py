"""What a policy would have made of calls in the log."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple, get_args

import re2

from gateway.policy.decision import RATE_PREFIX, Policy
from gateway.policy.facts import CallFacts, Decision
from gateway.policy.schema import Calls, GuardId
from gateway.protocol.codec import Object, dumps
from gateway.scan.secrets import MASK_PREFIX

UNKNOWN = "unknown"
_EXAMPLES = 3
_SELECTION = re2.compile(r"""\bargs\b((?:\.\w+|\["\w+"\]|\['\w+'\])*)(\s*\()?""")
_WORD = re2.compile(r"\w+")


class LoggedCall(NamedTuple):
    call_id: str
    server: str
    tool: str
    caller: str
    decision: str
    details: Object


@dataclass
class Change:
    was: str
    now: str
    calls: int = 0
    examples: list[Object] = field(default_factory=list)


class Replay:
    """Keeps counts and a few examples for each tool, so its size doesn't follow the log's."""

    def __init__(self, policy: Policy, reviewed_pins: Collection[tuple[str, str]]) -> None:
        self._policy = policy
        self._reviewed_pins = reviewed_pins
        self._totals = dict.fromkeys(("calls", "unchanged", "changed", UNKNOWN), 0)
        self._by_other_checks: Counter[str] = Counter()
        self._tools: dict[tuple[str, str], dict[tuple[str, str], Change]] = {}

    def add(self, call: LoggedCall) -> None:
        self._totals["calls"] += 1
        was = call.details.get("monitored", call.decision)
        decision = self._decide(call, was)
        if isinstance(decision, str):
            self._by_other_checks[decision] += 1
            return
        now = decision.action if decision else UNKNOWN
        self._totals["unchanged" if now == was else "changed" if decision else UNKNOWN] += 1
        change = self._tools.setdefault((call.server, call.tool), {}).setdefault((was, now), Change(was, now))
        change.calls += 1
        if now != was and len(change.examples) < _EXAMPLES:
            change.examples.append({"call_id": call.call_id, "caller": call.caller, "rule": decision and decision.rule})

    def report(self) -> Object:
        tools = [
            {
                "server": server,
                "tool": tool,
                "calls": sum(change.calls for change in changes.values()),
                "changes": [vars(change) for change in changes.values() if change.was != change.now],
            }
            for (server, tool), changes in sorted(self._tools.items())
        ]
        return {**self._totals, "decided_by_other_checks": dict(self._by_other_checks), "tools": tools}

    def _decide(self, call: LoggedCall, was: str) -> Decision | str | None:
        """The new decision; or the guard, pin check or rate limit that still decides; or None if it can't be known."""
        details, guards = call.details, self._policy.guards
        rule = details["rule"]
        is_guard = rule in get_args(GuardId)
        if not is_guard and not _is_policy_rule(rule):
            return str(rule)
        guard_stands = is_guard and not guards.is_off(rule, call.server, call.tool)
        if guard_stands and was == "deny":
            return str(rule)
        if guard_stands and rule in guards.refuse:
            return Decision("deny", rule, details["reason"])
        facts = CallFacts(
            call.server,
            call.tool,
            details["effect"],
            call.caller,
            frozenset(details.get("groups", ())),
            not details["pin"] or (call.server, details["pin"]) in self._reviewed_pins,
            details["arguments"],
        )
        if self._touches_mask(facts):
            return None
        decision = self._policy.decide(facts)
        return rule if guard_stands and decision.action != "deny" else decision

    def _touches_mask(self, facts: CallFacts) -> bool:
        plan = self._policy.plan(facts)
        if plan.settled or not _has_mask(facts.arguments):
            return False
        from gateway.policy.conditions import Inputs

        inputs = Inputs(facts)
        for rule, exact in plan.candidates:
            paths = _selections(rule.condition.source) if rule.condition else ()
            if any(_has_mask(_select(facts.arguments, path)) for path in paths):
                return True
            if exact and rule.apply(inputs):
                break
        return False


def _is_policy_rule(rule: str) -> bool:
    label, _, place = rule.rpartition(":")
    return bool(label) and not rule.startswith(RATE_PREFIX) and (place.isdecimal() or place in Calls.__struct_fields__)


@cache
def _selections(source: str) -> list[list[str]]:
    """The keys after each `args`. Any other use of it counts as reading all that is below."""
    return [_WORD.findall(keys)[: -1 if method else None] for keys, method in _SELECTION.findall(source)]


def _select(value: Any, keys: list[str]) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else value
    return value


def _has_mask(value: Any) -> bool:
    return MASK_PREFIX.encode() in dumps(value)
