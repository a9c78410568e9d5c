"""Only a tool whose present definition is accepted can be called, whether or not the client ever listed it."""

from collections.abc import Iterator

from gateway.policy import READ_METHODS, Decision
from gateway.relay.call import Call


def pinned(call: Call) -> Iterator[Decision]:
    if not call.is_tool:
        return
    if call.tool in READ_METHODS:
        yield Decision("deny", "reserved-name", "policy rules use this name for a protocol method, so no tool may")
    elif call.entry is None:
        yield Decision("deny", "unknown-tool", "unknown tool: the server does not list it. List its tools again")
    elif why := call.entry.admission.withheld:
        advice = f"The user can look at it with `gatepost review {call.server.name}` in a terminal"
        yield Decision("deny", "withheld", f"the tool is withheld until a person reviews it, because {why}. {advice}")
