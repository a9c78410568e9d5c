"""An upstream's own requests that await the client's answer, bounded in number and size."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from gateway.errors import GatepostError
from gateway.policy import Limits
from gateway.protocol.codec import Object, dumps
from gateway.protocol.messages import OVER_LIMIT, ProtocolError, RequestId, as_protocol_error
from gateway.waiting import Tasks

Ask = Callable[[], Coroutine[Any, Any, Object]]


class Questions:
    def __init__(self, limits: Limits, reply: Callable[[Object], None]) -> None:
        self._limits = limits
        self._reply = reply
        self._tasks = Tasks()
        self._open: dict[RequestId, asyncio.Task[None]] = {}
        self._bytes = 0

    def take(self, message: Object, ask: Ask) -> None:
        question_id, size = message["id"], len(dumps(message))
        is_full = len(self._open) >= self._limits.open_requests or self._bytes > self._limits.message_bytes
        if is_full or question_id in self._open:
            self._reply(
                ProtocolError(OVER_LIMIT, "this id is in use, or too many requests are open").response(question_id)
            )
            return

        def forget(_: object) -> None:
            del self._open[question_id]
            self._bytes -= size

        self._open[question_id] = self._tasks.start(self._answer(question_id, ask))
        self._open[question_id].add_done_callback(forget)
        self._bytes += size

    async def _answer(self, question_id: RequestId, ask: Ask) -> None:
        try:
            response = {**await ask(), "id": question_id}
        except GatepostError as error:
            response = as_protocol_error(error).response(question_id)
        self._reply(response)

    def withdraw(self, question_id: RequestId) -> bool:
        """Whether there was such a question. It gets no answer."""
        if task := self._open.get(question_id):
            task.cancel()
        return task is not None

    def withdraw_all(self) -> None:
        for task in self._open.values():
            task.cancel()
