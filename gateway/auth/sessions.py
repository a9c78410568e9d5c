"""Console sessions and one-time links. They lie hashed in the store, where every replica finds them."""

import hmac
import math
import secrets
import time
from dataclasses import dataclass, replace
from hashlib import sha256

import msgspec

from gateway.audit import AuditLog, Event
from gateway.auth.principal import Principal
from gateway.auth.refusal import InvalidToken
from gateway.protocol.codec import dumps, loads
from gateway.store import Store, Transaction

SESSION_SECONDS = 8 * 3600
LINK_SECONDS = 300


def derive(secret: str, purpose: str) -> str:
    """A value that only the secret's holder can know, and that does not give the secret away."""
    return hmac.new(secret.encode(), purpose.encode(), "sha256").hexdigest()


def same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())


@dataclass(frozen=True)
class LocalConsole:
    """One run of `gatepost console`. Its links and sessions count nowhere else, and end with it."""

    owner: Principal
    key: str

    @property
    def name(self) -> str:
        return derive(self.key, "name")

    def proof(self, port: int, challenge: str) -> str:
        """It covers the port, so a stranger cannot pass on the answer of a console that listens elsewhere."""
        return derive(self.key, f"proof {port} {challenge}")


class Sessions:
    def __init__(self, store: Store, local: LocalConsole | None) -> None:
        self._store = store
        self._console = local.name if local else "served"

    async def start(self, audit: AuditLog, principal: Principal, method: str, link: str | None = None) -> str:
        """Returns the cookie's value. A link is used up in the same transaction."""
        secret, now = secrets.token_urlsafe(32), time.time()
        expires = min(now + SESSION_SECONDS, principal.expires or math.inf)
        described = dumps(msgspec.to_builtins(replace(principal, expires=expires))).decode()

        def work(tx: Transaction) -> None:
            use = "DELETE FROM console_links WHERE digest = ? AND console = ? AND expires > ?"
            if link is not None and not tx.execute(use, (_digest(link), self._console, now)).rowcount:
                raise InvalidToken("This link was used already, or has expired.")
            tx.execute("DELETE FROM console_sessions WHERE expires <= ?", (now,))
            tx.execute(
                "INSERT INTO console_sessions (digest, console, principal, expires) VALUES (?, ?, ?, ?)",
                (_digest(secret), self._console, described, expires),
            )
            audit.append(tx, _event("signed_in", principal, method=method, expires=expires))

        await self._store.write(work, durable=True)
        return secret

    async def holder(self, secret: str) -> Principal | None:
        """The caller checks that it has neither expired nor been revoked."""
        query = "SELECT principal FROM console_sessions WHERE digest = ? AND console = ?"
        row = await self._store.read(lambda tx: tx.execute(query, (_digest(secret), self._console)).fetchone())
        return msgspec.convert(loads(row[0]), Principal) if row else None

    async def end(self, audit: AuditLog, secret: str, principal: Principal) -> None:
        def work(tx: Transaction) -> None:
            if tx.execute("DELETE FROM console_sessions WHERE digest = ?", (_digest(secret),)).rowcount:
                audit.append(tx, _event("signed_out", principal))

        await self._store.write(work, durable=True)

    async def new_link(self) -> str:
        code, now = secrets.token_urlsafe(32), time.time()

        def work(tx: Transaction) -> None:
            tx.execute("DELETE FROM console_links WHERE expires <= ?", (now,))
            tx.execute(
                "INSERT INTO console_links (digest, console, expires) VALUES (?, ?, ?)",
                (_digest(code), self._console, now + LINK_SECONDS),
            )

        await self._store.write(work)
        return code


def _digest(secret: str) -> str:
    return sha256(secret.encode()).hexdigest()


def _event(decision: str, principal: Principal, **details: object) -> Event:
    who = {"identity": principal.identity, "roles": sorted(principal.roles)}
    return Event("session", decision, caller=principal.name, details={**who, **details})
