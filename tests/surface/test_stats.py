import asyncio
import time

import yaml
from click.testing import CliRunner

from gateway.audit import AuditLog, Event, log
from gateway.cli.main import main
from tests.support.terminal import gatepost_json
from tests.support.wire import tool

DAY = 86400


def write(store, home, monkeypatch, *records):
    """Each record is its age in seconds, kind, decision, tool, call id and, at will, details."""
    audit, now = AuditLog(store, home), time.time()
    for age, kind, decision, name, call_id, *details in records:
        monkeypatch.setattr(log, "_now", lambda age=age: round(now - age))
        event = Event(kind, decision, "files", name, "me", call_id, *details)
        asyncio.run(store.write(lambda tx, event=event: audit.append(tx, event)))


def ran(age, name, outcome="ok", ms=10):
    return (age, "call", "allow", name, f"c{age}"), (age, "outcome", outcome, name, f"c{age}", {"ms": ms, "bytes": 300})


def test_calls_count_once_and_retries_are_found(store, home, monkeypatch):
    write(
        *(store, home, monkeypatch),
        *(*ran(900, "read_file", "error"), *ran(890, "readTextFile"), *ran(800, "read_file", "error", 2000)),
        *(*ran(795, "write_file"), *ran(700, "read_file", ms=20), *ran(600, "resources/read")),
        *(*ran(500, "book", "input_required"), *ran(490, "book")),
        *((400, "call", "confirm", "rm", "c390"), (395, "answer", "approved", "rm", "c390"), *ran(390, "rm")),
        *((300, "call", "confirm", "rm", "no"), (290, "call", "deny", "rm", "no")),
    )
    found = gatepost_json("stats")
    tools = {row["tool"]: row for row in found["tools"]}
    calls = {name: row["calls"] for name, row in tools.items()}
    assert calls == {"read_file": 3, "readTextFile": 1, "write_file": 1, "book": 1, "rm": 2}
    read = tools["read_file"]
    assert [read[key] for key in ("errors", "retried", "median_ms", "p95_ms", "median_bytes")] == [2, 1, 20, 2000, 300]
    assert [sum(day[key] for day in found["days"]) for key in ("prompts", "approved")] == [2, 1]
    assert "37.5%" in CliRunner().invoke(main, ["stats"]).stdout


def test_periods_compare_and_name_a_changed_definition(store, home, monkeypatch):
    pins = [(age * DAY, "pin", "accepted", "find", "", {"kind": "tool", "hash": str(age)}) for age in (30, 6)]
    records = (pins[0], *ran(20 * DAY, "find"), *ran(9 * DAY, "find", "error"), pins[1], *ran(DAY, "find"))
    write(store, home, monkeypatch, *records, *ran(60, "other"))
    find, other = gatepost_json("stats", "--compare", "7d")["changes"]
    assert (find["before"]["error_rate"], find["after"]["error_rate"]) == (1, 0)
    assert find["definition_changed"]
    assert (other["before"], other["definition_changed"]) == (None, None)
    assert "100.0% -> 0.0%" in CliRunner().invoke(main, ["stats", "--compare", "7d"]).stdout


def test_the_suggestion_hides_only_unused_tools(server, wrap, tmp_path):
    names = ["get_a", "GET_A", "get_*", "get_b", "no", 'x": #', "a[b]", " c", "d" * 300]
    server.change(tools=[tool(name, "Reads a note.", annotations={"readOnlyHint": True}) for name in names])
    client = wrap(server)
    client.tools()
    refused = CliRunner().invoke(main, ["stats", "--suggest"])
    assert (refused.exit_code, refused.stdout) == (2, "")
    client.call("get_a")
    result = CliRunner().invoke(main, ["stats", "--suggest"])
    assert "The log is short" in result.stderr
    assert "get_*" in result.stderr
    rule = {"match": {"server": "notes", "tool": ["get_b", "no", 'x": #']}, "action": "hide"}
    assert yaml.safe_load(result.stdout) == {"extends": "default", "visibility": [rule]}
    (policy := tmp_path / "lean.yaml").write_text(result.stdout)
    assert CliRunner().invoke(main, ["policy", "check", str(policy)]).exit_code == 0
