"""HTTP clients that are connected: their sessions and open responses, each with its principal."""

import asyncio
import secrets
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache

from gateway.auth import Principal
from gateway.relay.session import Caller, Handler, Session
from gateway.serve.config import Config
from gateway.serve.streams import Listeners, Stream
from gateway.waiting import Tasks


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@lru_cache(maxsize=1024)
def caller_of(principal: Principal) -> Caller:
    return Caller(principal.name, principal.key, principal.groups, principal.identity)


@dataclass(eq=False)
class HttpSession:
    id: str
    # The server's name, or none for the merged endpoint.
    server: str | None
    principal: Principal
    session: Session
    listeners: Listeners
    used: float = field(default_factory=time.monotonic)


def _count_down(counts: Counter[str], key: str) -> None:
    counts[key] -= 1
    if not counts[key]:
        del counts[key]


class Connected:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.draining = False
        self._streams_per_principal: Counter[str] = Counter()
        self.sessions: dict[str, HttpSession] = {}
        self.streams: dict[Stream, tuple[Principal, Session]] = {}
        self._per_principal: Counter[str] = Counter()
        self._closing = Tasks()

    def open(
        self, server: str | None, principal: Principal, handler: Handler, max_open: int, profile: str | None
    ) -> HttpSession:
        if self._per_principal[principal.key] >= self.config.max_sessions_per_principal:
            raise Refusal(429, "you have too many sessions (max_sessions_per_principal). End some, or wait.")
        if len(self.sessions) >= self.config.max_sessions:
            raise Refusal(503, "the gateway has too many sessions (max_sessions). Try again later.")
        listeners = Listeners()
        session = Session(handler, caller_of(principal), listeners, max_open, profile)
        opened = HttpSession(secrets.token_urlsafe(24), server, principal, session, listeners)
        self.sessions[opened.id] = opened
        self._per_principal[principal.key] += 1
        return opened

    def require_room(self, principal: Principal) -> None:
        if self.draining:
            raise Refusal(503, "the gateway is stopping, and this was not run. Try again.")
        if self._streams_per_principal[principal.key] >= self.config.max_streams_per_principal:
            raise Refusal(429, "you have too many open responses (max_streams_per_principal).")
        if len(self.streams) >= self.config.max_streams:
            raise Refusal(503, "the gateway has too many open responses (max_streams). Try again later.")

    def add(self, stream: Stream, principal: Principal, session: Session) -> None:
        self.streams[stream] = (principal, session)
        self._streams_per_principal[principal.key] += 1

    def remove(self, stream: Stream) -> None:
        _count_down(self._streams_per_principal, self.streams.pop(stream)[0].key)

    def find(self, session_id: str | None, server: str | None, principal: Principal) -> HttpSession:
        if session_id is None:
            raise Refusal(400, "this request needs the Mcp-Session-Id that `initialize` returned.")
        found = self.sessions.get(session_id)
        # Someone else's session looks like none, so that ids cannot be probed.
        if found is None or found.server != server or found.principal.key != principal.key:
            raise Refusal(404, "this session is unknown or has ended. Start again with `initialize`.")
        found.principal, found.session.caller, found.used = principal, caller_of(principal), time.monotonic()
        return found

    def end(self, ending: HttpSession) -> None:
        if self.sessions.pop(ending.id, None):
            _count_down(self._per_principal, ending.principal.key)
            ending.session.ended.set()
            for stream in ending.listeners.streams:
                stream.end()
            self._closing.start(ending.session.close())

    def principals(self) -> set[Principal]:
        """Those who could still be revoked. One whose token merely ran out may finish its calls, and renew it."""
        known = {one.principal for one in self.sessions.values()} | {who for who, _ in self.streams.values()}
        return {principal for principal in known if principal.expires is None or principal.expires > time.time() + 1}

    def expel(self, principals: Iterable[Principal]) -> None:
        keys = {principal.key for principal in principals}
        for stream, (principal, _) in self.streams.items():
            if principal.key in keys:
                stream.abort()
        for one in [one for one in self.sessions.values() if one.principal.key in keys]:
            self.end(one)

    def tidy(self) -> None:
        """End sessions whose client is gone, and standing streams whose credential has run out."""
        now, cutoff = time.time(), time.monotonic() - self.config.idle_timeout
        for stream, (principal, _) in self.streams.items():
            if stream.open_ended and principal.expires is not None and principal.expires < now:
                stream.end()
            if stream.stalled:
                stream.abort()
        for one in list(self.sessions.values()):
            one.session.listening = bool(one.listeners.streams)
            if one.session.listening or one.session.open:
                one.used = time.monotonic()
            elif one.used < cutoff:
                self.end(one)

    @property
    def working(self) -> bool:
        sessions = {session for _, session in self.streams.values()} | {one.session for one in self.sessions.values()}
        return any(item.method != "subscriptions/listen" for session in sessions for item in session.open.values())

    async def close(self) -> None:
        for one in list(self.sessions.values()):
            self.end(one)
        for stream in self.streams:
            stream.end()
        await asyncio.gather(*self._closing.running)
