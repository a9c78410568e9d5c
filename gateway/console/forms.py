"""Reading what a page sends, and answering it."""

from hashlib import sha256

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from gateway.auth.browser import form_field
from gateway.auth.refusal import Refusal
from gateway.console.render import link
from gateway.protocol.codec import dumps

_MAX_FORM = 16 * 1024


def posted(request: Request, name: str) -> str:
    if len(request.scope["body"]) > _MAX_FORM:
        raise Refusal(413, "too_large", f"The form passes the limit of {_MAX_FORM:,} bytes. Shorten the note.")
    return form_field(request.scope, name)


def whole_number(text: str, name: str) -> int | None:
    if text and not (text.isdecimal() and len(text) < 19):
        raise Refusal(400, "bad_request", f"`{name}` must be a whole number. Go back and use the page's own controls.")
    return int(text) if text else None


def fingerprint(shown: object) -> str:
    """Sent back with a decision, so that it counts only for what the page showed."""
    return sha256(dumps(shown)).hexdigest()[:32]


def see_other(request: Request, path: str, **query: object) -> Response:
    return RedirectResponse(link(request, path, **query), 303)
