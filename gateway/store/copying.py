"""Copying a whole store into another, in one transaction and constant memory. These calls block."""

import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing
from typing import Any, cast

from gateway.store.base import Transaction
from gateway.store.schema import create


def tables() -> dict[str, list[str]]:
    """Each table's columns. They come from the migrations, so a new table is copied without a word here."""
    with closing(sqlite3.connect(":memory:")) as model:
        create(model)
        names = model.execute("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY rowid").fetchall()
        return {name: [row[1] for row in model.execute(f"PRAGMA table_info({name})")] for (name,) in names}


def copy_tables(source: Transaction, target: Transaction) -> dict[str, int]:
    """Make `target` hold just what `source` does, and count each table's rows."""
    schema, counts = tables(), {}
    for table in reversed(schema):
        target.execute(f"DELETE FROM {table}")
    for table, columns in schema.items():
        _load(target, table, columns, source.execute(f"SELECT {', '.join(columns)} FROM {table}"))
        (counts[table],) = target.execute(f"SELECT count(*) FROM {table}").fetchone()
    return counts


def _load(target: Transaction, table: str, columns: Sequence[str], rows: Iterable[Any]) -> None:
    into = f"{table} ({', '.join(columns)})"
    if isinstance(target, sqlite3.Connection):
        target.executemany(f"INSERT INTO {into} VALUES ({', '.join('?' * len(columns))})", rows)
        return
    with cast(Any, target).connection.cursor() as cursor, cursor.copy(f"COPY {into} FROM STDIN") as stream:
        for row in rows:
            stream.write_row(row)
