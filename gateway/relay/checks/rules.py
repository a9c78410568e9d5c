"""The policy's rules, then its preset."""

import time
from collections.abc import Iterator
from dataclasses import replace

from gateway.policy import Decision
from gateway.relay.call import Call


def rules(call: Call) -> Iterator[Decision]:
    decision = call.policy.decide(call.facts())
    if decision.action == "confirm" and call.effect.effect != "read":
        reason, flagged = f"{decision.reason} ({call.effect.reason})", call.trace.flagged
        if flagged and time.time() - flagged.seen < call.policy.approvals.longest_grant:
            reason += f"; {flagged.source} held instructions to the model, so grants from before it are suspended"
        decision = replace(decision, reason=reason, grantable=decision.grantable and call.effect.grantable)
    yield decision
