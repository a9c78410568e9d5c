"""Bad input and failing parts cost at most one request."""

import json
import os
import random
import signal
import sqlite3
import subprocess
import threading
from contextlib import closing, suppress

import psutil
import pytest

from tests.support.terminal import gatepost, gatepost_json
from tests.support.wire import DELETE, READ, ScriptedServer, decision_of, eventually, is_gone, text_of

SMALL = "limits: {message_bytes: 200KiB}"
ID_FIRST = '{"jsonrpc":"2.0","id":$ID,"result":{"content":[{"type":"text","text":"$PAD"}]}}'
ID_LAST = '{"result":{"content":[{"type":"text","text":"$PAD"}]},"jsonrpc":"2.0","id":$ID}'


def works(client):
    return "isError" not in client.call("read_note")["result"]


@pytest.mark.parametrize("noise", ['{"level":"warn","error":"cache miss"}', 'INFO cache {"result": "miss"}'])
def test_log_line_that_resembles_an_answer_fails_no_call(server, wrap, noise):
    assert text_of(wrap(server).call("read_note", {"do": "raw", "line": f"{noise}\n{ID_FIRST}", "pad": 1})) == "x"


def test_error_without_an_id_ends_the_only_request(server, wrap):
    line = '{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"no"}}'
    assert wrap(server).call("read_note", {"do": "raw", "line": line})["error"]["code"] == -32700


@pytest.mark.sqlite_only
def test_store_that_was_deleted_refuses_calls(server, wrap, home):
    client = wrap(server)
    assert works(client)
    (home / "gatepost.db").unlink()
    assert "deleted" in decision_of(client.call("read_note"))["reason"]


def test_noise_on_stdout_is_set_aside(server, wrap):
    server.change(banner=["Server 1.0 ready", '{"level":"info","id":1}', "[1, 2]", "\udcff\udcfe", ""])
    client = wrap(server)
    assert works(client)
    assert not client.inbox


@pytest.mark.parametrize("line", [ID_FIRST, ID_LAST])
def test_only_the_oversized_answer_fails(server, wrap, line):
    client = wrap(server, policy=SMALL)
    hanging = client.start_call("read_note", {"do": "hang"})
    assert len(text_of(client.call("read_note", {"do": "raw", "line": line, "pad": 129 * 1024}))) == 129 * 1024
    assert (
        "limits.message_bytes"
        in client.call("read_note", {"do": "raw", "line": line, "pad": 10**6})["error"]["message"]
    )
    assert works(client)
    assert hanging not in [message.get("id") for message in client.inbox]


@pytest.mark.parametrize(
    ("result", "cause"),
    [("NaN", "not valid JSON"), ("[" * 300 + "]" * 300, "limits.nesting"), ('{"tools":[],"Tools":[]}', "letter case")],
)
def test_unusable_answer_fails_its_request(server, wrap, result, cause):
    client = wrap(server)
    line = f'{{"jsonrpc":"2.0","id":$ID,"result":{result}}}'
    assert cause in client.call("read_note", {"do": "raw", "line": line})["error"]["message"]
    assert works(client)


@pytest.mark.parametrize(
    ("line", "request_id", "cause"),
    [
        ("not json", None, "not valid JSON"),
        (b"\xff\xfe", None, "not valid JSON"),
        ('{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{', 7, "not valid JSON"),
        ('{"jsonrpc":"2.0","id":7,"method":"ping","params":{"a":' + "[" * 50000 + "]" * 50000 + "}}", 7, "nested"),
        (
            '{"jsonrpc":"2.0","method":"ping","params":{"a":"' + "x" * 10**6 + '"},"id":"z"}',
            "z",
            "limits.message_bytes",
        ),
        ('{"id":7,"method":"ping"}', 7, "jsonrpc"),
        ("42", None, "object"),
    ],
    ids=range(7),
)
def test_bad_request_gets_its_cause(server, wrap, line, request_id, cause):
    client = wrap(server, policy=SMALL)
    client.write(line)
    assert cause in client.response(request_id)["error"]["message"]
    assert works(client)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ({"endless": True, "page_size": 1}, "limits.tools"),
        ({"endless": True, "cursor": "1"}, "never ends"),
        ({"ignores": ["tools/list"]}, "limits.listing_timeout"),
    ],
)
def test_listing_that_never_ends(server, wrap, script, cause):
    server.change(**script)
    client = wrap(server, policy="limits: {tools: 50, listing_timeout: 1s}")
    assert cause in client.request("tools/list")["error"]["message"]
    assert cause in decision_of(client.call("read_note"))["reason"]
    server.change(endless=False, ignores=[], page_size=10)
    assert works(client)


