"""The PostgreSQL driver. Work runs on threads, so a slow database delays only those who wait for it."""

import asyncio
import itertools
import math
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.numeric import NumericBinaryLoader

from gateway.store.base import Rows, Store, StoreError, T, Transaction
from gateway.store.schema import MIGRATIONS, statements

PATIENCE = 5
_DEADLINE = 2 * PATIENCE
_ROWS_A_FETCH = 5_000
_CONNECTION_DEFAULTS = {
    "application_name": "gatepost",
    "client_encoding": "UTF8",  # a SQL_ASCII database would otherwise give bytes for text
    "connect_timeout": PATIENCE,
    "tcp_user_timeout": _DEADLINE * 1000,
    "keepalives_idle": _DEADLINE,
}
# A stricter default isolation would take its snapshot before the lock, and so miss the last writer's rows.
# The last setting frees the lock of a replica that froze while holding it.
# A database may default to confirming a commit before it is on disk.
_WRITING = (
    f"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '{PATIENCE}s';"
    f" SET LOCAL idle_in_transaction_session_timeout = '{_DEADLINE}s';"
    " SELECT pg_advisory_xact_lock(hashtext('gatepost ' || current_schema())),"
    " CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END"
)
_BROWSING = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"


@lru_cache(maxsize=512)
def _dialect(sql: str) -> bytes:
    """SQLite's LIKE ignores case."""
    return sql.replace("%", "%%").replace("?", "%s").replace(" LIKE ", " ILIKE ").encode()


class _Number(NumericBinaryLoader):
    """`sum` of integers is a decimal here, and an integer in SQLite."""

    def load(self, data: Any) -> Any:
        number = super().load(data)
        return int(number) if number == number.to_integral_value() else float(number)


class _Statements:
    """Results are binary: as text, `extra_float_digits` may round the times that the log's hashes cover."""

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self.connection = connection

    def execute(self, sql: str, parameters: Sequence[Any] = (), /) -> Rows:
        return self.connection.execute(_dialect(sql), parameters, binary=True)


class _Snapshot(_Statements):
    def execute(self, sql: str, parameters: Sequence[Any] = (), /) -> Rows:
        return _LazyRows(self.connection, _dialect(sql), parameters)


class _LazyRows:
    """Iterating goes through a cursor on the server, so that a million rows take constant memory."""

    rowcount = -1
    _names = itertools.count()

    def __init__(self, connection: psycopg.Connection[Any], sql: bytes, parameters: Sequence[Any]) -> None:
        self._connection = connection
        self._query = (sql, parameters)

    def fetchone(self) -> Any:
        return self._connection.execute(*self._query, binary=True).fetchone()

    def fetchall(self) -> list[Any]:
        return self._connection.execute(*self._query, binary=True).fetchall()

    def __iter__(self) -> Iterator[Any]:
        with self._connection.cursor(f"rows{next(self._names)}", binary=True) as cursor:
            cursor.execute(*self._query)
            while rows := cursor.fetchmany(_ROWS_A_FETCH):
                yield from rows


