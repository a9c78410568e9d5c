"""A call's way: describe it, judge it, hold it if need be, log it, and only then forward it."""

import asyncio
import time
from dataclasses import replace

from gateway.approvals import handles
from gateway.diagnostics import log
from gateway.errors import GatepostError
from gateway.guards import Subject
from gateway.policy import Decision, rates
from gateway.protocol.codec import Object
from gateway.protocol.messages import HEADER_MISMATCH, UNSUPPORTED_VERSION, ProtocolError, as_protocol_error
from gateway.protocol.revisions import member
from gateway.provenance.mentions import mentions
from gateway.relay import results
from gateway.relay.bridge.upstream import Upstream
from gateway.relay.call import Call
from gateway.relay.catalog import Catalog
from gateway.relay.checks import enforced, judge
from gateway.relay.context import Server, Services
from gateway.relay.gate import Gate
from gateway.relay.screen import Screen, Withheld
from gateway.relay.session import Exchange
from gateway.store import StoreError
from gateway.transport.channel import NotDelivered

_CONTINUATION = Decision("allow", "continuation", "it continues an approved call")
_ACTIONS = {"waiting": "confirm", "approved": "allow", "denied": "deny"}
_FLAGGED_RESULT = Decision(
    "confirm", "result-instructions", "the call has run, and its result, shown here, holds instructions to the model"
)


