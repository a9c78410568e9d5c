"""What is allowed arrives unchanged."""

import json
import os
import subprocess
import sys
from decimal import Decimal

import pytest

from tests.support.terminal import GATEPOST, gatepost_json
from tests.support.wire import DELETE, MODERN, PREFIX, READ, decision_of, eventually, text_of, tool

BIG = 123456789012345678901234567890


@pytest.mark.parametrize("version", ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", MODERN])
def test_definitions_and_results_arrive_whole(server, wrap, version):
    rich = {**READ, "outputSchema": {"type": "object", "maximum": BIG}, "_meta": {"a": 1}, "x-unknown": [None]}
    server.change(tools=[rich], modern=version == MODERN)
    client = wrap(server, version=version)
    result = {"content": [], "structuredContent": {"n": BIG}, "_meta": {"b": 2}, "x-unknown": "\ud83d"}
    assert client.tools() == [rich]
    answer = client.call("read_note", {"do": "result", "result": result}, extension={"n": BIG})["result"]
    assert answer == {**result, **({"resultType": "complete"} if version == MODERN else {})}
    assert server.calls()[0]["extension"] == {"n": BIG}


def test_numbers_keep_their_value(server, wrap):
    client = wrap(server)
    numbers = "[0.1234567890123456789012345,1e400,-1.5,1.0]"
    client.call("read_note", {"do": "raw", "line": f'{{"jsonrpc":"2.0","id":$ID,"result":{{"n":{numbers}}}}}'})
    assert json.loads(client.raw[-1], parse_float=Decimal)["result"]["n"] == json.loads(numbers, parse_float=Decimal)


@pytest.mark.parametrize("method", ["resources/read", "completion/complete", "tasks/get", "ping", "acme/custom"])
def test_other_methods_pass(server, wrap, method):
    params = {"uri": "note://1", "extra": [1, {"a": None}]}
    assert wrap(server).request(method, params)["result"] == {"got": params}


def test_unknown_method_is_logged_and_strict_refuses_it(server, wrap):
    wrap(server).request("acme/custom")
    assert wrap(server, policy="strict").request("acme/custom")["error"]["code"] == -32601
    assert sorted(row["decision"] for row in gatepost_json("log", "--kind", "method")) == ["allow", "deny"]
    assert len(server.received("acme/custom")) == 1


@pytest.mark.parametrize("method", ["elicitation/create", "sampling/createMessage", "roots/list"])
def test_server_asks_mid_call(server, wrap, method):
    client = wrap(server, capabilities={"elicitation": {}, "sampling": {}, "roots": {}})
    call = client.start_call("read_note", {"do": "ask", "asks": method, "params": {"x": 1}, "id": "theirs"})
    question = client.incoming(method)
    assert question["params"]["x"] == 1
    client.send(id=question["id"], result={"y": 2})
    assert json.loads(text_of(client.response(call))) == {"jsonrpc": "2.0", "id": "theirs", "result": {"y": 2}}


def test_progress_and_cancellation(server, wrap):
    client = wrap(server)
    client.call("read_note", {"do": "progress"}, _meta={"progressToken": "mine"})
    assert client.incoming("notifications/progress")["params"]["progressToken"] == "mine"
    hanging = client.start_call("read_note", {"do": "hang"})
    assert "result" in client.call("read_note")
    # Calls that are open together may reach the server in either order.
    (forwarded,) = eventually(
        lambda: [call for call in server.received("tools/call") if call["params"]["arguments"] == {"do": "hang"}]
    )
    client.send(method="notifications/cancelled", params={"requestId": hanging, "reason": "bored"})
    (cancelled,) = eventually(lambda: server.received("notifications/cancelled"))
    assert cancelled["params"] == {"requestId": forwarded["id"], "reason": "bored"}


def test_notification_does_not_overtake_the_response_before_it(server, wrap):
    client = wrap(server)
    lines = '{"jsonrpc":"2.0","id":$ID,"result":{}}\n{"jsonrpc":"2.0","method":"notifications/later"}'
    client.call("read_note", {"do": "raw", "line": lines})
    assert not client.inbox
    client.incoming("notifications/later")


def test_ids_that_look_alike_stay_apart(server, wrap):
    client = wrap(server)
    for request_id in (1, "1"):
        client.send(id=request_id, method="resources/read", params={"uri": repr(request_id)})
    assert [client.response(item)["result"]["got"]["uri"] for item in ("1", 1)] == ["'1'", "1"]


def test_many_calls_at_once(server, wrap):
    client = wrap(server)
    calls = {client.start_call("read_note", {"n": n}): n for n in range(500)}
    assert all(json.loads(text_of(client.response(call)))["arguments"] == {"n": n} for call, n in calls.items())


def test_batch_is_checked_element_by_element(server, wrap):
    client = wrap(server, version="2025-03-26", policy="approvals: {channels: []}")
    calls = [{"jsonrpc": "2.0", "id": item["name"], "method": "tools/call", "params": item} for item in (READ, DELETE)]
    client.write(json.dumps([*calls, {"jsonrpc": "2.0", "method": "notifications/roots/list_changed"}, [calls[1]]]))
    replies = {reply["id"]: reply for reply in client.take(lambda item: isinstance(item, list))}
    assert replies.keys() == {"read_note", "delete_note", None}
    assert decision_of(replies["delete_note"])["action"] == "deny"
    assert [call["name"] for call in server.calls()] == ["read_note"]


def test_batch_is_refused_in_later_revisions(server, wrap):
    client = wrap(server)
    client.write(json.dumps([{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": READ}]))
    assert "2025-03-26" in client.response(None)["error"]["message"]
    assert not server.calls()


def test_subscription_carries_the_clients_id(server, wrap):
    server.change(modern=True)
    client = wrap(server, version=MODERN)
    stream = client.start("subscriptions/listen", {"notifications": {"toolsListChanged": True}})
    acknowledged = client.incoming("notifications/subscriptions/acknowledged")["params"]
    assert acknowledged == {"notifications": {"toolsListChanged": True}, "_meta": {PREFIX + "subscriptionId": stream}}
    client.call("read_note", {"do": "crash"})
    eventually(lambda: len(server.received("subscriptions/listen")) == 2)
    client.call("read_note", {"do": "announce"})
    assert client.incoming("notifications/tools/list_changed")["params"]["_meta"] == {PREFIX + "subscriptionId": stream}


def test_child_gets_the_environment_less_ours(server, wrap):
    client = wrap(server, env={**os.environ, "API_REGION": "north", "GATEPOST_EXTRA": "x"})
    seen = json.loads(text_of(client.call("read_note", {"do": "environment"})))
    assert seen["API_REGION"] == "north"
    assert not [name for name in seen if name.startswith("GATEPOST_")]


def test_a_webhooks_variables_do_not_reach_the_server(server, wrap, monkeypatch):
    monkeypatch.setenv("HOOK_SECRET", "open sesame")
    monkeypatch.delenv("HOOK_URL", raising=False)
    client = wrap(server, policy="notify: {webhooks: [{url: '${HOOK_URL}', secret: '${env:HOOK_SECRET}'}]}")
    seen = json.loads(text_of(client.call("read_note", {"do": "environment"})))
    assert "PATH" in seen
    assert "HOOK_SECRET" not in seen


def test_a_long_line_on_stderr_is_not_cut_inside_a_credential(tmp_path):
    token = "ghp_" + "a1B2c3" * 6
    script = "import sys; sys.exit('x' * 16370 + ' ' + 'ghp_' + 'a1B2c3' * 6 + ' done')"
    command = [GATEPOST, "run", "--name", "loud", "--", sys.executable, "-Sc", script]
    with (tmp_path / "stderr").open("w") as stderr, subprocess.Popen(command, stdin=subprocess.PIPE, stderr=stderr):
        eventually(lambda: " done" in (tmp_path / "stderr").read_text())
    written = (tmp_path / "stderr").read_text()
    assert "[masked:github-token] done" in written
    assert token[-12:] not in written


def test_input_and_output_may_be_files(server, tmp_path):
    server.change(tools=[tool("get_time", "Get the time.")])
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "c", "version": "1"}}
    lines = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "get_time"}},
    ]
    source, sink = tmp_path / "in", tmp_path / "out"
    source.write_bytes(b"\xef\xbb\xbf" + "\r\n\r\n".join(json.dumps({"jsonrpc": "2.0", **m}) for m in lines).encode())
    with source.open() as stdin, sink.open("w") as stdout:
        subprocess.run([GATEPOST, "run", "--", *server.command], stdin=stdin, stdout=stdout, check=True, timeout=30)
    assert [(reply["id"], "result" in reply) for reply in map(json.loads, sink.read_text().splitlines())] == [
        (1, True),
        (2, True),
    ]
