"""The checks that every call passes, in order."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from gateway.diagnostics import log
from gateway.policy import Action, Decision
from gateway.relay.call import Call
from gateway.relay.checks.argument_case import argument_case
from gateway.relay.checks.guards import argument_guards, steered
from gateway.relay.checks.offered import offered
from gateway.relay.checks.pinned import pinned
from gateway.relay.checks.rules import rules

Check = Callable[[Call], Iterable[Decision]]

CHECKS: tuple[Check, ...] = (
    pinned,
    offered,
    argument_case,
    argument_guards,
    steered,
    rules,
)


def enforced(call: Call, decision: Decision) -> tuple[Decision, Action]:
    """What is done about a decision, and on which grounds. `monitor` lets everything run but what is not offered:
    shaping is the operator's own choice, and clients trust `gatepost_read`."""
    if call.policy.enforce:
        return decision, decision.action
    unoffered = next(offered(call), None)
    return (unoffered, "deny") if unoffered else (decision, "allow")


def judge(call: Call) -> Decision:
    """The first denial; else every reason to ask a person; else the rule that allows the call."""
    decisions = []
    for check in CHECKS:
        try:
            for decision in check(call):
                if decision.action == "deny":
                    return decision
                decisions.append(decision)
        except Exception as error:
            log.exception("the check %s failed", check.__name__)
            return Decision("deny", "check-failed", f"the check `{check.__name__}` failed ({type(error).__name__})")
    asking = [decision for decision in decisions if decision.action == "confirm"]
    if len(asking) < 2:
        return (asking or decisions)[0]
    return replace(
        asking[0],
        reason="; ".join(decision.reason for decision in asking),
        grantable=all(decision.grantable for decision in asking),
        approvers=next((decision.approvers for decision in asking if decision.approvers), None),
    )
