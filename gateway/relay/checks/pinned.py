"""Only a tool whose present definition is accepted can be called, whether or not the client ever listed it."""

from gateway.policy import Decision
from gateway.relay.call import Call


def pinned(call: Call) -> Decision | None:
    if call.entry is None:
        return Decision("deny", "unknown-tool", "unknown tool: the server does not list it. List its tools again")
    if why := call.entry.admission.withheld:
        advice = f"The user can look at it with `gatepost review {call.server.name}` in a terminal"
        return Decision("deny", "withheld", f"the tool is withheld until a person reviews it, because {why}. {advice}")
    return None
