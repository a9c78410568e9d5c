"""Holding one call until a person answers, in the client's dialog or through the queue."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from gateway.approvals import Approver, NotOpen, Question, handles
from gateway.approvals.handles import Handle
from gateway.approvals.places import places_in
from gateway.approvals.question import DIALOG_LENGTH
from gateway.approvals.queue import State
from gateway.errors import GatepostError
from gateway.policy import Decision
from gateway.protocol import messages
from gateway.protocol.codec import Object, dumps
from gateway.protocol.revisions import member
from gateway.relay import dialog
from gateway.relay.call import Call
from gateway.relay.context import Services
from gateway.relay.session import Exchange
from gateway.scan.secrets import mask
from gateway.waiting import first

# Many clients give up on a call after 60 s; these are known to wait five minutes or more.
_USUAL_WAIT = 45.0
_PATIENT_WAIT = 240.0
_PATIENT_CLIENTS = ("claude-code", "gemini-cli", "visual studio code")
_ROUND_KEYS = ("requestState", "inputResponses")


class Held(NamedTuple):
    """Where a call stands in the queue. `id` is its request's, which an identical earlier call may have opened."""

    id: str
    state: State
    question: Question
    denial: str


class Gate:
    """The state of one request that needs a yes, or that returns with a `requestState` of the gateway's."""

    def __init__(self, services: Services, exchange: Exchange) -> None:
        self._services = services
        self._exchange = exchange
        self._queue = services.queue
        self._asked = False
        self._held: str | None = None
        wait = services.policy.approvals.wait
        if wait is None:
            wait = _PATIENT_WAIT if exchange.client.name.lower().startswith(_PATIENT_CLIENTS) else _USUAL_WAIT
        self._deadline = asyncio.get_running_loop().time() + wait

    def _subject(self, call: Call) -> str:
        session, server = self._exchange.session, call.server
        instance = [server.name, server.identity.target, server.launch, server.folder, session.roots]
        return self._services.audit.digest(dumps([session.caller.key, instance, call.tool, call.pin], sort=True))

    def _binding(self, call: Call) -> str:
        return self._services.audit.digest(dumps([self._subject(call), call.arguments], sort=True))

    async def take_state(self, call: Call) -> str | None:
        """Act on the gateway's `requestState`, and put the upstream's back.

        Returns the id of the approved call that this request continues, if it does.
        """
        exchange, binding = self._exchange, self._binding(call)
        token, answers = exchange.params["requestState"], dict(member(exchange.params, "inputResponses"))
        handle = await self._services.store.write(lambda tx: handles.redeem(tx, token, binding), durable=True)
        ours = answers.pop(dialog.INPUT_KEY, None)
        params = {key: value for key, value in exchange.params.items() if key not in _ROUND_KEYS}
        if handle and handle.question is None and "inputResponses" in exchange.params:
            params["inputResponses"] = answers
        exchange.rewrite(params | (handle.restore if handle else {}))
        if handle is None or handle.question is None:
            return handle.call_id if handle else None
        if ours is not None:
            self._asked = True
            await self._record_answer(call, handle.call_id, handle.question, ours, time.time() - handle.issued)
        return None

    async def carry_approval(self, call: Call, response: Object) -> Object:
        """Let an approved call answer the upstream's own questions without a second approval."""
        result = response["result"]
        restore = {"requestState": result["requestState"]} if "requestState" in result else {}
        return {**response, "result": {**result, "requestState": await self._issue(call, restore, None)}}

    async def _issue(self, call: Call, restore: Object, question: str | None) -> str:
        binding, handle = self._binding(call), Handle(call.id, restore, question, time.time())
        valid_for = call.policy.approvals.valid_for
        return await self._services.store.write(lambda tx: handles.issue(tx, binding, handle, valid_for))

    async def claim(self, call: Call, decision: Decision, kind: str = "call") -> Held:
        """Use the answer or grant that the call has, or else put it in the queue."""
        if self._exchange.session.ended.is_set():
            raise asyncio.CancelledError
        record = call.record(self._services.audit, decision, "confirm", kind)
        settings = call.policy.approvals
        # A dialog is answered by the caller, and so cannot stand for a named group of approvers.
        channels = sorted(settings.channels - ({"dialog"} if decision.approvers else set()))
        if not channels:
            raise GatepostError(
                f"{decision.reason}, and the policy has no channel to ask through (approvals.channels)."
            )
        grantable = decision.grantable and settings.grants
        question = Question(
            server=call.server.name,
            folder=call.server.folder,
            client=self._exchange.client.name,
            caller=record.caller,
            tool=call.tool,
            effect=call.effect.effect,
            reason=decision.reason,
            arguments=record.details["arguments"],
            channels=[*channels],
            approvers=decision.approvers,
            valid_for=settings.valid_for,
            subject=self._subject(call),
            places=mask(places_in(call.arguments)) if grantable else [],
            longest_grant=settings.longest_grant if grantable else 0,
            grants_since=call.trace.flagged.seen if call.trace.flagged else 0,
        )
        claim = await self._queue.claim(self._binding(call), question, record, settings.max_waiting)
        self._held = claim.call_id if claim.state == "waiting" else None
        if self._held:
            self._services.herald.call_waits(self._held)
        note = f". Their note: {claim.answer['note']}" if "note" in claim.answer else ""
        return Held(claim.call_id, claim.state, question, f"a person denied it{note}")

    async def ask(self, call: Call, question: Question) -> Object | None:
        """Open the client's dialog if it has one. A stateless client gets it as the response that this returns."""
        exchange = self._exchange
        if "dialog" not in question.channels or not exchange.client.shows_forms:
            return None
        shown = question.text(call.id, DIALOG_LENGTH)
        if not exchange.client.modern:
            if call.id not in exchange.session.dialogs:
                exchange.session.dialogs.add(call.id)
                exchange.session.tasks.start(self._show_dialog(call, call.id, shown))
            return None
        if self._asked:
            return None
        restore = {key: exchange.params[key] for key in _ROUND_KEYS if key in exchange.params}
        result = {
            "resultType": "input_required",
            "inputRequests": {dialog.INPUT_KEY: dialog.elicitation(shown)},
            "requestState": await self._issue(call, restore, shown),
        }
        return messages.success(exchange.id, result)

    async def _show_dialog(self, call: Call, request_id: str, shown: str) -> None:
        """Outlives the call's wait: a yes that comes later still serves the same call made again."""
        session, started = self._exchange.session, time.monotonic()
        asking = asyncio.ensure_future(
            session.ask({"jsonrpc": "2.0", **dialog.elicitation(shown)}, self._exchange.outlet)
        )
        try:
            await first(
                asking, self._state_leaves(request_id, "waiting", "approved"), seconds=call.policy.approvals.valid_for
            )
            if asking.done() and not asking.cancelled():
                await self._record_answer(
                    call, request_id, shown, asking.result().get("result"), time.monotonic() - started
                )
        finally:
            session.dialogs.discard(request_id)
            self._services.herald.no_dialog(request_id)

    async def _record_answer(self, call: Call, request_id: str, shown: str, result: Any, seconds: float) -> None:
        caller = self._exchange.session.caller
        yes = dialog.meaning(result, seconds)
        if yes is None:
            details = {"channel": "dialog", "asserted_by_client": True, "ms": round(seconds * 1000)}
            await self._services.audit.record(replace(call, id=request_id).event("answer", "dismissed", details))
            return
        approver = Approver(caller.name, "dialog", identity=caller.identity)
        with suppress(NotOpen):  # another answer came first
            await self._queue.answer(request_id, approver, yes=yes, shown=shown)

    async def wait(self, request_id: str) -> bool:
        """Whether the request was answered, in time and while the client is still there."""
        if request_id not in self._exchange.session.dialogs:
            self._services.herald.no_dialog(request_id)
        ended = self._exchange.session.ended
        remaining = self._deadline - asyncio.get_running_loop().time()
        answered = asyncio.ensure_future(self._state_leaves(request_id, "waiting"))
        await first(answered, ended.wait(), self._exchange.released.wait(), seconds=max(remaining, 0))
        if ended.is_set():
            raise asyncio.CancelledError
        if self._exchange.released.is_set() or not answered.done() or answered.cancelled():
            return False
        answered.result()
        return True

    async def _state_leaves(self, request_id: str, *states: str) -> None:
        revision = await self._queue.watcher.revision()
        while await self._queue.state(request_id) in states:
            revision = await self._queue.watcher.changed(revision)

    async def abandon(self) -> None:
        """The client cancelled or left, so no later yes may run this call."""
        if self._held:
            await self._queue.cancel(self._held)
