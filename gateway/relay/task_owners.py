"""Keeping each principal to its own tasks. A remote server sees one credential, and so cannot tell them apart."""

import time
from typing import Any

from gateway.protocol.codec import Object, dumps
from gateway.protocol.messages import INVALID_PARAMS, ProtocolError
from gateway.protocol.revisions import member
from gateway.relay.context import Services
from gateway.relay.session import Exchange
from gateway.store import Transaction

_KEPT_FOR = 30 * 86400


class TaskOwners:
    def __init__(self, server: str, services: Services) -> None:
        self._server = server
        self._services = services

    def _claim(self, exchange: Exchange, task_id: Any) -> str:
        return self._services.audit.digest(dumps([self._server, exchange.session.caller.key, task_id]))

    async def _owns(self, exchange: Exchange, task_id: Any) -> bool:
        query, claim = "SELECT 1 FROM task_owners WHERE claim = ?", self._claim(exchange, task_id)
        return await self._services.store.read(lambda tx: tx.execute(query, (claim,)).fetchone() is not None)

    async def check(self, exchange: Exchange) -> None:
        named = member(exchange.params, "notifications").get("taskIds", [])
        if exchange.method.startswith("tasks/") and exchange.method != "tasks/list":
            named = [exchange.params.get("taskId")]
        for task_id in named if isinstance(named, list) else [named]:
            if not await self._owns(exchange, task_id):
                raise ProtocolError(INVALID_PARAMS, "no task of yours has this id.")

    async def note(self, exchange: Exchange, result: Object) -> None:
        """Record the task that a result starts, or leave other people's out of a listing."""
        if exchange.method == "tasks/list" and isinstance(tasks := result.get("tasks"), list):
            result["tasks"] = [
                task for task in tasks if isinstance(task, dict) and await self._owns(exchange, task.get("taskId"))
            ]
        elif task := result if result.get("resultType") == "task" else member(result, "task"):
            claim, now = self._claim(exchange, task.get("taskId")), time.time()

            def record(tx: Transaction) -> None:
                tx.execute("DELETE FROM task_owners WHERE expires < ?", (now,))
                tx.execute(
                    "INSERT INTO task_owners (claim, expires) VALUES (?, ?) ON CONFLICT DO NOTHING",
                    (claim, now + _KEPT_FOR),
                )

            await self._services.store.write(record)
