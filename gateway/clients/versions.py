"""Packages that a command starts at whatever version is newest, and which version that is now."""

import subprocess
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import re2

from gateway.clients.programs import programs_named
from gateway.pins.launchers import command_target

_FLOATING = r"(?:^|[\s=:\"'])((?:@\w[\w.-]*/)?\w[\w.-]*(?:\[[\w,-]+\])?@latest)(?:$|[\s\"'])"


def floating_version(command: Sequence[str]) -> str | None:
    """The package argument that says @latest."""
    found = (re2.search(_FLOATING, word.encode(errors="replace").decode()) for word in command)
    return next((str(match[1]) for match in found if match), None)


def pinned_version(command: Sequence[str], package: str) -> str | None:
    """`package` with its current version in place of "latest", or None if npm or uv cannot tell."""
    name, registry = package.removesuffix("@latest"), command_target(command, Path.cwd()).partition(":")[0]
    version = _current(registry, name) if registry in ("npm", "pypi") else None
    return f"{name}@{version}" if version else None


@cache
def _current(registry: str, name: str) -> str | None:
    program, *arguments = {
        "npm": ("npm", "view", f"{name}@latest", "version", "--fetch-retries=0"),
        "pypi": ("uv", "pip", "compile", "-", "--quiet", "--no-deps", "--no-build", "--no-header", "--no-annotate"),
    }[registry]
    if (found := next(programs_named(program), None)) is None:
        return None
    try:
        answer = subprocess.run(
            [found, *arguments],
            input=name,
            capture_output=True,
            text=True,
            timeout=20,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    version = answer.stdout.strip().rpartition("==")[2]
    return version if re2.fullmatch(r"\d[\w.+-]*", version) else None
