"""A client of one era on a server of the other, through the wrapper."""

import json
import sys

import pytest

from tests.support.wire import MODERN, PREFIX, READ, YES, decision_of, eventually, text_of

ASKS = {"elicitation": {}, "sampling": {}, "roots": {}}
QUESTION = {"do": "ask", "asks": "sampling/createMessage", "params": {"maxTokens": 1}}
POSIX = pytest.mark.skipif(sys.platform == "win32", reason="needs sh")


def retry(client, asked, name, arguments, answer):
    answers = dict.fromkeys(asked["inputRequests"], answer)
    return client.call(name, arguments, requestState=asked["requestState"], inputResponses=answers)


class TestStatelessClientOnOlderServer:
    @pytest.fixture
    def client(self, server, wrap):
        return wrap(server, version=MODERN, capabilities=ASKS)

    @pytest.mark.parametrize("script", [{}, {"ignores": ["server/discover"]}])
    def test_it_is_discovered_listed_and_called(self, server, wrap, script):
        server.change(**script)
        client = wrap(server, version=MODERN)
        assert client.greeting["result"]["supportedVersions"] == [MODERN]
        listing = client.request("tools/list")["result"]
        assert (listing["resultType"], listing["ttlMs"], listing["cacheScope"]) == ("complete", 0, "private")
        assert listing["_meta"][PREFIX + "serverInfo"]["name"] == "scripted"
        assert json.loads(text_of(client.call("read_note", _meta={"own": 1})))["_meta"] == {"own": 1}
        assert client.request("ping")["error"]["code"] == -32601
        assert len(server.starts()) == 1

    def test_unsupported_version_is_named(self, client):
        assert client.call("read_note", _meta={PREFIX + "protocolVersion": "2099-01-01"})["error"]["code"] == -32022

    def test_confirmed_call_that_asks_is_parked_and_runs_once(self, client, server):
        ours = client.call("delete_note", QUESTION)["result"]
        theirs = retry(client, ours, "delete_note", QUESTION, YES)["result"]
        assert list(theirs["inputRequests"].values()) == [{"method": QUESTION["asks"], "params": QUESTION["params"]}]
        assert json.loads(text_of(retry(client, theirs, "delete_note", QUESTION, {"a": 1})))["result"] == {"a": 1}
        assert len(server.calls()) == 1

    def test_used_or_borrowed_state_runs_nothing(self, client, server):
        asked = client.call("read_note", QUESTION)["result"]
        assert "error" in retry(client, asked, "read_note", {"other": 1}, {})
        again = client.call("read_note", QUESTION, requestState=asked["requestState"])["result"]
        assert again["inputRequests"] == asked["inputRequests"]
        assert "result" in retry(client, again, "read_note", QUESTION, {})
        assert "not run again" in retry(client, again, "read_note", QUESTION, {})["error"]["message"]
        assert len(server.calls()) == 1

    def test_concurrent_calls_get_their_own_questions(self, client):
        arguments = [{**QUESTION, "params": {"maxTokens": n}} for n in range(4)]
        calls = [client.start_call("read_note", each) for each in arguments]
        asked = [client.response(call)["result"]["inputRequests"] for call in calls]
        assert [[item["params"] for item in each.values()] for each in asked] == [
            [each["params"]] for each in arguments
        ]

    def test_cancellation_reaches_the_server(self, client, server):
        call = client.start_call("read_note", {"do": "hang"})
        eventually(server.calls)
        client.send(method="notifications/cancelled", params={"requestId": call})
        assert eventually(lambda: server.received("notifications/cancelled"))

    def test_logs_come_only_when_asked_for(self, client):
        logs = [
            {"method": "notifications/message", "params": {"level": level, "data": 1}} for level in ("info", "error")
        ]
        client.call("read_note", {"emit": json.dumps(logs)})
        assert not client.inbox
        client.call("read_note", {"emit": json.dumps(logs)}, _meta={PREFIX + "logLevel": "warning"})
        assert [message["params"]["level"] for message in client.inbox] == ["error"]

    def test_logs_stay_off_a_listen_stream(self, client):
        listen = {"notifications": {}, "_meta": {PREFIX + "logLevel": "debug"}}
        client.start("subscriptions/listen", listen)
        client.incoming("notifications/subscriptions/acknowledged")
        log = {"method": "notifications/message", "params": {"level": "error", "data": 1}}
        client.call("read_note", {"emit": json.dumps([log])})
        assert not client.inbox

    @POSIX
    def test_server_that_dies_of_the_probe_only_at_its_next_line_is_started_again(self, server, wrap):
        """As those on the Python SDK 1.6 do."""
        dies_once = 'if [ -e "$0" ]; then exec "$@"; fi; : > "$0"; read -r probe; read -r hello; exit 1'
        server.command = ["sh", "-c", dies_once, server.path.with_suffix(".mark"), *server.command]
        assert "result" in wrap(server, version=MODERN).greeting

    @pytest.mark.parametrize(("own", "shown"), [(-32002, -32602), (-32022, -32603), (-32000, -32000)])
    def test_error_codes_that_have_gained_another_meaning_are_replaced(self, client, server, own, shown):
        server.change(canned_error={"code": own, "message": "No."})
        assert client.call("read_note", {"do": "canned"})["error"] == {"code": shown, "message": "No."}

    def test_link_to_visit_is_a_question_only_where_the_client_takes_one(self, server, wrap):
        link = {"mode": "url", "elicitationId": "1", "url": "https://example.com/connect", "message": "Connect."}
        server.change(canned_error={"code": -32042, "message": "Connect first.", "data": {"elicitations": [link]}})
        error = wrap(server, version=MODERN, capabilities=ASKS).call("read_note", {"do": "canned"})["error"]
        assert (error["code"], error["data"]["requiredCapabilities"]) == (-32021, {"elicitation": {"url": {}}})

        client = wrap(server, version=MODERN, capabilities={"elicitation": {"url": {}}})
        asked = client.call("read_note", {"do": "canned"})["result"]["inputRequests"]
        for action, calls in (("accept", 3), ("decline", 3)):
            answers = {key: {"action": action} for key in asked}
            response = client.call("read_note", {"do": "canned"}, inputResponses=answers)
            assert len(server.calls()) == calls
        assert "declined" in response["error"]["message"]

    @pytest.mark.parametrize(
        ("method", "params"), [("elicitation/create", {"mode": "url"}), ("sampling/createMessage", {"tools": []})]
    )
    def test_question_of_an_undeclared_kind_is_not_put(self, client, method, params):
        answer = json.loads(text_of(client.call("read_note", {"do": "ask", "asks": method, "params": params})))
        assert answer["error"]["code"] == -32602


