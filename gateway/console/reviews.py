"""New, changed and flagged definitions. The same edit to several tools is one question."""

from starlette.requests import Request
from starlette.responses import Response

from gateway.audit import AuditLog
from gateway.auth.principal import Principal
from gateway.auth.refusal import Refusal
from gateway.console.forms import fingerprint, posted, see_other, whole_number
from gateway.console.render import page
from gateway.console.sides import Row, rows
from gateway.effect import EFFECTS
from gateway.pins import review
from gateway.pins.review import Item
from gateway.store import Store

_PAGE = 25
_DONE = {
    "accepted": "Accepted. Clients get this version from now on.",
    "rejected": "Rejected. It stays withheld.",
}


class Reviews:
    def __init__(self, store: Store, audit: AuditLog) -> None:
        self._store, self._audit = store, audit

    async def _groups(self, request: Request) -> dict[str, list[Item]]:
        items = await review.waiting(self._store, everything="all" in request.query_params)
        return {
            fingerprint([(item.id, item.base and item.base.hash, item.effect) for item in group]): group
            for group in review.grouped(items)
        }

    async def listing(self, request: Request) -> Response:
        groups = list((await self._groups(request)).items())
        start = whole_number(request.query_params.get("start", ""), "start") or 0
        return page(
            request,
            "reviews.html",
            groups=[(group_id, group, _views(group)) for group_id, group in groups[start : start + _PAGE]],
            following=start + _PAGE if len(groups) > start + _PAGE else None,
            everything="all" in request.query_params,
            effects=EFFECTS,
            done=_DONE.get(request.query_params.get("done", "")),
        )

    async def accept(self, request: Request) -> Response:
        return await self._decide(request, accept=True)

    async def reject(self, request: Request) -> Response:
        return await self._decide(request, accept=False)

    async def _decide(self, request: Request, *, accept: bool) -> Response:
        group = (await self._groups(request)).get(request.path_params["id"])
        if group is None:
            raise Refusal(409, "changed", "This review was decided, or has changed since it was shown. Read it again.")
        for effect in EFFECTS:
            if effect == posted(request, "effect"):
                group = [item if item.effect in (None, effect) else item.corrected(effect) for item in group]
        you: Principal = request.scope["principal"]
        reviewer = review.SignedInReviewer(you.name, "console", you.identity)
        await review.decide(self._store, self._audit, group, reviewer, accept=accept)
        done = "accepted" if accept else "rejected"
        return see_other(request, "reviews", done=done, all=request.query_params.get("all"))


def _views(group: list[Item]) -> list[tuple[list[Row], list[Item]]]:
    """The same edit can sit among different words, so each distinct view is shown, with the items that it covers."""
    views: dict[str, tuple[list[Row], list[Item]]] = {}
    for item in group:
        view = rows(item)
        views.setdefault(repr(view), (view, []))[1].append(item)
    return list(views.values())
