"""Desktop notifications, through each system's own program. Text reaches those as data, never as script."""

import asyncio
import html
import os
import shutil
import sys
from asyncio.subprocess import DEVNULL, PIPE
from collections import deque
from contextlib import suppress
from pathlib import Path
from subprocess import Popen
from urllib.parse import quote

from gateway.attention.notice import Notice, TooSoon, take_news
from gateway.store import Store
from gateway.waiting import Tasks

_RATE = 5
_MOST_PROGRAMS = 3
_CLICK_PATIENCE = 600
_SESSION_VARIABLES = (
    "DBUS_SESSION_BUS_ADDRESS",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "XDG_CURRENT_DESKTOP",
    "XDG_DATA_DIRS",
    "XDG_RUNTIME_DIR",
)
_APPLESCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
# Windows shows toasts only for a registered application, so this one goes by PowerShell's id.
_POWERSHELL = (
    "$manager = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications,"
    " ContentType = WindowsRuntime];"
    "$toast = $manager::GetTemplateContent([Windows.UI.Notifications.ToastTemplateType]::ToastText02);"
    "$lines = $toast.GetElementsByTagName('text');"
    "$lines.Item(0).InnerText = $env:GATEPOST_TITLE; $lines.Item(1).InnerText = $env:GATEPOST_BODY;"
    r"$manager::CreateToastNotifier('{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe')"
    ".Show([Windows.UI.Notifications.ToastNotification]::new($toast))"
)


class Desktop:
    def __init__(self, store: Store, home: Path, tasks: Tasks) -> None:
        self._store, self._home, self._tasks = store, home, tasks
        self._showing: deque[asyncio.Task[None]] = deque()

    async def show(self, notice: Notice) -> bool:
        """False if it is too soon for another notification."""
        found = await asyncio.to_thread(_find_notifier)
        if found is None:
            return True
        try:
            news = await self._store.write(lambda tx: take_news(tx, "desktop", notice, _RATE))
        except TooSoon:
            return False
        if news:
            if len(self._showing) == _MOST_PROGRAMS:
                self._showing.popleft().cancel()
            self._showing.append(self._tasks.start(self._display(news, *found)))
        return True

    async def _display(self, notice: Notice, program: str, environment: dict[str, str]) -> None:
        body = f"{notice.text()}\nIn a terminal: {notice.command}"
        # Only Windows reads the text from the environment.
        with_text = {**environment, "GATEPOST_TITLE": notice.title, "GATEPOST_BODY": body}
        with suppress(OSError, TimeoutError):
            for arguments in attempts(sys.platform, notice.title, body):
                if (output := await _run([program, *arguments], with_text)) is not None:
                    if output.strip() in (b"default", b"open"):
                        self._open_console(notice.path, environment)
                    return

    def _open_console(self, path: str, environment: dict[str, str]) -> None:
        shared = {name: os.environ[name] for name in ("GATEPOST_STORE", "GATEPOST_KEYS") if name in os.environ}
        # Without -P, a folder called `gateway` in the working folder would be run.
        Popen(
            [sys.executable, "-P", "-m", "gateway", "console", "--open", path],
            env={**environment, **shared, "GATEPOST_HOME": str(self._home.absolute())},
            stdin=DEVNULL,
            stdout=DEVNULL,
            stderr=DEVNULL,
            start_new_session=True,
        )


def attempts(platform: str, title: str, body: str) -> list[list[str]]:
    """The arguments for the platform's program, to be tried in turn."""
    if platform == "darwin":
        return [["-e", _APPLESCRIPT, "--", title, body]]
    if platform == "win32":
        return [["-NoProfile", "-NonInteractive", "-Command", _POWERSHELL]]
    # notify-send expands backslash escapes in the body, and the desktop then reads it as markup.
    plain = ["--app-name=Gatepost", "--", title, html.escape(body, quote=False).replace("\\", "\\\\")]
    return [["--action=default=Open", "--action=open=Open", *plain], plain]  # older versions refuse --action


async def _run(command: list[str], environment: dict[str, str]) -> bytes | None:
    """The program's output; none if it failed."""
    no_window = 0x08000000 if sys.platform == "win32" else 0
    process = await asyncio.create_subprocess_exec(
        *command, env=environment, stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL, creationflags=no_window
    )
    try:
        async with asyncio.timeout(_CLICK_PATIENCE):
            output, _ = await process.communicate()
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    return output if process.returncode == 0 else None


def _find_notifier() -> tuple[str, dict[str, str]] | None:
    """The program and its environment; none on a machine without a desktop."""
    system_folder = Path(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32")
    name = {"darwin": "/usr/bin/osascript", "win32": str(system_folder / "WindowsPowerShell/v1.0/powershell.exe")}
    program = shutil.which(name.get(sys.platform, "notify-send"))
    if program is None:
        return None
    if sys.platform in name:
        return program, dict(os.environ)
    environment = _session_environment()
    return (program, environment) if "DBUS_SESSION_BUS_ADDRESS" in environment else None


def _session_environment() -> dict[str, str]:
    """Clients strip the desktop's variables from a server's environment, but have them in their own."""
    if sys.platform == "win32":
        return dict(os.environ)
    import psutil

    environment = dict(os.environ)
    if "DBUS_SESSION_BUS_ADDRESS" not in environment or not environment.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}:
        with suppress(psutil.Error):
            for ancestor in psutil.Process().parents():
                if ancestor.uids() != psutil.Process().uids():
                    break
                inherited = ancestor.environ()
                environment = {name: inherited[name] for name in _SESSION_VARIABLES if name in inherited} | environment
    bus = os.path.join(environment.get("XDG_RUNTIME_DIR", f"/run/user/{psutil.Process().uids().real}"), "bus")
    if os.path.exists(bus):
        environment.setdefault("DBUS_SESSION_BUS_ADDRESS", f"unix:path={quote(bus)}")
    return environment
