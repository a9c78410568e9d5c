"""Tool results in the gateway's own words. None holds a server's text, or a way for the model to approve."""

from gateway.pins import Admission
from gateway.protocol import messages
from gateway.protocol.codec import Object
from gateway.relay.session import Exchange

DECISION = "gatepost/decision"

STATUS_TOOL: Object = {
    "name": "gatepost_status",
    "description": (
        "Gatepost, the user's security gateway, is withholding some definitions until a person reviews them, or cannot"
        " reach a server. Call this to learn why and what the user can do, if a tool that you expected is missing."
    ),
    "inputSchema": {"type": "object", "properties": {}},
    "annotations": {"readOnlyHint": True},
}


def complete(exchange: Exchange, result: Object) -> Object:
    return messages.success(exchange.id, {**result, "resultType": "complete"} if exchange.client.modern else result)


def text(exchange: Exchange, words: str, **more: object) -> Object:
    return complete(exchange, {"content": [{"type": "text", "text": words}], **more})


def _not_done(exchange: Exchange, words: str, details: Object) -> Object:
    if exchange.method == "tools/call":
        return text(exchange, words, isError=True, _meta={DECISION: details})
    return {
        "jsonrpc": "2.0",
        "id": exchange.id,
        "error": {"code": messages.REFUSED, "message": words, "data": {DECISION: details}},
    }


def refusal(exchange: Exchange, call_id: str, rule: str, reason: str) -> Object:
    words = f"Gatepost refused this call, and it did not run: {reason.rstrip('.')}. (Rule {rule}, call {call_id}.)"
    return _not_done(exchange, words, {"action": "deny", "id": call_id, "rule": rule, "reason": reason})


def waiting(exchange: Exchange, call_id: str, rule: str, reason: str) -> Object:
    words = (
        f"This call is waiting for approval by a person, and has not run (request {call_id})."
        " Tell the user that Gatepost needs their answer: `gatepost approvals` in their own terminal lists it."
        " Once they have approved it, make the same call again, with the same arguments."
    )
    return _not_done(
        exchange, words, {"action": "confirm", "state": "waiting", "id": call_id, "rule": rule, "reason": reason}
    )


def withheld(exchange: Exchange, call_id: str, rule: str, state: str) -> Object:
    reason = "its result holds instructions to the model"
    words = f"This call ran, but Gatepost withholds the result, because {reason} (request {call_id})."
    if state == "waiting":
        words += " The user can review it: `gatepost approvals` lists it. Repeat the call only if it changes nothing."
    return _not_done(
        exchange, words, {"action": "withhold", "state": state, "id": call_id, "rule": rule, "reason": reason}
    )


def status(server: str, withheld: dict[str, list[Admission]], resources: int) -> str:
    """Counts and causes only: even a withheld tool's name is the server's text."""
    lines = [
        f"- {kind}: {sum(item.withheld == cause for item in items)} withheld, because {cause}"
        for kind, items in withheld.items()
        for cause in sorted({str(item.withheld) for item in items})
    ]
    if resources:
        lines.append(
            f"- resources: {resources} left out of the list, because the scanner flagged them (see `gatepost log`)"
        )
    if not lines:
        return f"Gatepost is withholding nothing from the server `{server}`."
    return "\n".join(
        [
            f"Gatepost is withholding definitions from the server `{server}`:",
            *lines,
            f"Only the user can release them, with `gatepost review {server}` in their own terminal.",
        ]
    )
