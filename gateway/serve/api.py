"""`/api`: waiting calls, grants and reviews, for programs. The door has checked the role before any of this runs."""

from collections.abc import Awaitable, Callable
from dataclasses import asdict
from functools import partial
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from gateway import approvals
from gateway.approvals import Approver, NotOpen, Queue, grants
from gateway.approvals.desk import Desk
from gateway.audit import AuditLog
from gateway.auth import Principal
from gateway.auth.refusal import Refusal
from gateway.errors import GatepostError
from gateway.pins import review
from gateway.protocol.codec import Object, dumps, loads
from gateway.settings import parse_duration, quoted, suggest
from gateway.store import Store, StoreError

_MAX_BODY = 16 * 1024
_HEADERS = {"cache-control": "no-store", "x-content-type-options": "nosniff"}

Handler = Callable[[Request], Awaitable[Any]]


def api_routes(store: Store, audit: AuditLog, queue: Queue) -> list[Route]:
    api = _Api(store, audit, queue)
    handlers: dict[tuple[str, str], Handler] = {
        ("GET", "/api/approvals"): api.list_approvals,
        ("GET", "/api/approvals/{id}"): api.show_approval,
        ("POST", "/api/approvals/{id}/approve"): api.approve,
        ("POST", "/api/approvals/{id}/deny"): api.deny,
        ("GET", "/api/grants"): api.list_grants,
        ("DELETE", "/api/grants/{id}"): api.revoke_grant,
        ("GET", "/api/reviews"): api.list_reviews,
        ("POST", "/api/reviews/{id}/accept"): partial(api.decide_review, accept=True),
        ("POST", "/api/reviews/{id}/reject"): partial(api.decide_review, accept=False),
    }

    async def index(request: Request) -> Object:
        you: Principal = request.scope["principal"]
        return {
            "you": {"name": you.name, "roles": sorted(you.roles), "groups": sorted(you.groups)},
            "routes": [" ".join(route) for route in handlers],
        }

    routes = {("GET", "/api"): index, **handlers}
    return [Route(path, _as_json(handler), methods=[method]) for (method, path), handler in routes.items()]


class _Api:
    def __init__(self, store: Store, audit: AuditLog, queue: Queue) -> None:
        self._store = store
        self._audit = audit
        self._queue = queue

    def _desk(self, request: Request) -> Desk:
        return Desk(self._store, self._audit, self._queue, _approver(request))

    async def list_approvals(self, request: Request) -> list[Object]:
        return [_describe(held) for held in await self._desk(request).requests()]

    async def show_approval(self, request: Request) -> Object:
        return _describe(await self._held(request))

    async def approve(self, request: Request) -> Object:
        grant = _option(request, "grant")
        try:
            seconds = None if grant is None else parse_duration(grant)
        except ValueError as error:
            raise _bad_request(f"grant: {error}") from error
        answered = await self._desk(request).approve(await self._held(request), seconds)
        return {**_describe(answered), "grant": answered.answer.get("grant")}

    async def deny(self, request: Request) -> Object:
        note, held = _option(request, "note") or "", await self._held(request)
        return _describe(await self._desk(request).deny(held, note))

    async def _held(self, request: Request) -> approvals.Request:
        request_id = request.path_params["id"]
        if (held := await self._desk(request).find(request_id)) is None:
            raise _not_found("request that you may decide", request_id, "/api/approvals")
        return held

    async def list_grants(self, request: Request) -> list[Object]:
        return [asdict(grant) for grant in await self._store.read(grants.standing)]

    async def revoke_grant(self, request: Request) -> Object:
        grant_id = request.path_params["id"]
        if (revoked := await self._desk(request).revoke(grant_id)) is None:
            raise _not_found("standing grant", grant_id, "/api/grants")
        return asdict(revoked)

    async def list_reviews(self, request: Request) -> list[Object]:
        return [{"id": item.id, **item.to_json()} for item in await review.waiting(self._store)]

    async def decide_review(self, request: Request, *, accept: bool) -> Object:
        review_id, approver = request.path_params["id"], _approver(request)
        items = [item for item in await review.waiting(self._store) if item.id == review_id]
        if not items:
            raise _not_found("waiting review", review_id, "/api/reviews")
        reviewer = review.SignedInReviewer(approver.name, approver.channel, approver.identity)
        await review.decide(self._store, self._audit, items, reviewer, accept=accept)
        return {"id": review_id, "hash": items[0].pin.hash, "state": "accepted" if accept else "rejected"}


def _approver(request: Request) -> Approver:
    principal: Principal = request.scope["principal"]
    return Approver(principal.name, "api", principal.groups, principal.identity, may_be_caller=False)


def _describe(held: approvals.Request) -> Object:
    return {**held.summary(), "question": held.question.text(held.id)}


def _option(request: Request, key: str) -> str | None:
    """The one key that a body may hold. Any other is refused, so that `{"approve": false}` approves nothing."""
    body: bytes = request.scope["body"]
    if len(body) > _MAX_BODY:
        raise Refusal(413, "too_large", f"The body passes this route's limit of {_MAX_BODY:,} bytes. Shorten it.")
    try:
        given = loads(body) if body.strip() else {}
    except ValueError as error:
        raise _bad_request(f"The body is not valid JSON: {error}. Send a JSON object, or no body.") from error
    if not isinstance(given, dict):
        raise _bad_request("The body is not a JSON object. Send one, or no body.")
    for other in given.keys() - {key}:
        raise _bad_request(f"Unknown key {quoted(other)}. {suggest(other, [key])}")
    if (value := given.get(key)) is None or isinstance(value, str):
        return value
    raise _bad_request(f"{key} must be a string. Put it in quotes.")


def _bad_request(message: str) -> Refusal:
    return Refusal(400, "bad_request", message)


def _not_found(what: str, wanted: str, listing: str) -> Refusal:
    return Refusal(404, "not_found", f"No {what} has the id {quoted(wanted)}. GET {listing} lists them.")


def _as_json(handler: Handler) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        try:
            status, document = 200, await handler(request)
        except GatepostError as error:
            status, code = _classify(error)
            document = {"error": code, "message": str(error)}
        return Response(dumps(document), status, _HEADERS, "application/json")

    return endpoint


def _classify(error: GatepostError) -> tuple[int, str]:
    match error:
        case Refusal():
            return error.status, error.code
        case NotOpen():
            return 409, "already_answered"
        case StoreError():
            return 503, "unavailable"
    return 403, "forbidden"
