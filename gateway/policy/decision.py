"""Deciding a call: the first matching rule, then the preset."""

import hashlib
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from gateway.policy.globs import Globs, encode_name
from gateway.policy.schema import Action, PolicyFile, Rule, SandboxSettings
from gateway.text import visible

if TYPE_CHECKING:
    from gateway.effect import Effect

_CACHED_DECISIONS = 4096
_LONGEST_CACHED_NAME = 256
_STRICTNESS = {"allow": 0, "confirm": 1, "deny": 2}
_RULE_REASONS = {
    "allow": "a policy rule allows this call",
    "confirm": "a policy rule asks for approval of this call",
    "deny": "a policy rule forbids this call",
}
_PRESET_REASONS = {
    "read": "this call only reads",
    "write": "this call changes something",
    "destructive": "this call may delete or overwrite something",
    "unreviewed": "no person has reviewed this tool's definition",
}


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
    rule: str  # Such as "team.yaml:12".
    calls: int
    per: float
    scope: str  # Its `match`, as text.


class _CompiledRule:
    def __init__(self, rule: Rule, file_label: str) -> None:
        reason = visible(" ".join((rule.reason or "").split())) or _RULE_REASONS[rule.action]
        self.decision = Decision(rule.action, f"{file_label}:{rule.at.line}", reason, approvers=rule.approvers)
        conditions = rule.match.conditions() if rule.match else {}
        self.exact = {key: Globs(globs) for key, globs in conditions.items()}
        self.caseless = None
        if rule.action != "allow":
            self.caseless = {key: Globs(map(_fold, globs)) for key, globs in conditions.items()}
        self.content = (conditions, rule.action, reason, rule.approvers)


def _fold(name: str) -> str:
    # Normalising is quadratic in a run of combining marks, so a name longer than any glob is only case-folded.
    return (unicodedata.normalize("NFC", name) if len(name) <= 1024 else name).casefold()


def _holds(conditions: Mapping[str, Globs], names: Mapping[str, list[bytes]]) -> bool:
    return all(any(map(globs.matches, names[key])) for key, globs in conditions.items())


def _stricter(first: Decision, second: Decision) -> Decision:
    """The first, if they are equally strict."""
    return max(first, second, key=lambda decision: (_STRICTNESS[decision.action], decision.approvers is not None))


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
        self._servers = settings.servers
        self._rates = [
            (
                {
                    key: Globs(map(_fold, globs))
                    for key, globs in (rate.match.conditions() if rate.match else {}).items()
                },
                Rate(
                    f"{labels[rate.at.path]}:{rate.at.line}",
                    rate.calls,
                    rate.per,
                    msgspec.json.encode(rate.match, order="sorted").decode(),
                ),
            )
            for rate in settings.rates
        ]
        self._rules = [_CompiledRule(rule, labels[rule.at.path]) for rule in settings.rules]
        self._preset = {
            key: Decision(
                action,
                f"{call_origins[key]}:{key}",
                _PRESET_REASONS[key],
                grantable=action == "confirm" and call_origins[key] == "default" and settings.approvals.grants,
            )
            for key, action in msgspec.structs.asdict(settings.calls).items()
        }
        self._cached = lru_cache(_CACHED_DECISIONS)(self._evaluate)
        content = (
            msgspec.structs.replace(settings, extends=None, rules=(), servers=(), rates=()),
            [(entry.name, entry.refuse, entry.resolved_sandbox()) for entry in settings.servers],
            [(rate.match, rate.calls, rate.per) for rate in settings.rates],
            [rule.content for rule in self._rules],
            [decision.grantable for decision in self._preset.values()],
        )
        self.digest = hashlib.sha256(msgspec.json.encode(content, order="sorted", enc_hook=str)).hexdigest()

    def decide(self, facts: CallFacts) -> Decision:
        evaluate = self._cached if len(facts.tool) <= _LONGEST_CACHED_NAME else self._evaluate
        return evaluate(facts.server, facts.tool, facts.effect, facts.principal, facts.groups, facts.reviewed)

    def rates_for(self, facts: CallFacts) -> tuple[Rate, ...]:
        return tuple(
            rate
            for match, rate in self._rates
            if _holds(
                match,
                {
                    key: [encode_name(_fold(name)) for name in values]
                    for key, values in {
                        "server": [facts.server],
                        "tool": [facts.tool],
                        "effect": [facts.effect],
                        "principal": [facts.principal],
                        "group": [*facts.groups],
                    }.items()
                },
            )
        )

    def refused_requests(self, server: str) -> frozenset[str]:
        return frozenset(kind for entry in self._servers if entry.covers(server) for kind in entry.refuse)

    def sandbox_for(self, server: str) -> SandboxSettings | None:
        sandboxes = (entry.resolved_sandbox() for entry in self._servers if entry.covers(server))
        return next(filter(None, sandboxes), None)

    def _evaluate(
        self, server: str, tool: str, effect: str, principal: str, groups: frozenset[str], reviewed: bool
    ) -> Decision:
        names = {"server": [server], "tool": [tool], "effect": [effect], "principal": [principal], "group": [*groups]}
        exact = {key: [encode_name(name) for name in values] for key, values in names.items()}
        caseless = {key: [encode_name(_fold(name)) for name in values] for key, values in names.items()}
        decision = self._preset[effect]
        if not reviewed:
            unreviewed = self._preset["unreviewed"]
            decision = _stricter(unreviewed, decision) if decision.grantable else _stricter(decision, unreviewed)
        # A rule that matches only when case is ignored can tighten the outcome, never loosen it.
        case_variants = []
        for rule in self._rules:
            if _holds(rule.exact, exact):
                decision = rule.decision
                break
            if rule.caseless and _holds(rule.caseless, caseless):
                case_variants.append(rule.decision)
        for variant in reversed(case_variants):
            decision = _stricter(variant, decision)
        return decision
