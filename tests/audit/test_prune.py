import asyncio
import sys

import msgspec
import pytest

from gateway.audit import AuditLog, Event
from gateway.audit.cursor import head
from gateway.audit.export import export
from gateway.audit.prune import prune
from gateway.audit.query import Filter, search_briefly
from gateway.audit.verify import verify
from gateway.errors import GatepostError
from tests.support.terminal import answer_at_terminal, gatepost, gatepost_json


async def test_pruning_while_a_gateway_writes(store, home, audit, reads, db, monkeypatch):
    monkeypatch.setattr("gateway.audit.prune.STEP", 400)
    await reads(2500)
    await asyncio.gather(prune(store, AuditLog(store, home), 1500, "ann"), *(reads(200) for _ in range(3)))
    verdict = await verify(store, home)
    assert verdict.ok and verdict.pruned and verdict.after == 1500
    assert [*db.execute("SELECT last_seq FROM event_blocks")] == [(3000,)]
    found, more = search_briefly(db, Filter(call_id="c1600x"), limit=5, seconds=9)
    assert (len(found), more) == (1, None)
    db.execute("DELETE FROM events WHERE seq < 1510")
    assert (await verify(store, home)).seq == 1501


@pytest.mark.parametrize("forgery", ["checkpoint", "other key"])
async def test_a_forged_anchor_fails_even_under_a_true_checkpoint(store, home, audit, reads, db, forger, forgery):
    await reads(3)
    cut = await store.read(head)
    anchor = audit.sign(*cut) if forgery == "checkpoint" else forger.anchor(*cut)
    await audit.record(Event("prune", details=msgspec.structs.asdict(anchor)))
    db.execute("DELETE FROM events WHERE seq <= ?", (cut.seq,))
    assert "its anchor" in (await verify(store, home)).problem


async def test_checkpoints_and_cursors_from_before_the_anchor(store, home, audit, reads):
    await reads(3)
    old = await store.read(head)
    await reads(700)
    edge = await store.read(head)
    running = export(store, Filter(), "jsonl")
    await anext(running)
    await prune(store, audit, edge.seq, "ann")
    with pytest.raises(GatepostError, match="pruned during"):
        await anext(running)
    assert (await verify(store, home, audit.sign(*edge))).ok
    assert "rewritten" in (await verify(store, home, audit.sign(edge.seq, old.hash))).problem
    assert await store.read(edge.locate) == edge.seq
    with pytest.raises(GatepostError, match="record 4 was pruned"):
        await verify(store, home, audit.sign(*old))
    with pytest.raises(GatepostError, match="Records 5 to 704 were pruned"):
        await store.read(old.locate)


async def test_the_command(audit, reads, db, monkeypatch):
    await reads(3)
    monkeypatch.setattr("gateway.audit.log._now", lambda: 1_750_000_000.0)
    await audit.record(Event("call", "deny", "files", "rm"))
    assert "--yes" in gatepost("log", "prune", "--keep", "1d", status=2).stderr
    assert "Nothing was deleted" in answer_at_terminal("log", "prune", "--keep", "1d", answers="n")
    assert "records 1 to 4" in gatepost("log", "prune", "--before", "2024-01-01", "--yes").stdout
    assert [record["kind"] for record in gatepost_json("log")] == ["call", "prune"]
    assert "files" in gatepost("stats", "--since", "2020-01-01").stdout
    assert "starts at record 5" in gatepost("log", "verify").stdout
    assert '"seq": 8' in gatepost("log", "checkpoint").stdout
    db.execute("UPDATE events SET tool = 'ls' WHERE seq = 5")
    assert "Nothing was deleted" in gatepost("log", "prune", "--keep", "1d", "--yes", status=1).stderr
    assert db.execute("SELECT COUNT(*) FROM events").fetchone() == (4,)


async def test_what_a_cursor_file_has_not_passed_is_kept(reads, tmp_path):
    def pruned():
        return gatepost("log", "prune", "--keep", "1d", "--yes").stdout

    if sys.platform != "win32":
        (tmp_path / "given-up").symlink_to(tmp_path / "elsewhere")
    for name in ("siem", "given-up"):
        await reads(3)
        gatepost("log", "export", "--format", "ocsf", "--cursor-file", tmp_path / name)
    await reads(3)
    assert f"Records after 4 are kept, since the cursor in {tmp_path / 'siem'}" in pruned()
    assert '"seq":5,' in gatepost("log", "export", "--cursor-file", tmp_path / "siem").stdout
    assert "Deleted records 5 to 7" in pruned()
    assert "Deleted" not in pruned()
    (tmp_path / "given-up").resolve().unlink()
    assert "Deleted records 8 to 10" in pruned()
