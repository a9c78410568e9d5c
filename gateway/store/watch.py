"""Waiting for a change that any process may make."""

import asyncio
from contextlib import suppress

from gateway.store.base import Store, StoreError


class Watcher:
    """Polls one topic's revision while anyone waits: one query a tick, however many wait."""

    def __init__(self, store: Store, topic: str, interval: float) -> None:
        self._store = store
        self._topic = topic
        self._interval = interval
        self._waiting: dict[asyncio.Future[int], int] = {}
        self._poller: asyncio.Task[None] | None = None

    async def revision(self) -> int:
        return await self._store.revision(self._topic)

    async def changed(self, since: int) -> int:
        """The topic's revision, once it is no longer `since`."""
        waiter: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        self._waiting[waiter] = since
        if self._poller is None or self._poller.done():
            self._poller = asyncio.create_task(self._poll())
        try:
            return await waiter
        finally:
            del self._waiting[waiter]

    async def look(self) -> None:
        """Poll now, after a change that this process made."""
        with suppress(StoreError):  # the next tick tries again
            revision = await self.revision()
            for waiter, since in self._waiting.items():
                if since != revision and not waiter.done():
                    waiter.set_result(revision)

    async def _poll(self) -> None:
        while self._waiting:
            await self.look()
            await asyncio.sleep(self._interval)
