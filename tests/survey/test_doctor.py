import json
import sys

import pytest

from tests.support.terminal import GATEPOST, gatepost, gatepost_json
from tests.support.wire import POISONED, READ

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@pytest.fixture
def configure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.setenv(variable, str(tmp_path))
    (tmp_path / ".cursor").mkdir()
    (tmp_path / ".claude.json").write_text('{"theme": "dark"}')
    return lambda **servers: (tmp_path / ".cursor/mcp.json").write_text(json.dumps({"mcpServers": servers}))


def wrapped(server):
    return {"command": GATEPOST, "args": ["run", "--name", server.name, "--", *server.command]}


def test_healthy_machine(configure, server, monkeypatch):
    monkeypatch.setenv("API_KEY", TOKEN)
    configure(notes={**wrapped(server), "env": {"API_KEY": "${env:API_KEY}"}})
    assert "notes: protected" in gatepost("doctor").stdout
    assert not server.starts()
    assert "reachable, 3 tools" in gatepost("doctor", "--yes").stdout


def test_each_problem_comes_with_its_fix(configure, server, wrap):
    server.change(tools=[READ, POISONED])
    wrap(server).tools()
    configure(
        notes=wrapped(server),
        other={"command": "/no/such/npx", "args": ["-y", "some-server@latest"], "env": {"GH": TOKEN}},
    )
    report = gatepost_json("doctor", status=1)
    fixes = [{problem["check"]: problem["fix"] for problem in one["problems"]} for one in report["servers"]]
    assert fixes[0] == {"withheld": "gatepost review notes"}
    assert fixes[1].keys() == {"protected", "reachable", "latest", "secret"}
    assert TOKEN not in json.dumps(report)


@pytest.mark.sqlite_only
def test_damaged_store_is_reported_with_the_rest(configure, server, home):
    configure(notes=wrapped(server))
    (home / "gatepost.db").write_bytes(b"")
    report = gatepost_json("doctor", status=1)
    assert "corrupt" in report["store"]["state"]
    assert report["servers"][0]["protected"]


@pytest.mark.parametrize(("command", "status"), [("doctor", 1), ("scan", 2)])
def test_a_failed_server_shows_its_folder_and_masked_stderr(configure, tmp_path, command, status):
    script = "import os, sys; sys.exit(f'no {sys.argv[1]}: {os.environ[\"DB\"]}' + chr(27))"
    entry = {"command": sys.executable, "cwd": str(tmp_path), "env": {"DB": "plain-words"}}
    configure(**{name: {**entry, "args": ["-c", script, name]} for name in ("left", "right")})
    result = gatepost(command, "--yes", tmp_path / ".cursor/mcp.json", status=status)
    assert result.stdout.count(f"Working folder: {tmp_path}") == 2
    assert result.stdout.index("| no left: ") < result.stdout.index("| no right: ")
    assert "<U+001B>" in result.stdout and "not sent again" not in result.stdout
    assert "plain-words" not in result.stdout + result.stderr