def test_request_that_is_never_answered_times_out(server, wrap):
    client = wrap(server, policy="limits: {request_timeout: 1s}")
    assert "limits.request_timeout" in client.call("read_note", {"do": "hang"})["error"]["message"]
    assert eventually(lambda: server.received("notifications/cancelled"))


def test_open_requests_are_bounded(server, wrap):
    client = wrap(server, policy="limits: {open_requests: 2}")
    for _ in range(2):
        client.start_call("read_note", {"do": "hang"})
    assert "limits.open_requests" in client.request("ping")["error"]["message"]


def test_crash_fails_the_call_then_restarts_and_checks_pins_again(server, wrap):
    client = wrap(server)
    client.request("resources/subscribe", {"uri": "note://1"})
    assert works(client)
    server.change(tools=[READ, {**DELETE, "description": "Delete every note."}])
    assert "status 3" in client.call("read_note", {"do": "crash"})["error"]["message"]
    assert decision_of(client.call("delete_note"))["rule"] == "withheld"
    assert works(client)
    assert [call["arguments"] for call in server.calls()] == [{}, {"do": "crash"}, {}]
    assert len(server.received("initialize")) == len(server.received("resources/subscribe")) == 2


def test_missing_command_is_named_to_client_and_terminal(server, wrap):
    server.command = ["no-such-server"]
    client = wrap(server, stderr=subprocess.PIPE, greet=False)
    assert "no-such-server" in client.request("initialize", {})["error"]["message"]
    assert client.process.wait(10) == 2
    with client.process.stderr as stderr:
        assert b"command not found" in stderr.read()


@pytest.mark.parametrize("ending", ["input", signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_whole_process_tree_ends_with_the_wrapper(server, wrap, ending):
    server.change(stubborn=[False] if ending == signal.SIGKILL else [False, True])
    client = wrap(server)
    client.process.stdin.close() if ending == "input" else client.process.send_signal(ending)
    client.process.wait(10)
    assert eventually(lambda: all(map(is_gone, server.starts()[0])))


@pytest.mark.sqlite_only
def test_locked_store_refuses_the_call_and_recovers(server, wrap, home):
    client = wrap(server)
    assert works(client)
    with closing(sqlite3.connect(home / "gatepost.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        blocked = client.start_call("read_note", {"while": "locked"})
        assert "result" in client.request("ping")
        assert "locked" in decision_of(client.response(blocked))["reason"]
    assert works(client)
    assert [call["arguments"] for call in server.calls()] == [{}, {}]


@pytest.mark.sqlite_only
def test_store_that_cannot_grow_refuses_the_call_and_recovers(server, wrap):
    client = wrap(server)
    assert works(client)
    wrapper = psutil.Process(client.process.pid)
    wrapper.rlimit(psutil.RLIMIT_FSIZE, (1, psutil.RLIM_INFINITY))
    assert decision_of(client.call("read_note", {"while": "full"}))["rule"] == "store-failed"
    wrapper.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))
    assert works(client)
    assert [call["arguments"] for call in server.calls()] == [{}, {}]


@pytest.mark.parametrize("content", [b"", b"not a database" * 500])
@pytest.mark.sqlite_only
def test_corrupt_store_is_not_taken_for_an_empty_one(server, wrap, home, content):
    (home / "gatepost.db").write_bytes(content)
    assert "corrupt" in wrap(server, greet=False).request("initialize", {})["error"]["message"]
    assert (home / "gatepost.db").read_bytes() == content


def test_eight_wrappers_killed_under_load_leave_a_whole_log(tmp_path, wrap):
    servers = [ScriptedServer(tmp_path, f"server{n}") for n in range(8)]
    clients = [wrap(server, greet=False) for server in servers]
    chance = random.Random(8)

    def load(client, doomed_at, delay):
        with suppress(EOFError, BrokenPipeError):
            client.greet()
            for burst in range(10_000):
                calls = [client.start_call("read_note", {"n": f"{burst}.{n}"}) for n in range(5)]
                if burst == doomed_at:
                    threading.Timer(delay, os.kill, (client.process.pid, signal.SIGKILL)).start()
                for call in calls:
                    client.response(call)

    threads = [threading.Thread(target=load, args=(c, chance.randrange(5, 60), chance.random() / 50)) for c in clients]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    eventually(lambda: all(is_gone(server.starts()[0][0]) for server in servers))
    gatepost("log", "verify")
    rows = gatepost_json("log", "--kind", "call", "--limit", "1000000")
    logged = {(row["server"], json.dumps(row["details"]["arguments"])) for row in rows}
    reached = {(server.name, json.dumps(call["arguments"])) for server in servers for call in server.calls()}
    assert len(reached) > 200
    assert reached <= logged