class Calls:
    def __init__(self, server: Server, services: Services, upstream: Upstream, tools: Catalog, screen: Screen) -> None:
        self._server = server
        self._services = services
        self._audit = services.audit
        self._upstream = upstream
        self._tools = tools
        self._screen = screen
        self._tally = services.tallies[server.name]

    async def handle(self, exchange: Exchange) -> Object:
        call = Call.of(exchange, self._server, self._services.policy)
        try:
            decision, action = enforced(call, await self._first_decision(call))
            if action == "deny":
                return await self._deny(call, decision)
            if action == "confirm" or _returns_our_state(exchange):
                return await self._hold(call)
            await self._log(call, decision, "allow")
        except GatepostError as error:
            return await self._refuse(call, error)
        return await self._forward(call)

    async def permits_subscription(self, exchange: Exchange, uri: object) -> bool:
        """A listen stream has no way to ask a person, so only what is allowed outright is subscribed to."""
        call = Call.of(exchange.branch({"uri": uri}, "resources/subscribe"), self._server, self._services.policy)
        decision, action = enforced(call, await self._first_decision(call))
        await self._log(call, decision, "allow" if action == "allow" else "deny")
        return action == "allow"

    async def _log(self, call: Call, decision: Decision, action: str) -> None:
        durable = action == "allow" and call.effect.effect != "read"
        await self._audit.record(call.record(self._audit, decision, action), durable=durable)
        self._count(call, decision, action)

    def _count(self, call: Call, decision: Decision, action: str) -> None:
        self._tally.calls[action, call.effect.effect] += 1
        if decision.action != "allow":
            self._tally.objections[decision.rule, action] += 1

    async def _first_decision(self, call: Call) -> Decision:
        await self._describe(call)
        if call.entry and not call.exchange.via:
            call.exchange.outlet.check_mirrored(call.entry.admission.definition, call.arguments)
        decision = judge(call)
        # A return with the gateway's own state was counted when it first came.
        if call.policy.has_rates and decision.action != "deny" and not _returns_our_state(call.exchange):
            facts, caller = call.facts(), call.exchange.session.caller.key
            if limits := call.policy.rates_for(facts):
                return await rates.take(self._services.store, limits, facts, caller) or decision
        return decision

    async def _describe(self, call: Call, *, fresh: bool = False) -> None:
        """Bring the call up to date with the server's listing, the pins, the policy and what its caller has seen."""
        services, server, session = self._services, self._server, call.exchange.session
        call.policy = services.policy
        if call.is_tool:
            try:
                listing = await self._tools.current(call.exchange.client, fresh=fresh)
            except ProtocolError:
                if call.policy.enforce:
                    raise
            else:
                call.take(listing.entries.get(call.tool))
                call.generation = listing.generation
        call.subject = Subject(
            arguments=call.arguments,
            definition=call.entry.admission.definition if call.entry else None,
            pin=call.pin,
            effect=call.effect.effect,
            local=server.local,
            folder=server.folder,
            roots=(*server.roots, *session.root_folders),
            state_folder=services.home,
            own_files=(*server.own_files, *call.policy.files),
        )
        call.mentions = mentions(call.subject.texts)
        call.trace = await services.provenance.trace(
            session.caller.key, server.name, call.tool, call.mentions, reads=call.effect.effect == "read"
        )

    async def _hold(self, call: Call) -> Object:
        exchange = call.exchange
        gate, counted = Gate(self._services, exchange), None
        try:
            continued = await gate.take_state(call) if _returns_our_state(exchange) else None
            while True:
                # Whatever may have changed while nobody asked, or while a person thought, is checked again.
                await self._describe(call, fresh=True)
                decision, action = enforced(call, judge(call))
                if continued and action == "confirm":
                    call.id, decision, action = continued, _CONTINUATION, "allow"
                if action == "allow":
                    await self._log(call, decision, "allow")
                    break
                if action == "deny":
                    await gate.abandon()
                    return await self._deny(call, decision)
                held = await gate.claim(call, decision)
                call.id = held.id
                if held.state != counted:
                    self._count(call, decision, _ACTIONS[counted := held.state])
                if held.state == "approved":
                    break
                if held.state == "denied":
                    return results.refusal(exchange, call.id, decision.rule, held.denial)
                if question := await gate.ask(call, held.question):
                    return question
                if not await gate.wait(call.id):
                    self._audit.record_soon(call.event("outcome", "waiting", {}))
                    return results.waiting(exchange, call.id, decision.rule, decision.reason)
        except asyncio.CancelledError:
            await gate.abandon()
            raise
        return await self._forward(call, gate)

    async def _deny(self, call: Call, decision: Decision) -> Object:
        await self._log(call, decision, "deny")
        return results.refusal(call.exchange, call.id, decision.rule, decision.reason)

    async def _refuse(self, call: Call, error: GatepostError) -> Object:
        """A call that could not be checked, asked about or logged does not run."""
        if isinstance(error, StoreError):
            log.error("%s", error)
            self._tally.store_failures += 1
            return results.refusal(call.exchange, call.id, "store-failed", str(error))
        refusal = await self._deny(call, Decision("deny", "cannot-proceed", str(error)))
        if isinstance(error, ProtocolError) and error.code in (HEADER_MISMATCH, UNSUPPORTED_VERSION):
            raise error
        return refusal

    async def _forward(self, call: Call, gate: Gate | None = None) -> Object:
        exchange, started = call.exchange, time.perf_counter()
        outcome, details = "cancelled", dict[str, object]()

        def log_outcome(size: int) -> None:
            self._tally.ended(outcome, time.perf_counter() - started)
            self._audit.record_soon(call.event("outcome", outcome, {**details, "bytes": size}))

        exchange.epilogue = log_outcome
        try:
            try:
                response = await self._send(call)
            finally:
                details["ms"] = round((time.perf_counter() - started) * 1000, 2)
            try:
                response = await self._screen.response(exchange, response, call)
            except Withheld as withheld:
                response = await self._review_result(call, withheld.flagged)
            result = member(response, "result")
            outcome = "error" if "result" not in response or result.get("isError") else "ok"
            if result.get("resultType") == "input_required":
                outcome = "input_required"
                response = await gate.carry_approval(call, response) if gate else response
        except GatepostError as error:
            outcome, details["error"] = "lost", str(error)
            return as_protocol_error(error).response(exchange.id)
        return response

    async def _send(self, call: Call) -> Object:
        exchange, checked = call.exchange, call.pin
        try:
            return await self._upstream.request(exchange.message, exchange, generation=call.generation)
        except NotDelivered:
            await self._describe(call)
            if call.pin != checked or (call.policy.enforce and call.entry and call.entry.admission.withheld):
                raise
            return await self._upstream.request(exchange.message, exchange, generation=call.generation)

    async def _review_result(self, call: Call, response: Object) -> Object:
        """A flagged result waits in the queue like a call. A yes releases that exact result."""
        review = replace(call, arguments={key: response[key] for key in ("result", "error") if key in response})
        gate = Gate(self._services, call.exchange)
        while (held := await gate.claim(review, _FLAGGED_RESULT, kind="result")).state == "waiting":
            review.id = held.id
            if not await gate.wait(held.id):
                break
        if held.state == "approved":
            return response
        return results.withheld(call.exchange, held.id, _FLAGGED_RESULT.rule, held.state)


def _returns_our_state(exchange: Exchange) -> bool:
    state = exchange.params.get("requestState")
    return isinstance(state, str) and state.startswith(handles.PREFIX)
