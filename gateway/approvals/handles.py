"""`requestState` values: random, single-use, and bound to one call. What they stand for stays in the store."""

import base64
import hashlib
import secrets
import time
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from gateway.protocol.codec import Object, dumps, loads
from gateway.store import Transaction

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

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
    token = PREFIX + secrets.token_urlsafe(32)
    tx.execute("DELETE FROM handles WHERE expires <= ?", (handle.issued,))
    tx.execute(
        "INSERT INTO handles (token, binding, expires, body) VALUES (?, ?, ?, ?)",
        (
            _derive("row", token).hex(),
            binding,
            handle.issued + valid_for,
            _seal(token).encrypt(dumps(asdict(handle))).decode(),
        ),
    )
    return token


def redeem(tx: Transaction, token: str, binding: str) -> Handle | None:
    stored = _derive("row", token).hex()
    row = tx.execute(
        "SELECT body FROM handles WHERE token = ? AND binding = ? AND expires > ?", (stored, binding, time.time())
    ).fetchone()
    if row is None:
        return None
    tx.execute("DELETE FROM handles WHERE token = ?", (stored,))
    return Handle(**loads(_seal(token).decrypt(row[0])))


def _derive(purpose: str, token: str) -> bytes:
    return hashlib.sha256(dumps([purpose, token])).digest()


def _seal(token: str) -> "Fernet":
    """A server's state and a person's answers may hold secrets, so only the token's holder can open them."""
    from cryptography.fernet import Fernet

    return Fernet(base64.urlsafe_b64encode(_derive("key", token)))
