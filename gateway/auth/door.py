"""The checks that every HTTP request passes before any route sees it."""

import time
from collections.abc import Iterable

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gateway.auth import tokens
from gateway.auth.limits import RateLimit, read_body
from gateway.auth.oidc import Issuer
from gateway.auth.principal import Principal, role_for
from gateway.auth.refusal import Headers, InvalidToken, Refusal
from gateway.auth.settings import DoorSettings
from gateway.auth.site import METADATA_PATH, Site, preflight_headers
from gateway.diagnostics import log
from gateway.protocol.codec import Object, dumps
from gateway.store import Store, StoreError

# These, and what `Door._public_answer` serves, are all that needs no token.
HEALTH_CHECKS = ("/healthz", "/readyz")

_READING = ("GET", "HEAD")
_SINGLE_HEADERS = (b"host", b"origin", b"authorization")
_CHALLENGED = ("unauthorized", "invalid_token", "insufficient_scope")


class Door:
    """ASGI middleware. The app finds the caller in `scope["principal"]` and the whole body in `scope["body"]`."""

    def __init__(
        self, app: ASGIApp, store: Store, settings: DoorSettings, *, host: str, port: int, tls: bool, max_body: int
    ) -> None:
        self._app = app
        self._store = store
        self._address = (host, port, tls)
        self._rate = RateLimit()
        self._issuer: Issuer | None = None
        self.max_body = max_body
        self.settings = settings

    @property
    def settings(self) -> DoorSettings:
        return self._settings

    @settings.setter
    def settings(self, settings: DoorSettings) -> None:
        self._site = Site(settings, *self._address)
        if self._issuer is None or self._issuer.settings != settings.oidc:
            self._issuer = Issuer(settings.oidc) if settings.oidc else None
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            await send({"type": "websocket.close"})
            return
        if scope["type"] == "lifespan" or (scope["path"] in HEALTH_CHECKS and scope["method"] in _READING):
            await self._app(scope, receive, send)
            return
        site, headers = self._site, _by_name(scope["headers"])
        try:
            if cors := site.check(headers.get(b"host", b""), headers.get(b"origin")):
                send = _adding(cors, send)
            if answer := self._public_answer(scope, headers):
                await _respond(send, *answer)
                return
            scope["principal"] = await self._admit(scope["path"], headers.get(b"authorization", b""))
            declared = int(headers.get(b"content-length", 0))
            scope["body"] = await read_body(receive, declared, self.max_body, self._settings.body_timeout)
        except Refusal as refusal:
            if refusal.code in _CHALLENGED:
                refusal.headers.append(site.challenge(headers[b"host"], scope["path"], refusal.code))
            await _respond(send, refusal.status, refusal.headers, {"error": refusal.code, "message": str(refusal)})
            return
        if scope["body"] is not None:
            await self._app(scope, receive, send)

    def _public_answer(self, scope: Scope, headers: dict[bytes, bytes]) -> tuple[int, Headers, Object | None] | None:
        if scope["method"] == "OPTIONS" and b"origin" in headers and b"access-control-request-method" in headers:
            return 204, preflight_headers(headers.get(b"access-control-request-headers", b"")), None
        if scope["method"] in _READING and (scope["path"] + "/").startswith(METADATA_PATH + "/"):
            return 200, [], self._site.metadata(headers[b"host"], scope["path"])
        return None

    async def _admit(self, path: str, authorization: bytes) -> Principal:
        scheme, _, token = authorization.partition(b" ")
        if scheme.lower() != b"bearer":
            message = "Send a token in the header `Authorization: Bearer TOKEN`. `gatepost token create` makes one."
            raise Refusal(401, "unauthorized", message)
        principal = await self.identify(token.strip())
        self._rate.spend(principal.key, self._settings.requests_per_second)
        if not principal.acts_as(role := role_for(path)):
            held = ", ".join(sorted(principal.roles)) or "none"
            message = f"This route needs the role {role}, and your token has: {held}. Ask the gateway's administrator."
            raise Refusal(403, "insufficient_scope", message)
        return principal

    async def identify(self, token: bytes) -> Principal:
        """The holder of a gateway token or a JWT. Raises `Refusal`."""
        if self._issuer and not token.startswith(tokens.PREFIX):
            principal = await self._issuer.verify(token)
        else:
            try:
                principal = await tokens.holder_of(self._store, token)
            except StoreError as error:
                # The cause names local paths, which are not for a caller who is still unknown.
                log.error("%s", error)
                message = "The gateway cannot read its store to check tokens. Its own output has the cause."
                raise Refusal(503, "unavailable", message, [(b"retry-after", b"5")]) from error
        if _expired(principal):
            raise InvalidToken("The token has expired. Get a new one.")
        return principal

    async def revoked(self, principals: Iterable[Principal]) -> set[Principal]:
        """Those who would no longer come in as they did. Raises `StoreError` if that cannot be known."""
        standing = {token.id for token in await tokens.list_tokens(self._store)}

        def stands(principal: Principal) -> bool:
            if "token" in principal.identity:
                return principal.identity["token"] in standing
            return self._issuer is not None and self._issuer.still_admits(principal)

        return {principal for principal in principals if _expired(principal) or not stands(principal)}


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
            message = {**message, "headers": [*message.get("headers", ()), *headers]}
        await send(message)

    return send_with_headers


async def _respond(send: Send, status: int, headers: Headers, document: Object | None) -> None:
    body = dumps(document) if document else b""
    if body:
        headers = [*headers, (b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
