"""The edits that put an entry behind `gatepost run`, and those that take it out again."""

import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Any

import re2

from gateway.clients.config import Configured
from gateway.clients.edits import Edit, edited
from gateway.clients.jsonc import Keys
from gateway.clients.launch import Launch
from gateway.errors import GatepostError
from gateway.pins.urls import url_target
from gateway.pins.words import split_line
from gateway.protocol.revisions import member

URL_KEYS = ("url", "httpUrl", "serverUrl")
URL_VARIABLE = "MCP_URL"
HEADER_PREFIX = "MCP_HEADER_"
# The URL's key and the entry's type, so that no backup is needed to put them back.
_WAS = "GATEPOST_WAS"
# Names the entry's GATEPOST_ variables that are not the person's own.
_ADDED = "GATEPOST_ADDED"
_PLAIN_SEGMENT = re2.compile(r"(?:[a-z]{1,15}(?:[-_.][a-z]{1,15})*|v?\d{1,2}(?:\.\d{1,2}){0,2}(?:(?:alpha|beta)\d?)?)?")
_CLIENT_CREDENTIALS = ("headersHelper", "http_headers_helper", "authProviderType", "oauth_resource")


@dataclass(frozen=True)
class Wrapper:
    command: str
    options: tuple[str, ...]
    variables: Mapping[str, str]


class _Draft:
    """Collects edits, and shows the entry as they leave it."""

    def __init__(self, configured: Configured) -> None:
        self.edits: list[Edit] = []
        self._entry = configured.entry
        old_zed = isinstance(self._entry.get("command"), dict)
        self._base: Keys = ("command",) if old_zed else ()
        self.command_key = "path" if old_zed else "command"
        self.headers_key = "http_headers" if configured.keys[0] == "mcp_servers" else "headers"

    @property
    def now(self) -> Any:
        return self._entry["command"] if self._base else self._entry

    def do(self, action: Any, keys: Keys, value: Any = None) -> None:
        self.edits.append(Edit(action, (*self._base, *keys), value))
        self._entry = edited(self._entry, self.edits[-1:])

    def put_in(self, table: str, key: str, value: Any) -> None:
        if self.now.get(table) is None:
            self.do("put", (table,), {})
        self.do("put", (table, key), value)

    def take(self, *keys: str) -> Any:
        holder = member(self.now, keys[0]) if keys[1:] else self.now
        if keys[-1] not in holder:
            return None
        self.do("drop", keys if len(holder) > 1 else keys[:1])
        return holder[keys[-1]]

    def prepend(self, key: str, items: Sequence[str]) -> None:
        self.do("prepend" if self.now.get(key) else "put", (key,), list(items))

    def move(self, source: str, target: str, names: Mapping[str, str]) -> None:
        """Renames in place where it can, since that keeps comments."""
        if names and target not in self.now and names.keys() == self.now[source].keys():
            self.do("rename", (source,), target)
            for old, new in names.items():
                self.do("rename", (target, old), new)
        else:
            for old, new in names.items():
                self.put_in(target, new, self.take(source, old))


def holds_no_secret(url: str) -> bool:
    if not url.isascii() or set(url) & set("$%?#@;") or url_target(url) != url.rstrip("/"):
        return False
    return all(_PLAIN_SEGMENT.fullmatch(segment) for segment in url.split("/")[3:])


def wrap(launch: Launch, name: str, wrapper: Wrapper) -> list[Edit]:
    draft = _Draft(launch.configured)
    if sum(bool(draft.now.get(key)) for key in (draft.command_key, *URL_KEYS)) > 1:
        raise GatepostError("its entry gives more than one command or URL. Keep one.")
    target = _from_remote(draft, launch.url) if launch.url else ["--", *_words(launch.argv[0])]
    draft.do("put", (draft.command_key,), wrapper.command)
    draft.prepend("args", ["run", "--name", name, *wrapper.options, *target])
    if added := [variable for variable in wrapper.variables if variable not in member(draft.now, "env")]:
        for variable in added:
            draft.put_in("env", variable, wrapper.variables[variable])
        draft.put_in("env", _ADDED, " ".join(added))
    return draft.edits


def wrapper_path(launch: Launch) -> str | None:
    """The full path by which a protected entry names the `gatepost` command, if it does."""
    draft = _Draft(launch.configured)
    path = str(draft.now.get(draft.command_key))
    is_ours = launch.protected and PureWindowsPath(path).stem.lower() == "gatepost"
    return path if is_ours and os.path.isabs(path) and "$" not in path else None


def refresh(launch: Launch, wrapper: Wrapper, *, tracked: bool) -> list[Edit]:
    """Points a protected entry at `wrapper`."""
    draft = _Draft(launch.configured)
    if wrapper_path(launch):
        draft.do("put", (draft.command_key,), wrapper.command)
    if tracked:
        _drop_added_home(draft)
    if wrapper.options and wrapper.options[0] in draft.now["args"]:
        draft.do("put", ("args", draft.now["args"].index(wrapper.options[0]) + 1), wrapper.options[1])
    return draft.edits


