"""Checking JWTs against an OIDC issuer's keys. PyJWT and the HTTP client load on first use."""

import asyncio
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from hashlib import sha256
from typing import Any
from urllib.parse import urlsplit

from gateway.auth.principal import Principal
from gateway.auth.refusal import InvalidToken, Refusal
from gateway.auth.settings import OidcSettings, require_secure
from gateway.diagnostics import log
from gateway.protocol.codec import Object, dumps, loads
from gateway.text import shorten, visible

REFETCH_PAUSE = 5.0
KEYS_MAX_AGE = 300.0
FETCH_TIMEOUT = 5.0
_CLOCK_SKEW = 60
_MAX_CACHED = 10_000


class Issuer:
    def __init__(self, settings: OidcSettings) -> None:
        self.settings = settings
        self._keys: list[Object] = []
        self._tried = -math.inf
        self._failed = False
        self._discovered: Object = {}
        self._fetching = asyncio.Lock()
        self._verified: dict[bytes, Principal] = {}

    async def verify(self, token: bytes) -> Principal:
        """The caller checks `expires`, since the answer may come from the cache."""
        digest = sha256(token).digest()
        if (principal := self._verified.get(digest)) is None:
            principal = self._verified[digest] = self._principal(await self._claims(token, self.settings.audience))
            if len(self._verified) > _MAX_CACHED:
                del self._verified[next(iter(self._verified))]
        return principal

    async def verify_id_token(self, token: bytes, nonce: str) -> Principal:
        """An ID token vouches for the moment of sign-in, so its expiry is not the session's."""
        client_id = self.settings.client_id or ""
        claims = await self._claims(token, (client_id,))
        if claims.get("nonce") != nonce or claims.get("azp", client_id) != client_id:
            raise InvalidToken("The issuer's answer belongs to another sign-in. Sign in again.")
        return replace(self._principal(claims), expires=None)

    async def endpoint(self, name: str) -> str:
        with self.asking(f"find the {name}"):
            if name not in self._discovered:
                self._discovered = await asyncio.to_thread(_discover, self.settings)
            return require_secure(self._discovered[name])

    @contextmanager
    def asking(self, aim: str) -> Iterator[None]:
        try:
            yield
        except Refusal:
            raise
        except Exception as error:
            log.error("Cannot %s at %s: %s", aim, self.settings.issuer, visible(str(error) or type(error).__name__))
            message = f"The gateway cannot {aim} at the issuer. Its own output has the cause."
            raise Refusal(503, "unavailable", message) from error

    def still_admits(self, principal: Principal) -> bool:
        same_issuer = principal.identity["issuer"] == self.settings.issuer
        return same_issuer and principal.roles <= self.settings.roles_of(principal.groups)

    async def _claims(self, token: bytes, audience: tuple[str, ...]) -> Object:
        import jwt

        try:
            header = jwt.get_unverified_header(token)
            if header.get("alg") not in self.settings.algorithms:
                raise jwt.InvalidAlgorithmError("its algorithm is not in oidc.algorithms")
            await self._refresh(older_than=KEYS_MAX_AGE)
            if (claims := self._decode(token, header, audience)) is None:
                await self._refresh(older_than=REFETCH_PAUSE)
                claims = self._decode(token, header, audience)
        except jwt.PyJWTError as error:
            raise InvalidToken(f"The token was refused: {visible(shorten(str(error), 200))}. Sign in again.") from error
        if claims is None and self._failed:
            message = "The gateway cannot fetch the issuer's keys to check the token. Its own output has the cause."
            raise Refusal(503, "unavailable", message, [(b"retry-after", b"%d" % REFETCH_PAUSE)])
        if claims is None:
            raise InvalidToken("The token is not signed by any of the issuer's keys. Sign in again.")
        return claims

    def _decode(self, token: bytes, header: Object, audience: tuple[str, ...]) -> Object | None:
        """The claims, or None if no known key has signed them."""
        import jwt

        algorithm = header["alg"]
        for key in self._keys:
            fits = key.get("use", "sig") == "sig" and key.get("alg", algorithm) == algorithm
            if fits and header.get("kid") in (None, key.get("kid")):
                with suppress(jwt.InvalidSignatureError, jwt.InvalidKeyError, jwt.PyJWKError, ValueError):
                    return jwt.decode(
                        token,
                        jwt.PyJWK(key, algorithm),
                        algorithms=[algorithm],
                        audience=audience,
                        issuer=self.settings.issuer,
                        leeway=_CLOCK_SKEW,
                        options={"require": ["exp", "sub"]},
                    )
        return None

    def _principal(self, claims: Object) -> Principal:
        settings, subject = self.settings, claims["sub"]
        if not subject:
            raise InvalidToken("The token's subject is empty. Check the issuer's settings.")
        name, listed = _claim(claims, settings.name_claim), _claim(claims, settings.groups_claim)
        groups = frozenset(item for item in (listed if isinstance(listed, list) else [listed]) if isinstance(item, str))
        return Principal(
            name if name and isinstance(name, str) else subject,
            settings.roles_of(groups),
            groups,
            "oidc:" + dumps([settings.issuer, subject]).decode(),
            {"issuer": settings.issuer, "subject": subject},
            float(claims["exp"]),
        )

    async def _refresh(self, older_than: float) -> None:
        """One fetch at a time. If it fails, the keys from before stay in use."""
        if time.monotonic() - self._tried < older_than:
            return
        async with self._fetching:
            if time.monotonic() - self._tried < older_than:
                return
            try:
                # On a thread, since loading the HTTP client and its certificates would hold up the loop.
                keys = await asyncio.wait_for(asyncio.to_thread(_fetch_keys, self.settings), 2 * FETCH_TIMEOUT)
            except Exception as error:
                cause = visible(str(error) or type(error).__name__)
                log.error("Cannot fetch the keys of %s: %s", self.settings.issuer, cause)
                self._failed = True
            else:
                if any(key not in keys for key in self._keys):
                    self._verified.clear()  # A key that was withdrawn vouches for nothing.
                self._keys, self._failed = keys, False
            self._tried = time.monotonic()


def _claim(claims: Object, name: str) -> Any:
    """A claim by its whole name, or else by a dotted path such as `realm_access.roles`."""
    if name in claims:
        return claims[name]
    outer, _, rest = name.partition(".")
    return _claim(claims[outer], rest) if isinstance(claims.get(outer), dict) else None


def _get(url: str) -> Any:
    import httpx2

    return loads(httpx2.get(require_secure(url), timeout=FETCH_TIMEOUT).raise_for_status().content)


def _metadata(issuer: str) -> Any:
    """MCP lets an issuer publish it at any of three addresses."""
    import httpx2

    url = urlsplit(issuer.rstrip("/"))
    try:
        return _get(f"{url.geturl()}/.well-known/openid-configuration")
    except httpx2.HTTPStatusError:
        for name in ("oauth-authorization-server", "openid-configuration"):
            with suppress(httpx2.HTTPStatusError):
                return _get(f"{url.scheme}://{url.netloc}/.well-known/{name}{url.path}")
        raise


def _discover(settings: OidcSettings) -> Object:
    found: Object = _metadata(settings.issuer)
    if found["issuer"] != settings.issuer:
        raise ValueError(f"it calls itself {found['issuer']}. Set oidc.issuer to exactly that.")
    return found


def _fetch_keys(settings: OidcSettings) -> list[Object]:
    return [dict(key) for key in _get(settings.jwks_url or _discover(settings)["jwks_uri"])["keys"]]
