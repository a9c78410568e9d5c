"""Signed webhooks, sent from an outbox in the store."""

import asyncio
import base64
import hmac
import html
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from gateway.attention.notice import Notice, TooSoon, Waiting, take_news
from gateway.audit import AuditLog
from gateway.diagnostics import log
from gateway.errors import GatepostError
from gateway.policy import Policy
from gateway.policy.webhook import Webhook, webhook_key, webhook_url
from gateway.protocol.codec import dumps
from gateway.settings import expand
from gateway.store import Store, StoreError, Transaction
from gateway.waiting import Tasks, first

if TYPE_CHECKING:
    import httpx2

OUTBOX_SIZE = 1_000
_RETRY_AFTER = (1, 5, 30, 120, 600, 3600, 6 * 3600)
_TIMEOUT = 10
_LEASE = 3 * _TIMEOUT  # for so long, other processes leave a message to the one that took it
_LOOK_EVERY = 5.0
_AT_ONCE = 8
_WITHHELD_RATE = 2


@dataclass(frozen=True, repr=False)
class _Target:
    hook: Webhook
    url: str
    key: bytes


class Webhooks:
    def __init__(self, store: Store, audit: AuditLog, policy: Callable[[], Policy], tasks: Tasks) -> None:
        self._store, self._audit, self._policy, self._tasks = store, audit, policy, tasks
        self._resolved_for: Policy | None = None
        self._resolved: dict[str, _Target] = {}
        self._sending: set[str] = set()
        self._changed = asyncio.Event()
        tasks.start(self._work())

    def _targets(self) -> dict[str, _Target]:
        if self._resolved_for is not (policy := self._policy()):
            self._resolved_for, self._resolved = policy, {}
            for hook in policy.notify.webhooks:
                try:
                    url = webhook_url(expand(hook.url, own=True))
                    target = _Target(hook, url, webhook_key(expand(hook.secret, own=True)))
                except (GatepostError, ValueError) as error:
                    log.error("%s", hook.at.error(f"this webhook is off: {error}"))
                else:
                    self._resolved[self._audit.digest(dumps(["webhook", url]))] = target
        return self._resolved

    async def post(self, notice: Notice, base_url: str | None) -> bool:
        """Put a notice into the outbox. False if it is too soon for another of its kind."""
        try:
            await self._store.write(partial(_enqueue, list(self._targets()), notice, base_url))
        except TooSoon:
            return False
        self._changed.set()
        return True

    async def _work(self) -> None:
        while True:
            self._changed.clear()
            try:
                pause = await self._send_due()
            except StoreError:
                pause = _LOOK_EVERY
            await first(self._changed.wait(), seconds=pause)

    async def _send_due(self) -> float:
        """Returns the seconds until the next look. A slow receiver holds up only its own messages."""
        pause = _LOOK_EVERY
        for name, target in self._targets().items():
            if name in self._sending or (due := await self._store.read(partial(_next_due, name))) is None:
                continue
            if (left := due - time.time()) > 0:
                pause = min(pause, left + 0.01)
            else:
                self._sending.add(name)
                self._tasks.start(self._send_batch(name, target))
        return pause

    async def _send_batch(self, name: str, target: _Target) -> None:
        try:
            async with await asyncio.to_thread(_client) as client:
                taken = await self._store.write(partial(_take, name))
                await asyncio.gather(*(self._deliver(client, target, *row) for row in taken), return_exceptions=True)
        finally:
            self._sending.discard(name)
        self._changed.set()

    async def _deliver(
        self, client: "httpx2.AsyncClient", target: _Target, message: str, body: str, tries: int
    ) -> None:
        failure: str | None = "the gateway stopped"
        try:
            failure = await _request(client, target, message, body.encode())
        finally:
            delay = _RETRY_AFTER[tries] if failure and tries < len(_RETRY_AFTER) else None
            await self._store.write(partial(_settle, message, delay))
        if failure:
            plan = "It is given up." if delay is None else f"Next try in {delay} s."
            log.warning("%s", target.hook.at.error(f"a webhook message was not delivered: {failure}. {plan}"))


def _client() -> "httpx2.AsyncClient":
    import httpx2

    return httpx2.AsyncClient(follow_redirects=False, timeout=None)


async def _request(client: "httpx2.AsyncClient", target: _Target, message: str, body: bytes) -> str | None:
    """Why it failed, if it did."""
    now = str(int(time.time()))
    signature = hmac.digest(target.key, f"{message}.{now}.".encode() + body, "sha256")
    headers = {
        "content-type": "application/json",
        "webhook-id": message,
        "webhook-timestamp": now,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
    try:
        async with asyncio.timeout(_TIMEOUT), client.stream("POST", target.url, content=body, headers=headers) as reply:
            return None if reply.is_success else f"HTTP status {reply.status_code}"
    except Exception as error:  # its text may quote the URL
        return type(error).__name__


def _body(notice: Notice, base_url: str | None) -> str:
    link = base_url.rstrip("/") + notice.path if base_url else None
    # Some chat servers act on a bare @channel, or on [words](address).
    words = html.escape(notice.text(), quote=False).translate(str.maketrans("@[]", "\uff20()"))
    text = f"{notice.title}. {words}\n{link or f'In a terminal on that machine: {notice.command}'}"
    return dumps({"text": text, "unfurl_links": False, **notice.fields(), "link": link}).decode()


def _enqueue(targets: list[str], notice: Notice, base_url: str | None, tx: Transaction) -> None:
    now = time.time()
    for target in targets:
        if isinstance(notice, Waiting):
            news = take_news(tx, target, notice, None)
        else:  # a server can change its definitions as often as it likes
            news = take_news(tx, f"{target} {notice.server}", notice, _WITHHELD_RATE)
        if news:
            tx.execute(
                "INSERT INTO outbox (id, target, body, attempts, created, due) VALUES (?, ?, ?, 0, ?, ?)",
                (f"msg_{secrets.token_hex(12)}", target, _body(news, base_url), now, now),
            )
    tx.execute("DELETE FROM outbox WHERE created < ?", (now - 86400,))
    tx.execute(
        "DELETE FROM outbox WHERE id NOT IN (SELECT id FROM outbox ORDER BY created DESC LIMIT ?)", (OUTBOX_SIZE,)
    )


def _next_due(target: str, tx: Transaction) -> float | None:
    due: float | None = tx.execute("SELECT min(due) FROM outbox WHERE target = ?", (target,)).fetchone()[0]
    return due


def _take(target: str, tx: Transaction) -> list[tuple[str, str, int]]:
    now = time.time()
    query = "SELECT id, body, attempts FROM outbox WHERE target = ? AND due <= ? ORDER BY created LIMIT ?"
    rows = tx.execute(query, (target, now, _AT_ONCE)).fetchall()
    for message, *_ in rows:
        tx.execute("UPDATE outbox SET due = ? WHERE id = ?", (now + _LEASE, message))
    return rows


def _settle(message: str, retry_after: float | None, tx: Transaction) -> None:
    if retry_after is None:
        tx.execute("DELETE FROM outbox WHERE id = ?", (message,))
    else:
        tx.execute(
            "UPDATE outbox SET attempts = attempts + 1, due = ? WHERE id = ?", (time.time() + retry_after, message)
        )