class PostgresStore(Store):
    def __init__(self, url: str) -> None:
        try:
            given = conninfo_to_dict(url)
        except psycopg.Error:  # its text may quote the password
            raise StoreError(
                "GATEPOST_STORE is no valid URL. Write postgresql://USER:PASSWORD@HOST/DATABASE."
            ) from None
        ports = str(given.get("port") or "0").replace(",", "")
        if "@" in f"{given.get('host')}{given.get('dbname')}" or not ports.isdigit():
            # Pieces of the password have landed in other fields, which errors quote and the resolver would be sent.
            raise StoreError("GATEPOST_STORE is ambiguous. Percent-encode / and @ in its password, or use ~/.pgpass.")
        self._options: dict[str, Any] = _CONNECTION_DEFAULTS | given
        if "," in str(given.get("host")):  # libpq takes the first that answers, even a standby
            self._options.setdefault("target_session_attrs", "read-write")
        self._name = f"{given.get('dbname', '')} on {given.get('host', 'this machine')}"
        self._connections: dict[int, psycopg.Connection[Any]] = {}
        # For each thread at work, when its caller gives up.
        self._due: dict[int, float] = {}
        self._writer = ThreadPoolExecutor(1, "store-write")
        self._readers = ThreadPoolExecutor(2, "store-read")
        self._browsers = ThreadPoolExecutor(4, "store-browse")
        if self._readers.submit(self._attempt, None, _version).result() != len(MIGRATIONS):
            self._writer.submit(self._attempt, _WRITING, self._migrate).result()

    def _migrate(self, tx: Transaction) -> None:
        if (version := _version(tx)) > len(MIGRATIONS):
            raise StoreError(f"The store {self._name} was written by a newer Gatepost. Upgrade this one.")
        for file in MIGRATIONS[version:]:
            for statement in statements(file):
                # SQLite's integers have 64 bits, and its text sorts by bytes.
                tx.execute(statement.replace(" INTEGER", " BIGINT").replace(" TEXT", ' TEXT COLLATE "C"'))
        tx.execute("CREATE TABLE IF NOT EXISTS schema_version (version BIGINT NOT NULL)")
        tx.execute("DELETE FROM schema_version")
        tx.execute("INSERT INTO schema_version (version) VALUES (?)", (len(MIGRATIONS),))

    async def read(self, work: Callable[[Transaction], T]) -> T:
        return await self._run(self._readers, None, work, _DEADLINE)

    async def browse(self, work: Callable[[Transaction], T]) -> T:
        return await self._run(self._browsers, _BROWSING, work, None)

    async def write(self, work: Callable[[Transaction], T], *, durable: bool = False) -> T:
        """Always durable: the database can crash while this process lives and forwards the call."""
        return await self._run(self._writer, _WRITING, work, _DEADLINE)

    def at_length(self, work: Callable[[Transaction], T], *, writing: bool) -> T:
        return self._attempt(_WRITING if writing else _BROWSING, work)

    async def _run(
        self, threads: ThreadPoolExecutor, begin: str | None, work: Callable[[Transaction], T], seconds: float | None
    ) -> T:
        due = time.monotonic() + (seconds or math.inf)

        def timed() -> T:
            self._due[threading.get_ident()] = due
            try:
                return self._attempt(begin, work)
            finally:
                self._due.pop(threading.get_ident(), None)

        try:
            async with asyncio.timeout(seconds):
                return await asyncio.get_running_loop().run_in_executor(threads, timed)
        except TimeoutError:
            self._cut_off(due)
            raise StoreError(f"The store {self._name} did not answer within {seconds} s. Check the database.") from None

    def _cut_off(self, due_by: float) -> None:
        """Free threads that wait on a silent peer. Behind a proxy TCP looks healthy, so they would wait for ever."""
        for thread, due in self._due.copy().items():
            if due <= due_by and thread in self._connections:
                self._due[thread] = 0
                with suppress(OSError, psycopg.Error):  # it has just closed
                    descriptor = self._connections[thread].fileno()
                    with socket.socket(fileno=socket.dup(descriptor)) as duplicate:
                        duplicate.shutdown(socket.SHUT_RDWR)

    def _attempt(self, begin: str | None, work: Callable[[Transaction], T]) -> T:
        """A kept connection may have died in a restart. Until the commit is sent, starting over is safe."""
        kept = self._connections.get(threading.get_ident())
        may_retry = kept is not None and not kept.closed
        while True:
            connection = None
            try:
                connection = kept if kept and may_retry else self._connect()
                try:
                    if begin:
                        connection.execute(begin.encode())
                    result = work((_Snapshot if begin == _BROWSING else _Statements)(connection))
                except BaseException:
                    if begin and not connection.closed:
                        connection.rollback()
                    raise
                if begin:
                    may_retry = False
                    connection.commit()
                return result
            except psycopg.Error as error:
                if connection and isinstance(error, psycopg.errors.ReadOnlySqlTransaction):
                    connection.close()  # after a failover, the name leads to another server
                is_awaited = time.monotonic() < self._due.get(threading.get_ident(), math.inf)
                if not (may_retry and is_awaited and connection and connection.closed):
                    raise self._explain(error) from error
                may_retry = False

    def _connect(self) -> psycopg.Connection[Any]:
        # Behind a pooler such as PgBouncer, the next transaction may not find a prepared statement.
        connection = psycopg.connect(autocommit=True, prepare_threshold=None, **self._options)
        self._connections[threading.get_ident()] = connection
        connection.adapters.register_loader("numeric", _Number)
        return connection

    def _explain(self, error: psycopg.Error) -> StoreError:
        if isinstance(error, psycopg.errors.LockNotAvailable):
            return StoreError(f"The store {self._name} is locked by another program. Try again.")
        if isinstance(error, psycopg.errors.DiskFull):
            return StoreError(f"The store {self._name} cannot grow: its disk is full. Free some space.")
        cause = str(error).partition("\n")[0]
        return StoreError(f"The store {self._name} failed: {cause}. Check the database and GATEPOST_STORE.")

    def close(self) -> None:
        pools = (self._writer, self._readers, self._browsers)
        for threads in pools:
            threads.shutdown(wait=False, cancel_futures=True)
        self._cut_off(math.inf)
        for threads in pools:
            threads.shutdown()
        for connection in self._connections.values():
            connection.close()


def _version(tx: Transaction) -> int:
    if tx.execute("SELECT to_regclass('schema_version')").fetchone()[0] is None:
        return 0
    return int(tx.execute("SELECT version FROM schema_version").fetchone()[0])
