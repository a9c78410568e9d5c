"""What went wrong over HTTP, in the gateway's own words: bodies, challenges and URLs may hold attacks or secrets."""

import socket
import ssl

import httpx2

from gateway.protocol.codec import Object
from gateway.protocol.messages import UPSTREAM_FAILED, ProtocolError
from gateway.transport.channel import NOT_RESENT_CHECK_FIRST, NOT_RESENT_TRY_LATER

_MODERN_ERRORS = (-32020, -32021, -32022)
# What the official SDKs and their examples answer for a session that they don't know.
_SESSION_ERRORS = (-32000, -32001, -32600)


class Broken(ProtocolError):
    """The network failed, or a stream ended early."""

    def __init__(self, message: str) -> None:
        super().__init__(UPSTREAM_FAILED, message)


class Rejected(ProtocolError):
    """A status other than 2xx. `answer` is the JSON-RPC error response in the body, if it counts as one."""

    def __init__(self, server: str, status: int, body: bytes, answer: Object | None) -> None:
        super().__init__(UPSTREAM_FAILED, f"`{server}` answered HTTP {status}: {_advice(server, status)}")
        self.status = status
        self.answer = answer
        self._code = answer["error"]["code"] if answer else None
        self._names_session = any(words in body[:1000].lower() for words in (b"session", b"not initialized"))

    @property
    def modern(self) -> bool:
        return self._code in _MODERN_ERRORS

    @property
    def session_expired(self) -> bool:
        if self.status == 404:
            return self._code not in (-32601, -32602, -32002)
        return self.status == 400 and self._names_session and self._code in (None, *_SESSION_ERRORS)

    @property
    def temporary(self) -> bool:
        return self.status in (408, 409, 429) or (self.status >= 500 and self.status != 501)


def _advice(server: str, status: int) -> str:
    match status:
        case 401:
            return f"it needs credentials. Run `gatepost login {server}`, or put a token in its `headers` setting."
        case 403:
            return f"access is denied. Check the rights of the token in `headers`, or run `gatepost login {server}`."
        case 404 | 405:
            return "no MCP endpoint is there. Check the URL, which often ends in /mcp or /sse."
        case 413:
            return "the request is too large for it. Send less."
        case 429:
            return "too many requests. Wait, then try again."
    if status >= 500:
        return f"it failed. {NOT_RESENT_TRY_LATER}, or see the server's log."
    if status < 400:
        return "a redirect that is not followed. Configure the server's final URL."
    return "it rejected the request. Check its URL, transport and `headers` setting."


def network_failure(server: str, error: Exception) -> Broken:
    if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
        return Broken(f"cannot connect to `{server}`: {_why_unreachable(error)}")
    if isinstance(error, httpx2.DecodingError):
        return Broken(f"the answer from `{server}` cannot be decompressed. See the server's log.")
    if isinstance(error, httpx2.TooManyRedirects):
        return Broken(f"`{server}` redirects in a circle. Configure the server's final URL.")
    return Broken(f"the connection to `{server}` broke ({type(error).__name__}). {NOT_RESENT_CHECK_FIRST}")


_CAUSES = (
    (ssl.SSLCertVerificationError, "its certificate is not trusted. For a private authority, set SSL_CERT_FILE."),
    (ssl.SSLError, "the TLS handshake failed. Check whether its URL should start with http:// or https://."),
    (socket.gaierror, "its host name was not found. Check the URL and the network."),
    (httpx2.ConnectTimeout, "the attempt timed out. Check the URL and the network."),
)


def _why_unreachable(error: BaseException | None) -> str:
    while error is not None:
        for kind, advice in _CAUSES:
            if isinstance(error, kind):
                return advice
        error = error.__cause__ or error.__context__
    return "nothing accepts connections there. Check the URL, and that the server is running."
