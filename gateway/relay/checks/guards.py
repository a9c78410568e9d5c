"""The guards, which hold however an attack was worded. No `allow` rule switches them off."""

from collections.abc import Iterator

from gateway.guards import Alarm, alarms
from gateway.policy import Decision
from gateway.relay.call import Call


def argument_guards(call: Call) -> Iterator[Decision]:
    return _decide(call, alarms(call.subject) if call.subject else [])


def steered(call: Call) -> Iterator[Decision]:
    found = []
    if call.trace.planted:
        found.append(Alarm("planted-value", "confirm", call.trace.planted))
    elif call.trace.new_destination:
        found.append(Alarm("new-destination", "confirm", call.trace.new_destination))
    return _decide(call, found)


def _decide(call: Call, found: list[Alarm]) -> Iterator[Decision]:
    for guard, usual, reason in found:
        if action := call.policy.guards.action(guard, usual, call.server.name, call.tool):
            yield Decision(action, guard, reason)
