"""Making sure that all processes on a store have the same keys. The store holds fingerprints only."""

import os
from hashlib import sha256
from pathlib import Path

from gateway.audit.keys import DIGEST_KEY, OAUTH_KEY, SIGNING_KEY, SigningKey, public_name
from gateway.errors import GatepostError
from gateway.home import KEYS_VARIABLE, keys_folder, read_key, secret
from gateway.store import Transaction

_FIX = (
    "Set GATEPOST_KEYS to a folder with the keys that this store is used with."
    " If they are lost for good, see `gatepost keys adopt --help`."
)


def is_shared() -> bool:
    """A SQLite file beside its keys cannot meet other keys, so it needs no fingerprints."""
    return any(os.environ.get(name, "").strip() for name in ("GATEPOST_STORE", KEYS_VARIABLE))


def fingerprint(key: bytes) -> str:
    return sha256(b"gatepost key fingerprint\0" + key).hexdigest()[:16]


def key_faults(tx: Transaction, home: Path) -> dict[str, str]:
    """Why each key that must not be used on this store must not. Creates nothing."""
    known = dict(tx.execute("SELECT name, fingerprint FROM key_fingerprints").fetchall())
    if not known and not is_shared():
        return {}
    if head := tx.execute("SELECT key_id FROM events ORDER BY seq DESC LIMIT 1").fetchone():
        known[public_name(head[0])] = head[0]
    folder, faults = keys_folder(home), {}
    for name, expected in known.items():
        key = SIGNING_KEY if name.endswith(".pub") else name
        try:
            if missing := [file for file in (name, key) if not os.path.exists(folder / file)]:
                faults[key] = f"This store is used with the key {missing[0]}, which is not in {folder}. {_FIX}"
            elif key == name and fingerprint(read_key(folder / name)) != expected:
                faults[key] = f"{folder / name} is not the key that this store was first used with. {_FIX}"
        except GatepostError as error:
            faults[key] = str(error)
    return faults


def require_keys(faults: dict[str, str], *names: str) -> None:
    for name in names:
        if name in faults:
            raise GatepostError(faults[name])


def claim(tx: Transaction, home: Path, *needed: str) -> None:
    """Under the write lock: refuse if a needed key is wrong, and leave the fingerprints on first use."""
    require_keys(key_faults(tx, home), *needed)
    if tx.execute("SELECT 1 FROM key_fingerprints WHERE name = ?", (DIGEST_KEY,)).fetchone():
        # A key that came without its public half is no rotation: the others could not verify what it signs.
        SigningKey(home, publish=False)
    else:
        remember_keys(tx, home)


def remember_keys(tx: Transaction, home: Path) -> None:
    for name in (DIGEST_KEY, OAUTH_KEY):
        _remember(tx, name, fingerprint(secret(home, name)))
    remember_signer(tx, SigningKey(home).id)


def remember_signer(tx: Transaction, key_id: str) -> None:
    _remember(tx, public_name(key_id), key_id)


def _remember(tx: Transaction, name: str, value: str) -> None:
    tx.execute("INSERT INTO key_fingerprints (name, fingerprint) VALUES (?, ?) ON CONFLICT DO NOTHING", (name, value))
