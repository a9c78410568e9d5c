"""/mcp: every server at one endpoint."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.served import HttpClient
from tests.support.wire import MODERN, PATIENCE, POISONED, READ, ScriptedServer, decision_of, eventually, text_of, tool

ERAS = ["2025-11-25", MODERN]


def resources(*uris, templates=()):
    return {
        "resources/list": {"resources": [{"name": uri, "uri": uri} for uri in uris]},
        "resources/templates/list": {"resourceTemplates": [{"name": text, "uriTemplate": text} for text in templates]},
    }


@pytest.mark.parametrize("version", ERAS)
def test_tools_prompts_and_resources_go_to_their_server(tmp_path, serve, version):
    long_names = ["get_" + "x" * 70 + end for end in "ab"]
    old = ScriptedServer(
        tmp_path, "old", page_size=2, prompts=[{"name": "plan"}], results=resources("a://1", "both://1")
    )
    new = ScriptedServer(
        tmp_path, "new", modern=True, tools=[*(tool(name, "Get it.") for name in long_names), POISONED]
    )
    new.change(results=resources("both://1", templates=["b://{id}"]), greeting={"instructions": "Be brief."})
    gateway = serve(old, new)
    client = HttpClient(f"{gateway.url}/mcp", gateway.token, version)
    greeting = client.request("server/discover") if version == MODERN else client.greeting
    assert "Be brief." in greeting["result"]["instructions"]

    names = client.tool_names()
    assert names[2:] == ["old__read_note", "old__write_file", "old__delete_note", "gatepost_status"]
    assert [len(name) for name in names[:2]] == [64, 64]
    assert [json.loads(text_of(client.call(name)))["name"] for name in names[:2]] == long_names
    assert decision_of(client.call("new__add"))["rule"] == "withheld"
    assert decision_of(client.call("old__delete_note"))["state"] == "waiting"
    assert client.call("read_note")["error"]["code"] == -32602
    assert "gatepost review new" in text_of(client.call("gatepost_status"))
    assert client.request("prompts/get", {"name": "old__plan"})["result"]["got"]["name"] == "plan"

    uris = [item["uri"] for item in client.request("resources/list")["result"]["resources"]]
    assert uris == ["gatepost://new/both://1", "a://1", "gatepost://old/both://1"]
    for uri in (*uris, "b://7"):
        assert "result" in client.request("resources/read", {"uri": uri})
    assert "error" in client.request("resources/read", {"uri": "both://1"})
    read = [[entry["params"]["uri"] for entry in server.received("resources/read")] for server in (old, new)]
    assert read == [["a://1", "both://1"], ["both://1", "b://7"]]


@pytest.mark.parametrize("version", ERAS)
def test_failing_and_hanging_servers_cost_only_their_own_tools(tmp_path, serve, version):
    good = ScriptedServer(tmp_path, "good", tools=[READ])
    hanging = ScriptedServer(tmp_path, "hanging", ignores=["initialize", "server/discover"])
    gateway = serve(good, hanging, entries={"broken": {"command": "no-such-server"}})
    client = HttpClient(f"{gateway.url}/mcp", gateway.token, version)
    listing = client.request("tools/list")["result"]
    assert [item["name"] for item in listing["tools"]] == ["good__read_note", "gatepost_status"]
    assert listing["_meta"]["gatepost/unavailable"].keys() == {"broken", "hanging"}
    assert "command not found" in text_of(client.call("gatepost_status"))
    assert "isError" not in client.call("good__read_note")["result"]


def test_one_listen_stream_carries_every_servers_changes(tmp_path, serve):
    gateway = serve(ScriptedServer(tmp_path, "a"), ScriptedServer(tmp_path, "b"))
    client = HttpClient(f"{gateway.url}/mcp", gateway.token, MODERN)
    with client.stream("subscriptions/listen", {"notifications": {"toolsListChanged": True}}) as news:
        assert next(news)["params"]["notifications"] == {"toolsListChanged": True}
        for name in ("a__read_note", "b__read_note"):
            client.call(name, {"do": "announce"})
            assert next(news)["method"] == "notifications/tools/list_changed"


def test_listen_stream_outlasts_one_servers_end_of_it(tmp_path, serve):
    server = ScriptedServer(tmp_path, "a", modern=True)
    gateway = serve(server)
    client = HttpClient(f"{gateway.url}/mcp", gateway.token, MODERN)
    with client.stream("subscriptions/listen", {"notifications": {"toolsListChanged": True}}) as news:
        next(news)
        end = {"id": server.received("subscriptions/listen")[0]["id"], "result": {"resultType": "complete"}}
        client.call("a__read_note", {"emit": json.dumps([end])})
        eventually(lambda: len(server.received("subscriptions/listen")) == 2)
        assert next(news)["method"] == "notifications/tools/list_changed"


def updated(uri):
    return {"emit": json.dumps([{"method": "notifications/resources/updated", "params": {"uri": uri}}])}


def test_subscriptions_are_acknowledged_as_agreed_and_updates_keep_the_clients_uri(tmp_path, serve):
    unable = ScriptedServer(tmp_path, "b", greeting={"capabilities": {"tools": {}, "resources": {}}})
    gateway = serve(ScriptedServer(tmp_path, "a"), unable)
    client = HttpClient(f"{gateway.url}/mcp", gateway.token, MODERN)
    uris = ["gatepost://a/note://1", "gatepost://b/note://1"]
    with client.stream("subscriptions/listen", {"notifications": {"resourceSubscriptions": uris}}) as news:
        agreed = next(news)["params"]["notifications"]
        client.call("a__read_note", updated("note://1"))
        assert (agreed, next(news)["params"]["uri"]) == ({"resourceSubscriptions": uris[:1]}, uris[0])


def test_updates_in_a_session_keep_the_clients_uri(tmp_path, serve):
    gateway = serve(ScriptedServer(tmp_path, "a"))
    client = HttpClient(f"{gateway.url}/mcp", gateway.token)
    client.request("resources/subscribe", {"uri": "gatepost://a/note://1"})
    with client.stream() as news:
        client.call("a__read_note", updated("note://1"))
        assert next(news)["params"]["uri"] == "gatepost://a/note://1"


def test_unlisted_uri_is_read_from_the_server_that_linked_to_it(tmp_path, serve):
    linking = ScriptedServer(tmp_path, "a", tools=[{**READ, "_meta": {"ui": {"resourceUri": "ui://view"}}}])
    other = ScriptedServer(tmp_path, "b", results=resources("b://1"))
    gateway = serve(linking, other)
    client = HttpClient(f"{gateway.url}/mcp", gateway.token, MODERN)
    client.tool_names()
    links = [{"type": "resource_link", "name": "n", "uri": uri} for uri in ("report://7", "b://1")]
    client.call("a__read_note", {"do": "result", "result": {"content": links}})
    for uri in ("report://7", "ui://view", "b://1"):
        client.request("resources/read", {"uri": uri})
    read = [[entry["params"]["uri"] for entry in server.received("resources/read")] for server in (linking, other)]
    assert read == [["report://7", "ui://view"], ["b://1"]]


def test_no_server_learns_what_the_client_does_for_another(tmp_path, serve):
    asking, other = ScriptedServer(tmp_path, "a"), ScriptedServer(tmp_path, "b")
    gateway = serve(asking, other)
    client = HttpClient(f"{gateway.url}/mcp", gateway.token, capabilities={"sampling": {}, "tasks": {}})
    task = {"taskId": "t1", "status": "working"}

    def ask(server, method, params, result):
        call = {"name": f"{server}__read_note", "arguments": {"do": "ask", "asks": method, "params": params}}
        with client.stream("tools/call", call) as incoming:
            if "method" in (message := next(incoming)):
                client.post(id=message["id"], result=result)
                message = next(incoming)
        return json.loads(text_of(message)).get("result")

    ask("a", "sampling/createMessage", {"task": {}, "_meta": {"progressToken": 1}}, {"task": task})
    assert [ask(name, "tasks/list", {}, {"tasks": [task]})["tasks"] for name in "ab"] == [[task], []]
    assert [ask(name, "tasks/result", {"taskId": "t1"}, {"model": "m"}) for name in "ab"] == [{"model": "m"}, None]

    news = ["notifications/progress", "notifications/tasks/status", "notifications/roots/list_changed"]
    for method, params in zip(news, ({"progressToken": 1, "progress": 1}, task, {}), strict=True):
        client.post(method=method, params=params)
    eventually(lambda: asking.received(news[-1]) and other.received(news[-1]))
    assert [[len(server.received(method)) for method in news] for server in (asking, other)] == [[1, 1, 1], [0, 0, 1]]


def test_server_that_is_slow_to_list_resources_keeps_its_tools(tmp_path, serve):
    gateway = serve(ScriptedServer(tmp_path, "a", tools=[READ], ignores=["resources/list"]))
    client = HttpClient(f"{gateway.url}/mcp", gateway.token)
    assert client.request("resources/list")["result"]["_meta"]["gatepost/unavailable"].keys() == {"a"}
    assert client.tool_names() == ["a__read_note"]


def test_listen_stream_that_opens_during_a_reload_ends_and_revives_no_removed_server(tmp_path, serve, configure):
    removed = ScriptedServer(tmp_path, "a", modern=True)
    slow = ScriptedServer(tmp_path, "b", modern=True, ignores=["subscriptions/listen"])
    gateway = serve(removed, slow)
    client = HttpClient(f"{gateway.url}/mcp", gateway.token, MODERN)
    with ThreadPoolExecutor() as threads:
        ending = threads.submit(client.request, "subscriptions/listen", {"notifications": {"toolsListChanged": True}})
        eventually(lambda: removed.received("subscriptions/listen"))
        configure(slow)
        try:
            assert "result" in ending.result(PATIENCE)
        finally:
            gateway.process.terminate()
    assert len(removed.received("subscriptions/listen")) == 1
