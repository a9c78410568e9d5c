"""What `doctor` looks at, and the fix for each thing that is wrong."""

import os
import shlex
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gateway import sandbox
from gateway.audit.verify import verify
from gateway.clients import Launch, floating_version
from gateway.clients.wrapping import wrapper_path
from gateway.errors import GatepostError
from gateway.pins import identify, review
from gateway.protocol.codec import dumps
from gateway.scan.secrets import mask
from gateway.store import Store
from gateway.survey.failures import explanation
from gateway.survey.targets import Target

_FREE_BYTES_WANTED = 200 << 20


@dataclass(frozen=True)
class Problem:
    check: str
    message: str
    fix: str
    details: Sequence[str] = ()


@dataclass
class ServerState:
    name: str
    client: str
    file: str
    protected: bool = False
    # None if it was not tried.
    reachable: bool | None = None
    tools: int | None = None
    withheld: int = 0
    problems: list[Problem] = field(default_factory=list)


@dataclass
class PartState:
    ok: bool
    state: str
    fix: str = ""


def examine_server(target: Target, client: str, tried: bool, waiting: Counter[str]) -> ServerState:
    """`waiting` counts the definitions that wait for review, by server."""
    state, launch = ServerState(target.name, client, str(target.path)), target.launch
    if launch is None:
        state.problems.append(Problem("config", target.error or "This is no server's entry.", f"Edit {target.path}."))
        return state
    state.protected, file = launch.protected, shlex.quote(state.file)
    if not launch.protected:
        state.problems.append(Problem("protected", "The client talks to it directly.", f"gatepost protect {file}"))
    if missing := _missing_program(launch):
        state.reachable = False
        fix = f"gatepost protect {file}" if missing == wrapper_path(launch) else "Install it, or give its full path."
        state.problems.append(Problem("reachable", f"`{missing}` is not found.", fix))
    elif tried:
        state.reachable, state.tools = not target.error, None if target.error else len(target.listing.get("tools", ()))
        if target.error:
            details = explanation(target.folder, target.stderr)
            state.problems.append(Problem("reachable", target.error, f"Correct its entry in {target.path}.", details))
    if launch.protected and (name := _gateway_name(launch)) and waiting[name]:
        state.withheld = waiting[name]
        message = f"{state.withheld} of its definitions are withheld."
        state.problems.append(Problem("withheld", message, f"gatepost review {shlex.quote(name)}"))
    if package := floating_version(launch.argv):
        message = f"{package} changes with every release, and each change needs a review."
        state.problems.append(Problem("latest", message, f"gatepost protect --pin-versions {file}"))
    if places := sorted(set(_secret_places(launch.configured.entry, ""))):
        fix = "Keep the value in an environment variable or the client's secret store, and refer to it by name."
        state.problems.append(Problem("secret", f"A secret is in plain text at {', '.join(places)}.", fix))
    return state


def _missing_program(launch: Launch) -> str | None:
    """The wrapper's own path goes stale too, when Gatepost is installed anew."""
    wrapper = launch.configured.entry.get("command") if launch.protected else None
    for program in (wrapper, *launch.argv[:1]):
        is_plain = isinstance(program, str) and "$" not in program and (os.path.isabs(program) or "/" not in program)
        if is_plain and not shutil.which(str(program)):
            return str(program)
    return None


def _gateway_name(launch: Launch) -> str | None:
    try:
        return identify(launch.name, command=launch.argv, url=launch.url, cwd=launch.configured.folder).name
    except GatepostError:
        return None


def _secret_places(written: Any, place: str, masked: Any = None) -> Iterator[str]:
    """Where masking changes a value that is no placeholder. Keys are named as masked: one may be a secret too."""
    masked = masked if place else mask(written)
    if isinstance(written, dict) and isinstance(masked, dict):
        for item, (key, hidden) in zip(written.values(), masked.items(), strict=True):
            yield from _secret_places(item, f"{place}.{key}".lstrip("."), hidden)
    elif isinstance(written, list):
        for item, hidden in zip(written, masked, strict=True):
            yield from _secret_places(item, place, hidden)
    elif (
        written != masked
        and not place.startswith("env_")
        and not any(sign in dumps(written) for sign in (b"${", b'"$', b" $", b'"%'))
    ):
        yield place


async def waiting_reviews(store: Store) -> Counter[str]:
    return Counter(item.pin.server.name for item in await review.waiting(store))


async def examine_store(store: Store, home: Path) -> PartState:
    await store.write(lambda tx: None)
    verdict = await verify(store, home)
    if not verdict.ok:
        return PartState(False, f"The log in {home} does not verify.", "gatepost log verify")
    if shutil.disk_usage(home).free < _FREE_BYTES_WANTED:
        return PartState(False, f"The disk of {home} is nearly full; calls are refused once it is.", "Free some space.")
    return PartState(True, f"{home} is writable, and its log verifies.")


def examine_sandbox() -> PartState:
    """The sandbox is optional, so its absence is no failure."""
    reason = sandbox.unavailable()
    return PartState(reason is None, reason or "Available: add --sandbox to a local server's `gatepost run`.")
