"""Waiting calls. Every change of state is one transaction, together with its record in the log.

waiting ──yes──► approved ──the call claims it──► (gone; the call runs)
   │                │
   └──────no────────┴──► denied ──the call claims it──► (the call is refused)

In any state a request is also gone once it expires or its call is cancelled.
"""

import time
from dataclasses import dataclass, replace
from typing import Literal

from gateway.approvals import grants
from gateway.approvals.grants import TOPIC
from gateway.approvals.question import Approver, Question
from gateway.audit import AuditLog, Event
from gateway.errors import GatepostError
from gateway.protocol.codec import Object, dumps, loads
from gateway.store import Store, Transaction, announce
from gateway.store.watch import Watcher

State = Literal["waiting", "approved", "denied"]


class NotOpen(GatepostError):
    """The request was answered, used, cancelled or has expired."""


@dataclass(frozen=True)
class Request:
    id: str
    state: State
    created: float
    expires: float
    question: Question
    answer: Object

    def summary(self) -> Object:
        shown = ("server", "tool", "arguments", "reason", "effect", "caller", "client", "folder", "approvers", "places")
        return {
            "id": self.id,
            **{name: getattr(self.question, name) for name in shown},
            "grantable": bool(self.question.longest_grant),
            "state": self.state,
            "created": self.created,
            "expires": self.expires,
        }

    def require_approvable(self, approver: Approver, grant_for: float | None) -> None:
        if self.state != "waiting":
            raise NotOpen(f"Request {self.id} was already {self.state} by {self.answer['by']}.")
        if objection := self.question.bars(approver, grant_for):
            raise GatepostError(f"You cannot approve request {self.id}: {objection}.")

    def event(self, decision: str, details: Object) -> Event:
        question = self.question
        return Event("answer", decision, question.server, question.tool, question.caller, self.id, details)


@dataclass(frozen=True)
class Claim:
    """What a call that needs a yes has got. If "approved", its record is in the log and it must be forwarded."""

    state: State
    call_id: str
    answer: Object


