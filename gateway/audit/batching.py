"""One commit for all the records that are ready together. A commit costs more than several records."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from gateway.diagnostics import log

T = TypeVar("T")

_LINGER = 0.005
_MOST_UNWRITTEN = 10_000


class Batcher(Generic[T]):
    def __init__(self, commit: Callable[[list[T]], Awaitable[None]]) -> None:
        self._commit = commit
        self._items: list[tuple[T, asyncio.Future[None] | None]] = []
        self._writer: asyncio.Task[None] | None = None
        self._timer: asyncio.TimerHandle | None = None

    def write(self, item: T) -> asyncio.Future[None]:
        """Done once the item is committed."""
        committed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._items.append((item, committed))
        self._start()
        return committed

    def write_soon(self, item: T, seconds: float = _LINGER) -> None:
        """Let the item ride with the next commit, which comes within `seconds`. If that fails, it is tried again."""
        if len(self._items) < _MOST_UNWRITTEN:
            self._items.append((item, None))
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(seconds, self._time_up)

    def _time_up(self) -> None:
        self._timer = None
        self._start()

    def _start(self) -> None:
        if self._items and self._writer is None:
            self._writer = asyncio.create_task(self._write_batch())

    async def _write_batch(self) -> None:
        batch, self._items = self._items, []
        failure = None
        try:
            await self._commit([item for item, committed in batch if not (committed and committed.cancelled())])
        except Exception as error:
            failure = error
        finally:
            self._writer = None
        if self._items:
            self._start()
        for item, committed in batch:
            if committed is None:
                if failure:
                    self.write_soon(item, seconds=1)
            elif not committed.done():
                committed.set_exception(failure) if failure else committed.set_result(None)
        if failure:
            log.error("%s", failure)

    async def flush(self) -> None:
        for _ in range(2):  # the batch being written, then what came meanwhile
            self._start()
            if self._writer:
                await self._writer
