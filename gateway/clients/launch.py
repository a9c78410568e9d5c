"""From any client's entry to the server that it starts or contacts."""

import getopt
import io
import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PureWindowsPath
from typing import Any

import msgspec
from dotenv import dotenv_values

from gateway.clients.config import Configured
from gateway.clients.placeholders import Syntax, fill, read_text
from gateway.errors import GatepostError
from gateway.oauth import OAuthSettings
from gateway.policy import PRESETS, load_policy
from gateway.protocol.codec import dumps
from gateway.protocol.revisions import member
from gateway.relay.servers import ServerEntry, governed
from gateway.sandbox import Sandbox
from gateway.scan.secrets import mask

_Scalar = str | int | float | bool
_RUN_OPTIONS = (
    *("name=", "policy=", "locked=", "profile=", "url=", "header=", "url-env=", "header-env=", "bearer-env="),
    *("sandbox", "sandbox-read=", "sandbox-write=", "sandbox-network", "sandbox-env="),
)


class _Written(msgspec.Struct):
    """The keys of all clients that say how to reach a server."""

    command: str = ""
    args: list[_Scalar] = []
    env: dict[str, _Scalar | None] = {}
    env_file: str = msgspec.field(default="", name="envFile")
    cwd: str = ""
    url: str = ""
    http_url: str = msgspec.field(default="", name="httpUrl")
    server_url: str = msgspec.field(default="", name="serverUrl")
    headers: dict[str, _Scalar] = {}
    http_headers: dict[str, str] = {}
    env_http_headers: dict[str, str] = {}
    bearer_token_env_var: str = ""
    type: Any = None
    oauth: dict[str, Any] = {}


