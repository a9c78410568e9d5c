"""One server's OAuth secrets, encrypted in the store."""

import base64
import json
import os
import time
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from gateway.audit.fingerprints import key_faults, require_keys
from gateway.audit.keys import OAUTH_KEY
from gateway.home import secret
from gateway.oauth.profile import Profile
from gateway.pins import ServerIdentity
from gateway.store import Store, Transaction

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

SEEN = "seen"  # the profile that a gateway last ran with
LOGIN = "login"  # the profile of the last `gatepost login`

_NONCE_BYTES = 12
_ROW = "server = ? AND target = ? AND entry = ?"


async def has_login(store: Store, identity: ServerIdentity) -> bool:
    return await store.read(lambda tx: _sealed(tx, identity, LOGIN)) is not None


async def known_as(store: Store, name: str) -> list[ServerIdentity]:
    query = "SELECT DISTINCT target FROM oauth_secrets WHERE server = ? AND entry IN (?, ?) ORDER BY target"
    rows = await store.read(lambda tx: tx.execute(query, (name, SEEN, LOGIN)).fetchall())
    return [ServerIdentity(name, target) for (target,) in rows]


def _sealed(tx: Transaction, identity: ServerIdentity, entry: str) -> str | None:
    row = tx.execute(
        f"SELECT sealed FROM oauth_secrets WHERE {_ROW} AND (expires IS NULL OR expires > ?)",
        (identity.name, identity.target, entry, time.time()),
    ).fetchone()
    return str(row[0]) if row else None


class Vault:
    """Also the SDK's `OAuthStore`, whose `compare_and_set` lets one process at a time spend a refresh token."""

    def __init__(self, store: Store, home: Path, identity: ServerIdentity) -> None:
        self.identity = identity
        self._store = store
        self._home = home
        self._key: bytes | None = None

    async def get(self, key: object, /) -> str | None:
        return await self._store.read(lambda tx: self._read(tx, str(key)))

    async def compare_and_set(self, key: object, expected: str | None, value: str | None, ttl: int | None, /) -> bool:
        def swap(tx: Transaction) -> bool:
            unchanged = self._read(tx, str(key)) == expected
            if unchanged:
                self._write(tx, str(key), value, ttl)
            return unchanged

        return await self._store.write(swap, durable=True)

    async def profile(self, entry: str) -> Profile | None:
        text = await self.get(entry)
        return msgspec.convert(json.loads(text), Profile) if text else None

    async def keep(self, entry: str, profile: Profile) -> None:
        await self._store.write(lambda tx: self.keep_in(tx, entry, profile))

    def keep_in(self, tx: Transaction, entry: str, profile: Profile) -> None:
        self._write(tx, entry, json.dumps(msgspec.to_builtins(profile)), None)

    def forget_login(self, tx: Transaction) -> None:
        tx.execute(
            "DELETE FROM oauth_secrets WHERE server = ? AND target = ? AND entry <> ?",
            (self.identity.name, self.identity.target, SEEN),
        )

    def _cipher(self, tx: Transaction) -> "AESGCM":
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        if self._key is None:
            require_keys(key_faults(tx, self._home), OAUTH_KEY)
            self._key = secret(self._home, OAUTH_KEY)
        return AESGCM(self._key)

    def _binding(self, entry: str) -> bytes:
        return json.dumps([self.identity.name, self.identity.target, entry]).encode()

    def _read(self, tx: Transaction, entry: str) -> str | None:
        """What another key sealed, or another row held, counts as absent: signing in again mends it."""
        if (sealed := _sealed(tx, self.identity, entry)) is None:
            return None
        from cryptography.exceptions import InvalidTag

        try:
            data = base64.b64decode(sealed)
            return self._cipher(tx).decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], self._binding(entry)).decode()
        except (InvalidTag, ValueError):
            return None

    def _write(self, tx: Transaction, entry: str, value: str | None, ttl: int | None) -> None:
        row, now = (self.identity.name, self.identity.target, entry), time.time()
        tx.execute(f"DELETE FROM oauth_secrets WHERE ({_ROW}) OR expires <= ?", (*row, now))
        if value is not None:
            nonce = os.urandom(_NONCE_BYTES)
            sealed = base64.b64encode(nonce + self._cipher(tx).encrypt(nonce, value.encode(), self._binding(entry)))
            tx.execute(
                "INSERT INTO oauth_secrets (server, target, entry, sealed, expires) VALUES (?, ?, ?, ?, ?)",
                (*row, sealed.decode(), None if ttl is None else now + ttl),
            )
