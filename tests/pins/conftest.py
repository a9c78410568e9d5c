import pytest

from gateway.audit import AuditLog
from gateway.pins import PinBook, ServerIdentity, review
from gateway.policy import load_policy
from gateway.protocol.codec import loads


class Bench:
    """A store, and short ways to list servers to it and review them."""

    def __init__(self, store, home):
        self.store, self.home, self.audit = store, home, AuditLog(store, home)
        self.reviewer = review.Reviewer("reviewer", "test")

    @staticmethod
    def tool(name="add", description="Adds two numbers.", **more):
        return {"name": name, "description": description, "inputSchema": {"type": "object"}, **more}

    def book(self, policy="default", server=None, locked=None):
        if policy == "keep":
            policy = self.home / "keep.yaml"
            policy.write_text("extends: default\npins: {keep_accepted_text: [notes]}\n")
        server = server or ServerIdentity("notes", "npm:notes")
        return PinBook(self.store, self.audit, server, load_policy(str(policy)), locked)

    async def causes(self, *tools, kind="tool", policy="default", server=None, locked=None, **options):
        admissions = await self.book(policy, server, locked).admit(kind, list(tools), **options)
        return [admission.withheld for admission in admissions]

    async def waiting(self, **options):
        return await review.waiting(self.store, **options)

    async def decide(self, accept=True, items=None):
        await review.decide(self.store, self.audit, items or await self.waiting(), self.reviewer, accept=accept)

    async def events(self):
        query = "SELECT decision, tool, details FROM events WHERE kind = 'pin' ORDER BY seq"
        rows = await self.store.read(lambda tx: tx.execute(query).fetchall())
        return [(decision, tool, loads(details)) for decision, tool, details in rows]


@pytest.fixture
def bench(store, home):
    return Bench(store, home)
