"""One message on its way to an upstream."""

import asyncio
from dataclasses import dataclass, field
from typing import Any

from gateway.protocol.codec import Object
from gateway.protocol.messages import BadMessage


@dataclass(eq=False, slots=True)
class Post:
    """`request_id` is None unless an answer is due; `mirrored` is empty unless the message is modern."""

    method: str
    request_id: int | None
    body: bytes
    mirrored: dict[str, str]
    trace: dict[str, str]
    started: bool = False
    written: asyncio.Event = field(default_factory=asyncio.Event)
    settled: bool = False
    task: asyncio.Task[None] = field(init=False)

    def answer_in(self, value: Any) -> Object | BadMessage | None:
        for item in value if isinstance(value, list) else (value,):
            if isinstance(item, BadMessage):
                if item.is_response and self._is_meant(item.request_id):
                    return item
            elif (
                isinstance(item, dict)
                and item.get("jsonrpc") == "2.0"
                and "method" not in item
                and ("result" in item or item.get("error") is not None)
                and self._is_meant(item.get("id"))
            ):
                return item
        return None

    def _is_meant(self, found: Any) -> bool:
        return found is None or (type(found) is type(self.request_id) and found == self.request_id)
