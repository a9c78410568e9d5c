import msgspec
import pytest

from gateway.audit import AuditLog, Event
from gateway.audit.record import COLUMNS, GENESIS, Record
from gateway.audit.verify import verify
from gateway.store.sqlite import SqliteStore


@pytest.fixture(autouse=True)
async def chain(audit, reads):
    """Ten records, of which 2 and 10 are checkpoints."""
    await reads(8)
    await audit.close()


def rehash(db, through=None):
    """Renumber the records and recompute their hashes, as a forger would."""
    records = [Record(*row) for row in db.execute(f"SELECT {COLUMNS} FROM events ORDER BY seq")]
    db.execute("DELETE FROM events")
    previous = GENESIS
    for seq, record in enumerate(records, 1):
        if through is None or seq <= through:
            record.seq, record.previous = seq, previous
            record.hash = previous = record.computed_hash()
        row = msgspec.structs.astuple(record)
        db.execute(f"INSERT INTO events VALUES ({','.join('?' * len(row))})", row)


async def test_every_column_is_covered(store, home, db):
    for column in [column[0] for column in db.execute("SELECT * FROM events").description][1:]:
        (value,) = db.execute(f"SELECT {column} FROM events WHERE seq = 5").fetchone()
        wrong_types = [str(value).encode()] if isinstance(store, SqliteStore) else []
        for forged in (value + ("x" if isinstance(value, str) else 1), *wrong_types):
            db.execute(f"UPDATE events SET {column} = ? WHERE seq = 5", (forged,))
            assert (await verify(store, home)).seq == 5, column
        db.execute(f"UPDATE events SET {column} = ? WHERE seq = 5", (value,))
    assert (await verify(store, home)).ok


@pytest.mark.parametrize(
    ("sql", "seq", "word"),
    [
        ("DELETE FROM events WHERE seq = 5", 5, "removed"),
        ("DELETE FROM events WHERE seq < 4", 1, "removed"),
        ("DELETE FROM events WHERE seq > 1", 1, "checkpoint due at 2"),
        ("UPDATE events SET seq = 0 WHERE seq = 5", 0, "added"),
        (
            "UPDATE events SET seq = -seq WHERE seq IN (4, 7); UPDATE events SET seq = 11 + seq WHERE seq < 0",
            4,
            "moved",
        ),
        pytest.param(
            "UPDATE events SET tool = CAST(x'ff' AS TEXT) WHERE seq = 5",
            5,
            "cannot be read",
            marks=pytest.mark.sqlite_only,
        ),
        ("DROP TABLE events", 1, "cannot be read"),
    ],
)
async def test_the_first_broken_record_is_named(store, home, db, sql, seq, word):
    db.executescript(sql)
    verdict = await verify(store, home)
    assert verdict.seq == seq and word in verdict.problem


@pytest.mark.parametrize(
    ("sql", "through", "seq", "word"),
    [
        ("UPDATE events SET tool = 'x' WHERE seq = 5", 5, 5, "recomputed"),
        ("UPDATE events SET tool = 'x' WHERE seq = 5", None, 3, "signed other contents"),
        ("DELETE FROM events WHERE seq = 5", None, 3, "signed other contents"),
        ("DELETE FROM events WHERE kind = 'checkpoint'", None, 1, "was removed"),
        ("UPDATE events SET time = time + 1 WHERE seq = 10", None, 10, "differs"),
        ("UPDATE events SET details = '[]' WHERE seq = 10", None, 3, "malformed"),
        ("UPDATE events SET details = REPLACE(details, '2023-', '2024-') WHERE seq = 10", None, 3, "false signature"),
    ],
)
async def test_recomputed_hashes_do_not_help(store, home, db, sql, through, seq, word):
    db.execute(sql)
    rehash(db, through)
    verdict = await verify(store, home)
    assert verdict.seq == seq and word in verdict.problem


async def test_a_forgers_own_key_is_unknown(store, home, forger):
    assert "unknown key" in (await verify(store, home, forger.sign(0, GENESIS))).problem
    await forger.record(Event("answer", "approved"))
    verdict = await verify(store, home)
    assert verdict.seq == 11 and "unknown key" in verdict.problem


async def test_an_outside_checkpoint_finds_a_cut_and_a_regrown_tail(store, home, audit, reads, db):
    outside = audit.sign(10, (await verify(store, home)).head)
    db.execute("DELETE FROM events WHERE seq > 6")
    assert (await verify(store, home)).ok
    assert (await verify(store, home, outside)).seq == 7
    await reads(9)
    assert "rewritten" in (await verify(store, home, outside)).problem


async def test_the_index_cannot_hide_records(store, home, reads, db):
    await reads(1000)
    db.execute("UPDATE event_blocks SET terms = REPLACE(terms, 'c5x', 'gone')")
    assert "search index" in (await verify(store, home)).problem
    db.execute("DELETE FROM event_blocks")
    assert (await verify(store, home)).ok


async def test_a_later_true_signature_does_not_excuse_a_false_one(store, home, audit, db, forger):
    await forger.record(Event("answer", "approved"))
    ((true_id,), (false_id,)) = db.execute("SELECT key_id FROM events WHERE seq IN (10, 11) ORDER BY seq")
    db.execute("UPDATE events SET key_id = ?, details = REPLACE(details, ?, ?)", (true_id, false_id, true_id))
    rehash(db)
    await audit.record(Event("pin"))
    verdict = await verify(store, home)
    assert verdict.seq == 11 and "false signature" in verdict.problem


async def test_a_stripped_checkpoint_is_not_signed_again(store, home, audit, db):
    await audit.record(Event("answer", "approved"))
    db.execute("DELETE FROM events WHERE seq = 12")
    await audit.close()
    assert (await verify(store, home)).seq == 11


@pytest.mark.parametrize("renumbered", [False, True])
@pytest.mark.parametrize("lost", ["ours", "theirs"])
async def test_losing_all_of_one_writers_records_is_noticed(store, home, audit, db, monkeypatch, lost, renumbered):
    monkeypatch.setattr("socket.gethostname", lambda: "replica")
    other = AuditLog(store, home)
    for writer in (other, audit, other, audit):
        await writer.record(Event("call", "deny"))
    assert (await verify(store, home)).ok
    seq = 1 if lost == "ours" else 11
    db.execute("DELETE FROM events WHERE writer = (SELECT writer FROM events WHERE seq = ?)", (seq,))
    if renumbered:
        rehash(db)
    verdict = await verify(store, home)
    assert not verdict.ok and (lost == "ours" or verdict.seq == 11)
