"""The door's part of the `serve` config."""

import re
from typing import Annotated, Literal
from urllib.parse import urlsplit

import msgspec

from gateway.auth.principal import ROLES, Role
from gateway.settings import Count, PositiveDuration, quoted, suggest

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")
DEFAULT_PORTS = {"http": 80, "https": 443}

_HOST = r"(?:[a-z0-9_.-]{1,253}|\[[0-9a-f:.]{2,45}\])(?::[0-9]{1,5})?"

# Public-key algorithms only: with a shared secret, whoever can check a token can forge one.
Algorithm = Literal["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]


def _parse_host(text: str) -> str:
    if not re.fullmatch(_HOST, host := text.strip().lower()):
        raise ValueError(f"{quoted(text)} is not a host. Write a name, with or without a port: mcp.example.com:8443.")
    return host


def _parse_url(text: str) -> str:
    """As a browser writes it: scheme and host in lower case, no default port, no final slash."""
    url = urlsplit(text.strip())
    if url.scheme not in DEFAULT_PORTS or not re.fullmatch(_HOST, url.netloc.lower()) or url.query or url.fragment:
        raise ValueError(f"{quoted(text)} is not a plain URL without wildcards. Write it like https://mcp.example.com.")
    if not re.fullmatch(r"[A-Za-z0-9._~%/-]*", url.path):
        raise ValueError(f"the path of {quoted(text)} holds special characters. Percent-encode them.")
    return f"{url.scheme}://{url.netloc.lower().removesuffix(f':{DEFAULT_PORTS[url.scheme]}')}{url.path.rstrip('/')}"


def _parse_origin(text: str) -> str:
    if urlsplit(origin := _parse_url(text)).path:
        raise ValueError(f"{quoted(text)} has a path, and an origin has none. Remove it.")
    return origin


def require_secure(text: str) -> str:
    url = urlsplit(text := text.strip())
    on_loopback = url.scheme == "http" and url.hostname in [name.strip("[]") for name in LOOPBACK_NAMES]
    if not on_loopback and not (url.scheme == "https" and url.hostname):
        raise ValueError(f"{quoted(text)} is not an https:// URL. Keys are fetched over plain HTTP only on loopback.")
    return text


class OidcSettings(msgspec.Struct, frozen=True, kw_only=True):
    issuer: Annotated[str, require_secure]
    audience: tuple[str, ...]
    roles: dict[str, frozenset[str]]
    jwks_url: Annotated[str, require_secure] | None = None
    algorithms: tuple[Algorithm, ...] = ("RS256", "PS256", "ES256", "EdDSA")
    groups_claim: str = "groups"
    # The only claim that no issuer lets its users choose.
    name_claim: str = "sub"
    # With these, people can sign in to the console at the issuer.
    client_id: str | None = None
    client_secret: str | None = None
    scopes: tuple[str, ...] = ("profile", "email")

    def __post_init__(self) -> None:
        for role in self.roles:
            if role not in ROLES:
                raise ValueError(f"unknown role {quoted(role)}. {suggest(role, ROLES)}")
        if self.client_secret and not self.client_id:
            raise ValueError("client_secret needs a client_id. Give both.")
        for key in ("audience", "roles", "algorithms"):
            if not getattr(self, key):
                raise ValueError(f"{key} is empty, so nobody could sign in. Give at least one.")

    def roles_of(self, groups: frozenset[str]) -> frozenset[Role]:
        return frozenset(role for role in ROLES if not (groups | {"*"}).isdisjoint(self.roles.get(role, ())))


class DoorSettings(msgspec.Struct, frozen=True, kw_only=True):
    public_url: Annotated[str, _parse_url] | None = None
    allowed_origins: frozenset[Annotated[str, _parse_origin]] = frozenset()
    allowed_hosts: frozenset[Annotated[str, _parse_host]] = frozenset()
    oidc: OidcSettings | None = None
    requests_per_second: Count = 20_000
    body_timeout: PositiveDuration = 30.0
