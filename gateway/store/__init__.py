"""Storage. Callers write portable SQL in plain functions; a driver decides where and when those run."""

import os
from pathlib import Path

from gateway.store.base import Store, StoreError, Transaction, announce
from gateway.store.sqlite import SqliteStore

__all__ = ["Store", "StoreError", "Transaction", "announce", "open_postgres", "open_store"]


def open_store(home: Path) -> Store:
    """The one that `GATEPOST_STORE` names, or else the SQLite file in the state folder."""
    url = os.environ.get("GATEPOST_STORE", "").strip()
    return open_postgres(url) if url else SqliteStore(home / "gatepost.db")


def open_postgres(url: str) -> Store:
    if not url.startswith(("postgresql://", "postgres://")):
        raise StoreError("GATEPOST_STORE must start with postgresql://. Leave it unset for SQLite.")
    try:
        from gateway.store.postgres import PostgresStore
    except ImportError as error:
        raise StoreError(
            "PostgreSQL needs the extra `postgres`: in a clone, `uv tool install '.[postgres]'`."
        ) from error
    return PostgresStore(url)
