"""Filesystems and database settings that differ from the usual ones."""

import errno
import os
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

from gateway.home import secret
from gateway.store import StoreError, announce, open_postgres
from gateway.store.sqlite import KEPT_WAL_BYTES, WRITES_A_LOOK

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
    for _ in range(WRITES_A_LOOK):
        await store.write(lambda tx: tx.execute("INSERT INTO burst VALUES (1)"), durable=True)
    assert wal.stat().st_size <= KEPT_WAL_BYTES


async def test_nobody_can_write_during_a_checkpoint(home, store):
    """SQLite before 3.51.3 can lose such a write."""
    refusals = []

    def write_meanwhile(statement):
        if "wal_checkpoint" in statement:
            with closing(sqlite3.connect(home / "gatepost.db", timeout=0)) as other:
                try:
                    other.execute("BEGIN IMMEDIATE")
                except sqlite3.OperationalError as error:
                    refusals.append(error.sqlite_errorcode)

    await store.write(lambda tx: tx.set_trace_callback(write_meanwhile))
    await store.write(lambda tx: tx.execute(f"CREATE TABLE burst AS SELECT zeroblob({2 * KEPT_WAL_BYTES}) AS b"))
    assert (home / "gatepost.db").stat().st_size < KEPT_WAL_BYTES
    for _ in range(WRITES_A_LOOK):
        await store.write(lambda tx: announce(tx, "topic"))
    assert refusals == [sqlite3.SQLITE_BUSY]
    assert (home / "gatepost.db").stat().st_size > KEPT_WAL_BYTES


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


async def test_times_keep_every_digit_whatever_the_database_prints(postgres):
    """The log's hashes cover them."""
    with closing(open_postgres(postgres.new_store() + "%20-cextra_float_digits%3D0")) as store:
        query = "SELECT 1798890338.123456::float8"
        assert await store.read(first_value(query)) == 1798890338.123456
        assert await store.browse(first_value(query)) == 1798890338.123456
        assert await store.browse(lambda tx: list(tx.execute(query))) == [(1798890338.123456,)]


@pytest.mark.parametrize(("default", "used"), [("off", "on"), ("remote_apply", "remote_apply")])
async def test_a_commit_waits_for_the_disk_whatever_the_default(postgres, default, used):
    with closing(open_postgres(postgres.new_store() + f"%20-csynchronous_commit%3D{default}")) as store:
        assert await store.write(first_value("SHOW synchronous_commit")) == used


async def test_a_connection_that_turned_read_only_is_replaced(postgres):
    """As after a failover, where the old primary stays up."""
    with closing(open_postgres(postgres.new_store())) as store:
        await store.write(lambda tx: tx.execute("SET default_transaction_read_only = on"))
        await store.write(lambda tx: announce(tx, "topic"))
        assert await store.revision("topic") == 1


async def test_of_several_hosts_only_a_writable_one_is_used(postgres):
    host = f"127.0.0.1:{postgres.port}"
    url = postgres.new_store()
    open_postgres(url).close()
    read_only = url + "%20-cdefault_transaction_read_only%3Don"
    open_postgres(read_only).close()
    with pytest.raises(StoreError, match="read-only"):
        open_postgres(read_only.replace(host, f"{host},{host}"))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows moves no open file")
async def test_browsing_puts_no_empty_file_in_a_moved_stores_place(home, store):
    (home / "gatepost.db").rename(home / "moved.db")
    with pytest.raises(StoreError, match="moved"):
        await store.browse(first_value("SELECT count(*) FROM events"))
    assert not (home / "gatepost.db").exists()
