"""The console's routes. A path's first segment is its section, which names the role that it needs."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from gateway.approvals import NotOpen, Queue
from gateway.audit import AuditLog
from gateway.auth.refusal import Refusal
from gateway.console.forms import see_other
from gateway.console.inbox import Inbox
from gateway.console.log import LogPages
from gateway.console.overview import DecisionChart, Verification
from gateway.console.render import SECTIONS, page, sections_for
from gateway.console.reviews import Reviews
from gateway.console.servers import Servers
from gateway.console.stats import Stats
from gateway.errors import GatepostError
from gateway.store import Store, StoreError

Handler = Callable[[Request], Awaitable[Response]]

_HEADINGS = {403: "Not allowed", 404: "Not found", 409: "This has changed", 503: "The store is unavailable"}


def console_routes(
    store: Store, audit: AuditLog, queue: Queue, home: Path, health: Callable[[], dict[str, str]]
) -> list[BaseRoute]:
    inbox, reviews = Inbox(store, audit, queue), Reviews(store, audit)
    servers, log, verification = Servers(store, health), LogPages(store, audit), Verification(store, home)
    handlers: dict[tuple[str, str], Handler] = {
        ("GET", "inbox"): inbox.listing,
        ("GET", "inbox/pulse"): inbox.pulse,
        ("GET", "inbox/{id}"): inbox.one,
        ("POST", "inbox/{id}/approve"): inbox.approve,
        ("POST", "inbox/{id}/deny"): inbox.deny,
        ("POST", "inbox/grants/{id}/revoke"): inbox.revoke,
        ("GET", "reviews"): reviews.listing,
        ("POST", "reviews/{id}/accept"): reviews.accept,
        ("POST", "reviews/{id}/reject"): reviews.reject,
        ("GET", "servers"): servers.listing,
        ("GET", "servers/detail"): servers.one,
        ("GET", "stats"): Stats(store).listing,
        ("GET", "log"): log.listing,
        ("GET", "log/export"): log.export,
        ("GET", "log/chart"): DecisionChart(store).fragment,
        ("GET", "log/verification"): verification.fragment,
        ("POST", "log/verification"): verification.again,
        ("GET", "log/{id}"): log.story,
    }
    return [
        Mount("/console/static", StaticFiles(directory=Path(__file__).with_name("static"))),
        Route("/console", _start),
        *(
            Route(f"/console/{path}", _guarded(path, handler), methods=[method])
            for (method, path), handler in handlers.items()
        ),
    ]


async def _start(request: Request) -> Response:
    return see_other(request, sections_for(request)[0].name)


def _guarded(path: str, handler: Handler) -> Handler:
    (section,) = [section for section in SECTIONS if section.name == path.partition("/")[0]]

    async def endpoint(request: Request) -> Response:
        try:
            if section not in sections_for(request):
                raise Refusal(403, "forbidden", f"This page needs the {section.role} role. Ask an admin for it.")
            return await handler(request)
        except GatepostError as error:
            status = _status(error)
            heading = _HEADINGS.get(status, "That did not work")
            return page(request, "problem.html", status, heading=heading, message=str(error))

    return endpoint


def _status(error: GatepostError) -> int:
    if isinstance(error, Refusal):
        return error.status
    return {NotOpen: 409, StoreError: 503}.get(type(error), 400)
