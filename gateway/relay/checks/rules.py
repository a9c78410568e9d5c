"""The policy's rules, then its preset."""

from dataclasses import replace

from gateway.policy import CallFacts, Decision
from gateway.relay.call import Call


def rules(call: Call) -> Decision:
    caller = call.exchange.session.caller
    reviewed = call.entry is not None and call.entry.admission.reviewed
    decision = call.policy.decide(
        CallFacts(call.server.name, call.tool, call.effect.effect, caller.name, caller.groups, reviewed, call.arguments)
    )
    if decision.action == "confirm" and call.effect.effect != "read":
        reason = f"{decision.reason} ({call.effect.reason})"
        return replace(decision, reason=reason, grantable=decision.grantable and call.effect.grantable)
    return decision
