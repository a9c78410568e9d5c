"""Two replicas on one store act as one, also when one is killed."""

import threading
from collections import Counter

import httpx2
import pytest

from tests.faults.rig import assert_accounted_for, ran
from tests.support.served import new_token
from tests.support.terminal import gatepost
from tests.support.wire import DELETE, READ, WRITE, YES, decision_of, eventually

AT_ONCE = "approvals: {wait: 0s}"


def test_twenty_approvers_on_both_replicas_run_a_held_call_once(replicas, server, home):
    pair = replicas()
    response, held = pair.hold(0, {"note": "elsewhere"})
    assert not server.calls()
    assert pair.post(1, f"{held}/approve").status_code == 200
    assert ran(response.result())

    response, held = pair.hold(1, {"note": "raced"})
    together = threading.Barrier(20)

    def approve(number):
        together.wait(10)
        return pair.post(number % 2, f"{held}/approve").status_code

    statuses = Counter(pair.background.map(approve, range(20)))
    assert statuses[200] == 1
    assert statuses[404] + statuses[409] == 19
    assert ran(response.result())
    assert [call["arguments"]["note"] for call in server.calls()] == ["elsewhere", "raced"]
    assert_accounted_for(server, home)


def test_confirmations_grants_rates_pins_and_tokens_hold_on_both(replicas, server, home):
    pair = replicas(policy=AT_ONCE + "\nrates: [{match: {tool: read_note}, calls: 3, per: 1h}]")
    asking = [pair.client(index, capabilities={"elicitation": {"form": {}}}) for index in (0, 1)]
    state = asking[0].call("delete_note")["result"]["requestState"]
    answer = {"requestState": state, "inputResponses": {"gatepost/approval": YES}}
    assert ran(asking[1].call("delete_note", **answer))
    assert not ran(asking[0].call("delete_note", **answer))
    assert len(server.calls()) == 1

    clients = [pair.client(0), pair.client(1)]
    assert not ran(clients[1].call("write_file"))
    (held,) = [one for one in pair.get(0, "/api/approvals").json() if one["tool"] == "write_file"]
    grant = pair.post(0, f"/api/approvals/{held['id']}/approve", grant="5m").json()["grant"]
    assert all(ran(client.call("write_file", {"note": "granted"})) for client in clients)
    assert pair.http.delete(f"{pair.all[1].url}/api/grants/{grant}").status_code == 200
    assert not any(ran(client.call("write_file", {"note": "granted"})) for client in clients)

    burst = list(pair.background.map(lambda number: clients[number % 2].call("read_note"), range(10)))
    assert sum(map(ran, burst)) == len(server.calls("read_note")) == 3

    server.change(tools=[READ, WRITE, {**DELETE, "description": "Delete every note."}])
    assert [decision_of(client.call("delete_note"))["rule"] for client in clients] == ["withheld"] * 2
    (review,) = pair.get(0, "/api/reviews").json()
    assert pair.post(0, f"/api/reviews/{review['id']}/accept").status_code == 200
    eventually(lambda: all("delete_note" in client.tool_names() for client in clients))

    token = new_token("late")
    late = [pair.client(index, "2025-11-25", token) for index in (0, 1)]
    assert all("result" in client.request("ping") for client in late)
    gatepost("token", "revoke", "late")
    assert [client.post(id=9, method="ping").status_code for client in late] == [401, 401]
    assert_accounted_for(server, home)


def test_replica_killed_with_one_call_running_and_one_held(replicas, server, home):
    pair = replicas()
    running, held = pair.hold(0, {"do": "hang"})
    pair.post(1, f"{held}/approve")
    eventually(server.calls)
    waiting, held = pair.hold(0, {"note": "held"})
    pair.all[0].process.kill()
    for lost in (running, waiting):
        with pytest.raises(httpx2.TransportError):
            lost.result()

    assert pair.post(1, f"{held}/approve").status_code == 200
    assert len(server.calls()) == 1
    assert ran(pair.client(1).call("delete_note", {"note": "held"}))
    for spent in ({"do": "hang"}, {"note": "held"}):
        again, held = pair.hold(1, spent)
        pair.post(1, f"{held}/deny")
        assert not ran(again.result())
    assert len(server.calls()) == 2
    assert_accounted_for(server, home)
