"""A tool call as the checks see it."""

from dataclasses import dataclass

from gateway.effect import CallEffect
from gateway.policy import Policy
from gateway.protocol.codec import Object
from gateway.relay.catalog import Entry
from gateway.relay.context import Server
from gateway.relay.session import Exchange

UNLISTED = CallEffect("destructive", "the server does not list it", False)


@dataclass(slots=True)
class Call:
    id: str
    exchange: Exchange
    server: Server
    policy: Policy
    tool: str
    arguments: Object
    entry: Entry | None
    effect: CallEffect
    # The upstream process whose listing `entry` is from.
    generation: int

    @property
    def pin(self) -> str:
        return self.entry.admission.hash if self.entry else ""
