"""What the relay tells when a person is needed. No method that it calls waits or fails; channels load on first use."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from gateway.approvals import Queue
from gateway.audit import AuditLog
from gateway.pins import Admission, Kind
from gateway.policy import Policy
from gateway.store import Store, StoreError
from gateway.waiting import Tasks

if TYPE_CHECKING:
    from gateway.attention.desktop import Desktop
    from gateway.attention.notice import Notice
    from gateway.attention.webhooks import Webhooks

DESKTOP_SWITCH = "GATEPOST_DESKTOP"
_GATHERING_TIME = 0.3  # a server's instructions, tools and prompts are judged one after the other
_RATE_PAUSE = 2.0


class Herald:
    def __init__(self, store: Store, audit: AuditLog, queue: Queue, home: Path, policy: Callable[[], Policy]) -> None:
        self._store, self._audit, self._queue, self._home, self._policy = store, audit, queue, home, policy
        self._has_desktop = False
        self._base_url: Callable[[], str] | None = None
        self._desktop: Desktop | None = None
        self._webhooks: Webhooks | None = None
        self._tasks = Tasks()
        self._worker: asyncio.Task[None] | None = None
        # By channel and subject: a request's id, or a server's name.
        self._calls: set[tuple[str, str]] = set()
        self._withheld: dict[tuple[str, str], dict[Kind, list[Admission]]] = {}

    def start(self, *, desktop: bool = False, base_url: Callable[[], str] | None = None) -> None:
        self._has_desktop = desktop and os.environ.get(DESKTOP_SWITCH, "").lower() != "off"
        self._base_url = base_url
        if self._policy().notify.webhooks:
            self._hooks()  # an earlier process may have left messages

    def call_waits(self, request_id: str) -> None:
        if self._policy().notify.webhooks:
            self._calls.add(("webhook", request_id))
            self._wake()

    def no_dialog(self, request_id: str) -> None:
        """The client does not show this request, or no longer does."""
        if self._uses_desktop():
            self._calls.add(("desktop", request_id))
            self._wake()

    def judged(self, server: str, kind: Kind, withheld: list[Admission]) -> None:
        """`withheld` replaces what an earlier listing withheld, if that is still to be announced."""
        policy = self._policy()
        for channel, is_on in (("desktop", self._uses_desktop()), ("webhook", policy.notify.webhooks)):
            if is_on and policy.enforce and (withheld or (channel, server) in self._withheld):
                self._withheld.setdefault((channel, server), {})[kind] = withheld
                self._wake()

    def _uses_desktop(self) -> bool:
        return self._has_desktop and self._policy().notify.desktop

    def _wake(self) -> None:
        if self._worker is None or self._worker.done():
            self._worker = self._tasks.start(self._work())

    async def _work(self) -> None:
        pause = _GATHERING_TIME
        while self._calls or self._withheld:
            await asyncio.sleep(pause)
            pause = _RATE_PAUSE
            with suppress(StoreError):  # what is owed stays, for the next round
                if all([await self._announce(channel) for channel in ("webhook", "desktop")]):
                    pause = _GATHERING_TIME

    async def _announce(self, channel: str) -> bool:
        """False if the channel's rate keeps something for later."""
        from gateway.attention.notice import Waiting, Withheld

        is_done = True
        if calls := {key for key in self._calls if key[0] == channel}:
            requests = [one for one in await self._queue.open_requests() if (channel, one.id) in calls]
            self._calls -= calls - {(channel, one.id) for one in requests}
            for batch in [requests] if channel == "desktop" and requests else [[one] for one in requests]:
                if await self._send(channel, Waiting(batch)):
                    self._calls -= {(channel, one.id) for one in batch}
                else:
                    is_done = False
        for key in [key for key in self._withheld if key[0] == channel]:
            kinds = dict(self._withheld[key])
            if not await self._send(channel, Withheld.of(key[1], kinds)):
                is_done = False
            elif self._withheld[key] == kinds:
                del self._withheld[key]
        return is_done

    async def _send(self, channel: str, notice: "Notice") -> bool:
        if channel == "webhook":
            return await self._hooks().post(notice, self._base_url() if self._base_url else None)
        if self._desktop is None:
            from gateway.attention.desktop import Desktop

            self._desktop = Desktop(self._store, self._home, self._tasks)
        return await self._desktop.show(notice)

    def _hooks(self) -> "Webhooks":
        if self._webhooks is None:
            from gateway.attention.webhooks import Webhooks

            self._webhooks = Webhooks(self._store, self._audit, self._policy, self._tasks)
        return self._webhooks

    async def close(self) -> None:
        """What a webhook is still owed goes into the outbox, for the next process."""
        await self._tasks.cancel()
        if self._webhooks:
            await asyncio.wait([self._tasks.start(self._announce("webhook"))])
            await self._tasks.cancel()
