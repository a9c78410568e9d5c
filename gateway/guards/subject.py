"""What a guard looks at, and what it answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from gateway.effect import Effect
from gateway.protocol.codec import Object

if TYPE_CHECKING:
    from gateway.guards.paths import Named


def texts(arguments: Object) -> list[tuple[str, str]]:
    """Every string, with the key that it is under. Keys are strings too, under the key `""`."""
    found: list[tuple[str, str]] = []
    pending: list[tuple[str, Any]] = [("", arguments)]
    for key, value in pending:
        if isinstance(value, str):
            found.append((key, value))
        elif isinstance(value, dict):
            for name in value:
                found.append(("", name))
            pending += value.items()
        elif isinstance(value, list):
            pending += [(key, item) for item in value if isinstance(item, (str, dict, list))]
    return found


@dataclass(slots=True)
class Subject:
    arguments: Object
    definition: Object | None
    """The pinned tool; `None` for a resource or a prompt."""
    pin: str
    effect: Effect
    local: bool
    """Whether the server runs on this machine."""
    folder: str
    """The server's working folder."""
    roots: Sequence[str]
    """Other folders that its relative paths may start from."""
    state_folder: Path
    own_files: Sequence[Path]
    """The policy, config and lock files in use."""
    texts: list[tuple[str, str]] = field(init=False, repr=False)
    joined: str = field(init=False, repr=False)
    """All the strings, so that one search can rule them all out."""
    paths: "list[Named] | None" = field(default=None, init=False, repr=False)
    """Kept by `paths.paths_in` for the next guard."""

    def __post_init__(self) -> None:
        self.texts = texts(self.arguments)
        self.joined = '\n"\n'.join([text for _, text in self.texts])


class Alarm(NamedTuple):
    guard: str
    action: Literal["confirm", "deny"]
    reason: str
    """A clause in the gateway's own words, with no secret and nothing that a server wrote."""


class Guard(NamedTuple):
    id: str
    action: Literal["confirm", "deny"]
    check: Callable[[Subject], str | None]
    """Gives the reason for an alarm, if there is one."""
