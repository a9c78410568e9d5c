import shutil
import sqlite3
from contextlib import closing

import pytest

from gateway.audit import Event
from gateway.cli.state import open_state
from gateway.errors import GatepostError
from gateway.home import shared_variables
from gateway.store import open_postgres, open_store
from gateway.store.copying import tables
from tests.support.terminal import gatepost, gatepost_json
from tests.support.wire import text_of

pytestmark = pytest.mark.sqlite_only  # these choose their own stores


async def log_one():
    async with open_state() as state:
        await state.audit.record(Event("call", "deny", details={"text": "a\tb\\N\n\u00e9"}))


def contents(store):
    def rows(tx):
        return {name: sorted(tx.execute(f"SELECT * FROM {name}")) for name in tables() if name != "key_fingerprints"}

    with closing(store):
        return store.at_length(rows, writing=False)


async def test_a_move_keeps_every_row_and_stops_old_writers(home, postgres, tmp_path, monkeypatch):
    url = postgres.new_store()
    async with open_state() as running:
        await running.audit.record(Event("call", "deny", details={"text": "a\tb\\N\n"}))
        await running.store.write(lambda tx: tx.execute("INSERT INTO rate_uses VALUES ('c', 0.1, 5000000000)"))
        gatepost("store", "move", "--to", url)
        with pytest.raises(GatepostError, match="moved to PostgreSQL"):
            await running.audit.record(Event("call", "deny"))
    with pytest.raises(GatepostError, match="is closed"):
        await log_one()
    before = contents(open_store(home))
    assert contents(open_postgres(url)) == before

    monkeypatch.setenv("GATEPOST_STORE", url)
    gatepost("store", "backup", tmp_path / "b.db")
    monkeypatch.setenv("GATEPOST_STORE", postgres.new_store())
    gatepost("store", "restore", tmp_path / "b.db")
    assert contents(open_store(home)) == before

    monkeypatch.delenv("GATEPOST_STORE")
    monkeypatch.setenv("GATEPOST_HOME", str(tmp_path / "other"))
    assert "not empty" in gatepost("store", "move", url, status=2).stderr
    await log_one()


async def test_backup_and_restore_lose_nothing_unasked(home, tmp_path):
    file = tmp_path / "b.db"
    await log_one()
    saved = contents(open_store(home))
    assert "keys are not in it" in gatepost("store", "backup", file).stdout
    assert file.stat().st_mode & 0o077 == 0
    assert "--force" in gatepost("store", "backup", file, status=2).stderr
    await log_one()
    later = contents(open_store(home))
    assert "not empty" in gatepost("store", "restore", file, status=2).stderr
    assert "--yes" in gatepost("store", "restore", file, "--replace", status=2).stderr
    with closing(sqlite3.connect(shutil.copy(file, tmp_path / "bad.db"))) as bad, bad:
        bad.execute("UPDATE events SET decision = 'allow' WHERE seq = 1")
    assert "Record 1" in gatepost("store", "restore", tmp_path / "bad.db", "--replace", "--yes", status=1).stderr
    assert contents(open_store(home)) == later
    gatepost("store", "restore", file, "--replace", "--yes")
    assert contents(open_store(home)) == saved


async def test_other_keys_are_refused_and_none_are_made(postgres, tmp_path, monkeypatch):
    monkeypatch.setenv("GATEPOST_STORE", postgres.new_store())
    await log_one()
    monkeypatch.setenv("GATEPOST_HOME", str(tmp_path))
    with pytest.raises(GatepostError, match="Set GATEPOST_KEYS"):
        await log_one()
    assert len(gatepost_json("log")) == 1
    assert not list(tmp_path.glob("*.key"))
    gatepost("keys", "create")
    with pytest.raises(GatepostError, match="Set GATEPOST_KEYS"):
        await log_one()
    gatepost("keys", "adopt", "--yes")
    await log_one()


async def test_a_running_process_follows_a_rotation(home, tmp_path, monkeypatch):
    monkeypatch.setenv("GATEPOST_KEYS", str(tmp_path))
    with pytest.raises(GatepostError, match="keys create"):
        await log_one()
    gatepost("keys", "create")
    async with open_state() as running:
        await running.audit.record(Event("call", "deny"))
        gatepost("keys", "rotate")
        await running.audit.record(Event("call", "deny"))
    first, *_, last = sorted(contents(open_store(home))["events"])
    assert first[4] != last[4] == gatepost_json("keys", "list")[0]["fingerprint"]
    assert gatepost_json("log", "verify")["ok"]
    assert not list(home.glob("*.key"))


def test_entries_get_the_store_without_its_password(home, monkeypatch):
    monkeypatch.setenv("GATEPOST_STORE", "postgresql://me:p?w#d@db/gp?password=x&sslmode=require&sslpassword=y")
    assert shared_variables(home) == {"GATEPOST_STORE": "postgresql://me@db/gp?sslmode=require"}


def test_a_gateway_guards_its_read_only_keys(wrap, server, tmp_path, monkeypatch):
    folder = tmp_path / "mounted"
    gatepost("keys", "create", folder)
    folder.chmod(0o500)
    monkeypatch.setenv("GATEPOST_KEYS", str(folder))
    client = wrap(server)
    assert "state folder" in text_of(client.call(client.tool_names()[0], {"path": str(folder / "oauth.key")}))
    folder.chmod(0o700)
