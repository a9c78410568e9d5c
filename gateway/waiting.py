"""Small pieces of concurrency that asyncio lacks."""

import asyncio
import signal
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from gateway.diagnostics import log
from gateway.errors import GatepostError

STOP_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGINT", "SIGHUP")]


async def first(*jobs: Awaitable[Any], seconds: float | None = None) -> None:
    """Return when one job ends or the time is up, and cancel the rest."""
    futures = [asyncio.ensure_future(job) for job in jobs]
    try:
        await asyncio.wait(futures, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for future in futures:
            future.cancel()


def on_stop_signal(stop: Callable[[], None]) -> None:
    loop = asyncio.get_running_loop()

    def handle(*_: object) -> None:
        # An exception raised while uvloop closes leaves it waiting for ever on the handle that it was closing.
        if not loop.is_closed():
            loop.call_soon_threadsafe(stop)

    for number in STOP_SIGNALS:
        signal.signal(number, handle)


class Tasks:
    """Background work that ends with its owner, and whose failure is reported instead of lost."""

    def __init__(self) -> None:
        self.running: set[asyncio.Task[Any]] = set()

    def start(self, job: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.create_task(job)
        self.running.add(task)
        task.add_done_callback(self._finished)
        return task

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self.running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.warning("%s", error, exc_info=None if isinstance(error, GatepostError) else error)

    async def cancel(self) -> None:
        for task in self.running:
            task.cancel()
        await asyncio.gather(*self.running, return_exceptions=True)
