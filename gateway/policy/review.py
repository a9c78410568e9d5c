"""Explaining a policy: why a call is decided as it is, and which rules can never decide one."""

from collections.abc import Iterator
from typing import NamedTuple

from gateway.effect import EFFECTS
from gateway.policy.decision import Policy
from gateway.policy.facts import CallFacts
from gateway.policy.globs import compiled, encode_name
from gateway.policy.matching import CompiledRule, Names


class Step(NamedTuple):
    rule: str
    action: str
    why: str


def steps(policy: Policy, facts: CallFacts) -> Iterator[Step]:
    """What each rule makes of the call, up to the one that ends the search."""
    names, inputs = Names.of(facts), None
    if any(rule.condition for rule in policy.rules):
        from gateway.policy.conditions import Inputs

        inputs = Inputs(facts)
    for rule in policy.rules:
        misses, answer = rule.match.misses(names), None
        if misses and not rule.tightens(names):
            why = "; ".join(f"{key} is not {' or '.join(sorted(rule.match.globs[key]))}" for key in misses)
        elif (answer := rule.apply(inputs)) is None:
            why = "its condition is false"
        elif answer is not rule.decision:
            why = answer.reason
        else:
            why = "it matches in another letter case, so it counts only if stricter" if misses else "it matches"
        yield Step(rule.decision.rule, rule.decision.action, why)
        if answer and not misses:
            return


def unreachable(policy: Policy) -> Iterator[str]:
    unconditional: list[CompiledRule] = []
    for rule in policy.rules:
        if earlier := next((one for one in unconditional if _covers(one, rule)), None):
            yield (
                f"{rule.decision.rule}: this rule is unreachable: {earlier.decision.rule} decides all its calls first."
                " Move it up, or remove it."
            )
        elif not rule.condition:
            unconditional.append(rule)


def _covers(earlier: CompiledRule, later: CompiledRule) -> bool:
    for key, globs in earlier.match.globs.items():
        if key == "group" and key not in later.match.globs:  # Even "*" needs a group.
            return False
        wanted = later.match.globs.get(key, frozenset("*"))
        if key == "effect":
            wanted = frozenset(effect for effect in EFFECTS if any(_includes(glob, effect) for glob in wanted))
        if not all(any(_includes(glob, one) for glob in globs) for one in wanted):
            return False
    return True


def _includes(wide: str, narrow: str) -> bool:
    # A ? would match the sign *, but not all that it stands for.
    return wide == narrow or (not ("?" in wide and "*" in narrow) and compiled(wide).matches(encode_name(narrow)))