@dataclass
class Launch:
    """Placeholders stay as they are until `entry`, so that a person can be shown all this first."""

    configured: Configured
    name: str | None
    """What the gateway knows it as. None where the wrapper derives the name."""
    argv: list[str]
    url: str
    _written: _Written
    protected: bool = False
    # Headers whose placeholders Gatepost fills, whatever the client's own syntax.
    _own_headers: dict[str, str] = field(default_factory=dict)
    options: list[tuple[str, str]] = field(default_factory=list)

    @classmethod
    def of(cls, configured: Configured) -> "Launch":
        written = _read(configured.entry)
        argv = [written.command, *map(_text, written.args)] if written.command else []
        url = "" if argv else written.http_url or written.server_url or written.url
        launch = cls(configured, configured.name, argv, url, written)
        launch._own_headers = {name: f"${{{variable}}}" for name, variable in written.env_http_headers.items()}
        if written.bearer_token_env_var:
            launch._own_headers["Authorization"] = f"Bearer ${{{written.bearer_token_env_var}}}"
        if (arguments := _wrapper_arguments(argv)) is not None:
            launch._unwrap(arguments)
        if not (launch.url or (launch.argv and launch.argv[0])):
            raise GatepostError("its entry has neither a command nor a URL. Give it with `-- COMMAND` or --url.")
        return launch

    def _unwrap(self, arguments: list[str]) -> None:
        try:
            options, self.argv = getopt.getopt(arguments, "", _RUN_OPTIONS)
        except getopt.GetoptError as error:
            raise GatepostError(f"in its `gatepost run` command, {error}. Check the entry.") from error
        self.protected, self.name, self.url = True, dict(options).get("--name"), dict(options).get("--url", "")
        self.options = options
        headers = (value.partition(":") for option, value in options if option == "--header")
        self._own_headers = {name.strip(): value.strip() for name, _, value in headers}
        env = {name: _text(value) for name, value in self._written.env.items() if value is not None}
        for option, value in options:
            header, _, variable = value.rpartition("=")
            if option == "--url-env":
                self.url = env.get(variable, f"${{{variable}}}")
            elif option == "--header-env":
                self._own_headers[header] = f"${{{variable}:-}}"
            elif option == "--bearer-env":
                self._own_headers["Authorization"] = f"Bearer ${{{variable}}}"

    def header_names(self) -> list[str]:
        return [*self._headers(), *self._own_headers]

    def shown(self) -> list[str]:
        """All that decides what would run or be sent. The command and the URL are never masked or shortened."""
        written = self._written
        lines = [f"contact {self.url}" if self.url else f"start {shlex.join(self.argv)}"]
        for label, values in (("with", written.env), ("header", self._headers() | self._own_headers)):
            lines += [
                f"{label} {name}={value if '$' in str(value) else mask({name: value}).get(name, '[masked]')}"
                for name, value in values.items()
            ]
        lines += [f"{label} {path}" for label, path in (("in", written.cwd), ("with", written.env_file)) if path]
        return lines + [f"oauth {dumps(mask(written.oauth)).decode()}"] * bool(written.oauth)

    def entry(self) -> ServerEntry:
        written, folder, syntax = self._written, self.configured.folder, self.configured.syntax
        env = {name: fill(_text(value), syntax, folder, {}) for name, value in written.env.items() if value is not None}
        if written.env_file:
            text = read_text(folder / fill(written.env_file, syntax, folder, {}))
            from_file = dotenv_values(stream=io.StringIO(text), interpolate=False)
            env = {name: value or "" for name, value in from_file.items()} | env

        def filled(text: str, how: Syntax = syntax) -> str:
            return fill(text, how, folder, env if self.protected and self.url else {})

        if not self.url:
            command, *args = map(filled, self.argv)
            cwd = os.path.expanduser(filled(written.cwd))
            entry = ServerEntry(command=command, args=tuple(args), env=env, cwd=cwd)
            return self._as_wrapped(entry, [(option, filled(value)) for option, value in self.options])
        headers = {name: filled(value) for name, value in self._headers().items()}

        oauth = {key: value for key, value in written.oauth.items() if value is not None}
        # Only the block of a `serve` config has these keys. A client keeps its own login to itself.
        if isinstance(secret := oauth.get("client_secret"), str):
            oauth["client_secret"] = filled(secret)
        return ServerEntry(
            url=filled(self.url, "braces" if self.protected else syntax),
            headers=headers | {name: filled(value, "braces") for name, value in self._own_headers.items()},
            type="sse" if str(written.type).lower() == "sse" else None,
            oauth=msgspec.convert(oauth, OAuthSettings) if oauth.get("client_id") else None,
        )

    def _as_wrapped(self, entry: ServerEntry, options: list[tuple[str, str]]) -> ServerEntry:
        """A server that its wrapper confines is confined for a visit too."""
        if not options:
            return entry
        read, write, env = (
            tuple(value for option, value in options if option == f"--sandbox-{kind}")
            for kind in ("read", "write", "env")
        )
        given, folder = dict(options), self.configured.folder
        confined = any(option.startswith("--sandbox") for option in given)
        flags = Sandbox(read, write, "--sandbox-network" in given, env) if confined else None
        start, name = folder / (entry.cwd or ""), given.get("--policy", "default")
        policy = load_policy(name if name in PRESETS else str(start / os.path.expanduser(name)))
        locked = start / given["--locked"] if "--locked" in given else None
        wrapped = governed(self.name, entry, folder, policy, flags, locked)
        return wrapped if wrapped.sandbox else entry

    def _headers(self) -> dict[str, str]:
        return {name: _text(value) for name, value in self._written.headers.items()} | self._written.http_headers


def _read(entry: Any) -> _Written:
    if isinstance(entry, dict):
        if old_zed := member(entry, "command"):
            entry = {**entry, **old_zed, "command": old_zed.get("path")}
        entry = {key: value for key, value in entry.items() if value is not None}
    try:
        return msgspec.convert(entry, _Written)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise GatepostError(f"its entry cannot be read: {error}. Correct it.") from error


def _text(value: _Scalar) -> str:
    return value if isinstance(value, str) else dumps(value).decode()


def _wrapper_arguments(argv: Sequence[str]) -> list[str] | None:
    """What follows `gatepost run`. Any other program before it might do more than start the wrapper."""
    if not argv:
        return None
    program = PureWindowsPath(argv[0]).name.lower().removesuffix(".exe")
    words = ["python" if program.startswith("python") else program, *argv[1:]]
    if program == "uvx" and len(words) > 1:
        words[1] = words[1].partition("@")[0].partition("==")[0]
    for start in ("gatepost run", "python -m gateway run", "uvx gatepost run", "pipx run gatepost run"):
        if words[: len(start.split())] == start.split():
            return words[len(start.split()) :]
    return None
