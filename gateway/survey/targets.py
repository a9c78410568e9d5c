"""What there is to look at: saved listings, and servers that have yet to be visited."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gateway.clients import Configured, Keys, Launch, SavedFile, configured_servers
from gateway.diagnostics import log
from gateway.errors import GatepostError
from gateway.pins import identify
from gateway.policy import Limits
from gateway.protocol.codec import Object
from gateway.protocol.revisions import member
from gateway.relay.servers import ServerEntry

LISTS = ("tools", "prompts", "resources", "resourceTemplates")


@dataclass
class Target:
    """One server."""

    name: str
    listing: Object = field(default_factory=dict)
    """Any of LISTS, `instructions` and `serverInfo`."""
    error: str | None = None
    folder: str | None = None
    """Where a local server was started."""
    stderr: list[str] = field(default_factory=list)
    """The last lines of one that failed, masked."""
    path: Path | None = None
    line: Callable[[Keys], int] = lambda _: 1
    """The line in `path` for a place in `listing`."""
    entry: Callable[[], ServerEntry] | None = None
    """Set for a live server."""
    launch: Launch | None = None
    """Set where a config file, and not the person, chose what to start."""
    disabled: bool = False

    @property
    def gateway_name(self) -> str | None:
        """The name that it has behind the gateway; None where that is derived from its command or URL."""
        return self.launch.name if self.launch else None


def from_file(path: Path, limits: Limits, *, may_be_empty: bool = False) -> list[Target]:
    try:
        file = SavedFile(path, limits)
        return [] if may_be_empty and configured_servers(file) is None else list(_targets_in(file))
    except GatepostError as error:
        return [Target(path.stem, error=str(error), path=path)]


def from_entry(make: Callable[[], ServerEntry], label: str) -> Target:
    """A server given on the command line. `label` names it if that is all that can be done."""
    try:
        entry = make()
        name = identify(None, command=(entry.command or "", *entry.args), url=entry.url, cwd=Path.cwd()).name
    except GatepostError as error:
        return Target(label, error=str(error))
    return Target(name, entry=lambda: entry)


def _targets_in(file: SavedFile) -> Iterator[Target]:
    servers = configured_servers(file)
    prefix: Keys = ("result",) if isinstance(file.value, dict) and "result" in file.value else ()
    value = file.value["result"] if prefix else file.value
    bare = isinstance(value, list)
    if bare and value and not any(isinstance(item, dict) and "jsonrpc" not in item for item in value):
        raise GatepostError(f"{file.path} holds a list, but no tool. Give one saved `tools/list` result.")
    listing: Any = {"tools": value} if bare else value if isinstance(value, dict) else {}
    has_list = any(isinstance(listing.get(key), list) for key in LISTS)
    if has_list or (servers is None and ("instructions" in listing or "serverInfo" in listing)):
        for key in LISTS:
            if not isinstance(listing.get(key), list | None):
                raise GatepostError(f"In {file.path}, `{key}` is not a list. Save the server's answer as it came.")
        if listing.get("nextCursor"):
            log.warning("%s is one page of a longer listing. Scan the live server to cover all of it.", file.path)
        yield Target(
            file.path.stem, listing, path=file.path, line=lambda keys: file.line((*prefix, *keys[int(bare) :]))
        )
    elif servers is None:
        cause = "an error from the server" if member(file.value, "error") else "no listing and no servers"
        raise GatepostError(f"{file.path} holds {cause}. Give a saved `tools/list` result or a client's config file.")
    yield from map(_configured, servers or ())


def _configured(server: Configured) -> Target:
    target = Target(server.name, path=server.file.path, line=lambda _: server.file.line(server.keys))
    target.disabled = server.disabled
    try:
        target.launch = Launch.of(server)
        target.entry = target.launch.entry
    except GatepostError as error:
        target.error = str(error)
    return target
