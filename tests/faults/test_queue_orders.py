"""No order of claim, approve, deny, cancel, expire and retry runs a call without a yes of its own."""

import asyncio
import secrets
from collections import Counter
from contextlib import closing, suppress

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from gateway.approvals import Approver, NotOpen, Question, Queue
from gateway.audit import AuditLog, Event
from gateway.store import open_store

QUESTION = Question(
    "notes", "", "client", "agent", "delete_note", "destructive", "", {}, ["api"], None, 600, "s", [], 0
)
APPROVER = Approver("operator", "api")
RECENT = st.integers(1, 3)


class Orders(RuleBasedStateMachine):
    def __init__(self, run, store, queue):
        super().__init__()
        self.run, self.store, self.queue = run, store, queue
        self.run(store.write(lambda tx: tx.execute("DELETE FROM approvals")))
        self.asked = []
        self.unused_yes = set()
        self.denied = set()
        self.runs = Counter()

    def recent(self, back):
        return self.asked[-min(back, len(self.asked))]

    def claim_as(self, binding, call_id):
        claim = self.run(self.queue.claim(binding, QUESTION, Event("call", "confirm", call_id=call_id), 100))
        request = (binding, claim.call_id)
        if claim.state == "approved":
            assert request in self.unused_yes
            assert not {request, (binding, call_id)} & self.denied
            self.unused_yes.remove(request)
            self.runs[request] += 1
            assert self.runs[request] <= self.asked.count(request)
        elif claim.state == "waiting":
            assert all(approved != binding for approved, _ in self.unused_yes)
            self.asked.append(request)

    @rule(binding=st.sampled_from(["one call", "another"]))
    def claim(self, binding):
        self.claim_as(binding, secrets.token_hex(8))

    @precondition(lambda self: self.asked)
    @rule(back=RECENT)
    def retry(self, back):
        self.claim_as(*self.recent(back))

    @precondition(lambda self: self.asked)
    @rule(back=RECENT, yes=st.booleans())
    def answer(self, back, yes):
        request = self.recent(back)
        with suppress(NotOpen):
            self.run(self.queue.answer(request[1], APPROVER, yes=yes, shown=""))
            assert request not in self.denied
            if yes:
                assert request not in self.unused_yes
                self.unused_yes.add(request)
            else:
                self.unused_yes.discard(request)
                self.denied.add(request)

    @precondition(lambda self: self.asked)
    @rule(back=RECENT, expires=st.booleans())
    def cancel_or_expire(self, back, expires):
        request = self.recent(back)
        if expires:
            self.run(
                self.store.write(lambda tx: tx.execute("UPDATE approvals SET expires = 0 WHERE id = ?", request[1:]))
            )
        else:
            self.run(self.queue.cancel(request[1]))
        # The request is gone, so its call may ask again, and needs a new yes.
        self.unused_yes.discard(request)
        self.denied.discard(request)


@pytest.mark.parametrize("driver", ["sqlite", "postgres"])
def test_no_order_runs_a_call_without_its_own_yes(driver, request, home, monkeypatch):
    if driver == "postgres":
        monkeypatch.setenv("GATEPOST_STORE", request.getfixturevalue("postgres").new_store())
    machines = []
    with asyncio.Runner() as runner, closing(open_store(home)) as store:
        queue = Queue(store, AuditLog(store, home))

        def machine():
            machines.append(Orders(runner.run, store, queue))
            return machines[-1]

        quick = settings(max_examples=20, stateful_step_count=30, derandomize=True, deadline=None, database=None)
        run_state_machine_as_test(machine, settings=quick)
    assert any(one.runs for one in machines)