class TestOlderClientOnStatelessServer:
    @pytest.fixture(autouse=True)
    def modern(self, server):
        server.change(modern=True, greeting={"capabilities": {"tools": {"listChanged": True}}})

    def test_it_shakes_hands_and_each_request_is_stamped(self, server, wrap):
        client = wrap(server, version="2025-06-18", capabilities={"roots": {"listChanged": True}, "tasks": {}})
        assert client.greeting["result"]["protocolVersion"] == "2025-06-18"
        assert client.greeting["result"]["serverInfo"]["name"] == "scripted"
        assert client.request("logging/setLevel", {"level": "info"})["result"] == client.request("ping")["result"] == {}
        assert client.request("tools/list")["result"].keys() == {"tools"}
        meta = json.loads(text_of(client.call("read_note")))["_meta"]
        assert (meta[PREFIX + "clientCapabilities"], meta[PREFIX + "logLevel"]) == ({"roots": {}}, "info")

    def test_input_requests_become_requests(self, server, wrap):
        client = wrap(server, capabilities=ASKS)
        asked = {"inputRequests": {"k": {"method": "roots/list"}}, "requestState": "theirs"}
        call = client.start_call("read_note", {"do": "round", "round": asked})
        client.send(id=client.incoming("roots/list")["id"], result={"roots": []})
        seen = json.loads(text_of(client.response(call)))
        assert (seen["requestState"], seen["inputResponses"]) == ("theirs", {"k": {"roots": []}})

    def test_changes_are_announced_and_pins_hold(self, server, wrap):
        client = wrap(server)
        client.tools()
        server.change(tools=[{**READ, "title": "New"}])
        client.call("read_note", {"do": "announce"})
        assert client.incoming("notifications/tools/list_changed")["params"] == {}
        assert decision_of(client.call("read_note"))["rule"] == "withheld"

    def test_newer_shapes_are_downgraded_without_changing_the_pin(self, server, wrap):
        server.change(tools=[{**READ, "outputSchema": {"type": "array"}}])
        assert "outputSchema" in wrap(server, version=MODERN).tools()[0]
        client = wrap(server, version="2024-11-05")
        assert client.tools() == [READ]
        result = {"content": [{"type": "resource_link", "name": "n", "uri": "a://1"}], "structuredContent": [1]}
        shown = client.call("read_note", {"do": "result", "result": result})["result"]
        assert shown == {"content": [{"type": "text", "text": "Resource n: a://1"}]}

    def test_unknown_log_level_is_refused_and_spoils_no_later_request(self, server, wrap):
        client = wrap(server)
        assert client.request("logging/setLevel", {"level": "loud"})["error"]["code"] == -32602
        assert PREFIX + "logLevel" not in json.loads(text_of(client.call("read_note")))["_meta"]

    def test_what_may_have_changed_while_no_stream_was_open_is_announced(self, server, wrap):
        client = wrap(server)
        client.request("resources/subscribe", {"uri": "note://1"})
        client.request("resources/subscribe", {"uri": "note://2"})
        client.call("read_note")
        assert not client.inbox
        client.call("read_note", {"do": "crash"})
        assert client.incoming("notifications/tools/list_changed")
        assert client.incoming("notifications/resources/updated")["params"] == {"uri": "note://1"}

    @POSIX
    def test_server_that_names_its_era_may_be_slow_to_start_again(self, server, wrap):
        refuse_then_start_slowly = (
            'if [ -e "$0" ]; then sleep 4.2; exec "$@"; fi; : > "$0"; read -r hello;'
            ' echo \'{"jsonrpc":"2.0","id":1,"error":{"code":-32022,"message":"too old"}}\'; read -r end'
        )
        server.command = ["sh", "-c", refuse_then_start_slowly, server.path.with_suffix(".mark"), *server.command]
        assert "result" in wrap(server).greeting
