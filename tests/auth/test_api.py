from gateway.approvals import Question
from gateway.audit import Event
from tests.support.wire import POISONED, READ, waiting_calls


async def hold(gateway, caller, identity=None, approvers=None):
    question = Question("s", "/", "c", caller, "t", "write", "why", {}, ["api"], approvers, 60, "x", [], 0)
    await gateway.queue.claim("b", question, Event("call", "", "s", "t", caller, "a1", {"identity": identity}), 9)
    return "/api/approvals/a1"


async def test_approving_with_a_grant_runs_a_real_call(gateway, server, wrap, tmp_path):
    http, approver, client = gateway.http, await gateway.bearer("on-call", "approver"), wrap(server)
    call = client.start("tools/call", {"name": "write_file", "arguments": {"path": str(tmp_path / "a")}})
    (waiting,) = waiting_calls()
    (listed,) = (await http.get("/api/approvals", headers=approver)).json()
    assert "write_file" in listed.pop("question") and listed == waiting
    path = f"/api/approvals/{waiting['id']}/approve"
    assert (await http.post(path, headers=await gateway.bearer("agent"))).status_code == 403
    for body in ('{"approve": false}', "[]", "{", '{"grant": 5}', '{"grant": "soon"}'):
        assert (await http.post(path, headers=approver, content=body)).status_code == 400
    assert server.calls() == []
    grant = (await http.post(path, headers=approver, json={"grant": "5m"})).json()["grant"]
    client.take(lambda message: message.get("id") == call)
    assert len(server.calls()) == 1
    assert [each["id"] for each in (await http.get("/api/grants", headers=approver)).json()] == [grant]
    assert [(await http.delete(f"/api/grants/{grant}", headers=approver)).status_code for _ in range(2)] == [200, 404]


async def test_nobody_approves_their_own_call(gateway, issuer):
    path = await hold(gateway, "old-name", {"issuer": issuer.url, "subject": "u1"}) + "/approve"
    for same in (issuer.bearer(groups=["sre"], email="new-name"), await gateway.bearer("old-name", "admin")):
        assert "your own call" in (await gateway.http.post(path, headers=same)).json()["message"]
    other = issuer.bearer(groups=["sre"], sub="u2")
    assert [(await gateway.http.post(path, headers=other)).status_code for _ in range(2)] == [200, 409]
    (answer,) = await gateway.logged("answer")
    assert (answer["caller"], answer["approver_identity"]) == ("old-name", {"issuer": issuer.url, "subject": "u2"})


async def test_only_the_named_group_sees_and_decides(gateway):
    http, path = gateway.http, await hold(gateway, "caller", approvers="dba")
    for outsider in (await gateway.bearer("root", "admin"), await gateway.bearer("caller", "approver", groups=["dba"])):
        assert (await http.get("/api/approvals", headers=outsider)).json() == []
        for method, ending in (("GET", ""), ("POST", "/approve"), ("POST", "/deny")):
            assert (await http.request(method, path + ending, headers=outsider)).status_code == 404
    member = await gateway.bearer("member", "approver", groups=["dba"])
    assert (await http.post(path + "/deny", headers=member, json={"note": "Not now."})).json()["state"] == "denied"
    assert (await gateway.logged("answer"))[0]["note"] == "Not now."


async def test_a_review_applies_to_the_version_shown(gateway, server, wrap):
    http, approver = gateway.http, await gateway.bearer("on-call", "approver")
    server.change(tools=[READ, POISONED])
    wrap(server).request("tools/list")
    (shown,) = (await http.get("/api/reviews", headers=approver)).json()
    assert (await http.post(f"/api/reviews/{shown['id']}/accept", headers=approver)).json()["hash"] == shown["hash"]
    assert "token" in (await gateway.logged("pin"))[-1]["identity"]
    server.change(tools=[READ, {**POISONED, "title": "Later"}])
    wrap(server).request("tools/list")
    assert (await http.post(f"/api/reviews/{shown['id']}/accept", headers=approver)).status_code == 404
    (later,) = (await http.get("/api/reviews", headers=approver)).json()
    assert (await http.post(f"/api/reviews/{later['id']}/reject", headers=approver)).json()["state"] == "rejected"
