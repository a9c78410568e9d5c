import json
import os
import subprocess

import pytest

from gateway.audit import Event
from gateway.audit.offline import verify_export
from tests.support.terminal import GATEPOST, gatepost


def exported(*options):
    return [json.loads(line) for line in gatepost("log", "export", *options).stdout.splitlines()]


async def test_ocsf(audit):
    await audit.record(Event("call", "deny", "files", "rm", "ann", "c1", {"effect": "destructive", "a": "\ud800"}))
    await audit.record(Event("answer", "approved", "files", "rm", "ann", "c1", {"by": "bea"}))
    call, _, answer, _ = events = exported("--format", "ocsf")
    for event in events:
        assert event["type_uid"] == event["class_uid"] * 100 + event["activity_id"]
        assert (event["category_uid"], event["class_uid"], event["time"]) == (6, 6003, 1_700_000_000_250)
        assert event["actor"] and event["api"]["operation"] and event["src_endpoint"]["name"] and event["severity_id"]
        assert event["metadata"]["version"] and event["metadata"]["product"]["vendor_name"]
    assert (call["type_uid"], call["status_id"], call["api"]["service"]) == (600304, 2, {"name": "files"})
    assert (answer["actor"], answer["status_id"]) == ({"user": {"name": "bea"}}, 1)


async def test_a_cursor_resumes_and_refuses_a_restored_log(reads, db, tmp_path):
    cursor = tmp_path / "cursor"
    await reads(3)
    first = exported("--cursor-file", cursor)
    cursor.write_text(cursor.read_text(), encoding="utf-8-sig", newline="\r\n")
    await reads(2)
    second = exported("--cursor-file", cursor, "--format", "ocsf")
    assert [r["seq"] for r in first] + [e["metadata"]["sequence"] for e in second] == [*range(1, 9)]
    assert exported("--cursor-file", cursor, "--format", "ocsf") == []
    db.execute("DELETE FROM events WHERE seq > 5")
    assert "is not there" in gatepost("log", "export", "--cursor-file", cursor, status=2).stderr
    await reads(1)
    await reads(4)
    assert "differs" in gatepost("log", "export", "--cursor-file", cursor, status=2).stderr


async def test_a_failed_output_leaves_the_cursor(reads, tmp_path):
    await reads(3)
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([GATEPOST, "log", "export", "--cursor-file", tmp_path / "c"], stdout=writer)  # noqa: ASYNC221
    os.close(writer)
    assert done.returncode and not [*tmp_path.iterdir()]


@pytest.fixture
async def saved(reads, tmp_path):
    await reads(6)
    (tmp_path / "keys").write_text(gatepost("log", "public-key").stdout, encoding="utf-8-sig", newline="\r\n")
    return gatepost("log", "export").stdout.splitlines(keepends=True)


def test_an_export_verifies_offline(saved, tmp_path, monkeypatch):
    cursor = f"3:{json.loads(saved[2])['hash']}"
    later = gatepost("log", "export", "--after", cursor).stdout
    monkeypatch.setenv("GATEPOST_HOME", str(tmp_path / "none"))
    for text, words in (("".join(saved) + "\n", "8 records, signed through record 8"), (later, cursor)):
        (tmp_path / "log").write_text(text, encoding="utf-8-sig", newline="\r\n")
        done = gatepost("log", "verify", "--export", tmp_path / "log", "--public-key", tmp_path / "keys")
        assert words in done.stdout
    assert not (tmp_path / "none").exists()


def test_a_changed_export_fails(saved, tmp_path):
    for seq, lines in (
        (3, saved[:-1]),
        (8, [*saved[:-1], saved[-1][:50]]),
        (4, saved[:3] + saved[4:]),
        (4, [*saved[:3], saved[3].replace("ann", "bea"), *saved[4:]]),
        (4, [*saved[:3], saved[3].replace("ann", "\\ud800"), *saved[4:]]),
        (4, [*saved[:3], '{"caller":"bea",' + saved[3][1:], *saved[4:]]),
    ):
        (tmp_path / "log").write_text("".join(lines))
        assert verify_export(tmp_path / "log", [tmp_path / "keys"]).seq == seq
