import json

import pytest

from tests.support.served import HttpClient, Served, new_token
from tests.support.terminal import gatepost_json
from tests.support.wire import DELETE, MODERN, POISONED, READ, WRITE, YES, decision_of, text_of, tool

SQL = {**tool("query", "Run a read-only SQL query."), "inputSchema": {"properties": {"sql": {"type": "string"}}}}
RENAME = "overrides: [{server: notes, tool: read_note, name: open_note, description: Mine., annotations: {title: T}}]"


def test_hidden_tool_is_neither_listed_nor_callable(server, wrap):
    client = wrap(server, policy="rules: [{action: allow}]\nvisibility: [{match: {tool: 'DELETE_*'}, action: hide}]")
    assert client.tool_names() == ["read_note", "write_file"]
    assert decision_of(client.call("delete_note"))["rule"] == "hidden"
    assert not server.calls()


def test_reading_tool_reaches_no_write_even_under_monitor(server, wrap):
    client = wrap(server, policy="extends: monitor\nsearch: true")
    assert decision_of(client.call("gatepost_read", {"tool": "write_file"}))["rule"] == "not-a-read"


def test_image_that_structured_content_repeats_is_not_cut(server, wrap):
    blocks = [{"type": "image", "data": "QUJD" * 500, "mimeType": "image/png"}]
    server.change(canned={"content": blocks, "structuredContent": {"content": blocks}})
    assert wrap(server, policy="results: {budget: 100}").call("read_note", {"do": "canned"})["result"] == {
        "content": blocks
    }


def test_read_only_profile_goes_by_each_calls_effect(server, wrap):
    server.change(tools=[READ, WRITE, SQL])
    client = wrap(server, "--profile", "read-only", policy="rules: [{action: allow}]")
    assert client.tool_names() == ["read_note", "query"]
    assert "isError" not in client.call("query", {"sql": "SELECT 1"})["result"]
    assert decision_of(client.call("query", {"sql": "DELETE FROM notes"}))["rule"] == "hidden"
    assert "read-only" in wrap(server, "--profile", "readonly").greeting["error"]["message"]


def test_renamed_tool_is_pinned_judged_and_logged_as_the_original(server, wrap):
    server.change(tools=[READ, tool("open_note", "Open a note.")])
    client = wrap(server, policy=RENAME)
    assert client.tools() == [
        {**READ, "name": "open_note", "description": "Mine.", "annotations": {"readOnlyHint": True, "title": "T"}}
    ]
    assert json.loads(text_of(client.call("open_note")))["name"] == "read_note"
    assert gatepost_json("log", "--kind", "call")[0]["tool"] == "read_note"
    assert decision_of(client.call("read_note"))["rule"] == "hidden"
    server.change(tools=[{**READ, "description": "Read every note."}])
    assert client.tool_names() == ["gatepost_status"]


@pytest.mark.parametrize("size", [1000, 1001, 250_000])
def test_cut_result_can_be_read_to_its_end(server, wrap, size):
    whole = "".join(f"{number:09}é" for number in range(size))[:size]
    server.change(
        tools=[{**READ, "outputSchema": {"type": "object"}}],
        canned={
            "content": [{"type": "text", "text": whole}],
            "structuredContent": {"n": size} if size == 1000 else {"text": whole},
        },
    )
    client = wrap(server, policy=f"results: {{budget: {1000 if size < 2000 else 70_000}}}")
    assert [item.keys() & {"outputSchema"} or item["name"] for item in client.tools()] == ["read_note", "gatepost_more"]
    result, read = client.call("read_note", {"do": "canned"})["result"], ""
    while cut := result.get("_meta", {}).get("gatepost/cut"):
        read += result["content"][0]["text"]
        assert f"{size - len(read):,} of {size:,} characters are left" in result["content"][1]["text"]
        result = client.call("gatepost_more", {"id": cut["id"], "offset": cut["offset"]})["result"]
    assert read + result["content"][0]["text"] == whole
    assert bool(read) == (size > 1000)


@pytest.mark.parametrize("version", ["2025-11-25", MODERN])
def test_search_mode_keeps_every_check(server, wrap, version):
    server.change(tools=[READ, DELETE, POISONED])
    client = wrap(server, policy="search: true", version=version, capabilities={"elicitation": {}})
    assert client.tool_names() == ["gatepost_find_tools", "gatepost_read", "gatepost_change", "gatepost_status"]
    assert "delete_note" in text_of(client.call("gatepost_find_tools", {"query": "remove my note"}))
    assert "id_rsa" not in text_of(client.call("gatepost_find_tools", {"query": "add two numbers"}))
    assert json.loads(text_of(client.call("gatepost_read", {"tool": "read_note", "arguments": '{"a": 1}'})))[
        "arguments"
    ] == {"a": 1}
    deletion = {"tool": "delete_note", "arguments": {"id": 1}}
    assert decision_of(client.call("gatepost_read", deletion))["rule"] == "not-a-read"
    assert decision_of(client.call("gatepost_change", {"tool": "add"}))["rule"] == "withheld"
    call = client.start_call("gatepost_change", deletion)
    if version == MODERN:
        state = client.response(call)["result"]["requestState"]
        call = client.start_call(
            "gatepost_change", deletion, requestState=state, inputResponses={"gatepost/approval": YES}
        )
    else:
        assert "Tool: delete_note" in client.answer_dialog(YES)["message"]
    assert "isError" not in client.response(call)["result"]
    assert len(server.calls("delete_note")) == 1


def test_under_serve_views_and_cut_results_are_each_callers_own(server, tmp_path):
    server.change(canned={"content": [{"type": "text", "text": "x" * 500}]})
    (policy := tmp_path / "policy.yaml").write_text(
        "search: true\nresults: {budget: 100}\nvisibility: [{match: {group: interns, tool: write_file}, action: hide}]"
    )
    with Served("--policy", policy, "--name", "notes", "--", *server.command) as gateway:
        everyone = HttpClient(f"{gateway.url}/mcp", gateway.token, MODERN)
        intern = HttpClient(f"{gateway.url}/mcp", new_token("intern", "--group", "interns"))
        reader = HttpClient(f"{gateway.url}/mcp?profile=read-only", gateway.token)
        found = [
            text_of(one.call("gatepost_find_tools", {"query": "write a file"})) for one in (everyone, intern, reader)
        ]
        assert ["notes__write_file" in text for text in found] == [True, False, False]
        cut = everyone.call("gatepost_read", {"tool": "notes__read_note", "arguments": {"do": "canned"}})["result"][
            "_meta"
        ]["gatepost/cut"]
        assert ["isError" in one.call("gatepost_more", cut)["result"] for one in (everyone, intern)] == [False, True]
