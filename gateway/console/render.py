"""Templates to pages. Every value is escaped, and its hidden characters spelled out, with no filter to remember."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import re2
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from gateway.auth.principal import Role
from gateway.protocol.codec import pretty
from gateway.text import shorten, visible

_SPELLED_OUT = re2.compile(r"(?:&lt;U\+[0-9A-F]{4,6}&gt;)+")
_TONES = {
    **dict.fromkeys(("allow", "approved", "accepted", "ok", "imported"), "good"),
    **dict.fromkeys(("confirm", "waiting", "pending", "write", "warn", "flagged", "masked"), "warn"),
    **dict.fromkeys(("deny", "denied", "error", "lost", "withheld", "rejected", "destructive", "block"), "bad"),
}


@dataclass(frozen=True)
class Section:
    """An entry of the navigation. All paths under /console/`name` need `role`."""

    name: str
    label: str
    role: Role


SECTIONS = (
    Section("inbox", "Inbox", "approver"),
    Section("reviews", "Reviews", "approver"),
    Section("servers", "Servers", "auditor"),
    Section("stats", "Stats", "auditor"),
    Section("log", "Log", "auditor"),
)


def sections_for(request: Request) -> list[Section]:
    principal = request.scope.get("principal")
    return [section for section in SECTIONS if principal and principal.acts_as(section.role)]


def link(request: Request, path: str, /, **query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value}, errors="replace")
    pages = request.scope.get("base", "") + request.scope.get("pages", "/console")
    return f"{pages}/{path}{'?' if given else ''}{given}"


def page(request: Request, template: str, status: int = 200, **context: Any) -> Response:
    html = _templates.get_template(template).render(
        principal=request.scope.get("principal"),
        csrf=request.scope.get("csrf", ""),
        local=request.scope.get("local", False),
        base=request.scope.get("base", ""),
        sections={section.name: section for section in sections_for(request)},
        current=request.scope["path"].removeprefix("/console/").partition("/")[0],
        link=lambda path, **query: link(request, path, **query),
        **context,
    )
    return HTMLResponse(html, status, {"cache-control": "no-store"})


def _legible(value: object) -> object:
    return visible(value, keep="\n\t") if type(value) is str else value


def _outside(value: object, lines: bool = False) -> Markup:
    """For element content: a JSON value as text, its hidden characters highlighted."""
    text = visible(value if isinstance(value, str) else pretty(value), keep="\n\t" if lines else "")
    return Markup(_SPELLED_OUT.sub(lambda run: f'<span class="unseen">{run.group()}</span>', str(escape(text))))


def _when(seconds: float, style: str = "date") -> Markup:
    """In UTC. The script rewrites it in the reader's time zone, or with the style "relative" as a distance."""
    moment = datetime.fromtimestamp(seconds, UTC)
    return Markup('<time datetime="{}" data-style="{}">{}</time>').format(
        moment.isoformat(timespec="seconds"), style, f"{moment:%Y-%m-%d %H:%M:%S} UTC"
    )


_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    finalize=_legible,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(
    outside=_outside,
    when=_when,
    shorten=shorten,
    tone=lambda word: _TONES.get(word, "plain"),
    number="{:,}".format,
    counted=lambda count, noun: f"{count:,} {noun}{'' if count == 1 else 's'}",
    sentence=lambda text: text[:1].upper() + text[1:].rstrip(".") + ".",
)
