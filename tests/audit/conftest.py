import os
import sqlite3
from contextlib import closing

import psycopg
import pytest

from gateway.audit import AuditLog, Event
from gateway.audit.keys import create_keys


@pytest.fixture
def audit(store, home, monkeypatch):
    """A log whose clock stands still, so that no checkpoint falls due by age and record numbers are known."""
    monkeypatch.setattr("gateway.audit.log._now", lambda: 1_700_000_000.25)
    return AuditLog(store, home)


@pytest.fixture
def forger(store, tmp_path):
    """A writer with keys of its own, which skips the check that they are the store's."""
    create_keys(tmp_path)
    return AuditLog(store, tmp_path, claimed=True)


class PostgresTamperer(psycopg.Connection):
    def execute(self, sql, parameters=None):
        return super().execute(sql.replace("?", "%s"), parameters)

    executescript = execute


@pytest.fixture
def db(store, home):
    """A connection of its own to the store's database, as an intruder would have."""
    if url := os.environ.get("GATEPOST_STORE"):
        connection = PostgresTamperer.connect(url, autocommit=True)
    else:
        connection = sqlite3.connect(home / "gatepost.db", isolation_level=None)
    with closing(connection):
        yield connection


@pytest.fixture
def reads(store, audit):
    async def write(count):
        events = [Event("call", "allow", "files", "read", "ann", f"c{n}x", {"effect": "read"}) for n in range(count)]
        await store.write(lambda tx: audit.append(tx, *events))

    return write
