"""Waiting calls, calls approved but not yet run, and standing grants."""

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from gateway import approvals
from gateway.approvals import Approver, NotOpen, Queue, grants
from gateway.approvals.desk import Desk
from gateway.audit import AuditLog
from gateway.auth.principal import Principal
from gateway.auth.refusal import Refusal
from gateway.console.forms import fingerprint, posted, see_other, whole_number
from gateway.console.render import page
from gateway.pins.records import count_pending
from gateway.store import Store

_GRANT_SECONDS = (15 * 60, 3600, 4 * 3600, 8 * 3600)
_DONE = {
    "approved": "Approved. If the client has stopped waiting, ask it to make the same call again.",
    "granted": "Approved and granted. You can revoke the grant at any time.",
    "denied": "Denied. The call will not run.",
    "revoked": "Grant revoked. The tool's next call waits for a person.",
}


class Inbox:
    def __init__(self, store: Store, audit: AuditLog, queue: Queue) -> None:
        self._store, self._audit, self._queue = store, audit, queue

    def _desk(self, request: Request) -> Desk:
        you: Principal = request.scope["principal"]
        approver = Approver(you.name, "console", you.groups, you.identity, may_be_caller=request.scope["local"])
        return Desk(self._store, self._audit, self._queue, approver)

    async def listing(self, request: Request) -> Response:
        desk = self._desk(request)
        return page(
            request,
            "inbox.html",
            waiting=[_Card(held, desk.approver) for held in await desk.requests()],
            approved=[_Card(held, desk.approver) for held in await desk.requests("approved")],
            grants=await self._store.read(grants.standing),
            done=_DONE.get(request.query_params.get("done", "")),
        )

    async def pulse(self, request: Request) -> Response:
        """The navigation's counts, and a stamp that changes whenever the inbox does."""
        desk = self._desk(request)
        waiting = await desk.requests()
        listed = [(held.id, held.expires) for held in waiting + await desk.requests("approved")]
        counts = {"inbox": len(waiting), "reviews": await self._store.read(count_pending)}
        stamp = fingerprint([listed, [grant.id for grant in await self._store.read(grants.standing)]])
        return JSONResponse({"counts": counts, "stamp": stamp}, headers={"cache-control": "no-store"})

    async def one(self, request: Request) -> Response:
        desk, request_id = self._desk(request), request.path_params["id"]
        held = await desk.find(request_id)
        card = held and _Card(held, desk.approver)
        return page(request, "request.html", 200 if held else 404, card=card, request_id=request_id)

    async def approve(self, request: Request) -> Response:
        desk, seconds = self._desk(request), whole_number(posted(request, "grant"), "grant")
        held = await _held(desk, request)
        if posted(request, "seen") != _Card(held, desk.approver).seen:
            raise NotOpen("This request is no longer what the page showed, so it was not approved. Read it again.")
        await desk.approve(held, seconds)
        return see_other(request, "inbox", done="granted" if seconds else "approved")

    async def deny(self, request: Request) -> Response:
        desk = self._desk(request)
        await desk.deny(await _held(desk, request), posted(request, "note").strip())
        return see_other(request, "inbox", done="denied")

    async def revoke(self, request: Request) -> Response:
        if await self._desk(request).revoke(request.path_params["id"]) is None:
            raise Refusal(404, "not_found", "This grant has expired or was revoked. The inbox lists those that stand.")
        return see_other(request, "inbox", done="revoked")


async def _held(desk: Desk, request: Request) -> approvals.Request:
    if held := await desk.find(request.path_params["id"]):
        return held
    raise NotOpen("Your answer was not recorded: the request was answered, cancelled, has expired or is not yours.")


class _Card:
    """A request as one approver sees it."""

    def __init__(self, held: approvals.Request, approver: Approver) -> None:
        self.held = held
        self.question = question = held.question
        self.seen = fingerprint([question.text(held.id), question.places])
        self.objection = question.bars(approver)
        longest = int(question.longest_grant)
        self.grant_choices = sorted({min(seconds, longest) for seconds in _GRANT_SECONDS} - {0})
