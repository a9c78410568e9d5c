"""The console for one machine's wrappers: serving it, finding it again, and leading a browser to it."""

import asyncio
import html
import http.client
import secrets
import sys
import tempfile
import threading
import time
import webbrowser
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

from starlette.applications import Starlette
from starlette.responses import RedirectResponse
from starlette.types import Receive, Scope, Send

from gateway.approvals import Queue
from gateway.audit import AuditLog
from gateway.auth import Door, DoorSettings, Principal
from gateway.auth.browser import MAX_FORM, SIGN_IN
from gateway.auth.sessions import LINK_SECONDS, LocalConsole, Sessions
from gateway.console.pages import console_routes
from gateway.console.signin import PROOF, signin_routes
from gateway.diagnostics import log
from gateway.serve.listener import HttpServer, listen
from gateway.store import Store
from gateway.waiting import first

IDLE_SECONDS = 900.0
_HOST = "127.0.0.1"
_RECORD = "console.address"


@dataclass(frozen=True)
class Running:
    console: LocalConsole
    port: int
    home: Path

    @property
    def url(self) -> str:
        return f"http://{_HOST}:{self.port}"

    async def link(self, store: Store, target: str) -> str:
        code = await Sessions(store, self.console).new_link()
        return f"{self.url}{SIGN_IN}?{urlencode({'code': code, 'next': target})}"

    def open_browser(self, link: str) -> threading.Thread:
        """On a thread, since starting some browsers returns only when they end."""
        # Elsewhere the link stands on no command line that other users can read.
        address = link if sys.platform in ("darwin", "win32") else self._redirect_file(link).as_uri()

        def launch() -> None:
            if not webbrowser.open(address):
                log.warning("found no browser to open. Set BROWSER, or use the link that `gatepost console` prints.")

        thread = threading.Thread(target=launch, daemon=True)
        thread.start()
        return thread

    def _redirect_file(self, link: str) -> Path:
        text = f'<!doctype html><meta http-equiv="refresh" content="0;url={html.escape(link)}">\n'
        return _private_file(self._redirect_folder, f"gatepost-signin-{self.port}-", ".html", text)

    @property
    def _redirect_folder(self) -> Path:
        """A browser that is packaged as a snap can read no hidden folder, and the state folder is in one."""
        snaps = Path.home() / "snap"
        return Path.home() if any((snaps / name).is_dir() for name in ("firefox", "chromium", "brave")) else self.home

    def remove_redirect_files(self, older_than: float) -> None:
        for file in self._redirect_folder.glob(f"gatepost-signin-{self.port}-*.html"):
            with suppress(OSError):
                if file.stat().st_mtime <= time.time() - older_than:
                    file.unlink()


def _private_file(folder: Path, prefix: str, suffix: str, text: str) -> Path:
    descriptor, name = tempfile.mkstemp(suffix, prefix, folder)
    with open(descriptor, "w", encoding="utf-8") as file:
        file.write(text)
    return Path(name)


def find_running(home: Path, owner: Principal) -> Running | None:
    """The console on record, if what listens on its port proves that it holds the key."""
    with suppress(OSError, ValueError, OverflowError, http.client.HTTPException):
        port, key = (home / _RECORD).read_text(encoding="utf-8-sig").split()
        console, challenge = LocalConsole(owner, key), secrets.token_hex(16)
        expected = console.proof(int(port), challenge).encode()
        with closing(http.client.HTTPConnection(_HOST, int(port), timeout=3)) as connection:
            connection.request("GET", f"{PROOF}?challenge={challenge}")
            if secrets.compare_digest(connection.getresponse().read(len(expected)), expected):
                return Running(console, int(port), home)
    return None


class LocalServer:
    def __init__(self, store: Store, audit: AuditLog, home: Path, owner: Principal, port: int) -> None:
        self._socket = listen(_HOST, port)
        console, port = LocalConsole(owner, secrets.token_hex(32)), self._socket.getsockname()[1]
        self.running = Running(console, port, home)
        pages = console_routes(store, audit, Queue(store, audit), home, dict)
        self._app = Starlette(routes=[*signin_routes(audit), *pages])
        self._used = time.monotonic()
        self._door = Door(
            self._serve, store, DoorSettings(), host=_HOST, port=port, tls=False, max_body=MAX_FORM, local=console
        )
        self._server = HttpServer(self._enter)

    async def _enter(self, scope: Scope, receive: Receive, send: Send) -> None:
        """A person who knows only the port types the bare address."""
        await (RedirectResponse("/console") if scope.get("path") == "/" else self._door)(scope, receive, send)

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        if "principal" in scope:
            self._used = time.monotonic()
        await self._app(scope, receive, send)

    async def run(self, stopping: asyncio.Event, started: Callable[[], Awaitable[None]], *, until_idle: bool) -> None:
        record, line = self.running.home / _RECORD, f"{self.running.port} {self.running.console.key}\n"
        serving = asyncio.create_task(self._server.serve([self._socket]))
        try:
            _private_file(record.parent, f".{_RECORD}.", "", line).replace(record)
            await started()
            while not (stopping.is_set() or serving.done() or (until_idle and self._is_idle())):
                self.running.remove_redirect_files(older_than=LINK_SECONDS)
                await first(stopping.wait(), seconds=min(10, IDLE_SECONDS))
        finally:
            with suppress(OSError):
                if record.read_text(encoding="utf-8-sig") == line:  # a later console may have taken its place
                    record.unlink()
            self.running.remove_redirect_files(older_than=0)
            self._server.should_exit = True
            await serving

    def _is_idle(self) -> bool:
        return time.monotonic() - self._used > IDLE_SECONDS
