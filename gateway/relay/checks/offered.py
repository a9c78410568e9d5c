"""A tool is callable only as it is offered: not when hidden, and not to change something through `gatepost_read`."""

from collections.abc import Iterator

from gateway.policy import Decision
from gateway.relay.call import Call


def offered(call: Call) -> Iterator[Decision]:
    session, shaping = call.exchange.session, call.policy.shaping
    if call.entry and shaping.hides_some(session.profile):
        # A tool that usually reads is in a read-only view, but a call of it that writes is not.
        effects = (call.entry.effect.effect, call.effect.effect)
        who = (session.caller.name, session.caller.groups)
        if not all(shaping.shows(session.profile, call.server.name, call.tool, effect, *who) for effect in effects):
            yield Decision("deny", "hidden", "the policy does not offer this tool, or this use of it")
    if call.by_old_name:
        yield Decision("deny", "hidden", "the policy offers this tool under another name. List the tools again")
    if call.exchange.via == "gatepost_read" and call.effect.effect != "read":
        yield Decision("deny", "not-a-read", f"it does not only read ({call.effect.reason}). Use gatepost_change")
