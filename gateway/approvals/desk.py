"""The queue as one approver may see and answer it. The API and the console both go through here."""

from dataclasses import dataclass

from gateway.approvals import grants
from gateway.approvals.question import Approver
from gateway.approvals.queue import NotOpen, Queue, Request, State
from gateway.audit import AuditLog
from gateway.store import Store


@dataclass(frozen=True)
class Desk:
    store: Store
    audit: AuditLog
    queue: Queue
    approver: Approver

    async def requests(self, state: State = "waiting") -> list[Request]:
        return [held for held in await self.queue.open_requests(state) if held.question.is_for(self.approver)]

    async def find(self, request_id: str) -> Request | None:
        """Another group's request gets the same answer as one that does not exist."""
        try:
            held = await self.queue.get(request_id)
        except NotOpen:
            return None
        return held if held.question.is_for(self.approver) else None

    async def approve(self, held: Request, grant_for: float | None) -> Request:
        shown = held.question.text(held.id)
        if grant_for is not None:
            shown += "\n" + held.question.grant_text(grant_for)
        return await self.queue.answer(held.id, self.approver, yes=True, shown=shown, grant_for=grant_for)

    async def deny(self, held: Request, note: str) -> Request:
        return await self.queue.answer(held.id, self.approver, yes=False, shown=held.question.text(held.id), note=note)

    async def revoke(self, grant_id: str) -> grants.Grant | None:
        """None if no such grant stands."""
        if not any(grant.id == grant_id for grant in await self.store.read(grants.standing)):
            return None
        by = self.approver
        return await self.store.write(
            lambda tx: grants.revoke(tx, self.audit, grant_id, by.name, by.identity), durable=True
        )
