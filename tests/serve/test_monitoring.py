"""Metrics, JSON logs and trace context."""

import asyncio
import json
import socket
import subprocess
import sys
from http.server import BaseHTTPRequestHandler

import httpx2
import pytest
from prometheus_client.parser import text_string_to_metric_families

from gateway.protocol.trace import trace_context
from tests.support.loopback import http_server
from tests.support.served import HttpClient, Served, new_token
from tests.support.terminal import GATEPOST, gatepost, gatepost_json
from tests.support.wire import MODERN, eventually, waiting_calls

PARENT = "00-0af7651916cd43dd8448eb211c80319c-00f067aa0ba902b7-01"
OTHER = PARENT.replace("0af7", "1bf7")
CONTEXT = {"traceparent": PARENT, "tracestate": "a=1,b=2"}


def get_metrics(gateway, token):
    return httpx2.get(f"{gateway.url}/metrics", headers={"Authorization": f"Bearer {token}"})


def scrape(gateway, token):
    families = text_string_to_metric_families(get_metrics(gateway, token).raise_for_status().text)
    samples = [sample for family in families for sample in family.samples]
    return {" ".join([one.name.removeprefix("gatepost_"), *one.labels.values()]): one.value for one in samples}


def test_metrics_count_calls_under_bounded_labels_and_outlast_the_store(server, serve, store):
    auditor, unseen = new_token("prometheus", "--role", "auditor"), new_token("unseen", "--role", "auditor")
    gateway = serve(server)
    client = HttpClient(f"{gateway.url}/servers/notes/mcp", gateway.token)
    for tool in ("read_note", "read_note", "delete_note", "made_up"):
        client.call(tool)
    assert get_metrics(gateway, gateway.token).status_code == 403
    found = scrape(gateway, auditor)
    assert found["calls_total allow read notes"] == found["outcomes_total ok notes"] == 2
    assert found["call_duration_seconds_count notes"] == 2
    assert found["approvals_waiting"] == found["calls_total confirm destructive notes"] > 0
    assert found["door_refusals_total 403"] == found["sessions"] == found["children notes"] == found["store_up"] == 1
    assert not any("made_up" in name or "_note" in name for name in found)
    asyncio.run(store.write(lambda tx: [tx.execute(f"DROP TABLE {table}") for table in ("tokens", "approvals")]))
    found = scrape(gateway, auditor)
    assert (found["store_up"], found["outcomes_total ok notes"]) == (0, 2)
    assert found["store_failures_total poll"] > 0
    assert get_metrics(gateway, unseen).status_code == 503
    assert get_metrics(gateway, gateway.token).status_code == 403


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_logs_hold_no_secrets(serve, tmp_path, monkeypatch, log_format):
    monkeypatch.setenv("GATEPOST_LOG_FORMAT", log_format)
    script = "import os, sys; sys.exit('got ' + os.environ['PLAIN'] + '\\nat postgres://me:Zq8vLw2kTx@db/x\\nend')"
    entry = {"command": sys.executable, "args": ["-Sc", script], "env": {"PLAIN": "open sesame", "KIND": "postgres"}}
    gateway = serve(entries={"loud": entry})
    HttpClient(f"{gateway.url}/servers/loud/mcp", gateway.token, MODERN).request("tools/list")
    with socket.create_connection(("127.0.0.1", httpx2.URL(gateway.url).port)) as connection:
        connection.sendall(b"not HTTP\r\n\r\n")
        eventually(lambda: "Invalid HTTP" in (tmp_path / "stderr").read_text())
    written = (tmp_path / "stderr").read_text()
    assert "got [masked:configured]" in written
    assert "@db/x" in written
    assert "sesame" not in written
    assert "Zq8vLw2kTx" not in written
    if log_format == "json":
        entries = [json.loads(line) for line in written.splitlines()]
        assert {tuple(entry) for entry in entries} == {("time", "level", "message", "server")}
        assert ("loud", "end") in [(entry["server"], entry["message"]) for entry in entries]


