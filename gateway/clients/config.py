"""Finding the servers in a config file, whichever client it belongs to."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gateway.clients.files import Keys, SavedFile
from gateway.clients.placeholders import Syntax
from gateway.protocol.revisions import member

_SECTIONS = (
    ("mcpServers",),
    ("servers",),
    ("mcp", "servers"),
    ("mcp.servers",),
    ("mcp_servers",),
    ("context_servers",),
)
_PROJECT_SETTINGS = (".vscode", ".cursor", ".gemini", ".codex", ".zed")


@dataclass(frozen=True)
class Configured:
    """One server's entry, as written."""

    name: str
    file: SavedFile
    keys: Keys
    entry: Any
    folder: Path
    """The project that it is for, or else the file's folder."""
    disabled: bool

    @property
    def syntax(self) -> Syntax:
        path = self.file.path.absolute()
        if self.keys[0] in ("mcp_servers", "context_servers") or path.name == "claude_desktop_config.json":
            return "none"
        return "shell" if path.parent.name.lower() in (".gemini", "gemini-cli", "geminicli") else "braces"


def configured_servers(file: SavedFile) -> list[Configured] | None:
    """None if the file has no section for servers."""
    sections = list(_sections(file))
    if not sections:
        return None
    return [
        Configured(name, file, (*keys, name), entry, folder, name in switched_off or _is_disabled(entry))
        for keys, entries, folder, switched_off in sections
        for name, entry in entries.items()
    ]


def _sections(file: SavedFile) -> Iterator[tuple[Keys, dict[str, Any], Path, set[str]]]:
    folder = file.path.absolute().parent
    folder = folder.parent if folder.name in _PROJECT_SETTINGS else folder
    scopes: list[tuple[Keys, Any, Path]] = [
        ((), file.value, folder),
        (("settings",), member(file.value, "settings"), folder),  # a VS Code workspace file
        *((("projects", path), scope, Path(path)) for path, scope in member(file.value, "projects").items()),
    ]
    for prefix, scope, project in scopes:
        for keys in _SECTIONS:
            holder = scope if len(keys) == 1 else member(scope, keys[0])
            if isinstance(holder, dict) and isinstance(entries := holder.get(keys[-1]), dict):
                lists = (scope.get("disabledMcpServers"), member(scope, "mcp").get("excluded"))
                switched_off = {str(name) for names in lists if isinstance(names, list) for name in names}
                yield (*prefix, *keys), entries, project, switched_off


def _is_disabled(entry: Any) -> bool:
    return isinstance(entry, dict) and (entry.get("disabled") is True or entry.get("enabled") is False)
