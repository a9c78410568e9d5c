"""Calls that stay alive on an older server while their stateless client is away, fetching its answers."""

import asyncio
import secrets
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from gateway.protocol import bridging, messages
from gateway.protocol.codec import Object, dumps
from gateway.protocol.messages import INVALID_PARAMS, OVER_LIMIT, REFUSED, ProtocolError
from gateway.protocol.revisions import member
from gateway.relay.session import Exchange
from gateway.waiting import first

_PARKING_TIME = 600.0
_MOST_PARKED = 1_000
_TURN_PATIENCE = 2.0
_ROOTS_PATIENCE = 30.0

Question = tuple[Object, asyncio.Future[Object]]


def _binding(exchange: Exchange) -> bytes:
    return dumps([exchange.method, *(exchange.params.get(key) for key in ("name", "uri", "arguments"))], sort=True)


class _Run:
    """One request to the server, which several of the client's requests may wait on in turn."""

    def __init__(self, exchange: Exchange, start: Callable[[], Coroutine[Any, Any, Object]]) -> None:
        self.origin = exchange
        self.current: Exchange | None = exchange
        self.start = start
        self.task: asyncio.Task[Object] | None = None
        self.questions: dict[str, Question] = {}
        self.news = asyncio.Event()
        self.expiry: asyncio.TimerHandle | None = None

    def open_questions(self) -> dict[str, Question]:
        self.questions = {key: item for key, item in self.questions.items() if not item[1].done()}
        return self.questions

    def add(self, question: Question) -> None:
        self.questions[f"question-{secrets.token_hex(4)}"] = question
        self.news.set()


class Parking:
    def __init__(self) -> None:
        self._runs: dict[Exchange, _Run] = {}
        self._parked: dict[str, _Run] = {}
        self._early_roots: list[Question] = []
        self._asks_without_cause = False
        self._turn = asyncio.Lock()

    @property
    def occupied(self) -> bool:
        return bool(self._parked)

    def current(self, exchange: Exchange) -> Exchange | None:
        """The client's request that now waits on what `exchange` started."""
        return self._runs[exchange].current if exchange in self._runs else exchange

    async def call(self, exchange: Exchange, start: Callable[[], Coroutine[Any, Any, Object]]) -> tuple[Object, bool]:
        """The server's response, or else `input_required`; and which of the two it is."""
        if (state := exchange.params.get("requestState")) is not None:
            run = self._resume(exchange, state)
        else:
            run = self._runs[exchange] = _Run(exchange, start)
            while self._early_roots:
                run.add(self._early_roots.pop())
        has_turn = False
        try:
            # Over stdio a question doesn't name its call, so a server that asks gets one call at a time, within reason.
            if self._asks_without_cause and run.task is None:
                with suppress(TimeoutError):
                    has_turn = await asyncio.wait_for(self._turn.acquire(), _TURN_PATIENCE)
            while not run.open_questions():
                if run.task is None:
                    run.task = asyncio.create_task(run.start())
                    run.task.add_done_callback(lambda _: run.news.set())
                if run.task.done():
                    self._end(run)
                    return run.task.result(), True
                run.news.clear()
                await run.news.wait()
            return self._park(run, exchange), False
        except BaseException:
            run.origin.cancellation = exchange.cancellation
            self._end(run)
            raise
        finally:
            if has_turn:
                self._turn.release()

    def _park(self, run: _Run, exchange: Exchange) -> Object:
        if len(self._parked) >= _MOST_PARKED:
            raise ProtocolError(OVER_LIMIT, f"{_MOST_PARKED:,} calls are waiting for their client's input already.")
        state = f"parked-{secrets.token_urlsafe(24)}"
        self._parked[state], run.current = run, None
        run.expiry = asyncio.get_running_loop().call_later(_PARKING_TIME, lambda: self._end(self._parked.pop(state)))
        asked = {key: bridging.modern_question(request) for key, (request, _) in run.questions.items()}
        return messages.success(
            exchange.id, {"resultType": "input_required", "inputRequests": asked, "requestState": state}
        )

    def _resume(self, exchange: Exchange, state: Any) -> _Run:
        run = self._parked.get(state) if isinstance(state, str) else None
        if run is None or _binding(run.origin) != _binding(exchange):
            raise ProtocolError(
                INVALID_PARAMS, "this requestState is unknown, used or expired. The call was not run again."
            )
        del self._parked[state]
        if run.expiry:
            run.expiry.cancel()
        run.current, answers = exchange, member(exchange.params, "inputResponses")
        for key, (request, answer) in run.open_questions().items():
            if key in answers:
                answer.set_result(messages.success(request["id"], answers[key]))
        return run

    def _end(self, run: _Run) -> None:
        self._runs.pop(run.origin, None)
        if run.expiry:
            run.expiry.cancel()
        if run.task and not run.task.cancel() and not run.task.cancelled():
            run.task.exception()  # nobody is left to read it
        for request, answer in run.open_questions().values():
            answer.set_result(ProtocolError(REFUSED, "the client left without answering.").response(request["id"]))

    async def ask(self, request: Object, exchange: Exchange | None) -> Object:
        question: Question = (request, asyncio.get_running_loop().create_future())
        run = self._runs.get(exchange) if exchange else self._likely_cause()
        if exchange is None and request["method"] != "roots/list":
            self._asks_without_cause = True
        if run:
            run.add(question)
            return await question[1]
        if request["method"] == "roots/list":
            # Servers ask for roots right after the handshake; the next call fetches them before it is sent.
            self._early_roots.append(question)
            try:
                await first(question[1], seconds=_ROOTS_PATIENCE)
            finally:
                if question in self._early_roots:
                    self._early_roots.remove(question)
            if not question[1].cancelled():
                return question[1].result()
        raise ProtocolError(REFUSED, "a stateless client can be asked only during a call.")

    def _likely_cause(self) -> _Run | None:
        """The oldest call that is not asking already. All belong to one principal, so a wrong guess leaks nothing."""
        started = [run for run in self._runs.values() if run.task and not run.task.done()]
        return min(started, key=lambda run: (run.current is None, bool(run.open_questions())), default=None)

    def close(self) -> None:
        while self._parked:
            self._end(self._parked.popitem()[1])
