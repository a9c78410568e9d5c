"""`npx` and `uvx`, which download the server before they start it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gateway.pins.options import NPM, UV
from gateway.pins.words import first_value, read_options

CACHE = "/var/cache/server"
CACHE_VARIABLES = {"npm_config_cache": f"{CACHE}/npm", "UV_CACHE_DIR": f"{CACHE}/uv", "UV_LINK_MODE": "copy"}
OFFLINE = {"npm_config_offline": "true", "npm_config_update_notifier": "false", "UV_OFFLINE": "1"}
# Without a network, npm would retry for over a minute.
FETCHING = {
    "UV_HTTP_RETRIES": "1",
    "npm_config_fetch_retries": "0",
    "npm_config_audit": "false",
    "npm_config_update_notifier": "false",
}


@dataclass(frozen=True)
class Package:
    # Installs the package without starting the server, and holds none of the server's arguments.
    fetch: tuple[str, ...]
    # The parts of the person's own cache, by their place in the server's.
    own_caches: Mapping[str, Path]


def package_of(argv: Sequence[str]) -> Package | None:
    for launcher in (["npx"], ["npm", "exec"], ["uvx"], ["uv", "tool", "run"]):
        if [os.path.basename(argv[0]), *argv[1 : len(launcher)]] == launcher:
            words, npm = list(argv[len(launcher) :]), launcher[0].startswith("np")
            options, rest = read_options(words, (NPM if npm else UV).__contains__)
            if not rest:
                return None
            start = [word for word in argv[: -len(rest)] if word != "--"]
            if npm:
                named = [] if first_value(options, "-p", "--package") else [f"--package={rest[0]}"]
                cache = Path(os.environ.get("npm_config_cache") or Path.home() / ".npm")  # noqa: SIM112
                caches = {f"npm/{part}": cache / part for part in ("_cacache", "_npx")}
                return Package((*start, "--yes", *named, "--call", "true"), caches)
            named = [] if first_value(options, "--from") else ["--from", rest[0]]
            shared = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
            cache = Path(os.environ.get("UV_CACHE_DIR") or shared / "uv")
            return Package((*start, *named, "python", "-c", ""), {"uv": cache})
    return None


def installer_settings(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if name.upper().startswith(("NPM_CONFIG_", "UV_"))}
