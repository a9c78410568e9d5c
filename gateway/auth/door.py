"""The checks that every HTTP request passes before any route sees it."""

import asyncio
import hashlib
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gateway.auth import browser, tokens
from gateway.auth.limits import RateLimit, read_body
from gateway.auth.oidc import Issuer
from gateway.auth.principal import Principal, role_for
from gateway.auth.refusal import Headers, InvalidToken, Refusal
from gateway.auth.sessions import LocalConsole, Sessions, derive, same
from gateway.auth.settings import DoorSettings
from gateway.auth.site import METADATA_PATH, Site, preflight_headers
from gateway.diagnostics import log
from gateway.protocol.codec import Object, dumps
from gateway.store import Store, StoreError

# These, what `Door._public_answer` serves and what `browser.is_public` names are all that needs no token.
HEALTH_CHECKS = ("/healthz", "/readyz")
SCRAPE_PATIENCE = 2.0

_READING = ("GET", "HEAD")
_SINGLE_HEADERS = (b"host", b"origin", b"authorization")
_CHALLENGED = ("unauthorized", "invalid_token", "insufficient_scope")


class Door:
    """ASGI middleware. The app finds the caller in `scope["principal"]` and the whole body in `scope["body"]`.

    Under `/console` it also finds `csrf`, `local`, `door`, `site` (our public address), `base` (that one's path)
    and `pages` (the path below `base` at which this caller finds the pages).
    """

    def __init__(
        self,
        app: ASGIApp,
        store: Store,
        settings: DoorSettings,
        *,
        host: str,
        port: int,
        tls: bool,
        max_body: int,
        local: LocalConsole | None = None,
    ) -> None:
        self._app = app
        self._store = store
        self._address = (host, port, tls)
        self._rate = RateLimit()
        self._scrapers: dict[bytes, Principal] = {}
        self.refusals: Counter[int] = Counter()
        self.issuer: Issuer | None = None
        self.local = local
        self.sessions = Sessions(store, local)
        self.max_body = max_body
        self.settings = settings

    @property
    def settings(self) -> DoorSettings:
        return self._settings

    @settings.setter
    def settings(self, settings: DoorSettings) -> None:
        self._site = Site(settings, *self._address)
        if self.issuer is None or self.issuer.settings != settings.oidc:
            self.issuer = Issuer(settings.oidc) if settings.oidc else None
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            await send({"type": "websocket.close"})
            return
        if scope["type"] == "lifespan" or (scope["path"] in HEALTH_CHECKS and scope["method"] in _READING):
            await self._app(scope, receive, send)
            return
        site, headers = self._site, _by_name(scope["headers"])
        if in_console := browser.is_under(scope["path"], "/console"):
            send = _adding(browser.HEADERS, send)
        try:
            if cors := site.check(headers.get(b"host", b""), headers.get(b"origin")):
                send = _adding(cors, send)
            if answer := self._public_answer(scope, headers):
                await _respond(send, *answer)
                return
            if in_console:
                await self._enter_console(scope, receive, headers)
            else:
                scope["principal"] = await self._admit(scope["path"], headers.get(b"authorization", b""))
                scope["body"] = await self._body(receive, headers, self.max_body)
        except Refusal as refusal:
            self.refusals[refusal.status] += 1
            if refusal.code in _CHALLENGED:
                refusal.headers.append(site.challenge(headers[b"host"], scope["path"], refusal.code))
            if "door" in scope and refusal.code in _CHALLENGED and b"text/html" in headers.get(b"accept", b""):
                await self._app(_as_sign_in(scope, refusal), receive, send)
            else:
                await _respond(send, refusal.status, refusal.headers, {"error": refusal.code, "message": str(refusal)})
            return
        if scope["body"] is not None:
            await self._app(scope, receive, send)

    async def _body(self, receive: Receive, headers: dict[bytes, bytes], limit: int) -> bytes | None:
        return await read_body(receive, int(headers.get(b"content-length", 0)), limit, self._settings.body_timeout)

    async def _enter_console(self, scope: Scope, receive: Receive, headers: dict[bytes, bytes]) -> None:
        """The only place where a cookie counts."""
        site = self._site.base(headers[b"host"])
        scope.update(door=self, site=site, base=urlsplit(site).path, pages="/console", local=bool(self.local), csrf="")
        asked_under = browser.take_session_path(scope)
        public = browser.is_public(scope["path"])
        # Another scheme is a proxy's, such as Basic, and browsers send it unasked.
        by_token = not public and headers.get(b"authorization", b"").lower().startswith(b"bearer ")
        could_be_forged = scope["method"] not in _READING and not by_token
        if not public:
            # The router would redirect, to an address without the session's path or a proxy's.
            scope["path"] = scope["path"].rstrip("/")
            if by_token:
                principal = await self._bearer(headers[b"authorization"])
            else:
                principal = await self._by_cookie(scope, asked_under)
            self._rate.spend(principal.key, self._settings.requests_per_second)
            browser.require_console_role(principal)
            scope["principal"] = principal
        if could_be_forged and not self._site.is_own(headers[b"host"], headers.get(b"origin", b"")):
            raise Refusal(403, "forbidden_origin", "The form's Origin is not the console. Send it from its page.")
        scope["body"] = await self._body(receive, headers, browser.MAX_SIGN_IN_FORM if public else browser.MAX_FORM)
        if (
            could_be_forged
            and not public
            and scope["body"] is not None
            and not same(browser.form_field(scope, "csrf"), scope["csrf"])
        ):
            raise Refusal(403, "stale_form", "The form is not from this session. Reload the page and try again.")

    async def _by_cookie(self, scope: Scope, asked_under: str) -> Principal:
        secret = browser.Cookie("session", scope["site"]).read(scope)
        if not secret or not same(asked_under, browser.session_path(secret)):
            raise Refusal(401, "unauthorized", f"Sign in at {scope['base']}{browser.SIGN_IN}, or send a Bearer token.")
        with _reading_store():
            principal = await self.sessions.holder(secret)
            if principal is None or await self.revoked([principal]):
                raise InvalidToken("Your session has ended. Sign in again.")
        scope.update(pages=asked_under, csrf=derive(secret, "csrf"))
        return principal

    def _public_answer(self, scope: Scope, headers: dict[bytes, bytes]) -> tuple[int, Headers, Object | None] | None:
        if scope["method"] == "OPTIONS" and b"origin" in headers and b"access-control-request-method" in headers:
            return 204, preflight_headers(headers.get(b"access-control-request-headers", b"")), None
        if scope["method"] in _READING and (scope["path"] + "/").startswith(METADATA_PATH + "/"):
            return 200, [], self._site.metadata(headers[b"host"], scope["path"])
        return None

    async def _bearer(self, authorization: bytes) -> Principal:
        scheme, _, token = authorization.partition(b" ")
        if scheme.lower() != b"bearer":
            message = "Send a token in the header `Authorization: Bearer TOKEN`. `gatepost token create` makes one."
            raise Refusal(401, "unauthorized", message)
        return await self.identify(token.strip())

    async def _scraper(self, authorization: bytes) -> Principal:
        """Metrics matter most while the store is down, so a token that stood until then may go on reading them."""
        digest = hashlib.sha256(authorization.partition(b" ")[2].strip()).digest()
        known = self._scrapers.get(digest)
        try:
            async with asyncio.timeout(SCRAPE_PATIENCE if known else None):
                principal = await self._bearer(authorization)
        except (Refusal, TimeoutError) as error:
            if known is None or (isinstance(error, Refusal) and error.status != 503):
                raise
            if _expired(known):
                raise InvalidToken("The token has expired. Get a new one.") from None
            return known
        if "token" in principal.identity:
            self._scrapers[digest] = principal
        return principal

    async def _admit(self, path: str, authorization: bytes) -> Principal:
        principal = await (self._scraper(authorization) if path == "/metrics" else self._bearer(authorization))
        self._rate.spend(principal.key, self._settings.requests_per_second)
        if not principal.acts_as(role := role_for(path)):
            held = ", ".join(sorted(principal.roles)) or "none"
            message = f"This route needs the role {role}, and your token has: {held}. Ask the gateway's administrator."
            raise Refusal(403, "insufficient_scope", message)
        return principal

    async def identify(self, token: bytes) -> Principal:
        """The holder of a gateway token or a JWT. Raises `Refusal`."""
        if self.issuer and not token.startswith(tokens.PREFIX):
            principal = await self.issuer.verify(token)
        else:
            with _reading_store():
                principal = await tokens.holder_of(self._store, token)
        if _expired(principal):
            raise InvalidToken("The token has expired. Get a new one.")
        return principal

    async def revoked(self, principals: Iterable[Principal]) -> set[Principal]:
        """Those who would no longer come in as they did. Raises `StoreError` if that cannot be known."""
        standing = {token.id for token in await tokens.list_tokens(self._store)}

        def stands(principal: Principal) -> bool:
            if "token" in principal.identity:
                return principal.identity["token"] in standing
            if self.local and principal.key == self.local.owner.key:
                return True
            return self.issuer is not None and self.issuer.still_admits(principal)

        self._scrapers = {digest: who for digest, who in self._scrapers.items() if stands(who)}
        return {principal for principal in principals if _expired(principal) or not stands(principal)}


