"""A peer that sends without end, or never reads, costs a bounded amount of memory."""

import signal
import subprocess
import threading
from pathlib import Path

import psutil
import pytest

from tests.faults.rig import assert_accounted_for, peak_megabytes, ran
from tests.support.wire import Client, eventually

SMALL = "limits: {message_bytes: 1MiB}"
FLOOD_MEGABYTES = 120
MOST_GROWTH = 70


@pytest.fixture
def server(server):
    server.command[2] = str(Path(__file__).with_name("flooding.py"))
    return server


def flood(kind):
    return {"flood": kind, "megabytes": FLOOD_MEGABYTES}


@pytest.mark.parametrize("kind", ["requests", "stderr", "endless line"])
def test_upstream_floods_while_nobody_reads_stderr(server, wrap, kind):
    client = wrap(server, policy=SMALL, stderr=subprocess.PIPE)
    with client.process.stderr:
        assert ran(client.call("read_note"))
        before = peak_megabytes(client.process)
        client.call("read_note", flood(kind))
        eventually(lambda: ran(client.call("read_note")))
        assert peak_megabytes(client.process) - before < MOST_GROWTH
    assert [call["arguments"] for call in server.calls() if call["arguments"]] == [flood(kind)]


def test_stdio_client_never_reads_a_flood_of_notifications(server, wrap, home, monkeypatch):
    start_reading = Client._read
    monkeypatch.setattr(Client, "_read", lambda _: None)
    client = wrap(server, policy=SMALL, greet=False)
    client.start("initialize", {"protocolVersion": client.version, "capabilities": {}})
    client.process.stdout.readline()
    client.send(method="notifications/initialized")
    client.start_call("read_note")
    client.process.stdout.readline()
    before = peak_megabytes(client.process)
    flooded = client.start_call("read_note", flood("notifications"))
    eventually(lambda: len(server.calls()) == 2)
    assert peak_megabytes(client.process) - before < MOST_GROWTH

    threading.Thread(target=start_reading, args=(client,), daemon=True).start()
    assert ran(client.response(flooded))
    assert ran(client.call("read_note"))
    assert_accounted_for(server, home)


def test_http_client_never_reads_a_flood_of_notifications(replicas, server, home):
    one = replicas(1, policy=SMALL)
    deaf, other = one.client(0, "2025-11-25"), one.client(0)
    assert ran(deaf.call("read_note"))
    before = peak_megabytes(one.all[0].process)
    with deaf.stream(), deaf.stream("tools/call", {"name": "read_note", "arguments": flood("notifications")}):
        assert ran(other.call("read_note"))
        eventually(lambda: len(server.calls()) == 3)
        assert peak_megabytes(one.all[0].process) - before < MOST_GROWTH
    assert ran(deaf.call("read_note"))
    assert_accounted_for(server, home)


def test_upstream_stalls_and_never_reads(server, wrap, home):
    client = wrap(server, policy="limits: {message_bytes: 100KiB, request_timeout: 1s}")
    assert ran(client.call("read_note"))
    upstream = psutil.Process(server.starts()[0][0])
    upstream.send_signal(signal.SIGSTOP)
    try:
        calls = [client.start_call("read_note", {"n": n}, _meta={"pad": "x" * 50_000}) for n in range(30)]
        causes = [client.response(call)["error"]["message"] for call in calls]
    finally:
        upstream.send_signal(signal.SIGCONT)
    unsent = {n for n, cause in enumerate(causes) if "not reading" in cause}
    assert len(unsent) > 10
    assert all("request_timeout" in cause for n, cause in enumerate(causes) if n not in unsent)
    eventually(lambda: ran(client.call("read_note")))
    arrived = [call["arguments"]["n"] for call in server.calls() if call["arguments"]]
    assert sorted(arrived) == sorted(set(range(30)) - unsent)
    assert_accounted_for(server, home)
