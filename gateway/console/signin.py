"""Signing in and out. All under `/console/signin` is public; the door has checked the Origin of each POST."""

import secrets
from collections.abc import Awaitable, Callable
from urllib.parse import quote, unquote

from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from gateway.audit import AuditLog
from gateway.auth import Door, Principal
from gateway.auth.browser import SIGN_IN, Cookie, form_field, is_public, require_console_role, session_path
from gateway.auth.code_flow import CodeFlow
from gateway.auth.refusal import Refusal
from gateway.auth.sessions import SESSION_SECONDS
from gateway.console.render import page
from gateway.diagnostics import log
from gateway.errors import GatepostError

PROOF = SIGN_IN + "/proof"
_CALLBACK = SIGN_IN + "/callback"
_FLOW_SECONDS = 600

Handler = Callable[[Request], Awaitable[Response]]


def signin_routes(audit: AuditLog) -> list[Route]:
    sign_in = _SignIn(audit)
    handlers: list[tuple[str, str, Handler]] = [
        ("GET", SIGN_IN, _show),
        ("POST", SIGN_IN, sign_in.submit),
        ("GET", SIGN_IN + "/oidc", _go_to_issuer),
        ("GET", _CALLBACK, sign_in.return_from_issuer),
        ("GET", PROOF, _prove),
        ("POST", "/console/signout", sign_in.leave),
    ]
    return [Route(path, _explaining(handler), methods=[method]) for method, path, handler in handlers]


def is_console_page(target: str) -> bool:
    """Whether a browser may be sent there after signing in."""
    path = unquote(target.partition("?")[0])
    parts = path.replace("\\", "/").split("/")
    plain = target.isascii() and target.isprintable() and len(target) < 1000
    return plain and target.startswith("/console") and parts[1] == "console" and ".." not in parts


class _SignIn:
    def __init__(self, audit: AuditLog) -> None:
        self._audit = audit

    async def submit(self, request: Request) -> Response:
        door = _door(request)
        if door.local and (code := form_field(request.scope, "code")):
            return await self._admit(request, door.local.owner, "link", code)
        principal = await door.identify(form_field(request.scope, "token").strip().encode())
        return await self._admit(request, principal, "token")

    async def return_from_issuer(self, request: Request) -> Response:
        cookie = Cookie("flow", request.scope["site"])
        secret, _, target = cookie.read(request.scope).partition(".")
        request.scope["next"] = unquote(target)
        principal = await _flow(request, secret).finish(dict(request.query_params))
        response = await self._admit(request, principal, "oidc")
        cookie.clear(response, _CALLBACK)
        return response

    async def _admit(self, request: Request, principal: Principal, method: str, link: str | None = None) -> Response:
        require_console_role(principal)
        secret = await _door(request).sessions.start(self._audit, principal, method, link)
        pages = session_path(secret)
        response = _redirect(request, pages + _next(request).removeprefix("/console"))
        Cookie("session", request.scope["site"]).write(response, pages, secret, SESSION_SECONDS)
        return response

    async def leave(self, request: Request) -> Response:
        cookie = Cookie("session", request.scope["site"])
        await _door(request).sessions.end(self._audit, cookie.read(request.scope), request.scope["principal"])
        response = _redirect(request, SIGN_IN)
        cookie.clear(response, request.scope["pages"])
        return response


async def _show(request: Request) -> Response:
    """It uses no link up, since browsers and terminals fetch links ahead of a click."""
    if refusal := request.scope.get("refusal"):
        raise refusal
    return _form(request, 200, code=request.query_params.get("code", "") if request.scope["local"] else "")


async def _go_to_issuer(request: Request) -> Response:
    secret = secrets.token_urlsafe(32)
    response = RedirectResponse(await _flow(request, secret).address(), 303)
    kept = f"{secret}.{quote(_next(request), safe='')}"
    Cookie("flow", request.scope["site"]).write(response, _CALLBACK, kept, _FLOW_SECONDS)
    return response


async def _prove(request: Request) -> Response:
    """Lets `gatepost console --open` tell its own console from a stranger on the same port."""
    if (local := _door(request).local) is None:
        return PlainTextResponse("Not Found", 404)
    return PlainTextResponse(local.proof(request.scope["server"][1], request.query_params.get("challenge", "")))


def _explaining(handler: Handler) -> Handler:
    async def endpoint(request: Request) -> Response:
        try:
            return await handler(request)
        except Refusal as refusal:
            response = _form(request, refusal.status, problem="" if refusal.code == "unauthorized" else str(refusal))
            response.raw_headers += refusal.headers
            return response
        except GatepostError as error:
            # The cause names local paths, which are not for a caller who is still unknown.
            log.error("%s", error)
            return _form(request, 503, problem="The gateway cannot use its store or log. Its own output has the cause.")

    return endpoint


def _form(request: Request, status: int, code: str = "", problem: str = "") -> Response:
    issuer = _door(request).issuer
    return page(
        request,
        "signin.html",
        status,
        action=request.scope["base"] + SIGN_IN,
        target=_next(request),
        code=code,
        problem=problem,
        by_link=request.scope["local"],
        by_oidc=bool(issuer and issuer.settings.client_id),
    )


def _flow(request: Request, secret: str) -> CodeFlow:
    issuer = _door(request).issuer
    if issuer is None or not issuer.settings.client_id:
        raise Refusal(404, "not_found", "Single sign-on is not set up (oidc.client_id). Sign in with a token.")
    return CodeFlow(issuer, request.scope["site"] + _CALLBACK, secret)


def _next(request: Request) -> str:
    scope = request.scope
    target: str = scope.get("next") or form_field(scope, "next") or request.query_params.get("next", "")
    return target if is_console_page(target) and not is_public(target.partition("?")[0]) else "/console"


def _redirect(request: Request, target: str) -> Response:
    return RedirectResponse(request.scope["base"] + target, 303)


def _door(request: Request) -> Door:
    door: Door = request.scope["door"]
    return door
