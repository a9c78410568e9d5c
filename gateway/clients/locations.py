"""Where each client keeps the files that list its servers."""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

_IN_PROJECT = (
    ("Claude Code", ".mcp.json"),
    ("Cursor", ".cursor/mcp.json"),
    ("VS Code", ".vscode/mcp.json"),
    ("VS Code", ".vscode/settings.json"),
    ("VS Code", "*.code-workspace"),
    ("Codex CLI", ".codex/config.toml"),
    ("Gemini CLI", ".gemini/settings.json"),
    ("Zed", ".zed/settings.json"),
)


@dataclass(frozen=True)
class ConfigFile:
    client: str
    path: Path


def find_configs() -> list[ConfigFile]:
    """The files that exist, each once: the user's, then those of this folder and of its git root."""
    here = Path.cwd()
    places = [*_user_level(), *((c, at, name) for at in (here, git_root(here) or here) for c, name in _IN_PROJECT)]
    found: dict[str, ConfigFile] = {}
    for client, folder, pattern in places:
        for path in sorted(folder.glob(pattern)) if "*" in pattern else [folder / pattern]:
            if os.path.isfile(path) and not any(path.samefile(known) for known in found):
                found[str(path)] = ConfigFile(client, path)
    return list(found.values())


def git_root(folder: Path) -> Path | None:
    return next((parent for parent in (folder, *folder.parents) if os.path.exists(parent / ".git")), None)


def _user_level() -> Iterator[tuple[str, Path, str]]:
    home = Path.home()

    def folder(variable: str, default: Path) -> Path:
        return Path(os.environ.get(variable) or default)

    xdg = folder("XDG_CONFIG_HOME", home / ".config")
    by_platform = {"darwin": home / "Library/Application Support", "win32": folder("APPDATA", home / "AppData/Roaming")}
    apps = by_platform.get(sys.platform, xdg)
    for name in ("Claude", "claude"):
        yield "Claude Desktop", apps / name, "claude_desktop_config.json"
    packages = folder("LOCALAPPDATA", home / "AppData/Local") / "Packages"
    yield "Claude Desktop", packages, "Claude_*/LocalCache/Roaming/Claude/claude_desktop_config.json"
    yield "Claude Code", folder("CLAUDE_CONFIG_DIR", home), ".claude.json"
    yield "Cursor", home, ".cursor/mcp.json"
    for edition in ("Code", "Code - Insiders", "VSCodium"):
        for pattern in ("mcp.json", "settings.json", "profiles/*/mcp.json", "profiles/*/settings.json"):
            yield "VS Code", apps / edition / "User", pattern
    yield "Codex CLI", folder("CODEX_HOME", home / ".codex"), "config.toml"
    yield "Gemini CLI", home, ".gemini/settings.json"
    yield "Windsurf", home, ".codeium/windsurf/mcp_config.json"
    for zed in (xdg / "zed", home / ".config/zed", apps / "Zed"):
        yield "Zed", zed, "settings.json"
