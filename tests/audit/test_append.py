import subprocess
import sys

import pytest

from gateway.audit import AuditLog, Event
from gateway.audit.keys import rotate
from gateway.audit.query import Filter, search, story
from gateway.audit.verify import verify
from gateway.errors import GatepostError

WRITER = """
import asyncio, sys
from gateway.audit import Event
from gateway.cli.state import open_state

async def main():
    async with open_state() as state:
        for n in range(600):
            await state.audit.record(Event("outcome", "ok", call_id=f"{sys.argv[1]}-{n}"))

asyncio.run(main())
"""


def checkpoints(db):
    return [seq for (seq,) in db.execute("SELECT seq FROM events WHERE kind = 'checkpoint' ORDER BY seq")]


async def test_processes_share_one_chain_and_one_key(store, home, db):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, str(n)]) for n in range(4)]  # noqa: ASYNC220
    assert [writer.wait(60) for writer in writers] == [0] * 4
    verdict = await verify(store, home)
    assert verdict.ok and verdict.signed_through == verdict.records
    counts = "SELECT COUNT(DISTINCT call_id), COUNT(DISTINCT writer), COUNT(DISTINCT key_id) FROM events"
    assert db.execute(f"{counts} WHERE kind = 'outcome'").fetchone() == (2400, 4, 1)


async def test_a_rollback_leaves_no_trace(store, home, audit):
    def fail(tx):
        audit.append(tx, Event("pin"))
        raise KeyError

    with pytest.raises(KeyError):
        await store.write(fail)
    await audit.record(Event("grant"))
    assert await store.read(lambda tx: tx.execute("SELECT kind FROM events WHERE seq = 1").fetchone()) == ("grant",)
    assert (await verify(store, home)).ok


async def test_when_checkpoints_are_signed(audit, reads, db, monkeypatch):
    await reads(1000)
    assert checkpoints(db) == [2, 1001]
    await audit.record(Event("call", "allow", details={"effect": "write", "arguments": {"effect": "read"}}))
    await audit.record(Event("outcome", "ok"))
    monkeypatch.setattr("gateway.audit.log._now", lambda: 1_700_000_060.0)
    await reads(2)
    await audit.close()
    await audit.close()
    assert checkpoints(db) == [2, 1001, 1004, 1007, 1009]


@pytest.mark.sqlite_only
async def test_close_gives_up_on_a_locked_store(audit, reads, db):
    await reads(2)
    db.execute("BEGIN IMMEDIATE")
    await audit.close()
    assert checkpoints(db) == [2]


@pytest.mark.parametrize("name", ["a\ud800", "a\0b", "a\n4b", "100%_!", "工具", "x" * 5000], ids=range(6))
async def test_any_name_is_stored_and_found(store, home, audit, reads, name):
    await audit.record(Event("call", "allow", name, name, name, "id", {"effect": "read", name: name}))
    await reads(1000)
    (found,) = await store.browse(lambda tx: search(tx, Filter(server=name, tool=name, caller=name), limit=9))
    assert found.parsed_details()[name] == name
    assert (await verify(store, home)).ok


async def test_search_agrees_with_a_full_scan(store, audit, reads, db):
    for count in (997, 0, 2500, 1200):
        await reads(count)
        await audit.record(Event("outcome", "lost", call_id="long"))
    expected = [seq for (seq,) in db.execute("SELECT seq FROM events WHERE decision = 'lost' ORDER BY seq")]
    assert expected[:2] == [999, 1000]
    assert [record.seq for record in story(db, "lo")] == expected
    assert [r.seq for r in search(db, Filter(decision="lost"), limit=2, before=expected[3])] == expected[2:0:-1]
    assert search(db, Filter(since=1_700_000_001), limit=1) == search(db, Filter(until=1_700_000_000.25), limit=1) == []
    assert search(db, Filter(since=1_700_000_000.25), limit=1, newest_first=False)[0].seq == 1


async def test_old_records_verify_after_a_rotation(store, home, audit, db):
    await audit.record(Event("pin"))
    rotate(home)
    await AuditLog(store, home).record(Event("pin"))
    assert db.execute("SELECT COUNT(DISTINCT key_id) FROM events").fetchone() == (2,)
    assert (await verify(store, home)).ok


async def test_keys_are_private_and_digests_depend_on_them(store, home, audit, forger):
    await audit.record(Event("pin"))
    assert audit.digest(b"a") == AuditLog(store, home).digest(b"a") != forger.digest(b"a")
    assert audit.digest(b"a") != audit.digest(b"b")
    if sys.platform != "win32":
        assert {file.stat().st_mode & 0o777 for file in home.glob("*.key")} == {0o600}


async def test_a_damaged_key_refuses_the_append(home, audit):
    (home / "audit-signing.key").write_text("")
    with pytest.raises(GatepostError, match="is damaged"):
        await audit.record(Event("pin"))


def test_importing_the_log_leaves_cryptography_out():
    code = "import sys, gateway.audit; sys.exit('cryptography' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
