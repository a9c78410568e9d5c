"""The SQLite driver. Quick work runs on the event loop, which never waits for another process's lock."""

import asyncio
import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from gateway.home import create_once
from gateway.store.base import Store, StoreError, T, Transaction
from gateway.store.schema import MIGRATIONS, create, migrate

LOCK_PATIENCE = 5.0
# Past this size the write-ahead log is copied into the database, and then cut back to it.
KEPT_WAL_BYTES = 4 << 20
WRITES_A_LOOK = 16


class SqliteStore(Store):
    def __init__(self, path: Path) -> None:
        self.path = path
        self._durable = False
        self._writes = 0
        try:
            if Path(f"{path}-wal").exists() and not path.exists():
                raise self._damaged("it is missing, but its write-ahead log is there")
            create_once(path, _initialise)
            self._connection = _connect(path)
            self._file = os.stat(path)
            self._upgrade()
            self._connection.execute("PRAGMA synchronous = NORMAL")
            self._connection.execute(f"PRAGMA journal_size_limit = {KEPT_WAL_BYTES}")
            self._connection.execute("PRAGMA busy_timeout = 0")
        except (sqlite3.Error, OSError) as error:
            raise self._explain(error) from error

    def _upgrade(self) -> None:
        (version,) = self._connection.execute("PRAGMA user_version").fetchone()
        if version == 0:
            # A new store appears with its schema in place, so this one has lost its contents.
            raise self._damaged("it is empty or not Gatepost's")
        if version > len(MIGRATIONS):
            raise StoreError(f"The store {self.path} was written by a newer Gatepost. Upgrade this one.")
        if version < len(MIGRATIONS):
            migrate(self._connection)

    async def read(self, work: Callable[[Transaction], T]) -> T:
        return await self._when_unlocked(lambda: work(self._connection))

    async def browse(self, work: Callable[[Transaction], T]) -> T:
        return await asyncio.to_thread(self.at_length, work, writing=False)

    def at_length(self, work: Callable[[Transaction], T], *, writing: bool) -> T:
        self._require_same_file()
        try:
            with closing(_connect(self.path)) as connection, connection:
                connection.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
                return work(connection)
        except sqlite3.Error as error:
            raise self._explain(error) from error

    async def write(self, work: Callable[[Transaction], T], *, durable: bool = False) -> T:
        connection = self._connection

        def commit() -> T:
            if self._writes % WRITES_A_LOOK == 1:
                self._checkpoint_if_due()
            if durable != self._durable:
                connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                connection.execute(f"PRAGMA fullfsync = {durable:d}")  # macOS's fsync stops at the drive's cache
                self._durable = durable
            connection.execute("BEGIN IMMEDIATE")
            with connection:
                return work(connection)

        self._require_same_file()
        self._writes += 1
        return await self._when_unlocked(commit)

    def _checkpoint_if_due(self) -> None:
        """Under the write lock, unlike SQLite's own: before 3.51.3 one that races a write can lose commits."""
        with suppress(OSError):
            if os.stat(f"{self.path}-wal").st_size > KEPT_WAL_BYTES:
                with closing(sqlite3.connect(self.path, timeout=0, isolation_level=None)) as lock:
                    lock.execute("BEGIN IMMEDIATE")
                    with suppress(sqlite3.OperationalError):  # on a full disk, the log may still have room
                        self._connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def _require_same_file(self) -> None:
        """SQLite would go on writing to a deleted file, where no auditor finds the records."""
        with suppress(OSError):
            if os.path.samestat(self._file, os.stat(self.path)):
                return
        raise StoreError(f"The store {self.path} was moved, replaced or deleted while in use. Restart Gatepost.")

    async def _when_unlocked(self, attempt: Callable[[], T]) -> T:
        started = 0.0
        while True:
            try:
                return attempt()
            except sqlite3.Error as error:
                started = started or time.monotonic()
                waited = time.monotonic() - started
                if _code(error) != sqlite3.SQLITE_BUSY or waited > LOCK_PATIENCE:
                    raise self._explain(error) from error
            # Most locks last microseconds, which is less than the loop's timers can wait.
            await asyncio.sleep(0 if waited < 0.0005 else min(0.001 + waited / 50, 0.02))

    def close(self) -> None:
        self._connection.close()

    def _explain(self, error: Exception) -> StoreError:
        match _code(error):
            case sqlite3.SQLITE_BUSY:
                return StoreError(f"The store {self.path} is locked by another program. Close that, then try again.")
            case sqlite3.SQLITE_CONSTRAINT:
                return StoreError(f"The store {self.path} refused a write: {error}.")
            case sqlite3.SQLITE_FULL:
                return StoreError(f"The store {self.path} cannot grow: its disk is full. Free some space.")
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
                return self._damaged(str(error))
        return StoreError(f"The store {self.path} failed: {error}. Check its disk's free space and its permissions.")

    def _damaged(self, cause: str) -> StoreError:
        return StoreError(
            f"The store {self.path} is corrupt: {cause}. Restore it from a backup,"
            f" or move {self.path.name}* away to start again without pins or log."
        )


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=LOCK_PATIENCE, isolation_level=None)
    connection.execute("PRAGMA wal_autocheckpoint = 0")
    connection.execute("PRAGMA checkpoint_fullfsync = 1")  # on macOS, or a synced commit could be lost in the move
    return connection


def _initialise(path: Path) -> None:
    with closing(_connect(path)) as connection:
        create(connection)
        connection.execute("PRAGMA journal_mode = WAL")
