"""The names that the gateway goes by, and the web pages that may talk to it."""

from urllib.parse import quote, urlsplit

from gateway.auth.refusal import Headers, Refusal
from gateway.auth.settings import DEFAULT_PORTS, LOOPBACK_NAMES, DoorSettings
from gateway.protocol.codec import Object
from gateway.settings import quoted

METADATA_PATH = "/.well-known/oauth-protected-resource"
_REQUEST_HEADERS = (b"authorization", b"content-type", b"accept", b"last-event-id", b"cache-control")


class Site:
    def __init__(self, settings: DoorSettings, host: str, port: int, tls: bool) -> None:
        self._settings = settings
        self._scheme = "https" if tls else "http"
        names = set(LOOPBACK_NAMES)
        if host not in ("", "0.0.0.0", "::"):
            names.add(f"[{host.lower()}]" if ":" in host else host.lower())
        own = {f"{name}:{port}" for name in names}
        own |= {address.removesuffix(f":{DEFAULT_PORTS[self._scheme]}") for address in own}
        origins = {f"{self._scheme}://{address}" for address in own}
        # One of these that has no port holds for every port.
        listed = set(settings.allowed_hosts)
        if settings.public_url:
            public = urlsplit(settings.public_url)
            origins.add(f"{public.scheme}://{public.netloc}")
            listed.add(public.netloc.removesuffix(f":{public.port}"))
        self._listed_hosts = {name.encode() for name in listed}
        self._hosts = {name.encode() for name in own | listed}
        self._own_origins = {origin.encode() for origin in origins}
        self._cors_origins = {origin.encode() for origin in settings.allowed_origins}

    def check(self, host: bytes, origin: bytes | None) -> Headers:
        """Refuse a foreign Host or Origin. Returns the CORS headers that the response needs."""
        if host not in self._hosts and not self._is_listed(host.lower()):
            raise _foreign("Host", host, "set `public_url` or add it to `allowed_hosts`")
        if origin in self._cors_origins:
            return [
                (b"access-control-allow-origin", origin),
                (b"access-control-expose-headers", b"Mcp-Session-Id, WWW-Authenticate, Retry-After"),
                (b"vary", b"Origin"),
            ]
        if origin is not None and origin not in self._own_origins:
            raise _foreign("Origin", origin, "add it to `allowed_origins`")
        return []

    def is_own(self, checked_host: bytes, origin: bytes) -> bool:
        """Whether one of our pages sent this. An origin that is merely allowed may not use a person's cookie."""
        return origin in self._own_origins or origin.partition(b"://")[2] == checked_host

    def _is_listed(self, host: bytes) -> bool:
        name, _, port = host.rpartition(b":")
        return host in self._hosts or (port.isdigit() and name in self._listed_hosts)

    def base(self, checked_host: bytes) -> str:
        return self._settings.public_url or f"{self._scheme}://{checked_host.decode()}"

    def metadata(self, checked_host: bytes, path: str) -> Object:
        """RFC 9728. It is the same for any path, so it tells nobody which servers exist."""
        base, suffix = self.base(checked_host), _quote(path.removeprefix(METADATA_PATH))
        # The RFC's form of the address repeats the public URL's own path; the form in a challenge does not.
        if suffix.startswith((prefix := urlsplit(base).path) + "/"):
            suffix = suffix.removeprefix(prefix)
        document = {"resource": base + suffix, "resource_name": "Gatepost", "bearer_methods_supported": ["header"]}
        oidc = self._settings.oidc
        return {**document, "authorization_servers": [oidc.issuer]} if oidc else document

    def challenge(self, checked_host: bytes, path: str, code: str) -> tuple[bytes, bytes]:
        # RFC 6750: a request that brought no token is told of no error.
        error = "" if code == "unauthorized" else f'error="{code}", '
        address = self.base(checked_host) + METADATA_PATH + _quote(path)
        return b"www-authenticate", f'Bearer {error}resource_metadata="{address}"'.encode()


def preflight_headers(requested: bytes) -> Headers:
    """CORS has no wildcard for a prefix, so each `Mcp-*` header that is asked for is named."""
    names = (name.strip() for name in requested.lower().split(b","))
    allowed = [name for name in names if name in _REQUEST_HEADERS or name.startswith(b"mcp-")]
    return [
        (b"access-control-allow-methods", b"GET, POST, DELETE"),
        (b"access-control-allow-headers", b", ".join(allowed)),
        (b"access-control-max-age", b"600"),
    ]


def _quote(path: str) -> str:
    return quote(path[:1000].rstrip("/"))


def _foreign(header: str, value: bytes, remedy: str) -> Refusal:
    message = f"The {header} {quoted(value.decode('latin-1'))} is not allowed. If it is yours, {remedy} in the config."
    return Refusal(403, f"forbidden_{header.lower()}", message)
