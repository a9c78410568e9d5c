"""Filesystems and database settings that differ from the usual ones."""

import errno
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

from gateway.home import secret
from gateway.store import open_postgres
from gateway.store.sqlite import KEPT_WAL_BYTES

pytestmark = pytest.mark.sqlite_only  # these choose their own stores


def first_value(sql):
    return lambda tx: tx.execute(sql).fetchone()[0]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows renames instead")
def test_racers_agree_on_one_key_without_hard_links(home, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    with ThreadPoolExecutor(8) as threads:
        assert len(set(threads.map(lambda _: secret(home, "one.key"), range(8)))) == 1
    assert os.listdir(home) == ["one.key"]


async def test_the_write_ahead_log_shrinks_after_a_burst(home, store):
    wal = home / "gatepost.db-wal"
    await store.write(lambda tx: tx.execute(f"CREATE TABLE burst AS SELECT zeroblob({KEPT_WAL_BYTES + 99_999}) AS b"))
    assert wal.stat().st_size > KEPT_WAL_BYTES
    await store.write(lambda tx: tx.execute("INSERT INTO burst VALUES (1)"), durable=True)
    assert wal.stat().st_size <= KEPT_WAL_BYTES


async def test_a_writer_sees_the_last_one_whatever_the_default_isolation(postgres):
    with closing(open_postgres(postgres.new_store() + "%20-cdefault_transaction_isolation%3Dserializable")) as store:
        assert await store.read(first_value("SHOW transaction_isolation")) == "serializable"
        assert await store.write(first_value("SHOW transaction_isolation")) == "read committed"


async def test_no_prepared_statement_is_left_for_a_pooler_to_lose(postgres):
    with closing(open_postgres(postgres.new_store())) as store:
        for _ in range(10):
            assert await store.write(first_value("SELECT count(*) FROM pg_prepared_statements")) == 0


async def test_text_stays_text_in_a_database_without_an_encoding(postgres):
    server = f"postgresql://gatepost@127.0.0.1:{postgres.port}"
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute("CREATE DATABASE plain ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0")
    with closing(open_postgres(f"{server}/plain")) as store:
        assert await store.read(first_value("SELECT 'é'::text")) == "é"
