"""A URL as a target: enough to tell servers apart, and no secret."""

import hashlib
from urllib.parse import parse_qsl, quote, urlsplit

from gateway.errors import GatepostError
from gateway.text import visible

_SECRET_PARAMETERS = (
    "key",
    "token",
    "secret",
    "auth",
    "pass",
    "pwd",
    "sig",
    "cred",
    "session",
    "code",
    "jwt",
    "config",
)
_DEFAULT_PORTS = {"http": 80, "https": 443}


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:8]


def url_target(url: str) -> str:
    try:
        parts = urlsplit(visible(url.strip()))
        host, port = parts.hostname or "", parts.port
    except ValueError:
        # The cause would quote the URL, which may hold a password.
        raise GatepostError("The server's URL has an invalid host or port. Correct it.") from None
    host = f"[{host}]" if ":" in host else host
    if port not in (None, _DEFAULT_PORTS.get(parts.scheme)):
        host = f"{host}:{port}"
    path = "/".join(conceal(segment) for segment in parts.path.rstrip("/").split("/"))
    query = "&".join(
        f"{quote(key)}=~{fingerprint(value)}"
        for key, value in sorted(parse_qsl(parts.query))
        if not any(word in key.lower() for word in _SECRET_PARAMETERS)
    )
    return f"{parts.scheme}://{host}{path}{'?' if query else ''}{query}"


def conceal(word: str) -> str:
    """Some hosts put the key in the path. What looks like one gives way to its fingerprint."""
    return word if len(word) < 16 or _is_words(word) else "~" + fingerprint(word)


def _is_words(text: str) -> bool:
    words = text.translate(str.maketrans("-_.,@", "     ")).split()
    return all(len(word) < 16 and word.isalpha() and word.islower() for word in words)
