"""Deciding a call: the first matching rule, then the preset."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from gateway.policy.facts import CallFacts, Decision, Rate
from gateway.policy.matching import CompiledRule, Matcher, Names
from gateway.policy.schema import PolicyFile, SandboxSettings
from gateway.policy.shaping import Shaping

RATE_PREFIX = "rate:"

_CACHED_PLANS = 4096
_LONGEST_CACHED_NAME = 256
_STRICTNESS = {"allow": 0, "confirm": 1, "deny": 2}
_PRESET_REASONS = {
    "read": "this call only reads",
    "write": "this call changes something",
    "destructive": "this call may delete or overwrite something",
    "unreviewed": "no person has reviewed this tool's definition",
}


class Candidate(NamedTuple):
    rule: CompiledRule
    exact: bool  # Otherwise it matches only when case is ignored.


class Plan(NamedTuple):
    """All that can be known about a call without its arguments."""

    candidates: tuple[Candidate, ...]
    preset: Decision
    settled: Decision | None  # The outcome, if no candidate has a condition.
    rates: tuple[Rate, ...]


def _stricter(first: Decision, second: Decision) -> Decision:
    """The first, if they are equally strict."""
    return max(first, second, key=lambda decision: (_STRICTNESS[decision.action], decision.approvers is not None))


def _outcome(answers: Iterable[tuple[Decision | None, bool]], preset: Decision) -> Decision:
    decision, case_variants = preset, []
    for answer, exact in answers:
        if answer and exact:
            decision = answer
            break
        if answer:
            case_variants.append(answer)
    for variant in reversed(case_variants):
        decision = _stricter(variant, decision)
    return decision


class Policy:
    """A policy with all that it extends. It never changes: to reload, load another."""

    def __init__(self, settings: PolicyFile, labels: Mapping[Path, str], call_origins: Mapping[str, str]) -> None:
        """`labels` names each file read, child first; `call_origins` has the label that set each key of `calls`."""
        self.name = next(iter(labels.values()))
        self.files: Sequence[Path] = tuple(labels)
        self.enforce = settings.enforce
        self.unknown_methods = settings.unknown_methods
        self.approvals = settings.approvals
        self.pins = settings.pins
        self.scanner = settings.scanner
        self.limits = settings.limits
        self.guards = settings.guards
        self.results = settings.results
        self.notify = settings.notify
        self.shaping = Shaping(settings)
        self._servers = settings.servers
        self._rates = [
            (
                Matcher(rate.match),
                Rate(
                    f"{RATE_PREFIX}{labels[rate.at.path]}:{rate.at.line}",
                    rate.calls,
                    rate.per,
                    msgspec.json.encode(rate.match, order="sorted").decode(),
                ),
            )
            for rate in settings.rates
        ]
        self.has_rates = bool(self._rates)
        self.rules = [CompiledRule(rule, labels[rule.at.path]) for rule in settings.rules]
        self._preset = {
            key: Decision(
                action,
                f"{call_origins[key]}:{key}",
                _PRESET_REASONS[key],
                grantable=action == "confirm" and call_origins[key] == "default" and settings.approvals.grants,
            )
            for key, action in msgspec.structs.asdict(settings.calls).items()
        }
        self._cached = lru_cache(_CACHED_PLANS)(self._plan)
        content = (
            # `notify` decides no call, and holds secrets.
            msgspec.structs.replace(settings, extends=None, rules=(), servers=(), rates=(), notify=None, overrides=()),
            [msgspec.structs.replace(override, at=None) for override in settings.overrides],
            [(entry.name, entry.refuse, entry.resolved_sandbox()) for entry in settings.servers],
            [(rate.match, rate.calls, rate.per) for rate in settings.rates],
            [rule.content for rule in self.rules],
            [decision.grantable for decision in self._preset.values()],
        )
        self.digest = hashlib.sha256(msgspec.json.encode(content, order="sorted", enc_hook=str)).hexdigest()

    def decide(self, facts: CallFacts) -> Decision:
        plan = self.plan(facts)
        if plan.settled:
            return plan.settled
        from gateway.policy.conditions import Inputs

        inputs = Inputs(facts)
        return _outcome(((rule.apply(inputs), exact) for rule, exact in plan.candidates), plan.preset)

    def rates_for(self, facts: CallFacts) -> tuple[Rate, ...]:
        return self.plan(facts).rates

    def refused_requests(self, server: str) -> frozenset[str]:
        return frozenset(kind for entry in self._servers if entry.covers(server) for kind in entry.refuse)

    def sandbox_for(self, server: str) -> SandboxSettings | None:
        sandboxes = (entry.resolved_sandbox() for entry in self._servers if entry.covers(server))
        return next(filter(None, sandboxes), None)

    def plan(self, facts: CallFacts) -> Plan:
        plan = self._cached if len(facts.tool) <= _LONGEST_CACHED_NAME else self._plan
        return plan(facts.server, facts.tool, facts.effect, facts.principal, facts.groups, facts.reviewed)

    def _plan(
        self, server: str, tool: str, effect: str, principal: str, groups: frozenset[str], reviewed: bool
    ) -> Plan:
        names = Names(server, tool, effect, principal, groups)
        preset = self._preset[effect]
        if not reviewed:
            unreviewed = self._preset["unreviewed"]
            preset = _stricter(unreviewed, preset) if preset.grantable else _stricter(preset, unreviewed)
        candidates = []
        for rule in self.rules:
            exact = not rule.match.misses(names)
            if exact or rule.tightens(names):
                candidates.append(Candidate(rule, exact))
            if exact and not rule.condition:
                break
        settled = None
        if not any(rule.condition for rule, _ in candidates):
            settled = _outcome(((rule.decision, exact) for rule, exact in candidates), preset)
        rates = tuple(rate for match, rate in self._rates if match.matches_any_case(names))
        return Plan(tuple(candidates), preset, settled, rates)
