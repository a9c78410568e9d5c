"""The servers that are being served, which a reload may change."""

import asyncio
import os
import time
from collections.abc import Mapping
from pathlib import Path

from gateway.audit import Event
from gateway.protocol.codec import Object
from gateway.protocol.messages import UPSTREAM_FAILED, ProtocolError
from gateway.protocol.revisions import member
from gateway.relay.context import Services
from gateway.relay.merged import Merged
from gateway.relay.pool import Pool
from gateway.relay.servers import ServerEntry, make_server
from gateway.relay.session import Exchange, Handler, Session
from gateway.relay.shaped import Shaped
from gateway.text import shorten
from gateway.waiting import Tasks

# What a program needs to start and to find its caches and trust store. No credential belongs here.
_INHERITED = (
    *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "TZ", "TMPDIR", "TERM"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"),
    *("APPDATA", "LOCALAPPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "PATHEXT", "PROGRAMFILES"),
    *("SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE"),
    *("PROCESSOR_ARCHITECTURE", "PROGRAMDATA", "PROGRAMFILES(X86)", "WINDIR"),
)


class _WatchedPool(Pool):
    last_failure = ""

    async def handle(self, exchange: Exchange) -> Object:
        try:
            response = await super().handle(exchange)
        except ProtocolError as error:
            self._note(error.code, str(error))
            raise
        if failure := member(response, "error"):
            self._note(failure.get("code"), str(failure.get("message")))
        elif member(response, "result").get("cacheScope") == "public" and self._may_differ_by_caller(exchange):
            return {**response, "result": {**response["result"], "cacheScope": "private"}}
        return response

    def _may_differ_by_caller(self, exchange: Exchange) -> bool:
        """A shared cache may give a public result to anyone, also to those whom the policy would refuse."""
        policy = self._services.policy
        return policy.enforce and (bool(policy.rules) or policy.shaping.hides_some(exchange.session.profile))

    def _note(self, code: object, message: str) -> None:
        if code == UPSTREAM_FAILED:
            self.last_failure = f"{time.strftime('%Y-%m-%d %H:%M:%S %Z')}: {shorten(message, 300)}"


class Fleet:
    def __init__(self, services: Services, home: Path, folder: Path) -> None:
        self.pools: dict[str, Pool] = {}
        self.merged = Merged(self.pools, services)
        self._services = services
        self._home = home
        self._folder = folder
        self._entries: dict[str, ServerEntry] = {}
        self._handlers: dict[str | None, Handler] = {}
        self._retired: list[Pool] = []
        self._tasks = Tasks()

    async def apply(
        self, entries: Mapping[str, ServerEntry], max_children: int, event: Event | None = None
    ) -> set[str]:
        """Serve these from now on, all or none, once `event` is logged. Returns the names that changed."""
        changed = {
            name for name in entries.keys() | self._entries.keys() if entries.get(name) != self._entries.get(name)
        }
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        services = self._services
        servers = [
            await make_server(
                name,
                entries[name],
                folder=self._folder,
                environment=environment,
                limits=services.policy.limits,
                store=services.store,
                home=self._home,
            )
            for name in changed & entries.keys()
        ]
        if event:
            await services.audit.record(event)
        for name in changed & self.pools.keys():
            self.pools[name].release_held()
            self._retired.append(self.pools.pop(name))
        self.pools.update({server.name: _WatchedPool(server, services, max_children) for server in servers})
        for pool in self.pools.values():
            pool.max_children = max_children
        self._entries = dict(entries)
        return changed

    def handler(self, name: str | None) -> Handler | None:
        if name is not None and name not in self.pools:
            return None
        if name not in self._handlers:
            self._handlers[name] = Shaped(self.merged if name is None else _ByName(self.pools, name), self._services)
        return self._handlers[name]

    def health(self) -> dict[str, str]:
        def describe(pool: Pool) -> str:
            running = f"{pool.running} instance{'s' * (pool.running != 1)} running" if pool.running else "Idle"
            failure = isinstance(pool, _WatchedPool) and pool.last_failure
            return f"{running}. Last failure {failure}" if failure else running

        return {name: describe(pool) for name, pool in self.pools.items()}

    def tidy(self, idle_timeout: float) -> None:
        for pool in self.pools.values():
            pool.rest_idle(idle_timeout)
        for pool in [pool for pool in self._retired if not pool.busy]:
            self._retired.remove(pool)
            self._tasks.start(pool.close())

    async def close(self) -> None:
        await self.merged.close()
        await asyncio.gather(*[pool.close() for pool in (*self.pools.values(), *self._retired)], *self._tasks.running)


class _ByName:
    """A session outlives reloads, so it looks its server up for each message."""

    def __init__(self, pools: Mapping[str, Pool], name: str) -> None:
        self._pools = pools
        self._name = name

    async def handle(self, exchange: Exchange) -> Object:
        if (pool := self._pools.get(self._name)) is None:
            raise ProtocolError(UPSTREAM_FAILED, f"`{self._name}` was removed from the gateway's config.")
        return await pool.handle(exchange)

    async def notify(self, session: Session, message: Object) -> None:
        if pool := self._pools.get(self._name):
            await pool.notify(session, message)

    async def leave(self, session: Session) -> None:
        if pool := self._pools.get(self._name):
            await pool.leave(session)
