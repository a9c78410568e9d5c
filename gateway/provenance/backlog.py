"""Finding a large result's destinations takes longer than relaying it, so it is done just after the reply.

A row in the store marks that time, and any process makes the caller's next call that names a destination wait for it.
"""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable

from gateway.store import Store, Transaction
from gateway.waiting import Tasks, first

# The search holds the event loop, so the reply is written out first, and a call that follows at once goes first too.
_PAUSE = 0.025
_PAUSE_PER_BYTE = 0.001 / 1_000_000
_MOST_BYTES = 64 << 20
# After this the process that delivered the result is taken for dead.
_PATIENCE = 5.0
_CLOCK_SKEW = 1.0


class Backlog:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._tasks = Tasks()
        self._bytes = 0
        self._needed = asyncio.Event()

    async def add(self, caller: str, source: str, size: int, read: Callable[[], Awaitable[None]]) -> None:
        if self._bytes + size > _MOST_BYTES:
            await read()
            return
        row = (secrets.token_hex(8), caller, source, time.time())
        await self._store.write(
            lambda tx: tx.execute("INSERT INTO unread_results (id, caller, source, since) VALUES (?, ?, ?, ?)", row)
        )
        self._bytes += size
        self._tasks.start(self._read_later(row[0], size, read))

    async def _read_later(self, row_id: str, size: int, read: Callable[[], Awaitable[None]]) -> None:
        try:
            await first(self._needed.wait(), seconds=_PAUSE + size * _PAUSE_PER_BYTE)
            await read()
            await self._store.write(lambda tx: _remove(tx, row_id))
        finally:
            self._bytes -= size

    async def flush(self) -> None:
        if self._tasks.running:
            self._needed.set()
            await asyncio.wait(self._tasks.running)
            self._needed.clear()

    async def settle(self, caller: str, give_up: Callable[[Transaction, str], None]) -> None:
        """Wait until all of the caller's results are read. `give_up` gets the source of one that never will be."""
        await self.flush()
        query = "SELECT id, source, since FROM unread_results WHERE caller = ? AND since <= ? ORDER BY since LIMIT 1"
        asked = time.time()
        while row := await self._store.read(lambda tx: tx.execute(query, (caller, asked + _CLOCK_SKEW)).fetchone()):
            if time.time() < min(row[2], asked) + _PATIENCE:
                await asyncio.sleep(0.005)
                continue

            def abandon(tx: Transaction, row: tuple[str, str, float] = row) -> None:
                give_up(tx, row[1])
                _remove(tx, row[0])

            await self._store.write(abandon)


def _remove(tx: Transaction, row_id: str) -> None:
    tx.execute("DELETE FROM unread_results WHERE id = ?", (row_id,))
