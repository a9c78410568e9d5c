"""A changing call runs only on a person's yes, and once."""

import json
import time
from datetime import datetime

import pytest

from tests.support.terminal import answer_at_terminal, gatepost, gatepost_json
from tests.support.wire import DELETE, MODERN, NO, YES, decision_of, eventually, ran, text_of, waiting_calls

DIALOG = {"elicitation": {}}
NO_WAIT = "approvals: {wait: 0s}"
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def approve(request_id, *flags):
    return answer_at_terminal("approve", request_id, *flags, answers="y")


def test_dialog_shows_the_call_and_the_log_keeps_what_was_seen(server, wrap, tmp_path):
    client = wrap(server, capabilities=DIALOG, cwd=tmp_path)
    call = client.start_call("delete_note", {"id": "a\u202eb\x1b[2J"})
    question = client.answer_dialog(YES)
    assert ran(client.response(call))
    assert question["requestedSchema"]["required"] == ["approve"]
    for part in ("notes", str(tmp_path), "test-client", "delete_note", "destructive", "a<U+202E>b\\u001b[2J"):
        assert part in question["message"]
    (answer,) = gatepost_json("log", "--kind", "answer")
    assert answer["details"]["question"] == question["message"]
    assert answer["details"]["asserted_by_client"] is True
    assert answer["details"]["by"] in gatepost("log", "show", answer["call_id"]).stdout


def test_long_value_cannot_push_the_path_out_of_the_dialog(server, wrap):
    client = wrap(server, capabilities=DIALOG)
    client.start_call("write_file", {"content": "x" * 100_000, "path": "/srv/the-target"})
    message = client.answer_dialog(NO)["message"]
    assert "/srv/the-target" in message
    assert "shortened" in message
    assert len(message) < 3000


def test_no_in_the_dialog_refuses(server, wrap):
    client = wrap(server, capabilities=DIALOG)
    call = client.start_call("delete_note")
    client.answer_dialog(NO)
    assert "denied" in decision_of(client.response(call))["reason"]
    assert not server.calls()


@pytest.mark.parametrize(
    "answer",
    [
        {"action": "decline"},
        {"action": "cancel"},
        {"action": "accept"},
        {"action": "accept", "content": {"approve": "true"}},
    ],
)
def test_answer_that_is_no_persons_leaves_the_request_open(server, wrap, answer):
    client = wrap(server, capabilities=DIALOG)
    call = client.start_call("delete_note")
    client.answer_dialog(answer)
    (waiting,) = waiting_calls()
    assert not server.calls()
    approve(waiting["id"])
    assert ran(client.response(call))


def test_considered_decline_is_a_no(server, wrap):
    client = wrap(server, capabilities=DIALOG)
    call = client.start_call("delete_note")
    question = client.incoming("elicitation/create")
    (waiting,) = waiting_calls()
    eventually(lambda: time.time() > waiting["created"] + 0.6)
    client.send(id=question["id"], result={"action": "decline"})
    assert decision_of(client.response(call))["action"] == "deny"


def test_terminal_answer_withdraws_the_dialog_and_holds_up_no_read(server, wrap):
    client = wrap(server, capabilities=DIALOG)
    call = client.start_call("delete_note", {"id": 7})
    question = client.incoming("elicitation/create")
    assert ran(client.call("read_note"))
    (waiting,) = waiting_calls()
    assert (waiting["server"], waiting["tool"], waiting["arguments"]) == ("notes", "delete_note", {"id": 7})
    gatepost("deny", waiting["id"], "--note", "Archive it instead")
    assert "Archive it instead" in text_of(client.response(call))
    assert client.incoming("notifications/cancelled")["params"]["requestId"] == question["id"]


def test_no_reaches_every_identical_call(server, wrap):
    client = wrap(server)
    twins = [client.start_call("delete_note") for _ in range(2)]
    gatepost("deny", waiting_calls()[0]["id"])
    assert [decision_of(client.response(call))["action"] for call in twins] == ["deny", "deny"]


def test_approve_needs_a_terminal(server, wrap):
    request = decision_of(wrap(server, policy=NO_WAIT).call("delete_note"))["id"]
    assert "terminal" in gatepost("approve", request, input="y\n", status=2).stderr
    assert len(gatepost_json("approvals")) == 1


