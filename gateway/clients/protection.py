"""What `protect` and `unprotect` would do to each file."""

import asyncio
import os
import shlex
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from gateway.clients.backups import Backup, protected_before
from gateway.clients.config import Configured, configured_servers
from gateway.clients.edits import Edit, edited, rewritten
from gateway.clients.files import Keys, SavedFile
from gateway.clients.installation import is_tracked, wrapper_for
from gateway.clients.launch import Launch
from gateway.clients.locations import find_configs
from gateway.clients.placeholders import fill
from gateway.clients.wrapping import has_our_shape, holds_no_secret, pin, refresh, unwrap, wrap, wrapper_path
from gateway.errors import GatepostError
from gateway.oauth import has_login
from gateway.pins import ServerIdentity, identify
from gateway.pins.urls import fingerprint
from gateway.policy import Limits
from gateway.store import Store

_PROBE_SECONDS = 4
_CREDENTIAL_WORDS = ("auth", "key", "token", "secret", "cookie")


@dataclass
class Plan:
    file: SavedFile
    changes: dict[Keys, list[Edit]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def launches(self) -> Iterator[Launch]:
        """Those that can be read, as the changes leave them."""
        for server in configured_servers(self.file) or ():
            with suppress(GatepostError):
                yield Launch.of(replace(server, entry=edited(server.entry, self.changes.get(server.keys, ()))))

    def pin(self, server: Configured, package: str, pinned: str) -> None:
        if edits := pin(server, package, pinned):
            self.changes.setdefault(server.keys, []).extend(edits)


def without_gatepost(file: SavedFile, backup: Backup, limits: Limits) -> bytes:
    if backup.restores(file.raw):
        return backup.original.read_bytes()
    by_hand = set()
    with suppress(GatepostError):  # there may be no backup
        by_hand = {old.configured.keys for old in Plan(SavedFile(backup.original, limits)).launches() if old.protected}
    ours = [launch for launch in Plan(file).launches() if has_our_shape(launch)]
    changes = {launch.configured.keys: unwrap(launch) for launch in ours if launch.configured.keys not in by_hand}
    return rewritten(file, changes) if changes else file.raw


async def plan_protection(
    files: Sequence[SavedFile], policy: str | None, limits: Limits, store: Store, home: Path
) -> list[Plan]:
    plans = [Plan(file) for file in files]
    taken = await _names_in_use(files, limits, store, home)

    async def add(plan: Plan, server: Configured, tracked: bool) -> None:
        try:
            if (launch := Launch.of(server)).protected:
                _refresh(plan, launch, home, tracked)
                return
            identity = _free_identity(launch, taken)
            edits = wrap(launch, identity.name, wrapper_for(server, policy, home, tracked=tracked))
            if launch.url and not await has_login(store, identity):
                await _check_sign_in(launch, identity.name, plan)
            plan.changes[server.keys] = edits
        except GatepostError as error:
            plan.notes.append(f"{server.name} stays unprotected: {error}")

    in_git = {plan.file.path for plan in plans if is_tracked(plan.file.path)}
    jobs = []
    for plan in plans:
        jobs += [add(plan, server, plan.file.path in in_git) for server in configured_servers(plan.file) or ()]
    await asyncio.gather(*jobs)
    for plan in plans:
        if plan.changes and plan.file.path in in_git:
            plan.notes.append("git tracks this file, so it says just `gatepost`. Keep that on the client's PATH.")
    return plans


def _refresh(plan: Plan, launch: Launch, home: Path, tracked: bool) -> None:
    """A wrapper's path dies when Gatepost is installed anew, and means nothing in someone else's clone."""
    server, path = launch.configured, wrapper_path(launch)
    if not (tracked or (path and not shutil.which(path))):
        return
    policy = dict(launch.options).get("--policy", "")
    try:
        wrapper = wrapper_for(server, policy if tracked and os.path.isabs(policy) else None, home, tracked=tracked)
    except GatepostError as error:
        plan.notes.append(f"{server.name} keeps its policy's full path: {error}")
        wrapper = wrapper_for(server, None, home, tracked=tracked)
    if edits := refresh(launch, wrapper, tracked=tracked):
        plan.changes[server.keys] = edits


async def _names_in_use(files: Sequence[SavedFile], limits: Limits, store: Store, home: Path) -> dict[str, set[str]]:
    taken: dict[str, set[str]] = defaultdict(set)
    for name, target in await store.read(lambda tx: tx.execute("SELECT server, target FROM pin_servers").fetchall()):
        taken[name].add(target)
    for path in {*(file.path for file in files), *(found.path for found in find_configs()), *protected_before(home)}:
        with suppress(GatepostError):
            for launch in Plan(SavedFile(path, limits)).launches():
                if launch.protected and launch.name:
                    taken[launch.name].add(_identity(launch, launch.name).target)
    return taken


def _identity(launch: Launch, name: str) -> ServerIdentity:
    server = launch.configured

    def filled(text: str) -> str:
        with suppress(GatepostError):  # only the client knows some values
            return fill(text, server.syntax, server.folder, {})
        return text

    folder = server.folder / filled(server.entry.get("cwd") or "")
    try:
        return identify(name, command=[*map(filled, launch.argv)], url=filled(launch.url), cwd=folder)
    except GatepostError:  # such as a port that is still a placeholder
        return ServerIdentity(name, fingerprint(launch.url))


def _free_identity(launch: Launch, taken: dict[str, set[str]]) -> ServerIdentity:
    """A known name with another target would wait for review, so such a server gets a name of its own."""
    identity = _identity(launch, launch.configured.name)
    if taken[identity.name] - {identity.target}:
        identity = ServerIdentity(f"{identity.name}-{fingerprint(identity.target)}", identity.target)
    taken[identity.name].add(identity.target)
    return identity


async def _check_sign_in(launch: Launch, name: str, plan: Plan) -> None:
    if any(word in header.lower() for header in launch.header_names() for word in _CREDENTIAL_WORDS):
        return
    login = shlex.join(["gatepost", "login", name, "--url", launch.url if holds_no_secret(launch.url) else "URL"])
    entry = launch.configured.entry
    # Filling a placeholder would send its value to an address that the person has not yet seen.
    status = None if "$" in launch.url else await _status(launch.url, entry.get("type") == "sse")
    if status == 401 or (status is None and entry.get("oauth")):
        raise GatepostError(f"it uses the client's own OAuth login. Run `{login}`, then `gatepost protect` again.")
    if status is None:
        plan.notes.append(f"{name} was not reached. If it needs an OAuth login, run `{login}`.")


async def _status(url: str, is_sse: bool) -> int | None:
    import httpx2

    ping = None if is_sse else {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    headers = {"Accept": "application/json, text/event-stream"}
    try:
        async with (
            asyncio.timeout(_PROBE_SECONDS),
            httpx2.AsyncClient(headers=headers) as client,
            client.stream("GET" if is_sse else "POST", url, json=ping) as response,
        ):
            return response.status_code
    except (httpx2.HTTPError, httpx2.InvalidURL, TimeoutError, ValueError):
        return None
