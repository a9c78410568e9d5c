"""Asking every server at once, where one that fails or hangs costs only its own part."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from gateway.diagnostics import log
from gateway.errors import GatepostError
from gateway.relay.pool import Pool
from gateway.relay.session import Exchange
from gateway.waiting import Tasks

T = TypeVar("T")
_Key = tuple[str, Hashable, str]

PATIENCE = 5.0
_GIVE_UP_AFTER = 150.0
_SILENT = "it has not answered yet"


@dataclass
class Answers(Generic[T]):
    by_server: dict[str, T] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


class Fanout:
    def __init__(self, pools: Mapping[str, Pool], recovered: Callable[[Exchange], None]) -> None:
        """`recovered` is told when a server that was left out of an answer turns out to work."""
        self._pools = pools
        self._recovered = recovered
        self._tasks = Tasks()
        self._overdue: set[_Key] = set()

    async def ask(self, exchange: Exchange, job: Callable[[Pool], Awaitable[T]], topic: str = "") -> Answers[T]:
        """A server that is overdue is not asked again: about that `topic`, or without one about anything."""
        keys = {name: (name, pool.key(exchange), topic) for name, pool in sorted(self._pools.items())}
        tasks = {
            name: self._tasks.start(_bounded(job, self._pools[name]))
            for name, key in keys.items()
            if self._overdue.isdisjoint((key, (*key[:2], "")))
        }
        if tasks:
            await asyncio.wait(tasks.values(), timeout=PATIENCE)
        answers = Answers[T]()
        for name, key in keys.items():
            task = tasks.get(name)
            if task is None or not task.done():
                answers.failures[name] = _SILENT
                if task and key not in self._overdue:
                    self._overdue.add(key)
                    self._tasks.start(self._await_overdue(task, key, exchange))
            elif isinstance(outcome := task.result(), GatepostError):
                answers.failures[name] = str(outcome)
                log.warning("`%s` is left out of /mcp: %s", name, outcome)
            else:
                answers.by_server[name] = outcome
        return answers

    async def _await_overdue(self, task: asyncio.Task[Any], key: _Key, exchange: Exchange) -> None:
        log.warning("`%s` is left out of /mcp: %s", key[0], _SILENT)
        try:
            outcome = await task
        finally:
            self._overdue.discard(key)
        if not isinstance(outcome, GatepostError):
            self._recovered(exchange)

    async def close(self) -> None:
        await self._tasks.cancel()


async def _bounded(job: Callable[[Pool], Awaitable[T]], pool: Pool) -> T | GatepostError:
    try:
        async with asyncio.timeout(_GIVE_UP_AFTER):
            return await job(pool)
    except TimeoutError:
        return GatepostError("it did not answer")
    except GatepostError as error:
        return error
