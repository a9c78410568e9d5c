"""The `serve` config file."""

from pathlib import Path
from typing import ClassVar

import msgspec
import re2

from gateway.auth import DoorSettings
from gateway.errors import GatepostError
from gateway.hosts import is_loopback
from gateway.pins import identify
from gateway.relay.servers import ServerEntry
from gateway.settings import Count, Document, PositiveDuration, expand, quoted


class Tls(msgspec.Struct, frozen=True):
    cert: str
    key: str


class Config(DoorSettings, frozen=True, kw_only=True):
    # Keys of clients' config files that say nothing about servers.
    ignored_keys: ClassVar[tuple[str, ...]] = ("$schema", "globalShortcut", "preferences")

    servers: dict[str, ServerEntry] = msgspec.field(name="mcpServers")
    policy: str = "default"
    host: str = "127.0.0.1"
    port: Count = 8765
    tls: Tls | None = None
    max_children: Count = 64
    max_sessions: Count = 10_000
    max_sessions_per_principal: Count = 2_000
    max_streams: Count = 10_000
    max_streams_per_principal: Count = 4_000
    idle_timeout: PositiveDuration = 1800
    drain_timeout: PositiveDuration = 25


def check_exposure(config: Config) -> None:
    """Plain HTTP leaves the machine only where `public_url` says how clients arrive."""
    if not (is_loopback(config.host) or config.tls or config.public_url):
        raise GatepostError(
            f"On {quoted(config.host)} without TLS, tokens would cross the network in the clear. Give --tls-cert and "
            "--tls-key, or the address that clients use as --public-url: your proxy's https:// address, or "
            "http://localhost:PORT for a container that is published only there."
        )


def check_name(name: str) -> None:
    """A name is a path segment, and the part before the first `__` of a merged tool's name."""
    if not name.isascii() or not re2.fullmatch(r"[A-Za-z0-9]+(?:[-_.][A-Za-z0-9]+)*", name) or len(name) > 40:
        raise GatepostError(
            f"{quoted(name)} cannot name a server. Use up to 40 letters and digits, with single - _ or . between."
        )


def load_config(path: Path) -> Config:
    """The config, with `${VAR}` expanded and disabled servers left out."""
    document = Document(path)
    config, servers = document.build(Config), {}
    for name, entry in config.servers.items():
        try:
            if not entry.disabled:
                check_name(name)
                servers[name] = expanded = entry.expanded()
                if expanded.url:
                    identify(name, url=expanded.url, cwd=path.parent)
        except GatepostError as error:
            raise document.locate("mcpServers").error(f"in the server {quoted(name)}: {error}") from error
    if not servers:
        raise document.locate("mcpServers").error("no server is listed under mcpServers.")
    if (oidc := config.oidc) and oidc.client_id:
        try:
            client_id, secret = expand(oidc.client_id), oidc.client_secret and expand(oidc.client_secret)
            oidc = msgspec.structs.replace(oidc, client_id=client_id, client_secret=secret)
        except (GatepostError, ValueError) as error:
            raise document.locate("oidc").error(str(error)) from error
    return msgspec.structs.replace(config, servers=servers, oidc=oidc)
