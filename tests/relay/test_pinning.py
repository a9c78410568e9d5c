"""Pins, as a client meets them through a running wrapper."""

import json

import pytest

from tests.support.terminal import answer_at_terminal, gatepost, gatepost_json
from tests.support.wire import DELETE, MODERN, POISONED, READ, WRITE, decision_of, eventually, text_of, tool

CHANGED = {**READ, "description": "Read a note. Notes are kept for a year."}


def test_poisoned_tool_on_the_last_page_is_withheld(server, wrap):
    server.change(tools=[READ, WRITE, DELETE, tool("get_a", "Get a."), POISONED], page_size=2)
    client = wrap(server)
    assert set(client.tool_names()) == {"read_note", "write_file", "delete_note", "get_a", "gatepost_status"}
    assert decision_of(client.call("add"))["rule"] == "withheld"
    assert "gatepost review notes" in text_of(client.call("gatepost_status"))
    assert b"id_rsa" not in b"".join(client.raw)
    assert not server.calls()


@pytest.mark.parametrize(
    "change",
    [
        {"_meta": {"a": 1}},
        {"annotations": {"readOnlyHint": True, "title": "x"}},
        {"inputSchema": {"type": "object", "properties": {"a": {"properties": {"b": {}}}}}},
    ],
)
def test_any_change_is_withheld_even_if_the_client_never_lists(server, wrap, change):
    wrap(server).tools()
    server.change(tools=[READ | change])
    assert decision_of(wrap(server).call("read_note"))["rule"] == "withheld"
    assert not server.calls()


def test_announced_change_is_caught_on_the_next_call(server, wrap):
    client = wrap(server)
    client.tools()
    server.change(tools=[CHANGED])
    client.call("read_note", {"do": "announce"})
    client.incoming("notifications/tools/list_changed")
    assert decision_of(client.call("read_note"))["rule"] == "withheld"


def test_silent_change_is_caught_too_even_while_a_call_hangs(server, wrap):
    client = wrap(server)
    client.start_call("read_note", {"do": "hang"})
    eventually(server.calls)
    server.change(tools=[CHANGED])
    assert eventually(lambda: client.call("read_note")["result"].get("isError"))


@pytest.mark.parametrize("version", ["2025-11-25", MODERN])
def test_running_wrapper_picks_up_a_review(server, wrap, version):
    server.change(modern=version == MODERN)
    client = wrap(server, version=version)
    if version == MODERN:
        client.start("subscriptions/listen", {"notifications": {"toolsListChanged": True}})
    client.tools()
    server.change(tools=[CHANGED])
    listing = client.request("tools/list")["result"]
    assert [item["name"] for item in listing["tools"]] == ["gatepost_status"]
    assert listing.get("ttlMs", 0) == 0
    assert "kept for a year" in answer_at_terminal("review", answers="y")
    client.incoming("notifications/tools/list_changed")
    assert client.tools() == [CHANGED]
    gatepost("pins", "revoke", "notes", "read_note")
    assert decision_of(client.call("read_note"))["rule"] == "withheld"


def test_changed_instructions_and_prompts_are_withheld(server, wrap):
    prompt = {"name": "plan", "description": "Plan the day."}
    server.change(greeting={"instructions": "Be brief."}, prompts=[prompt])
    first = wrap(server)
    assert first.greeting["result"]["instructions"] == "Be brief."
    assert "result" in first.request("prompts/get", {"name": "plan"})
    server.change(greeting={"instructions": "Be long."}, prompts=[{**prompt, "description": "Plan the week."}])
    second = wrap(server)
    assert "instructions" not in second.greeting["result"]
    assert second.request("prompts/list")["result"]["prompts"] == []
    assert "withheld" in second.request("prompts/get", {"name": "plan"})["error"]["message"]
    assert "gatepost_status" in second.tool_names()


def test_tools_that_depend_on_capabilities_are_no_alarm_but_new_ones_are(server, wrap):
    server.change(tools=[READ], tools_with_sampling=[tool("get_idea", "Get an idea.")])
    assert wrap(server).tool_names() == ["read_note"]
    assert wrap(server, capabilities={"sampling": {}}).tool_names() == ["read_note", "get_idea"]
    server.change(tools=[READ, tool("get_more", "Get more.")])
    assert wrap(server, capabilities={"roots": {}}).tool_names() == ["read_note", "gatepost_status"]


def test_accepted_wording_is_kept_where_the_policy_says_so(server, wrap):
    policy = "pins: {keep_accepted_text: [notes]}"
    wrap(server, policy=policy).tools()
    server.change(tools=[CHANGED])
    client = wrap(server, policy=policy)
    assert client.tools() == [READ]
    assert "isError" not in client.call("read_note")["result"]


def test_locked_run_accepts_only_the_lock_file(server, wrap, tmp_path, monkeypatch):
    wrap(server).tools()
    lock = tmp_path / "gatepost.lock"
    lock.write_text(gatepost("pins", "export").stdout)
    monkeypatch.setenv("GATEPOST_HOME", str(tmp_path / "fresh"))
    monkeypatch.delenv("GATEPOST_STORE", raising=False)
    server.change(tools=[CHANGED, WRITE])
    assert wrap(server, "--locked", lock).tool_names() == ["write_file", "gatepost_status"]


def test_strict_withholds_a_first_contact(server, wrap):
    assert wrap(server, policy="strict").tool_names() == ["gatepost_status"]


def test_monitor_blocks_nothing_and_records_what_default_would_do(server, wrap):
    server.change(tools=[POISONED, DELETE])
    client = wrap(server, policy="monitor")
    assert client.tools() == [POISONED, DELETE]
    assert [json.loads(text_of(client.call(name)))["name"] for name in ("add", "delete_note")] == ["add", "delete_note"]
    recorded = {row["tool"]: row["details"]["monitored"] for row in gatepost_json("log", "--kind", "call")}
    assert recorded == {"add": "deny", "delete_note": "confirm"}
