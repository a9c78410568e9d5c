"""`requestState` values: random, single-use, and bound to one call. What they stand for stays in the store."""

import secrets
import time
from dataclasses import asdict, dataclass

from gateway.protocol.codec import Object, dumps, loads
from gateway.store import Transaction

PREFIX = "gatepost/"


@dataclass(frozen=True)
class Handle:
    call_id: str
    # The upstream's own `requestState` and `inputResponses`, to be put back as they were.
    restore: Object
    # The question that the client was given; none if the call was approved and the upstream asked for input.
    question: str | None
    issued: float


def issue(tx: Transaction, binding: str, handle: Handle, valid_for: float) -> str:
    token = PREFIX + secrets.token_urlsafe(24)
    tx.execute("DELETE FROM handles WHERE expires <= ?", (handle.issued,))
    tx.execute(
        "INSERT INTO handles (token, binding, expires, body) VALUES (?, ?, ?, ?)",
        (token, binding, handle.issued + valid_for, dumps(asdict(handle)).decode()),
    )
    return token


def redeem(tx: Transaction, token: str, binding: str) -> Handle | None:
    if not (token.isascii() and token.isprintable()):
        return None
    row = tx.execute(
        "SELECT body FROM handles WHERE token = ? AND binding = ? AND expires > ?", (token, binding, time.time())
    ).fetchone()
    if row is None:
        return None
    tx.execute("DELETE FROM handles WHERE token = ?", (token,))
    return Handle(**loads(row[0]))
