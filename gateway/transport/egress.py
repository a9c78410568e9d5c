"""The way out. The operator's URL may point anywhere; one that a server supplies must be public and HTTPS."""

import asyncio
import ipaddress
import os
import socket
import ssl
import urllib.request
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import cache
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx2

from gateway.errors import GatepostError
from gateway.hosts import is_loopback
from gateway.text import shorten, visible

Resolver = Callable[[str, int], Awaitable[Sequence[str]]]

_CONNECT_SECONDS = 10
_MAX_REDIRECTS = 5
# Common servers close an idle connection after 2 to 5 s. A call that raced that close could not be sent again.
_LIMITS = httpx2.Limits(max_connections=None, max_keepalive_connections=64, keepalive_expiry=1.5)
_GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
# `is_global` passes these in some Python versions. The last is Azure's host agent.
_SPECIAL = tuple(
    map(
        ipaddress.ip_network,
        ("2001::/23", "2002::/16", "3fff::/20", "192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32"),
    )
)


async def system_resolver(host: str, port: int) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


def guarded_client(url: str, *, trusted: str | None = None, resolver: Resolver = system_resolver) -> httpx2.AsyncClient:
    """A client for the upstream at `url`. It follows a redirect only within its origin. Callers bound the time."""
    return httpx2.AsyncClient(
        transport=Guard(url, trusted=trusted, resolver=resolver),
        timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=())),
        follow_redirects=True,
        event_hooks={"response": [_check_redirect]},
    )


def origin(url: str | httpx2.URL) -> str:
    """Scheme, host and port, as the client that connects reads them."""
    with suppress(httpx2.InvalidURL, ValueError):
        parsed = httpx2.URL(url)
        if parsed.scheme in ("http", "https") and parsed.host and (parsed.port or 0) < 2**16:
            return f"{parsed.scheme}://{parsed.netloc.decode('ascii')}"
    # The URL is not quoted, since it may hold a password.
    raise GatepostError("The URL is not a valid http:// or https:// address. Correct it.")


def is_public(address: str) -> bool:
    parsed = ipaddress.ip_address(address)
    if parsed in _NAT64:  # An IPv6-only network reaches every IPv4 host this way.
        parsed = ipaddress.IPv4Address(parsed.packed[-4:])
    if parsed.version == 6 and parsed not in _GLOBAL_UNICAST:
        return False
    return parsed.is_global and not parsed.is_multicast and not any(parsed in network for network in _SPECIAL)


async def discard_body(response: httpx2.Response) -> None:
    """httpx2 reads the whole body of a response that it goes on from, however long that is."""
    if isinstance(response.stream, httpx2.AsyncByteStream):
        await response.stream.aclose()
    response.stream = httpx2.ByteStream(b"")


class Guard(httpx2.AsyncBaseTransport):
    """Reaches the origins of `url` and `trusted` freely, and any other only at an address that it has checked."""

    def __init__(self, url: str, *, trusted: str | None = None, resolver: Resolver = system_resolver) -> None:
        self._chosen = {origin(url), origin(trusted or url)}
        self._resolver = resolver
        # One pool an origin: two names at one address must not share a TLS connection.
        self._pools: dict[str, httpx2.AsyncBaseTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if origin(request.url) in self._chosen:
            return await self._pool(request.url).handle_async_request(request)
        *others, last = await self._public_addresses(request.url)
        for address in others:
            with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
                return await self._send_to(address, request)
        return await self._send_to(last, request)

    async def aclose(self) -> None:
        while self._pools:
            await self._pools.popitem()[1].aclose()

    async def _public_addresses(self, url: httpx2.URL) -> Sequence[str]:
        if url.scheme != "https":
            raise _refusal(url, "it is not HTTPS")
        try:
            addresses = await self._resolver(url.raw_host.decode("ascii"), url.port or 443)
        except (OSError, UnicodeError):
            addresses = []
        if not addresses:
            raise _refusal(url, "its name does not resolve here")
        if not all(map(is_public, addresses)):
            raise _refusal(url, "its address is not public")
        return addresses

    async def _send_to(self, address: str, request: httpx2.Request) -> httpx2.Response:
        """The name is not looked up again, by a proxy either. The certificate is still checked against it."""
        pinned = httpx2.Request(
            request.method,
            request.url.copy_with(host=address),
            headers=request.headers,
            stream=request.stream,
            extensions={**request.extensions, "sni_hostname": request.url.raw_host.decode("ascii")},
        )
        return await self._pool(request.url).handle_async_request(pinned)

    def _pool(self, url: httpx2.URL) -> httpx2.AsyncBaseTransport:
        key = origin(url)
        if key not in self._pools:
            self._pools[key] = _new_pool(url)
        return self._pools[key]


def _refusal(url: httpx2.URL, cause: str) -> GatepostError:
    return GatepostError(
        f"Refused to contact {_shown(url)}, which the server named: {cause}. If that is your authorization server,"
        " name it with `gatepost login --issuer URL`, or as `issuer` under the server's `oauth`."
    )


def _shown(url: httpx2.URL) -> str:
    return visible(shorten(f"{url.scheme}://{url.netloc.decode('ascii')}", 100))


async def _check_redirect(response: httpx2.Response) -> None:
    if not response.has_redirect_location:
        return
    sent = response.request
    try:
        target = sent.url.join(response.headers["location"])
    except (httpx2.InvalidURL, ValueError):
        raise GatepostError("The server redirects to an invalid URL. Check the server's URL.") from None
    if (target.scheme, target.netloc) != (sent.url.scheme, sent.url.netloc):
        raise GatepostError(
            f"The server redirects to another origin, {_shown(target)}, where Gatepost sends no messages or"
            " credentials. If you trust it, configure that URL instead."
        )
    if response.status_code not in (307, 308) and sent.method != "GET":
        raise GatepostError(
            f"The server redirects with HTTP {response.status_code}, which would drop the message."
            " Configure its final URL; often a trailing slash is the difference."
        )
    hops = sent.extensions.get("redirects", 0) + 1
    sent.extensions = {**sent.extensions, "redirects": hops}  # the next request inherits these
    if hops > _MAX_REDIRECTS:
        raise GatepostError("The server keeps redirecting. Check the server's URL.")
    await discard_body(response)


def _new_pool(url: httpx2.URL) -> httpx2.AsyncBaseTransport:
    if url.scheme == "https":
        trust = _trust(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
    else:
        trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # never used, and quicker than loading certificates
    try:
        return httpx2.AsyncHTTPTransport(verify=trust, limits=_LIMITS, proxy=_proxy(url))
    except (ImportError, ValueError, httpx2.InvalidURL):
        raise GatepostError(
            f"The proxy for {url.scheme} is not an http:// or https:// URL. Correct {url.scheme.upper()}_PROXY"
            " or ALL_PROXY, or list the server in NO_PROXY."
        ) from None


@cache
def _trust(file: str | None, folder: str | None) -> ssl.SSLContext:
    """httpx2 reads the two variables itself; here they key the cache."""
    try:
        return httpx2.create_ssl_context()
    except OSError as error:
        raise GatepostError(
            f"Cannot load certificates from {file or folder or 'the system'}: {error}. Check SSL_CERT_FILE."
        ) from error


def _proxy(url: httpx2.URL) -> str | None:
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or is_loopback(url.host) or urllib.request.proxy_bypass(url.netloc.decode("ascii")):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
