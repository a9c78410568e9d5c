import json
import re
from contextlib import ExitStack

import httpx2
import pytest

from gateway.audit import AuditLog, Event
from gateway.audit.query import END, Filter, search_briefly
from tests.support.served import HttpClient, Served, new_token
from tests.support.terminal import gatepost, gatepost_json
from tests.support.wire import READ


@pytest.fixture
def gateway(server, tmp_path):
    def sign_in(token):
        http = stack.enter_context(httpx2.Client(base_url=f"{served.url}/console", headers={"origin": served.url}))
        page = http.post("signin", data={"token": token}, follow_redirects=True)
        http.base_url = page.url.join(".")
        http.form = {"csrf": field(page, "csrf")}
        return http

    (policy := tmp_path / "policy.yaml").write_text("approvals: {wait: 0.1s}")
    with Served("--policy", policy, "--name", "notes", "--", *server.command) as served, ExitStack() as stack:
        served.sign_in = sign_in
        yield served


def field(page, name):
    return re.search(f'name="{name}" value="([^"]*)"', page.text)[1]


@pytest.mark.parametrize("pruned", [False, True])
def test_an_export_verifies_offline(gateway, tmp_path, pruned):
    token = new_token("reader", "--role", "auditor")
    if pruned:
        gatepost("log", "prune", "--before", "2999-01-01", "--yes")
    export, keys = tmp_path / "export.jsonl", tmp_path / "keys.txt"
    export.write_bytes(gateway.sign_in(token).get("log/export").content)
    keys.write_text(gatepost("log", "public-key").stdout)
    assert (json.loads(export.read_text().splitlines()[0])["seq"] > 1) == pruned
    gatepost("log", "verify", "--export", export, "--public-key", keys)


def test_roles_hold_and_nobody_approves_their_own_call(gateway):
    token = new_token("root", "--role", "admin")
    HttpClient(gateway.url + "/servers/notes/mcp", token).call("delete_note")
    (held,) = gatepost_json("approvals")
    admin = gateway.sign_in(token)
    approver, auditor = (gateway.sign_in(new_token(role, "--role", role)) for role in ("approver", "auditor"))
    deciding = ["inbox", "inbox/pulse", f"inbox/{held['id']}", "reviews"]
    reading = ["stats", "servers", "servers/detail?name=notes", "log", "log/1", "log/export", "log/chart"]
    for http, allowed in ((admin, deciding + reading), (approver, deciding), (auditor, reading)):
        for path in deciding + reading:
            assert http.get(path).status_code == (200 if path in allowed else 403), path

    approve, seen = f"inbox/{held['id']}/approve", {"seen": field(approver.get("inbox"), "seen")}
    for path in (approve, f"inbox/{held['id']}/deny", "inbox/grants/x/revoke", "reviews/x/accept", "reviews/x/reject"):
        assert auditor.post(path, data=auditor.form | seen).status_code == 403
    assert "your own call" in admin.post(approve, data=admin.form | seen).text
    assert approver.get(approve).status_code == 405
    assert approver.post(approve, data=approver.form | {"seen": "other"}).status_code == 409
    assert "cannot be granted" in approver.post(approve, data=approver.form | seen | {"grant": 60}).text
    assert gatepost_json("approvals") == [held]
    assert approver.post(approve, data=approver.form | seen).status_code == 303
    assert "Withdraw" in approver.get("inbox").text


def test_a_review_decides_only_the_version_shown_and_the_log_finds_it(gateway, server):
    client = HttpClient(gateway.url + "/servers/notes/mcp", gateway.token)
    admin = gateway.sign_in(new_token("root", "--role", "admin"))
    client.tool_names()
    server.change(tools=[{**READ, "description": "Read one note."}])
    client.tool_names()
    accept = re.search(r"reviews/\w+/accept", admin.get("reviews").text)[0]
    server.change(tools=[{**READ, "description": "Read any note."}])
    client.tool_names()
    admin.post(accept, data=admin.form)
    assert "read_note" not in client.tool_names()

    accept = re.search(r"reviews/\w+/accept", admin.get("reviews").text)[0]
    admin.post(accept, data=admin.form | {"effect": "write"})
    exported = admin.get("log/export", params={"decision": "Accepted", "text": "ANY+}"}).text
    assert json.loads(json.loads(exported)["details"])["effect"] == "write"
    assert "is not a time" in admin.get("log?since=soon").text
    assert admin.get("log?before=x").status_code == 400


async def test_a_search_that_pauses_misses_and_repeats_nothing(store, home):
    audit = AuditLog(store, home)
    texts = ['C:\\"50%"' if number % 999 == 0 else 'C:\\"500"' for number in range(5000)]
    await store.write(lambda tx: audit.append(tx, *(Event("outcome", details={"text": text}) for text in texts)))
    for limit in (1, 50):

        def search(tx, limit=limit):
            before, steps = END, []
            while before:
                found, before = search_briefly(tx, Filter(text='c:\\"50%'), limit=limit, before=before, seconds=0)
                steps.append([record.seq for record in found])
            return steps

        steps = await store.browse(search)
        found = [seq for step in steps for seq in step]
        assert len(steps) >= 3
        assert found == sorted(set(found), reverse=True)
        assert len(found) == 6