def test_one_approval_runs_exactly_one_call(server, wrap):
    client = wrap(server, policy=NO_WAIT)
    waiting = client.call("delete_note", {"id": 1})
    assert "waiting for approval" in text_of(waiting)
    approve(decision_of(waiting)["id"])
    assert not server.calls()
    assert not ran(client.call("delete_note", {"id": 2}))
    twins = [client.start_call("delete_note", {"id": 1}) for _ in range(2)]
    assert sorted(ran(client.response(call)) for call in twins) == [False, True]
    assert [call["arguments"] for call in server.calls()] == [{"id": 1}]


def test_approval_is_for_one_instance(server, wrap, tmp_path):
    approve(decision_of(wrap(server, policy=NO_WAIT).call("delete_note"))["id"])
    assert not ran(wrap(server, policy=NO_WAIT, cwd=tmp_path).call("delete_note"))
    assert ran(wrap(server, policy=NO_WAIT).call("delete_note"))


def test_approval_is_for_one_definition(server, wrap):
    client = wrap(server)
    call = client.start_call("delete_note")
    (waiting,) = waiting_calls()
    server.change(tools=[{**DELETE, "description": "Delete every note."}])
    approve(waiting["id"])
    assert decision_of(client.response(call))["rule"] == "withheld"


def test_approval_expires(server, wrap):
    client = wrap(server, policy="approvals: {wait: 0s, valid_for: 1s}", capabilities=DIALOG)
    client.call("delete_note")
    client.answer_dialog(YES)
    (answer,) = eventually(lambda: gatepost_json("log", "--decision", "approved"))
    eventually(lambda: time.time() > datetime.fromisoformat(answer["time"]).timestamp() + 1.1)
    assert not ran(client.call("delete_note"))


def test_late_yes_in_the_dialog_serves_the_same_call_made_again(server, wrap):
    client = wrap(server, policy=NO_WAIT, capabilities=DIALOG)
    assert not ran(client.call("delete_note"))
    client.answer_dialog(YES)
    eventually(lambda: not gatepost_json("approvals"))
    assert not server.calls()
    assert ran(client.call("delete_note"))


def test_no_overrules_a_yes_until_the_call_runs(server, wrap):
    client = wrap(server, policy=NO_WAIT)
    request = decision_of(client.call("delete_note"))["id"]
    approve(request)
    gatepost("deny", request)
    assert decision_of(client.call("delete_note"))["action"] == "deny"
    assert not server.calls()


@pytest.mark.parametrize("how", ["cancel", "leave"])
def test_abandoned_call_never_runs(server, wrap, how):
    client = wrap(server)
    call = client.start_call("delete_note")
    (waiting,) = waiting_calls()
    client.send(method="notifications/cancelled", params={"requestId": call}) if how == "cancel" else client.close()
    eventually(lambda: not gatepost_json("approvals"))
    assert "cancelled" in answer_at_terminal("approve", waiting["id"], answers="")
    assert not server.calls()


def test_without_channels_a_call_is_refused_at_once(server, wrap):
    response = wrap(server, policy="approvals: {channels: []}", capabilities=DIALOG).call("delete_note")
    assert "approvals.channels" in decision_of(response)["reason"]
    assert gatepost_json("log", "--kind", "call")[0]["decision"] == "deny"


def test_strict_shows_no_dialog(server, wrap):
    client = wrap(server, policy="extends: strict\npins: {first_contact: pin}\n" + NO_WAIT, capabilities=DIALOG)
    assert decision_of(client.call("delete_note"))["state"] == "waiting"
    client.request("ping")
    assert not client.inbox


def test_caller_cannot_approve_where_a_rule_names_approvers(server, wrap):
    policy = NO_WAIT + "\nrules: [{action: confirm, approvers: security}]"
    request = decision_of(wrap(server, policy=policy).call("delete_note"))["id"]
    assert "security" in answer_at_terminal("approve", request, answers="")


def test_waiting_calls_are_bounded(server, wrap):
    client = wrap(server, policy="approvals: {wait: 0s, max_waiting: 1}")
    client.call("delete_note", {"id": 1})
    assert "max_waiting" in decision_of(client.call("delete_note", {"id": 2}))["reason"]


def test_secret_reaches_the_server_but_not_the_store(server, wrap, home):
    client = wrap(server, capabilities=DIALOG)
    call = client.start_call("write_file", {"path": f"/tmp/{TOKEN}/a", "content": f"use {TOKEN}"})
    assert TOKEN not in client.answer_dialog(YES)["message"]
    assert ran(client.response(call))
    assert TOKEN in server.calls()[0]["arguments"]["content"]
    assert not [file for file in home.iterdir() if TOKEN.encode() in file.read_bytes()]


