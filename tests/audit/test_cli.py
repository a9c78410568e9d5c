import csv
import hashlib
import io
import json
import struct
import subprocess

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from gateway.audit import Event
from gateway.audit.times import parse_time
from tests.support.terminal import GATEPOST, gatepost, gatepost_json

QUESTION = "Delete /srv/a?\n#9 answer approved\x1b[2J\u202e"


@pytest.fixture
async def deletion(audit):
    for kind, decision, details in (
        ("call", "confirm", {"arguments": {"path": "/srv/a\ud800"}, "effect": "destructive"}),
        ("answer", "approved", {"by": "bea", "channel": "terminal", "question": QUESTION}),
        ("novel", "", {"extra": [1]}),
        ("outcome", "ok", {"ms": 3}),
    ):
        await audit.record(Event(kind, decision, "files", "delete", "ann", "abc123", details))
    await audit.record(Event("call", "deny", "@web", "=1+1", "a;-2", "abd456"))


def test_listing_and_filters(deletion):
    def kinds(*filters):
        return [record["kind"] for record in gatepost_json("log", *filters)]

    assert kinds("--server", "files", "--caller", "ann", "--tool", "delete", "--limit", 2) == ["novel", "outcome"]
    assert kinds("--decision", "Approved", "--since", "2023-11-01", "--until", "2h") == ["answer"]
    assert kinds("--since", "2h") == []
    assert "by: bea" in gatepost("log").stdout
    assert "is not a time" in gatepost("log", "--since", "01/02/2024", status=2).stderr
    assert "after `export`" in gatepost("log", "--server", "files", "export", status=2).stderr


def test_times():
    assert parse_time("1970-01-01t01:00z") == parse_time("1970-01-01 02:00+01:00") == 3600
    assert parse_time("30m") - parse_time("1.5H") == pytest.approx(3600, abs=30)


def test_show_says_who_approved_and_what_they_saw(deletion):
    shown = gatepost("log", "show", "abc").stdout
    assert "by: bea" in shown and "extra:" in shown and "abd456" not in shown
    assert "    | Delete /srv/a?\n    | #9 answer approved<U+001B>[2J<U+202E>\n" in shown
    assert gatepost_json("log", "show", 1)[1]["details"]["question"] == QUESTION
    assert "Several calls" in gatepost("log", "show", "ab", status=2).stderr
    assert "no call or record" in gatepost("log", "show", "9" * 30, status=2).stderr


async def test_follow(deletion, audit):
    command = [GATEPOST, "log", "--follow", "--json", "--decision", "deny"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as follower:  # noqa: ASYNC220
        try:
            assert json.loads(follower.stdout.readline())["call_id"] == "abd456"
            await audit.record(Event("outcome", "ok"))
            await audit.record(Event("call", "deny", call_id="new"))
            assert json.loads(follower.stdout.readline())["call_id"] == "new"
        finally:
            follower.kill()


async def test_an_export_verifies_by_the_documented_format_alone(deletion, reads, home):
    await reads(1200)
    previous, signatures = "0" * 64, 0
    texts = ("writer", "key_id", "call_id", "kind", "decision", "server", "tool", "caller", "previous", "details")
    for seq, record in enumerate(map(json.loads, gatepost("log", "export").stdout.splitlines()), 1):
        assert (record["seq"], record["previous"]) == (seq, previous)
        if record["kind"] == "checkpoint":
            signed = json.loads(record["details"])
            key = Ed25519PublicKey.from_public_bytes(
                bytes.fromhex((home / f"audit-{signed['key_id']}.pub").read_text())
            )
            fields = ("gatepost checkpoint", "1", str(seq - 1), previous, signed["time"], signed["writer"])
            key.verify(bytes.fromhex(signed["signature"]), "\0".join([*fields, signed["key_id"]]).encode())
            signatures += 1
        numbers = struct.pack(">qqd", seq, record["version"], record["time"])
        previous = hashlib.sha256(numbers + "\0".join(record[name] for name in texts).encode()).hexdigest()
        assert record["hash"] == previous
    assert (seq, signatures) == (1211, 6)


def test_csv_holds_no_formula(deletion):
    (row,) = csv.DictReader(io.StringIO(gatepost("log", "export", "--format", "csv", "--decision", "deny").stdout))
    assert (row["server"], row["tool"], row["caller"]) == ("'@web", "'=1+1", "a;'-2")


def test_checkpoint_and_verify(deletion, db, tmp_path):
    file = tmp_path / "kept.json"
    file.write_text(gatepost("log", "checkpoint").stdout, encoding="utf-8-sig", newline="\r\n")
    assert "9 records" in gatepost("log", "verify", "--checkpoint", file).stdout
    db.execute("DELETE FROM events WHERE seq > 7")
    assert "Record 8 was removed" in gatepost("log", "verify", "--checkpoint", file, status=1).stdout
    db.execute("UPDATE events SET details = REPLACE(details, 'bea', 'cy') WHERE kind <> 'checkpoint'")
    assert gatepost_json("log", "verify", status=1)["seq"] == 3
    assert gatepost("log", "checkpoint", status=1).stdout == ""
    file.write_text("{}")
    assert "not a checkpoint" in gatepost("log", "verify", "--checkpoint", file, status=2).stderr


@pytest.mark.sqlite_only
def test_a_write_lock_does_not_stop_a_reader(deletion, db):
    db.execute("BEGIN IMMEDIATE")
    assert gatepost_json("log", "verify")["records"] == 9


@pytest.mark.sqlite_only
def test_a_locked_store_is_named(store, db):
    store.close()
    db.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; DELETE FROM revisions")
    assert "is locked" in gatepost("log", "verify", status=2).stderr


@pytest.mark.parametrize("content", [b"", b"not a database" * 500], ids=["empty", "garbage"])
@pytest.mark.sqlite_only
def test_a_corrupt_store_is_not_an_empty_log(home, content):
    (home / "gatepost.db").write_bytes(content)
    assert "is corrupt" in gatepost("log", "verify", status=2).stderr
    assert (home / "gatepost.db").read_bytes() == content


async def test_by_token_rows_and_first_pins(deletion, audit):
    await audit.record(Event("call", "allow", details={"arguments": {"by": "bea"}}))
    await audit.record(Event("token", "created", details={"name": "ci", "role": "approver", "by": "beatrix"}))
    for server in ("one", "one", "one", "two"):
        await audit.record(Event("pin", "pinned", server, "read"))
    assert [record["kind"] for record in gatepost_json("log", "--by", "bea")] == ["answer"]
    table = gatepost("log").stdout
    assert "name: ci, role: approver" in table and "Gaps in Seq" in table
    assert table.count("pinned") == 2 and "3 definitions" in table
    assert len(gatepost_json("log", "--kind", "pin")) == 4
