"""The audit log: search, one call's story, and export."""

from dataclasses import replace

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from gateway.audit import AuditLog, query
from gateway.audit.export import export, signed_head
from gateway.audit.times import parse_time
from gateway.auth.refusal import Refusal
from gateway.console.forms import whole_number
from gateway.console.render import page
from gateway.errors import GatepostError
from gateway.store import Store

_PAGE = 50
_FIELDS = ("text", "server", "tool", "caller", "kind", "decision", "since", "until")
_MEDIA_TYPES = {"jsonl": "application/x-ndjson", "csv": "text/csv"}


class LogPages:
    def __init__(self, store: Store, audit: AuditLog) -> None:
        self._audit = audit
        self._store = store

    async def listing(self, request: Request) -> Response:
        given = _given(request)
        before = whole_number(request.query_params.get("before", ""), "before")
        context = {"given": given, "before": before, "period": request.query_params.get("period", "")}
        try:
            wanted = _filter(given)
        except GatepostError as error:
            return page(request, "log.html", 400, **context, problem=str(error))
        records, older = await self._store.browse(
            lambda tx: query.search_briefly(tx, wanted, limit=_PAGE, before=before or query.END)
        )
        return page(request, "log.html", 200, **context, problem=None, records=records, older=older, page_size=_PAGE)

    async def story(self, request: Request) -> Response:
        records = await self._store.browse(lambda tx: query.story(tx, request.path_params["id"]))
        return page(request, "story.html", records=records)

    async def export(self, request: Request) -> Response:
        file_format = request.query_params.get("format", "jsonl")
        if file_format not in _MEDIA_TYPES:
            raise Refusal(400, "bad_request", "That is no export format. Choose jsonl or csv.")
        wanted = replace(_filter(_given(request)), checkpoints=True)
        whole = file_format == "jsonl" and not _given(request)
        end = await signed_head(self._store, self._audit) if whole else None
        headers = {
            "content-disposition": f'attachment; filename="gatepost-log.{file_format}"',
            "cache-control": "no-store",
        }
        lines = export(self._store, wanted, file_format, through=end)
        return StreamingResponse(lines, 200, headers, _MEDIA_TYPES[file_format])


def _given(request: Request) -> dict[str, str]:
    return {name: value for name in _FIELDS if (value := request.query_params.get(name, "").strip())}


def _filter(given: dict[str, str]) -> query.Filter:
    return query.Filter(
        text=given.get("text"),
        server=given.get("server"),
        tool=given.get("tool"),
        caller=given.get("caller"),
        kind=given.get("kind", "").lower() or None,
        decision=given.get("decision", "").lower() or None,
        since=parse_time(given["since"]) if "since" in given else None,
        until=parse_time(given["until"]) if "until" in given else None,
    )