def test_json_logs_get_no_first_token(server, configure, tmp_path):
    config = configure(server, public_url="http://mcp.example.com")
    with (
        (tmp_path / "stderr").open("w") as stderr,
        Served("--log-format", "json", "--config", config, token=False, stderr=stderr),
    ):
        eventually(lambda: "in the clear" in (tmp_path / "stderr").read_text())
    assert "gatepost token create" in (tmp_path / "stderr").read_text()
    assert gatepost_json("token", "list") == []


def test_plain_http_beyond_loopback_needs_a_public_url(server, configure):
    assert "in the clear" in gatepost("serve", "--config", configure(server), "--host", "0.0.0.0", status=2).stderr


def test_the_wrapper_masks_its_servers_stderr(monkeypatch, tmp_path):
    monkeypatch.setenv("NOTES_API_KEY", "open sesame")
    monkeypatch.setenv("PWD", str(tmp_path))
    script = "import os, sys; sys.exit(f\"{os.environ['NOTES_API_KEY']} {os.environ['PWD']} db://me:Zq8vLw2kTx@db/x\")"
    command = [GATEPOST, "run", "--name", "loud", "--", sys.executable, "-Sc", script]
    with (tmp_path / "stderr").open("w") as stderr, subprocess.Popen(command, stdin=subprocess.PIPE, stderr=stderr):
        eventually(lambda: "@db/x" in (tmp_path / "stderr").read_text())
    written = (tmp_path / "stderr").read_text()
    assert f"[masked:configured] {tmp_path} " in written
    assert "Zq8vLw2kTx" not in written


def test_a_failed_start_is_json_too(tmp_path):
    done = gatepost("serve", "--log-format", "json", "--config", tmp_path / "none.yaml", status=2)
    assert json.loads(done.stderr)["level"] == "error"


def test_trace_is_passed_on_and_logged_and_binds_no_approval(server, serve, store):
    gateway = serve(server)
    client = HttpClient(f"{gateway.url}/mcp", gateway.token)
    client.http.headers.update(CONTEXT)
    client.call("notes__read_note")
    client.call("notes__read_note", _meta={"traceparent": OTHER})
    client.call("notes__read_note", _meta={"traceparent": "junk"})
    assert [call["_meta"] for call in server.calls()] == [CONTEXT, {"traceparent": OTHER}, {"traceparent": "junk"}]
    query = "SELECT details FROM events WHERE kind = 'call' ORDER BY seq"
    rows = asyncio.run(store.read(lambda tx: tx.execute(query).fetchall()))
    assert [json.loads(details).get("trace") for (details,) in rows] == [PARENT, OTHER, None]
    client.call("notes__delete_note")
    client.call("notes__delete_note", _meta={"traceparent": OTHER})
    assert len(waiting_calls()) == 1


def test_only_a_valid_trace_becomes_headers(serve):
    seen = []

    class Upstream(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["content-length"])))
            if message["method"] == "completion/complete":
                seen.append({name: self.headers[name] for name in CONTEXT if name in self.headers})
            result = {"resultType": "complete", "supportedVersions": [MODERN], "capabilities": {"completions": {}}}
            body = json.dumps({"jsonrpc": "2.0", "id": message.get("id"), "result": result}).encode()
            self.wfile.write(b"HTTP/1.0 200 OK\r\ncontent-type: application/json\r\n\r\n" + body)

    with http_server(Upstream) as upstream:
        gateway = serve(entries={"far": {"url": f"http://127.0.0.1:{upstream.server_port}/mcp"}})
        client = HttpClient(f"{gateway.url}/servers/far/mcp", gateway.token, MODERN)
        for meta in (CONTEXT, {**CONTEXT, "tracestate": "a=1\r\nX: y"}, {**CONTEXT, "traceparent": PARENT + "\n"}):
            client.request("completion/complete", {"_meta": meta})
    assert seen == [CONTEXT, {"traceparent": PARENT}, {}]


@pytest.mark.parametrize(
    "parent", [7, "", PARENT.upper(), "ff" + PARENT[2:], PARENT + "-00", f"00-{'0' * 32}{PARENT[35:]}", "\ud800" * 55]
)
def test_invalid_parents_give_no_context(parent):
    assert trace_context({**CONTEXT, "traceparent": parent}) == {}