class Queue:
    def __init__(self, store: Store, audit: AuditLog) -> None:
        self._store = store
        self._audit = audit
        self.watcher = Watcher(store, TOPIC, interval=0.05)

    async def claim(self, binding: str, question: Question, record: Event, max_waiting: int) -> Claim:
        """Use the answer or grant that this exact call has, or else open or join its request."""
        question = replace(question, caller_identity=record.details.get("identity"))

        def work(tx: Transaction) -> Claim:
            self._expire(tx)
            joined = _find(tx, "id", record.call_id)
            request = joined if joined and joined.state == "denied" else _find(tx, "binding", binding)
            call_id = request.id if request else record.call_id

            def log(decision: str, details: Object) -> None:
                merged = {**record.details, **details}
                self._audit.append(
                    tx, Event(record.kind, decision, record.server, record.tool, record.caller, call_id, merged)
                )

            if request and request.state == "denied":
                # It stays, for identical calls that wait on it too, but a new call asks anew.
                tx.execute("UPDATE approvals SET binding = id WHERE id = ?", (request.id,))
                log("deny", {"reason": "a person said no", "denied_by": request.answer["by"]})
                return Claim("denied", call_id, request.answer)
            if request and request.state == "approved" and self._still_counts(request, question):
                _close(tx, request)
                answer = request.answer
                log(
                    "allow", {"approved_by": answer["by"], "channel": answer["channel"], "question": answer["question"]}
                )
                return Claim("approved", call_id, answer)
            if grant := grants.covering(tx, question):
                if request:
                    _close(tx, request)
                log("allow", {"grant": grant.id, "approved_by": grant.granted_by, "channel": "grant"})
                return Claim("approved", call_id, {})
            if (
                request
                and request.state == "waiting"
                and request.question == replace(question, client=request.question.client)
            ):
                return Claim("waiting", call_id, {})
            if request:
                # The policy or the reason has changed, so what was asked is no longer the question.
                self._end(tx, request, "expired")
                call_id = record.call_id
            _open(tx, call_id, binding, question, max_waiting)
            log("confirm", {"question": question.text(call_id)})
            return Claim("waiting", call_id, {})

        return await self._store.write(work, durable=True)

    @staticmethod
    def _still_counts(request: Request, question: Question) -> bool:
        return request.answer["channel"] in question.channels and request.question.approvers == question.approvers

    async def answer(
        self,
        request_id: str,
        approver: Approver,
        *,
        yes: bool,
        shown: str,
        note: str = "",
        grant_for: float | None = None,
    ) -> Request:
        """Record a person's answer to the text `shown`. The first wins, but a no overrules an unused yes."""

        def work(tx: Transaction) -> Request:
            request = _require(tx, request_id)
            if yes or request.state == "denied":
                request.require_approvable(approver, grant_for)
            answer: Object = {"by": approver.name, "channel": approver.channel, "question": shown}
            if approver.identity:
                answer["approver_identity"] = approver.identity
            if approver.channel == "dialog":
                answer["asserted_by_client"] = True
            if note:
                answer["note"] = note
            if grant_for is not None:
                grant = grants.give(tx, request.question, grant_for, approver.name)
                answer |= {"grant": grant.id, "grant_seconds": grant_for, "grant_places": grant.places}
            elif "grant" in request.answer:
                tx.execute("DELETE FROM grants WHERE id = ?", (request.answer["grant"],))
            state: State = "approved" if yes else "denied"
            expires = time.time() + request.question.valid_for
            tx.execute(
                "UPDATE approvals SET state = ?, answer = ?, expires = ? WHERE id = ?",
                (state, dumps(answer).decode(), expires, request.id),
            )
            self._audit.append(tx, request.event(state, answer))
            announce(tx, TOPIC)
            return replace(request, state=state, answer=answer, expires=expires)

        request = await self._store.write(work, durable=True)
        await self.watcher.look()
        return request

    async def cancel(self, request_id: str) -> None:
        def work(tx: Transaction) -> None:
            if request := _find(tx, "id", request_id):
                self._end(tx, request, "cancelled")

        await self._store.write(work)

    async def get(self, request_id: str) -> Request:
        return await self._store.read(lambda tx: _require(tx, request_id))

    async def state(self, request_id: str) -> State | None:
        query = "SELECT state FROM approvals WHERE id = ? AND expires > ?"
        row = await self._store.read(lambda tx: tx.execute(query, (request_id, time.time())).fetchone())
        return row[0] if row else None

    async def open_requests(self, state: State = "waiting") -> list[Request]:
        query = f"{_SELECT} WHERE state = ? AND expires > ? ORDER BY created"
        return await self._store.read(lambda tx: [_request(*row) for row in tx.execute(query, (state, time.time()))])

    def _expire(self, tx: Transaction) -> None:
        for row in tx.execute(f"{_SELECT} WHERE expires <= ?", (time.time(),)).fetchall():
            self._end(tx, _request(*row), "expired")

    def _end(self, tx: Transaction, request: Request, why: str) -> None:
        _close(tx, request)
        if request.state != "denied":
            self._audit.append(tx, request.event(why, {}))


_SELECT = "SELECT id, state, created, expires, question, answer FROM approvals"


def _request(
    request_id: str, state: State, created: float, expires: float, question: str, answer: str | None
) -> Request:
    return Request(request_id, state, created, expires, Question(**loads(question)), loads(answer or "{}"))


def _find(tx: Transaction, column: str, value: str) -> Request | None:
    row = tx.execute(f"{_SELECT} WHERE {column} = ? AND expires > ?", (value, time.time())).fetchone()
    return _request(*row) if row else None


def _require(tx: Transaction, request_id: str) -> Request:
    if request_id.isascii() and request_id.isalnum() and (request := _find(tx, "id", request_id.lower())):
        return request
    raise NotOpen(
        f"No open request has the id {request_id}: it was answered, cancelled or has expired."
        f" `gatepost approvals` lists the open ones; `gatepost log show {request_id}` tells what happened."
    )


def _open(tx: Transaction, request_id: str, binding: str, question: Question, max_waiting: int) -> None:
    counting = "SELECT count(*) FROM approvals WHERE caller = ? AND state = 'waiting'"
    if tx.execute(counting, (question.caller,)).fetchone()[0] >= max_waiting:
        raise GatepostError(
            f"{max_waiting} calls are waiting for approval already (approvals.max_waiting)."
            " Ask the user to answer those first."
        )
    now = time.time()
    tx.execute(
        "INSERT INTO approvals (id, binding, state, caller, created, expires, question)"
        " VALUES (?, ?, 'waiting', ?, ?, ?, ?)",
        (request_id, binding, question.caller, now, now + question.valid_for, dumps(vars(question)).decode()),
    )
    announce(tx, TOPIC)


def _close(tx: Transaction, request: Request) -> None:
    tx.execute("DELETE FROM approvals WHERE id = ?", (request.id,))
    announce(tx, TOPIC)
