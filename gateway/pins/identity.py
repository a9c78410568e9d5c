"""Which server this is. Nothing that the server says about itself counts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from urllib.parse import urlsplit

from gateway.errors import GatepostError
from gateway.pins.launchers import command_target
from gateway.pins.urls import fingerprint, url_target
from gateway.text import visible

_LOCAL = ("file:", "project:")
_LOOPBACK_PORT = re.compile(r"(?<=://)(localhost|127\.0\.0\.1|\[::1\]):\d+")
_OFFICIAL = "npm:@modelcontextprotocol/"


@dataclass(frozen=True, order=True)
class ServerIdentity:
    name: str
    target: str

    def portable(self) -> "ServerIdentity":
        """This server as another machine would know it: without folders, or a loopback port."""
        if self.target.startswith(_LOCAL):
            kind, _, path = self.target.partition(":")
            target = f"file:{PureWindowsPath(path).name}" if kind == "file" else "project:"
        else:
            target = _LOOPBACK_PORT.sub(r"\1", self.target)
        if target != self.target and self.name == _derived_name(self.target):
            return ServerIdentity(_label(target), target)
        return ServerIdentity(self.name, target)


def identify(
    name: str | None, *, command: Sequence[str] | None = None, url: str | None = None, cwd: Path
) -> ServerIdentity:
    """The server behind a URL or a command. Without a `name`, one is derived from the target."""
    if url:
        target = url_target(url)
    elif command and command[0].strip():
        target = visible(command_target(command, cwd))
    else:
        raise GatepostError("No server is given. Give its command or its URL.")
    return ServerIdentity(visible(name) if name else _derived_name(target), target)


def _derived_name(target: str) -> str:
    """Each plain form belongs to one kind of target, so they cannot collide. All others carry a fingerprint."""
    if re.fullmatch(rf"{_OFFICIAL}server-[a-z0-9-]{{1,40}}", target):
        return target.removeprefix(_OFFICIAL)
    if match := re.fullmatch(r"pypi:(?!server-)([a-z0-9-]{1,48})", target):
        return match[1]
    if match := re.fullmatch(r"npm:(?:@(?!npm/)([a-z0-9-]{1,24})/)?([a-z0-9_-]{1,40})", target):
        return f"{match[1] or 'npm'}.{match[2]}"
    return f"{_label(target)}-{fingerprint(target)}"


def _label(target: str) -> str:
    if url := re.search(r"(?:^| )(https?://\S+)", target):
        try:
            label = urlsplit(url[1]).hostname or ""
        except ValueError:  # stray brackets where the host should be
            label = ""
    else:
        path = PureWindowsPath(target.partition(":")[2].rstrip("/") or "project")
        label = path.stem if target.startswith("file:") else path.name
    return re.sub(r"[^A-Za-z0-9_.]+", "-", label)[:32].strip("-.") or "server"
