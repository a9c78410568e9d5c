"""The gateway's own tokens. They are long and random, so a plain hash keeps them safe in the store."""

import re
import secrets
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from typing import Any

from gateway.audit import AuditLog, Event
from gateway.auth.principal import Principal, Role
from gateway.auth.refusal import InvalidToken
from gateway.errors import GatepostError
from gateway.protocol.codec import dumps, loads
from gateway.settings import quoted
from gateway.store import Store, Transaction
from gateway.text import visible

PREFIX = b"gatepost_"

_STANDING = "SELECT id, name, role, group_names, created, expires FROM tokens WHERE revoked IS NULL"
_BY_DIGEST = f"{_STANDING} AND digest = ?"
_ROW = "id, name, role, group_names, created, expires, digest, revoked"


@dataclass(frozen=True)
class Token:
    id: str
    name: str
    role: Role
    groups: list[str]
    created: float
    expires: float | None

    def event(self, decision: str, by: str) -> Event:
        details = {"token": self.id, "name": self.name, "role": self.role, "groups": self.groups}
        return Event("token", decision, caller=by, details={**details, "expires": self.expires, "by": by})


async def create_token(
    store: Store,
    audit: AuditLog,
    name: str,
    role: Role,
    groups: Iterable[str] = (),
    expires: float | None = None,
    by: str = "gatepost",
) -> str:
    """Returns the token, which cannot be read again. `expires` is a Unix time."""
    if not re.fullmatch(r"\w[\w.@+-]{0,99}", name):
        raise GatepostError(f"{quoted(name)} cannot name a token. Use up to 100 letters, digits and . _ @ + -")
    token = Token(secrets.token_hex(8), name, role, sorted(set(groups)), time.time(), expires)
    for group in token.groups:
        if not group.strip() or visible(group) != group:
            raise GatepostError(f"{quoted(group)} cannot name a group. Write it as the policy's rules do.")
    secret = PREFIX + secrets.token_hex(32).encode()

    def work(tx: Transaction) -> None:
        if taken := _named(tx, name):
            raise GatepostError(
                f"A token is named {taken.name} already. Choose another name, or `gatepost token revoke {taken.name}`."
            )
        tx.execute(
            "INSERT INTO tokens (digest, id, name, role, group_names, created, expires) VALUES (?, ?, ?, ?, ?, ?, ?)",
            (sha256(secret).hexdigest(), token.id, name, role, dumps(token.groups).decode(), token.created, expires),
        )
        audit.append(tx, token.event("created", by))

    await store.write(work, durable=True)
    return secret.decode()


async def revoke_token(store: Store, audit: AuditLog, name: str, by: str) -> Token:
    def work(tx: Transaction) -> Token:
        if (token := _named(tx, name)) is None:
            raise GatepostError(f"No token is named {quoted(name)}. `gatepost token list` shows them.")
        _revoke(tx, audit, token, by)
        return token

    return await store.write(work, durable=True)


def _revoke(tx: Transaction, audit: AuditLog, token: Token, by: str) -> None:
    tx.execute("UPDATE tokens SET revoked = ? WHERE id = ?", (time.time(), token.id))
    audit.append(tx, token.event("revoked", by))


def revoked_rows(tx: Transaction) -> list[tuple[Any, ...]]:
    return tx.execute(f"SELECT {_ROW} FROM tokens WHERE revoked IS NOT NULL").fetchall()


def revoke_again(tx: Transaction, audit: AuditLog, rows: list[tuple[Any, ...]], by: str) -> int:
    """Put another store's `revoked_rows` into this one. Returns how many of them stood here."""
    ids = {row[0] for row in rows}
    revived = [token for token in _standing(tx) if token.id in ids]
    for token in revived:
        _revoke(tx, audit, token, by)
    for row in rows:
        tx.execute(f"INSERT INTO tokens ({_ROW}) VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", row)
    return len(revived)


async def list_tokens(store: Store) -> list[Token]:
    """All that are not revoked, oldest first."""
    return await store.read(_standing)


async def has_tokens(store: Store) -> bool:
    """Whether one was ever created, so that revoking the last does not bring back a first start."""
    return await store.read(lambda tx: tx.execute("SELECT 1 FROM tokens LIMIT 1").fetchone()) is not None


async def holder_of(store: Store, secret: bytes) -> Principal:
    """Asks the store each time, so that a revocation by any process holds from the next request."""
    digest = sha256(secret).hexdigest()
    if (row := await store.read(lambda tx: tx.execute(_BY_DIGEST, (digest,)).fetchone())) is None:
        raise InvalidToken("The token is unknown or was revoked. `gatepost token create` makes a new one.")
    return _principal(row)


@lru_cache(maxsize=4096)
def _principal(row: tuple[Any, ...]) -> Principal:
    token = _token(row)
    roles, groups = frozenset([token.role]), frozenset(token.groups)
    return Principal(token.name, roles, groups, f"token:{token.id}", {"token": token.id}, token.expires)


def _token(row: tuple[Any, ...]) -> Token:
    token_id, name, role, groups, created, expires = row
    return Token(token_id, name, role, loads(groups), created, expires)


def _standing(tx: Transaction) -> list[Token]:
    return [_token(row) for row in tx.execute(f"{_STANDING} ORDER BY created")]


def _named(tx: Transaction, name: str) -> Token | None:
    return next((token for token in _standing(tx) if token.name.casefold() == name.casefold()), None)
