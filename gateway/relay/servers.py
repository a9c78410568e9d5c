"""From a server's entry, in the shape that clients' configs use, to something a relay can connect to."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar, Literal

import msgspec

from gateway.errors import GatepostError
from gateway.oauth import OAuthSettings, upstream_auth
from gateway.pins import LockFile, identify
from gateway.policy import Limits, Policy
from gateway.relay.context import Server
from gateway.sandbox import Confined, Sandbox, named_folders, requested
from gateway.settings import expand
from gateway.store import Store
from gateway.transport.child import Command


class ServerEntry(msgspec.Struct, frozen=True, kw_only=True):
    # What clients keep beside a server's entry for themselves.
    ignored_keys: ClassVar[tuple[str, ...]] = ("alwaysAllow", "autoApprove", "description", "timeout", "trust")

    command: str | None = None
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    cwd: str | None = None
    url: str | None = None
    headers: dict[str, str] = {}
    type: Literal["stdio", "http", "streamable-http", "streamableHttp", "streamable_http", "sse"] | None = None
    oauth: OAuthSettings | None = None
    disabled: bool = False

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either `command` or `url`.")

    def expanded(self) -> "ServerEntry":
        """With each `${VAR}` replaced."""
        secret = self.oauth and self.oauth.client_secret
        return msgspec.structs.replace(
            self,
            command=self.command and expand(self.command),
            args=tuple(map(expand, self.args)),
            env={name: expand(value) for name, value in self.env.items()},
            cwd=self.cwd and os.path.expanduser(expand(self.cwd)),
            url=self.url and expand(self.url),
            headers={name: expand(value) for name, value in self.headers.items()},
            oauth=msgspec.structs.replace(self.oauth, client_secret=expand(secret))
            if self.oauth and secret
            else self.oauth,
        )


class GovernedEntry(ServerEntry, frozen=True, kw_only=True):
    """An entry with what policy and flags add. These are no keys of a config file."""

    sandbox: Sandbox | None = None
    own_files: tuple[Path, ...] = ()


def governed(
    name: str | None,
    entry: ServerEntry,
    folder: Path,
    policy: Policy,
    flags: Sandbox | None,
    own_file: Path | None = None,
) -> GovernedEntry:
    argv = (entry.command or "", *entry.args)
    name = identify(name, command=argv, url=entry.url, cwd=folder / (entry.cwd or "")).name
    sandbox = requested(policy, name, flags)
    if entry.url and flags:
        raise GatepostError(f"`{name}` is a remote server, which no sandbox here can confine. Drop the sandbox flags.")
    return GovernedEntry(
        **msgspec.structs.asdict(entry),
        sandbox=None if entry.url else sandbox,
        own_files=(own_file.absolute(),) if own_file else (),
    )


async def make_server(
    name: str | None,
    entry: ServerEntry,
    *,
    folder: Path,
    environment: Mapping[str, str],
    limits: Limits,
    store: Store,
    home: Path,
    locked: LockFile | None = None,
) -> Server:
    """`environment` is what a child inherits, besides the entry's own."""
    sandbox, own_files = (entry.sandbox, entry.own_files) if isinstance(entry, GovernedEntry) else (None, ())
    if entry.url:
        from gateway.transport.remote import Remote

        identity = identify(name, url=entry.url, cwd=folder)
        auth = await upstream_auth(store, home, identity, entry.url, entry.oauth)
        transport: Literal["auto", "sse"] = "sse" if entry.type == "sse" else "auto"
        remote = Remote(identity.name, entry.url, entry.headers, transport, limits.message_bytes, limits.nesting, auth)
        launch = (entry.url, *entry.headers.values())
        return Server(identity, remote.connect, launch, str(folder), False, locked, own_files=own_files)
    folder = folder / (entry.cwd or "")
    argv = (entry.command or "", *entry.args)
    identity = identify(name, command=argv, cwd=folder)
    child = Command(identity.name, argv, {**environment, **entry.env}, folder, limits.message_bytes, limits.nesting)
    connect = Confined(child, sandbox, entry.env, home, own_files).connect if sandbox else child.connect
    roots = named_folders(entry.args, folder)
    return Server(identity, connect, argv, str(folder), True, locked, roots=roots, own_files=own_files)