@contextmanager
def _reading_store() -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        # The cause names local paths, which are not for a caller who is still unknown.
        log.error("%s", error)
        message = "The gateway cannot read its store to check tokens. Its own output has the cause."
        raise Refusal(503, "unavailable", message, [(b"retry-after", b"5")]) from error


def _as_sign_in(scope: Scope, refusal: Refusal) -> Scope:
    """A request for the sign-in page, which leads back to the page that was asked for."""
    asked = (scope["raw_path"] + b"?" + scope["query_string"]).decode("latin-1").removesuffix("?")
    changed = {"method": "GET", "path": browser.SIGN_IN, "query_string": b"", "body": b"", "refusal": refusal}
    return {**scope, **changed, "next": asked if scope["method"] in _READING else ""}


def _expired(principal: Principal) -> bool:
    return principal.expires is not None and principal.expires <= time.time()


def _by_name(pairs: Headers) -> dict[bytes, bytes]:
    headers = dict(pairs)
    if len(headers) < len(pairs):
        # Joined, a repeated header equals no allowed value, whichever copy a proxy in front has read.
        for single in headers.keys() & _SINGLE_HEADERS:
            headers[single] = b", ".join(value for name, value in pairs if name == single)
    return headers


def _adding(headers: Headers, send: Send) -> Send:
    async def send_with_headers(message: Message) -> None:
        if message["type"] == "http.response.start":
            kept = [header for header in message.get("headers", ()) if header[0] not in dict(headers)]
            message = {**message, "headers": [*kept, *headers]}
        await send(message)

    return send_with_headers


async def _respond(send: Send, status: int, headers: Headers, document: Object | None) -> None:
    body = dumps(document) if document else b""
    if body:
        headers = [*headers, (b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