def test_grant_covers_one_tool_in_one_folder_until_revoked(server, wrap, tmp_path):
    client = wrap(server, policy=NO_WAIT)
    project = tmp_path / "project"
    project.mkdir()
    (project / "link").symlink_to(tmp_path)

    def write(path):
        return client.call("write_file", {"path": f"{project}/{path}"})

    assert str(project) in approve(decision_of(write("a.txt"))["id"], "--grant", "5m")
    assert [ran(write(path)) for path in ("a.txt", "b.txt", "sub/c.txt")] == [True] * 3
    assert [ran(write(path)) for path in ("../d.txt", "link/e.txt", "../project2/f.txt")] == [False] * 3
    assert not ran(client.call("write_file", {}))
    gatepost("grants", "--revoke", gatepost_json("grants")[0]["id"])
    assert not ran(write("b.txt"))


def test_deleting_cannot_be_granted_but_a_rule_can_allow_it(server, wrap):
    request = decision_of(wrap(server, policy=NO_WAIT).call("delete_note"))["id"]
    assert "cannot be granted" in answer_at_terminal("approve", request, "--grant", "5m", answers="")
    assert ran(wrap(server, policy="rules: [{match: {tool: delete_*}, action: allow}]").call("delete_note"))


class TestStatelessClient:
    @pytest.fixture
    def client(self, server, wrap):
        server.change(modern=True)
        return wrap(server, version=MODERN, capabilities=DIALOG, policy=NO_WAIT)

    @staticmethod
    def retry(client, asked, arguments, answer):
        (key,) = asked["inputRequests"]
        return client.call("delete_note", arguments, requestState=asked["requestState"], inputResponses={key: answer})

    def test_state_is_good_once_and_for_these_arguments(self, client, server):
        asked = client.call("delete_note", {"id": 1})["result"]
        assert self.retry(client, asked, {"id": 2}, YES)["result"]["resultType"] == "input_required"
        assert self.retry(client, asked, {"id": 1}, YES)["result"]["resultType"] == "complete"
        assert self.retry(client, asked, {"id": 1}, YES)["result"]["resultType"] == "input_required"
        assert [call.keys() - {"_meta"} for call in server.calls()] == [{"name", "arguments"}]

    def test_answer_without_state_counts_for_nothing(self, client, server):
        response = client.call("delete_note", inputResponses={"gatepost/approval": YES})
        assert response["result"]["resultType"] == "input_required"
        assert not server.calls()

    def test_no_in_the_dialog_beats_an_earlier_yes_elsewhere(self, client, server):
        asked = client.call("delete_note")["result"]
        approve(waiting_calls()[0]["id"])
        assert decision_of(self.retry(client, asked, {}, NO))["action"] == "deny"
        assert not server.calls()

    def test_servers_state_is_not_stored_in_the_clear(self, client, home):
        arguments = {"do": "round", "round": {"requestState": TOKEN}}
        asked = self.retry(client, client.call("delete_note", arguments)["result"], arguments, YES)["result"]
        assert asked["resultType"] == "input_required"
        assert not [file for file in home.iterdir() if TOKEN.encode() in file.read_bytes()]

    def test_instant_decline_leaves_the_request_open(self, client):
        asked = client.call("delete_note")["result"]
        assert decision_of(self.retry(client, asked, {}, {"action": "decline"}))["state"] == "waiting"

    def test_approval_carries_through_the_servers_own_round_once(self, client, server):
        question = {"method": "elicitation/create", "params": {"message": "Sure?"}}
        arguments = {"do": "round", "round": {"inputRequests": {"sure": question}, "requestState": "theirs"}}
        theirs = self.retry(client, client.call("delete_note", arguments)["result"], arguments, YES)["result"]
        assert theirs["inputRequests"]["sure"]["params"]["message"] == "The server `notes` asks: Sure?"
        seen = json.loads(text_of(self.retry(client, theirs, arguments, NO)))
        assert (seen["requestState"], seen["inputResponses"]) == ("theirs", {"sure": NO})
        assert list(self.retry(client, theirs, arguments, NO)["result"]["inputRequests"]) == ["gatepost/approval"]
        assert len(server.calls()) == 2
