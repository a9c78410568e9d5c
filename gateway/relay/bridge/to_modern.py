"""A client that shakes hands, on a stateless server."""

import asyncio
import secrets
from contextlib import suppress
from typing import Any

from gateway.protocol import bridging, messages
from gateway.protocol.codec import Object
from gateway.protocol.messages import INVALID_PARAMS, OVER_LIMIT, REFUSED, ProtocolError
from gateway.protocol.revisions import LIST_FILTERS, LOG_LEVEL, LOG_LEVELS, Client, member
from gateway.relay.link import Link, Listener
from gateway.relay.session import Exchange
from gateway.relay.subscriptions import ACKNOWLEDGED, Backoff, possible_changes
from gateway.transport.channel import NotDelivered
from gateway.waiting import Tasks, first

_MOST_ROUNDS = 32
_MOST_SUBSCRIPTIONS = 10_000
_ACKNOWLEDGEMENT_PATIENCE = 2.0


class ToModern:
    def __init__(self, link: Link, listener: Listener, client: Client, discovery: Object) -> None:
        self._link = link
        self._listener = listener
        self._stamp = bridging.other_era(client).meta()
        offered = member(discovery, "capabilities")
        self._lists = {
            name: True
            for name in LIST_FILTERS.values()
            if member(offered, name.removesuffix("ListChanged")).get("listChanged")
        }
        self._uris: set[str] = set()
        self._tasks = Tasks()
        self._listening: asyncio.Task[None] | None = None
        self._acknowledged = asyncio.Event()
        # What the stream was for, while it is lost.
        self._interrupted: Object = {}

    async def request(
        self, message: Object, exchange: Exchange | None = None, *, generation: int | None = None
    ) -> Object:
        params, uri = member(message, "params"), str(member(message, "params").get("uri"))
        match message["method"]:
            case "ping":
                pass
            case "logging/setLevel":
                if params.get("level") not in LOG_LEVELS:  # the server would refuse every request stamped with it
                    raise ProtocolError(INVALID_PARAMS, f"the level must be one of {', '.join(LOG_LEVELS)}.")
                self._stamp[LOG_LEVEL] = params.get("level")
            case "resources/subscribe":
                if len(self._uris) >= _MOST_SUBSCRIPTIONS:
                    raise ProtocolError(OVER_LIMIT, f"{_MOST_SUBSCRIPTIONS:,} resources are subscribed to already.")
                self._uris.add(uri)
                await self._listen_anew()
            case "resources/unsubscribe":
                self._uris.discard(uri)
                await self._listen_anew()
            case _:
                if self._listening is None and (self._lists or self._uris):
                    await self._listen_anew()
                return await self._rounds(message, exchange, generation)
        return messages.success(message["id"], {})

    async def _rounds(self, message: Object, exchange: Exchange | None, generation: int | None) -> Object:
        params = bridging.without(member(message, "params"), "task", "requestState", "inputResponses")
        carried: Object = {}
        for round_number in range(_MOST_ROUNDS):
            stamped = {**params, **carried, "_meta": {**member(params, "_meta"), **self._stamp}}
            try:
                response = await self._link.request({**message, "params": stamped}, exchange, generation=generation)
            except NotDelivered as error:
                if round_number:  # starting over would run the earlier rounds again
                    raise ProtocolError(error.code, str(error)) from None
                raise
            result = member(response, "result")
            if result.get("resultType") != "input_required":
                return response
            carried = {"requestState": result["requestState"]} if "requestState" in result else {}
            if questions := member(result, "inputRequests"):
                carried["inputResponses"] = {key: await self._ask(item, exchange) for key, item in questions.items()}
            else:
                await asyncio.sleep(min(0.05 * 2**round_number, 1))
        raise ProtocolError(OVER_LIMIT, f"the server still asked for input after {_MOST_ROUNDS} rounds.")

    async def _ask(self, question: Any, exchange: Exchange | None) -> Any:
        method, params = question.get("method") if isinstance(question, dict) else None, member(question, "params")
        if method not in ("elicitation/create", "sampling/createMessage", "roots/list"):
            raise ProtocolError(REFUSED, "the server asked for a kind of input that MCP does not define.")
        if params.get("mode") == "url":
            params = {"elicitationId": secrets.token_hex(8), **params}
        answer = await self._listener.upstream_asked(messages.request(method, params), exchange)
        if "result" not in answer:
            raise ProtocolError(REFUSED, f"the server needs `{method}`, which the client answered with an error.")
        return answer["result"]

    async def _listen_anew(self) -> None:
        """The old stream ends once the new one is acknowledged, so that no change falls between them."""
        old, self._acknowledged = self._listening, asyncio.Event()
        self._listening = self._tasks.start(self._listen(self._acknowledged))
        try:
            await first(self._acknowledged.wait(), seconds=_ACKNOWLEDGEMENT_PATIENCE)
        finally:
            if old:
                old.cancel()

    async def _listen(self, settled: asyncio.Event) -> None:
        wanted = {**self._lists, **({"resourceSubscriptions": sorted(self._uris)} if self._uris else {})}
        backoff = Backoff()
        while wanted:
            with suppress(ProtocolError):
                request = messages.request("subscriptions/listen", {"notifications": wanted, "_meta": self._stamp})
                if member(await self._link.request(request), "error").get("code") == messages.METHOD_NOT_FOUND:
                    break
            settled.set()
            self._interrupted = wanted
            await backoff.wait()
        settled.set()

    def upstream_notified(self, message: Object, exchange: Exchange | None) -> None:
        if message["method"] == ACKNOWLEDGED:
            self._acknowledged.set()
            missed, self._interrupted = possible_changes(self._interrupted), {}
            for change in missed:
                self._listener.upstream_notified(messages.notification(*change), None)
        else:
            params = bridging.without_modern_meta(member(message, "params"))
            self._listener.upstream_notified({**message, "params": params}, exchange)

    async def close(self) -> None:
        self._listening = None
        await self._tasks.cancel()