def _drop_added_home(draft: _Draft) -> None:
    for variable in str(draft.take("env", _ADDED) or "").split():
        draft.take("env", variable)


def _words(command: str) -> list[str]:
    """Some clients take a whole command line as `command`."""
    if " " not in command or os.path.isfile(command):
        return [command]
    words = split_line(command)
    # A bare name may be on the client's PATH only.
    is_line = re2.match(r"[\w.-]+ ", command) or (words and shutil.which(words[0]))
    return words if is_line else [command]


def _from_remote(draft: _Draft, url: str) -> list[str]:
    entry = draft.now
    if used := [key for key in (*_CLIENT_CREDENTIALS, "args") if entry.get(key)]:
        raise GatepostError(f"the wrapper cannot stand in for `{used[0]}`. Use `headers` or `gatepost login` instead.")
    if not url.lower().startswith(("http://", "https://", "$", "%")):
        raise GatepostError("its URL is not http or https. Give the server's HTTP address.")
    url_key, kind = next(key for key in URL_KEYS if entry.get(key)), entry.get("type")
    draft.take("command")
    draft.do("rename", (url_key,), "command")
    if kind:
        draft.do("put", ("type",), "stdio")
    variables: dict[str, str] = {}
    for header, value in member(entry, draft.headers_key).items():
        variables[header] = HEADER_PREFIX + re2.sub(r"\W", "_", header).upper()
        while variables[header] in (*list(variables.values())[:-1], *member(entry, "env")):
            variables[header] += "_"
        if not isinstance(value, str):
            draft.do("put", (draft.headers_key, header), str(value).lower())
    draft.move(draft.headers_key, "env", variables)
    if draft.headers_key == "http_headers":
        draft.take("http_headers")  # Codex refuses even an empty one beside a command
    inherited, bearer = draft.take("env_http_headers") or {}, draft.take("bearer_token_env_var")
    if passed_on := [*inherited.values(), *filter(None, [bearer])]:
        draft.prepend("env_vars", passed_on)
    flags = ["--url", url] if holds_no_secret(url) else ["--url-env", URL_VARIABLE]
    if flags[0] == "--url-env":
        draft.put_in("env", URL_VARIABLE, url)
    draft.put_in("env", _WAS, f"{url_key} {kind or ''}".strip())
    for header, variable in (*variables.items(), *inherited.items()):
        flags += ["--header-env", f"{header}={variable}"]
    return flags + (["--bearer-env", bearer] if bearer else [])


def has_our_shape(launch: Launch) -> bool:
    now = _Draft(launch.configured).now
    remote_is_ours = not launch.url or _WAS in member(now, "env")
    return launch.protected and now["args"][:1] == ["run"] and launch.name is not None and remote_is_ours


def unwrap(launch: Launch) -> list[Edit]:
    draft = _Draft(launch.configured)
    _drop_added_home(draft)
    if launch.url:
        _to_remote(draft, launch)
        return draft.edits
    draft.do("put", (draft.command_key,), launch.argv[0])
    if not launch.argv[1:]:
        draft.take("args")
    while len(draft.now.get("args", ())) >= len(launch.argv):
        draft.do("drop", ("args", 0))
    return draft.edits


def _to_remote(draft: _Draft, launch: Launch) -> None:
    url_key, _, kind = str(draft.take("env", _WAS)).partition(" ")
    variables, given = {}, dict(launch.options)
    if "--url-env" in given:
        draft.take("env", given["--url-env"])
    draft.take("args")
    draft.do("put", ("command",), launch.url)
    draft.do("rename", ("command",), url_key)
    if kind:
        draft.do("put", ("type",), kind)
    else:
        draft.take("type")  # some clients add "stdio" when they save the file
    for option, value in launch.options:
        header, _, rest = value.partition("=" if option == "--header-env" else ":")
        if option == "--header":
            draft.put_in(draft.headers_key, header.strip(), rest.strip())
        elif option == "--header-env" and rest in member(draft.now, "env"):
            variables[rest] = header
        elif option == "--header-env" and draft.headers_key == "http_headers":
            draft.put_in("env_http_headers", header, rest)
    if "--bearer-env" in given:
        draft.do("put", ("bearer_token_env_var",), given["--bearer-env"])
    if draft.headers_key == "http_headers":
        draft.take("env_vars")
    draft.move("env", draft.headers_key, variables)


def pin(configured: Configured, package: str, pinned: str) -> list[Edit]:
    draft = _Draft(configured)
    for index, word in enumerate(draft.now.get("args") or ()):
        if isinstance(word, str) and package in word:
            draft.do("put", ("args", index), word.replace(package, pinned))
    return draft.edits
