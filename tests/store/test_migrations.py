import sqlite3
from contextlib import closing

import pytest

from gateway.store import StoreError, open_store
from gateway.store.schema import MIGRATIONS

pytestmark = pytest.mark.sqlite_only

SCHEMA = "SELECT name FROM sqlite_master WHERE tbl_name != '_sqlite_migrations' ORDER BY name"


def older_store(folder, version):
    folder.mkdir()
    with closing(sqlite3.connect(folder / "gatepost.db")) as db:
        db.executescript("".join(file.read_text() for file in MIGRATIONS[:version]))
        db.executescript(f"INSERT INTO revisions VALUES ('kept', 7); PRAGMA user_version = {version}")
    return folder


@pytest.mark.parametrize("version", range(1, len(MIGRATIONS)))
async def test_every_older_store_is_upgraded_whole(tmp_path, version):
    with closing(open_store(older_store(tmp_path / "old", version))) as old, closing(open_store(tmp_path)) as new:
        assert await old.revision("kept") == 7
        tables = [await store.read(lambda tx: tx.execute(SCHEMA).fetchall()) for store in (old, new)]
        assert tables[0] == tables[1]


def test_newer_store_is_refused(tmp_path):
    with pytest.raises(StoreError, match="newer"):
        open_store(older_store(tmp_path / "new", len(MIGRATIONS) + 1))


@pytest.mark.parametrize("password", ["SEK/RET", "SEK@RET"])
def test_ambiguous_url_is_refused_without_quoting_it(tmp_path, monkeypatch, password):
    monkeypatch.setenv("GATEPOST_STORE", f"postgresql://user:{password}@127.0.0.1/store")
    with pytest.raises(StoreError, match="Percent-encode") as refusal:
        open_store(tmp_path)
    assert "RET" not in str(refusal.value)
