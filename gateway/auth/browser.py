"""What is particular to browsers, and so to `/console`: cookies, forms and protective headers."""

from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

import re2
from starlette.requests import HTTPConnection, cookie_parser
from starlette.responses import Response
from starlette.types import Scope

from gateway.auth.principal import Principal
from gateway.auth.refusal import Headers, Refusal
from gateway.auth.sessions import derive
from gateway.auth.settings import DEFAULT_PORTS

SIGN_IN = "/console/signin"
MAX_FORM = 1024 * 1024
MAX_SIGN_IN_FORM = 64 * 1024
_SESSION_PATH = re2.compile(rb"(/console/[0-9a-f]{32})(?:/|$)")

HEADERS: Headers = [
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        b"form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    ),
    (b"x-frame-options", b"DENY"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
    # Under no-referrer, browsers would send our own forms with `Origin: null`.
    (b"referrer-policy", b"same-origin"),
]


def is_under(path: str, folder: str) -> bool:
    return (path + "/").startswith(folder + "/")


def is_public(path: str) -> bool:
    return is_under(path, SIGN_IN) or path.startswith("/console/static/")


def require_console_role(principal: Principal) -> None:
    if not (principal.acts_as("approver") or principal.acts_as("auditor")):
        held = ", ".join(sorted(principal.roles)) or "none"
        message = f"The console needs the role approver, auditor or admin, and you have: {held}."
        raise Refusal(403, "insufficient_scope", message + " Ask the gateway's administrator.")


def form_field(scope: Scope, name: str) -> str:
    body: bytes = scope["body"]
    return dict(parse_qsl(body.decode(errors="replace"))).get(name, "")


def session_path(secret: str) -> str:
    """Where one session's pages and cookie lie.

    Browsers send a cookie to every port of a host, but only under its path, and no other port can learn this one.
    """
    return "/console/" + derive(secret, "path")[:32]


def take_session_path(scope: Scope) -> str:
    """Returns the session's path that the request came under, if any. Routes then see plain `/console` paths."""
    if not (found := _SESSION_PATH.match(scope["raw_path"])):
        return ""
    taken: bytes = found[1]
    scope.update(path="/console" + scope["path"][len(taken) :], raw_path=b"/console" + scope["raw_path"][len(taken) :])
    return taken.decode()


@dataclass(frozen=True)
class Cookie:
    """Browsers share a host's cookies between its ports, so the name holds the port of `site`, our address."""

    purpose: str
    site: str

    @property
    def name(self) -> str:
        url = urlsplit(self.site)
        return f"gatepost_{self.purpose}_{url.netloc.rpartition(']')[2].partition(':')[2] or DEFAULT_PORTS[url.scheme]}"

    def read(self, scope: Scope) -> str:
        """Of several with this name the first counts: browsers send the one with the longest path first."""
        pairs = ";".join(HTTPConnection(scope).headers.getlist("cookie")).split(";")
        return cookie_parser(";".join(reversed(pairs))).get(self.name, "")

    def write(self, response: Response, path: str, value: str, seconds: int) -> None:
        url = urlsplit(self.site)
        # Lax, so that the way back from the OIDC issuer arrives with it. No GET decides anything.
        response.set_cookie(
            self.name,
            value,
            max_age=seconds,
            path=url.path + path,
            secure=url.scheme == "https",
            httponly=True,
            samesite="lax",
        )

    def clear(self, response: Response, path: str) -> None:
        self.write(response, path, "", 0)
