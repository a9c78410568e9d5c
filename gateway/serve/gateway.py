"""The running HTTP gateway: its parts put together, kept tidy, reloaded and drained."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from gateway.audit import AuditLog, Event
from gateway.auth import Door
from gateway.console.pages import console_routes
from gateway.console.signin import signin_routes
from gateway.diagnostics import log
from gateway.errors import GatepostError
from gateway.policy import Policy
from gateway.relay.context import Services
from gateway.serve.api import api_routes
from gateway.serve.config import Config
from gateway.serve.endpoints import Endpoints
from gateway.serve.fleet import Fleet
from gateway.serve.listener import HttpServer, listen
from gateway.serve.metrics import Metrics
from gateway.serve.sessions import Connected
from gateway.store import Store, StoreError, announce
from gateway.waiting import Tasks, first

_TICK = 0.25
_READY_PATIENCE = 2.0


@dataclass(frozen=True)
class Setup:
    config: Config
    policy: Policy
    # Where relative paths in the config start.
    folder: Path
    files: tuple[Path, ...]


class Gateway:
    def __init__(self, load: Callable[[], Setup], store: Store, audit: AuditLog, home: Path) -> None:
        self._load = load
        self.setup = setup = load()
        self._stamps = _stamps(setup.files)
        self._load_failure: str | None = None
        self._probes = Tasks()
        self._services = services = Services(store, audit, setup.policy, home)
        self._fleet = Fleet(services, home, setup.folder)
        self._connected = Connected(setup.config)
        self._socket = listen(setup.config.host, setup.config.port)
        self.port: int = self._socket.getsockname()[1]
        self.local_url = _local_url(setup.config, self.port)
        self._metrics = Metrics(services, self._fleet, self._connected)
        routes = [
            Route("/healthz", _alive),
            Route("/readyz", self._ready),
            Route("/metrics", self._metrics.scrape),
            *api_routes(store, audit, services.queue),
            *signin_routes(audit),
            *console_routes(store, audit, services.queue, home, self._fleet.health),
        ]
        self._door = Door(
            Endpoints(Starlette(routes=routes), self._fleet, self._connected, services),
            store,
            setup.config,
            host=setup.config.host,
            port=self.port,
            tls=setup.config.tls is not None,
            max_body=setup.policy.limits.message_bytes,
        )
        self._metrics.refusals = self._door.refusals
        tls = setup.config.tls
        self._server = HttpServer(self._door, *((setup.folder / tls.cert, setup.folder / tls.key) if tls else ()))

    async def _ready(self, request: Request) -> Response:
        with suppress(StoreError, TimeoutError):
            # Shielded, since it is the driver's own deadline that frees a stuck connection.
            await asyncio.wait_for(
                asyncio.shield(self._probes.start(self._services.store.revision("pins"))), _READY_PATIENCE
            )
            if not self._connected.draining:
                return PlainTextResponse("ready\n")
        return PlainTextResponse("not ready\n", 503)

    async def run(self, stopping: asyncio.Event, started: Callable[[], Awaitable[None]]) -> None:
        await self._fleet.apply(self.setup.config.servers, self.setup.config.max_children)
        self._services.herald.start(base_url=lambda: self.setup.config.public_url or self.local_url)
        serving = asyncio.create_task(self._server.serve([self._socket]))
        try:
            await started()
            while not (stopping.is_set() or serving.done()):
                await self._tick()
                await first(stopping.wait(), seconds=_TICK)
            await self._drain()
        finally:
            self._server.should_exit = True
            await self._connected.close()
            await asyncio.gather(serving, self._fleet.close())
            await self._services.herald.close()

    async def _tick(self) -> None:
        self._connected.tidy()
        self._fleet.tidy(self.setup.config.idle_timeout)
        try:
            self._connected.expel(await self._door.revoked(self._connected.principals()))
        except StoreError:  # the door lets no client in meanwhile, and the next tick looks again
            self._metrics.failed_polls += 1
        # After a failure the fix may be in a file that only the new config names, so loading is tried again.
        if (stamps := _stamps(self.setup.files)) != self._stamps or self._load_failure:
            # An editor may be halfway through writing; a policy cut short could be valid, and laxer.
            await asyncio.sleep(_TICK)
            if stamps == _stamps(self.setup.files):
                self._stamps = stamps
                await self._reload()

    async def _reload(self) -> None:
        try:
            setup = self._load()
            details = {"policy": setup.policy.digest, "servers": sorted(setup.config.servers)}
            event = Event("config", "reloaded", details=details)
            changed = await self._fleet.apply(setup.config.servers, setup.config.max_children, event)
        except GatepostError as error:
            if str(error) != self._load_failure:
                log.error("not reloaded; the old config and policy stay in force: %s", error)
            self._load_failure = str(error)
            return
        self._load_failure = None
        old, new, is_new_policy = self.setup.config, setup.config, setup.policy.digest != self.setup.policy.digest
        if (old.host, old.port, old.tls) != (new.host, new.port, new.tls):
            log.warning("host, port and tls take effect at the next start")
        if setup.files != self.setup.files:
            self._stamps = _stamps(setup.files)
        self.setup, self._services.policy = setup, setup.policy
        self._door.settings = self._connected.config = new
        self._door.max_body = setup.policy.limits.message_bytes
        with suppress(StoreError):  # so that relays judge their listings under the new policy, and tell their clients
            await self._services.store.write(lambda tx: announce(tx, "pins"))
        if changed or is_new_policy:
            affected = [
                one for one in self._connected.sessions.values() if is_new_policy or one.server in (None, *changed)
            ]
            sessions = [one.session for one in affected]
            self._fleet.merged.servers_changed(sessions)
        log.info("reloaded the config and policy")

    async def _drain(self) -> None:
        """New requests get 503, held calls return, and forwarded ones may finish."""
        self._connected.draining = True
        for pool in self._fleet.pools.values():
            pool.release_held()
        with suppress(TimeoutError):
            async with asyncio.timeout(self.setup.config.drain_timeout):
                while self._connected.working:  # noqa: ASYNC110
                    await asyncio.sleep(0.02)


async def _alive(request: Request) -> Response:
    return PlainTextResponse("ok\n")


def _stamps(files: tuple[Path, ...]) -> list[object]:
    stamps: list[object] = []
    for file in files:
        with suppress(OSError):
            status = file.stat()
            stamps.append((file, status.st_mtime_ns, status.st_size, status.st_ino))
    return stamps


def _local_url(config: Config, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(
        config.host, f"[{config.host}]" if ":" in config.host else config.host
    )
    return f"{'https' if config.tls else 'http'}://{host}:{port}"
