"""A call as the checks see it: of a tool, or of a resource or prompt, which pass the same checks."""

import os
from dataclasses import dataclass, field

from gateway.audit import AuditLog, Event
from gateway.effect import CallEffect
from gateway.guards import Subject
from gateway.policy import READ_METHODS, CallFacts, Decision, Policy
from gateway.protocol.codec import Object, dumps
from gateway.protocol.messages import INVALID_PARAMS, ProtocolError
from gateway.protocol.trace import trace_context
from gateway.provenance import Trace
from gateway.provenance.mentions import Mention
from gateway.relay.catalog import Entry
from gateway.relay.context import Server
from gateway.relay.session import Exchange
from gateway.scan.secrets import mask

UNLISTED = CallEffect("destructive", "the server does not list it", False)
_READ = CallEffect("read", "it fetches a resource or a prompt", False)


@dataclass(slots=True)
class Call:
    exchange: Exchange
    server: Server
    policy: Policy
    tool: str
    arguments: Object
    effect: CallEffect
    id: str = field(default_factory=lambda: os.urandom(6).hex())
    by_old_name: bool = False
    entry: Entry | None = None
    # The upstream process whose listing `entry` is from.
    generation: int | None = None
    subject: Subject | None = None
    mentions: list[Mention] = field(default_factory=list)
    trace: Trace = field(default_factory=Trace)

    @classmethod
    def of(cls, exchange: Exchange, server: Server, policy: Policy) -> "Call":
        params = exchange.params
        if exchange.method in READ_METHODS:
            named: Object = {key: params[key] for key in ("uri", "name", "arguments") if key in params}
            return cls(exchange, server, policy, exchange.method, named, _READ)
        tool, arguments = params.get("name"), params.get("arguments")
        if not isinstance(tool, str) or not (arguments is None or isinstance(arguments, dict)):
            raise ProtocolError(INVALID_PARAMS, "a call needs a tool's `name`, and its `arguments` as an object")
        real = policy.shaping.real_name(server.name, tool)
        if real and real != tool:
            exchange.rewrite({**params, "name": real})
        return cls(exchange, server, policy, real or tool, arguments or {}, UNLISTED, by_old_name=real is None)

    def take(self, entry: Entry | None) -> None:
        own = entry.effect.of_call(self.arguments) if entry else UNLISTED
        effect = self.policy.shaping.effect(self.server.name, self.tool, own.effect)
        self.entry = entry
        self.effect = (
            own
            if effect == own.effect
            else CallEffect(effect, "the policy's annotations say so", own.effect == "read" or own.grantable)
        )

    @property
    def is_tool(self) -> bool:
        return self.exchange.method == "tools/call"

    @property
    def pin(self) -> str:
        return self.entry.admission.hash if self.entry else ""

    def facts(self) -> CallFacts:
        caller = self.exchange.session.caller
        reviewed = self.entry.admission.reviewed if self.entry else not self.is_tool
        return CallFacts(
            self.server.name,
            self.tool,
            self.effect.effect,
            caller.name,
            caller.groups,
            reviewed,
            self.arguments,
            self.server.local,
        )

    def event(self, kind: str, decision: str, details: Object) -> Event:
        return Event(kind, decision, self.server.name, self.tool, self.exchange.session.caller.name, self.id, details)

    def record(self, audit: AuditLog, decision: Decision, action: str, kind: str = "call") -> Event:
        details = {
            "method": self.exchange.method,
            "arguments": mask(self.arguments),
            "arguments_digest": audit.digest(dumps(self.arguments, sort=True)),
            "effect": self.effect.effect,
            "pin": self.pin,
            "policy": self.policy.digest,
            "rule": decision.rule,
            "reason": decision.reason,
            "client": self.exchange.client.name,
            "folder": self.server.folder,
        }
        caller = self.exchange.session.caller
        if caller.identity:
            details["identity"] = caller.identity
        if caller.groups:
            details["groups"] = sorted(caller.groups)
        if context := trace_context(self.exchange.params.get("_meta")):
            details["trace"] = context["traceparent"]
        if not self.policy.enforce and decision.action != "allow":
            details["monitored"] = decision.action
        return self.event(kind, action, details)
