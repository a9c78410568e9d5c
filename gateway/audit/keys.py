"""The log's keys. `cryptography` is imported late, to keep it off the wrapper's start."""

from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from gateway.errors import GatepostError
from gateway.home import read_key, secret

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

DIGEST_KEY = "audit-digest.key"
SIGNING_KEY = "audit-signing.key"


class SigningKey:
    """The current key. Its public half gets a file of its own, which outlives a rotation."""

    def __init__(self, home: Path) -> None:
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

        private = Ed25519PrivateKey.from_private_bytes(secret(home / SIGNING_KEY))
        public = private.public_key().public_bytes_raw()
        self.id = _key_id(public)
        self.sign = private.sign
        if read_key(home / f"audit-{self.id}.pub", create=lambda: public) != public:
            raise GatepostError(f"{home / f'audit-{self.id}.pub'} holds another key. Remove it; it is written again.")


def public_keys(home: Path) -> dict[str, "Ed25519PublicKey"]:
    """The keys whose signatures count, by id."""
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    return {_key_id(key): Ed25519PublicKey.from_public_bytes(key) for key in map(read_key, home.glob("audit-*.pub"))}


def _key_id(public: bytes) -> str:
    return sha256(public).hexdigest()[:16]
