"""Storage. Callers write portable SQL in plain functions; a driver decides where and when those run."""

from pathlib import Path

from gateway.store.base import Store, StoreError, Transaction, announce
from gateway.store.sqlite import SqliteStore

__all__ = ["Store", "StoreError", "Transaction", "announce", "open_store"]


def open_store(home: Path) -> Store:
    return SqliteStore(home / "gatepost.db")
