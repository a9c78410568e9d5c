"""A tool call's way: describe it, judge it, hold it if need be, log it, and only then forward it."""

import asyncio
import os
import time

from gateway.approvals import handles
from gateway.audit import Event
from gateway.diagnostics import log
from gateway.errors import GatepostError
from gateway.policy import Decision
from gateway.protocol.codec import Object, dumps
from gateway.protocol.messages import (
    HEADER_MISMATCH,
    INVALID_PARAMS,
    UNSUPPORTED_VERSION,
    ProtocolError,
    as_protocol_error,
)
from gateway.protocol.revisions import member
from gateway.relay import results
from gateway.relay.bridge.upstream import Upstream
from gateway.relay.call import UNLISTED, Call
from gateway.relay.catalog import Catalog
from gateway.relay.checks import judge
from gateway.relay.context import Server, Services
from gateway.relay.gate import Gate
from gateway.relay.screen import Screen
from gateway.relay.session import Exchange
from gateway.scan.secrets import mask
from gateway.store import StoreError
from gateway.transport.channel import NotDelivered


class Calls:
    def __init__(self, server: Server, services: Services, upstream: Upstream, tools: Catalog, screen: Screen) -> None:
        self._server = server
        self._services = services
        self._upstream = upstream
        self._tools = tools
        self._screen = screen

    async def handle(self, exchange: Exchange) -> Object:
        tool, arguments = exchange.params.get("name"), exchange.params.get("arguments")
        if not isinstance(tool, str) or not (arguments is None or isinstance(arguments, dict)):
            raise ProtocolError(INVALID_PARAMS, "a call needs a tool's `name`, and its `arguments` as an object")
        call = Call(
            os.urandom(6).hex(), exchange, self._server, self._services.policy, tool, arguments or {}, None, UNLISTED, 0
        )
        try:
            await self._describe(call)
            if call.entry:
                exchange.outlet.check_mirrored(call.entry.admission.definition, call.arguments)
            decision = judge(call)
            if (decision.action != "allow" and call.policy.enforce) or _returns_our_state(exchange):
                return await self._hold(call)
            await self._services.audit.record(
                self._record(call, decision, "allow"), durable=call.effect.effect != "read"
            )
        except GatepostError as error:
            return await self._refuse(call, error)
        return await self._forward(call)

    async def _describe(self, call: Call, *, fresh: bool = False) -> None:
        """Bring the call up to date with the server's listing, the pins and the policy."""
        call.policy = self._services.policy
        try:
            listing = await self._tools.current(call.exchange.client, fresh=fresh)
        except ProtocolError:
            if call.policy.enforce:
                raise
            call.generation = self._upstream.link.generation
            return
        call.entry, call.generation = listing.entries.get(call.tool), listing.generation
        call.effect = call.entry.effect.of_call(call.arguments) if call.entry else UNLISTED

    async def _hold(self, call: Call) -> Object:
        exchange, audit = call.exchange, self._services.audit
        gate = Gate(self._services, exchange)
        try:
            continued = await gate.take_state(call) if _returns_our_state(exchange) else None
            while True:
                # Whatever may have changed while nobody asked, or while a person thought, is checked again.
                await self._describe(call, fresh=True)
                decision = judge(call)
                if continued and decision.action == "confirm":
                    call.id, decision = continued, Decision("allow", "continuation", "it continues an approved call")
                if decision.action == "allow" or not call.policy.enforce:
                    await audit.record(self._record(call, decision, "allow"), durable=True)
                    break
                if decision.action == "deny":
                    await gate.abandon()
                    await audit.record(self._record(call, decision, "deny"))
                    return results.refusal(exchange, call.id, decision.rule, decision.reason)
                if exchange.session.ended.is_set():
                    raise asyncio.CancelledError
                claim = await gate.claim(call, decision, self._record(call, decision, "confirm"))
                call.id = claim.call_id
                if claim.state == "approved":
                    break
                if claim.state == "denied":
                    note = f". Their note: {claim.answer['note']}" if "note" in claim.answer else ""
                    return results.refusal(exchange, call.id, decision.rule, f"a person denied it{note}")
                if question := await gate.ask(call):
                    return question
                if not await gate.wait(call.id):
                    self._log_outcome(call, "waiting", {})
                    return results.waiting(exchange, call.id, decision.rule, decision.reason)
        except asyncio.CancelledError:
            await gate.abandon()
            raise
        return await self._forward(call, gate)

    def _record(self, call: Call, decision: Decision, action: str) -> Event:
        caller = call.exchange.session.caller
        details = {
            "method": call.exchange.method,
            "arguments": mask(call.arguments),
            "arguments_digest": self._services.audit.digest(dumps(call.arguments, sort=True)),
            "effect": call.effect.effect,
            "pin": call.pin,
            "policy": call.policy.digest,
            "rule": decision.rule,
            "reason": decision.reason,
            "client": call.exchange.client.name,
            "folder": call.server.folder,
        }
        if caller.identity:
            details["identity"] = caller.identity
        if not call.policy.enforce and decision.action != "allow":
            details["monitored"] = decision.action
        return Event("call", action, call.server.name, call.tool, caller.name, call.id, details)

    async def _refuse(self, call: Call, error: GatepostError) -> Object:
        """A call that could not be checked, asked about or logged does not run."""
        rule = "store-failed" if isinstance(error, StoreError) else "cannot-proceed"
        if isinstance(error, StoreError):
            log.error("%s", error)
        else:
            await self._services.audit.record(self._record(call, Decision("deny", rule, str(error)), "deny"))
        if isinstance(error, ProtocolError) and error.code in (HEADER_MISMATCH, UNSUPPORTED_VERSION):
            raise error
        return results.refusal(call.exchange, call.id, rule, str(error))

    async def _forward(self, call: Call, gate: Gate | None = None) -> Object:
        exchange, started = call.exchange, time.perf_counter()
        outcome, details = "cancelled", dict[str, object]()

        def log_outcome(size: int) -> None:
            self._log_outcome(call, outcome, {**details, "ms": round((ended - started) * 1000, 2), "bytes": size})

        exchange.epilogue = log_outcome
        try:
            response = self._screen.response(await self._send(call))
            result = member(response, "result")
            outcome = "error" if "result" not in response or result.get("isError") else "ok"
            if result.get("resultType") == "input_required":
                outcome = "input_required"
                response = await gate.carry_approval(call, response) if gate else response
        except GatepostError as error:
            outcome, details["error"] = "lost", str(error)
            return as_protocol_error(error).response(exchange.id)
        finally:
            ended = time.perf_counter()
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

    def _log_outcome(self, call: Call, outcome: str, details: Object) -> None:
        caller = call.exchange.session.caller.name
        self._services.audit.record_soon(
            Event("outcome", outcome, call.server.name, call.tool, caller, call.id, details)
        )


def _returns_our_state(exchange: Exchange) -> bool:
    state = exchange.params.get("requestState")
    return isinstance(state, str) and state.startswith(handles.PREFIX)
