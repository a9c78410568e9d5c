"""What a policy and a command line grant to a confined server."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gateway.policy import Policy


@dataclass(frozen=True)
class Sandbox:
    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()
    network: bool = False
    env: tuple[str, ...] = ()
    policy_files: tuple[Path, ...] = ()


def requested(policy: Policy, server: str, flags: Sandbox | None) -> Sandbox | None:
    """The policy's entry for this server, with what the flags add."""
    asked = [one for one in (policy.sandbox_for(server), flags) if one is not None]
    if not asked:
        return None
    return Sandbox(
        tuple(str(folder) for one in asked for folder in one.read),
        tuple(str(folder) for one in asked for folder in one.write),
        any(one.network for one in asked),
        tuple(name for one in asked for name in one.env),
        tuple(policy.files),
    )


def named_paths(arguments: Sequence[str], folder: Path) -> list[Path]:
    """The arguments, and values of `--option=VALUE`, that exist."""
    words = (word.partition("=")[2] if word.startswith("-") else word for word in arguments)
    paths = (folder.absolute() / os.path.expanduser(word) for word in words if word and "\0" not in word)
    return [path for path in paths if os.path.exists(path)]


def named_folders(arguments: Sequence[str], folder: Path) -> tuple[str, ...]:
    return tuple(dict.fromkeys(os.path.abspath(path) for path in named_paths(arguments, folder) if path.is_dir()))
