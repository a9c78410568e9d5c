"""The gateway's question in the client's own dialog, and what an answer to it means."""

from typing import Any

from gateway.protocol.codec import Object
from gateway.protocol.revisions import member

INPUT_KEY = "gatepost/approval"
# Some clients decline without showing anything. Nobody reads a question and declines it faster than this.
HUMAN_REACTION = 0.4


def elicitation(question: str) -> Object:
    approve = {"type": "boolean", "title": "Allow this call", "description": "It runs once, with these arguments."}
    schema = {"type": "object", "properties": {"approve": approve}, "required": ["approve"]}
    return {"method": "elicitation/create", "params": {"message": question, "requestedSchema": schema}}


def meaning(result: Any, seconds: float) -> bool | None:
    """A person's yes or no; none if the dialog failed, was dismissed or was never shown."""
    action = result.get("action") if isinstance(result, dict) else None
    if action == "accept":
        approve = member(result, "content").get("approve")
        return approve if isinstance(approve, bool) else None
    return False if action == "decline" and seconds >= HUMAN_REACTION else None
