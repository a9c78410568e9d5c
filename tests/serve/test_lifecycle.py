"""Start, config, reload, TLS and drain."""

import json
import os
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from mcp.client.stdio import DEFAULT_INHERITED_ENV_VARS

from tests.support.served import HttpClient, Served
from tests.support.terminal import gatepost, gatepost_json
from tests.support.third_party import system_program
from tests.support.wire import MODERN, ScriptedServer, decision_of, eventually, text_of, waiting_calls

ASK = {"do": "ask", "asks": "roots/list"}


def test_first_start_prints_a_config_that_works_and_later_ones_no_token(server):
    with Served("--name", "notes", "--", *server.command, token=False) as gateway:
        printed = ""
        while not printed.endswith("\n}\n"):
            printed += gateway.process.stdout.readline()
        entry = json.loads(printed[printed.index("{") :])["mcpServers"]["notes"]
        assert "read_note" in HttpClient(entry["url"], entry["headers"]["Authorization"].split()[1]).tool_names()
        assert (
            httpx2.get(f"{gateway.url}/readyz").status_code == httpx2.get(f"{gateway.url}/healthz").status_code == 200
        )
    with Served("--name", "notes", "--", *server.command, token=False) as gateway:
        gateway.process.terminate()
        assert "Bearer" not in gateway.process.stdout.read()
        assert gateway.process.wait() == 0


def test_child_gets_a_minimal_environment_and_its_own(server, serve, monkeypatch):
    monkeypatch.setenv("OTHER_SECRET", "private")
    monkeypatch.setenv("REGION", "north")
    for name in DEFAULT_INHERITED_ENV_VARS:
        monkeypatch.setenv(name, os.environ.get(name, "set"))
    own = {"WHERE": "${REGION}-${ZONE:-a}"}
    gateway = serve(entries={"notes": server.entry(env=own, autoApprove=[])})
    seen = json.loads(
        text_of(HttpClient(f"{gateway.url}/mcp", gateway.token).call("notes__read_note", {"do": "environment"}))
    )
    assert (seen["WHERE"], seen["PATH"]) == ("north-a", os.environ["PATH"])
    assert seen.keys() >= set(DEFAULT_INHERITED_ENV_VARS)
    assert not seen.keys() & {"OTHER_SECRET", "REGION", "GATEPOST_HOME"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("mcpServers:\n  a: {comand: x}", ':2: unknown key "comand"'),
        ("mcpServers: {a: {args: [x]}}", "either `command` or `url`"),
        ("mcpServers: {a__b: {command: x}}", "cannot name a server"),
        ("mcpServers: {a: {command: '${NOT_SET_ANYWHERE}'}}", "NOT_SET_ANYWHERE is not set"),
        ("mcpServers: {a: {command: x, env: {A: '${GATEPOST_HOME}'}}}", "never reaches a server"),
        ("mcpServers: {}", "no server"),
        ("mcpServers: {a: {command: x}}\ntls: {cert: none.pem, key: none.key}", "TLS"),
    ],
)
def test_bad_config_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "config.yaml").write_text(text)
    assert cause in gatepost("serve", "--port", "0", "--config", tmp_path / "config.yaml", status=2).stderr


def test_reload_drops_no_call_and_an_invalid_file_changes_nothing(server, serve, configure, tmp_path):
    gateway = serve(server)
    client = HttpClient(f"{gateway.url}/mcp", gateway.token, capabilities={"roots": {}})
    with client.stream("tools/call", {"name": "notes__read_note", "arguments": ASK}) as incoming:
        question = next(incoming)
        server.command.append("another-argument")
        configure(server, ScriptedServer(tmp_path, "more"), policy="rules: [{match: {server: more}, action: deny}]")
        eventually(lambda: "more__read_note" in client.tool_names())
        client.post(id=question["id"], result={"roots": []})
        assert "roots" in text_of(next(incoming))
    (tmp_path / "policy.yaml").write_text("rulez: []")
    eventually(lambda: "rulez" in (tmp_path / "stderr").read_text())
    assert decision_of(client.call("more__read_note"))["action"] == "deny"
    assert "isError" not in client.call("notes__read_note")["result"]


def test_removed_server_runs_no_held_call_and_a_mended_policy_is_loaded(server, serve, configure, tmp_path):
    gateway, other = serve(server, policy="approvals: {wait: 60s}"), ScriptedServer(tmp_path, "other")
    client = HttpClient(f"{gateway.url}/mcp", gateway.token, MODERN)
    with ThreadPoolExecutor() as threads, client.stream("subscriptions/listen", {"notifications": {}}) as news:
        held = threads.submit(client.call, "notes__delete_note")
        waiting_calls()
        config = configure(other)
        config.write_text(config.read_text().replace("policy.yaml", "later.yaml"))
        eventually(lambda: "later.yaml" in (tmp_path / "stderr").read_text())
        (tmp_path / "later.yaml").write_text("extends: default")
        assert decision_of(held.result())["state"] == "waiting"
        assert "result" in list(news)[-1]
    assert len(gatepost_json("log", "--kind", "config")) == 1


def test_sigterm_lets_forwarded_calls_finish_and_keeps_held_ones_open(server, serve):
    gateway = serve(server, policy="approvals: {wait: 60s}")
    client = HttpClient(f"{gateway.url}/servers/notes/mcp", gateway.token, capabilities={"roots": {}})
    with (
        ThreadPoolExecutor() as threads,
        client.stream("tools/call", {"name": "read_note", "arguments": ASK}) as incoming,
    ):
        question = next(incoming)
        held = threads.submit(client.call, "delete_note")
        waiting_calls()
        gateway.process.terminate()
        assert decision_of(held.result())["state"] == "waiting"
        assert httpx2.get(f"{gateway.url}/readyz").status_code == client.post(id=9, method="ping").status_code == 503
        client.post(id=question["id"], result={"roots": []})
        assert "roots" in text_of(next(incoming))
    assert gateway.process.wait(20) == 0
    assert len(gatepost_json("approvals")) == 1


def test_tls(server, serve, tmp_path):
    subject = [
        "-subj",
        "/CN=localhost",
        "-addext",
        "subjectAltName=IP:127.0.0.1",
        "-keyout",
        "key.pem",
        "-out",
        "cert.pem",
    ]
    make = [system_program("openssl"), "req", "-x509", "-newkey", "ed25519", "-nodes", *subject]
    subprocess.run(make, cwd=tmp_path, check=True, capture_output=True)
    gateway = serve(server, tls={"cert": "cert.pem", "key": "key.pem"})
    client = HttpClient(f"{gateway.url}/mcp", gateway.token, MODERN)
    client.http = httpx2.Client(
        headers=client.http.headers, verify=ssl.create_default_context(cafile=tmp_path / "cert.pem")
    )
    assert gateway.url.startswith("https://")
    assert "notes__read_note" in client.tool_names()
