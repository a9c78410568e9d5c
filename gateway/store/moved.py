"""Closing a SQLite file for good. Triggers do it, since they also bind the processes that have it open."""

from collections.abc import Iterable

from gateway.store.base import Store, StoreError, Transaction
from gateway.store.sqlite import SqliteStore

_MOVED = "it was moved to PostgreSQL. Set GATEPOST_STORE to that database, then restart Gatepost"


def mark_moved(tx: Transaction, tables: Iterable[str]) -> None:
    for table in tables:
        for change in ("insert", "update", "delete"):
            tx.execute(
                f"CREATE TRIGGER moved_{table}_{change} BEFORE {change} ON {table}"
                f" BEGIN SELECT RAISE(ABORT, '{_MOVED}'); END"
            )


async def refuse_if_moved(store: Store) -> None:
    query = "SELECT 1 FROM sqlite_master WHERE name = 'moved_events_insert'"
    if isinstance(store, SqliteStore) and await store.read(lambda tx: tx.execute(query).fetchone()):
        raise StoreError(f"The store {store.path} is closed: {_MOVED}.")
