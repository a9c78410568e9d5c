"""Key files in the state folder. `cryptography` is imported late, to keep it off the wrapper's start."""

import os
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from gateway.errors import GatepostError
from gateway.home import create_once

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

DIGEST_KEY = "audit-digest.key"
SIGNING_KEY = "audit-signing.key"
_KEY_BYTES = 32


class SigningKey:
    """The current key. Its public half gets a file of its own, which outlives a rotation."""

    def __init__(self, home: Path) -> None:
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

        private = Ed25519PrivateKey.from_private_bytes(secret(home / SIGNING_KEY))
        public = private.public_key().public_bytes_raw()
        self.id = _key_id(public)
        self.sign = private.sign
        if _read_key(home / f"audit-{self.id}.pub", create=lambda: public) != public:
            raise GatepostError(f"{home / f'audit-{self.id}.pub'} holds another key. Remove it; it is written again.")


def secret(path: Path) -> bytes:
    return _read_key(path, create=lambda: os.urandom(_KEY_BYTES))


def public_keys(home: Path) -> dict[str, "Ed25519PublicKey"]:
    """The keys whose signatures count, by id."""
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    return {_key_id(key): Ed25519PublicKey.from_public_bytes(key) for key in map(_read_key, home.glob("audit-*.pub"))}


def _key_id(public: bytes) -> str:
    return sha256(public).hexdigest()[:16]


def _read_key(path: Path, create: Callable[[], bytes] | None = None) -> bytes:
    try:
        if create:
            create_once(path, lambda new: new.write_text(create().hex() + "\n", encoding="utf-8"))
        key = bytes.fromhex(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise GatepostError(
            f"Cannot use the audit key {path}: {error.strerror}. Check its permissions and its disk's free space."
        ) from error
    except ValueError:
        key = b""
    if len(key) != _KEY_BYTES:
        raise GatepostError(f"The audit key {path} is damaged: it is not 64 hex digits. Restore it from a backup.")
    return key
