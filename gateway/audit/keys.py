"""The key files. `cryptography` is imported late, to keep it off the wrapper's start."""

import os
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from gateway.errors import GatepostError
from gateway.home import keys_folder, new_key, read_key, secret

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

DIGEST_KEY = "audit-digest.key"
SIGNING_KEY = "audit-signing.key"
OAUTH_KEY = "oauth.key"
ALL_KEYS = (SIGNING_KEY, DIGEST_KEY, OAUTH_KEY)


class SigningKey:
    """The current key. Its public half gets a file of its own, which outlives a rotation."""

    def __init__(self, home: Path, *, publish: bool = True) -> None:
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

        folder = keys_folder(home)
        private = secret(home, SIGNING_KEY) if publish else read_key(folder / SIGNING_KEY)
        self.id = signer_id(private)
        self.sign = Ed25519PrivateKey.from_private_bytes(private).sign
        if not (publish and folder == home) and not (folder / public_name(self.id)).exists():
            raise GatepostError(
                f"{folder / SIGNING_KEY} came without {public_name(self.id)}, so nobody could verify what it signs."
                " Copy the whole keys folder."
            )
        _publish(folder, private)


def create_keys(folder: Path) -> None:
    """Make the keys that are missing."""
    keys = {name: read_key(folder / name, create=new_key) for name in ALL_KEYS}
    _publish(folder, keys[SIGNING_KEY])


def rotate(folder: Path) -> str:
    """Replace the signing key, and give the new id. The public half comes first, so that no signature precedes it."""
    _publish(folder, read_key(folder / SIGNING_KEY))
    private = new_key()
    _publish(folder, private)
    staged = folder / f".{signer_id(private)}.new"
    read_key(staged, create=lambda: private)
    try:
        os.replace(staged, folder / SIGNING_KEY)
    except OSError as error:
        staged.unlink()
        raise GatepostError(f"Cannot replace {folder / SIGNING_KEY}: {error.strerror}. Rotate a copy.") from error
    return signer_id(private)


def public_keys(home: Path) -> dict[str, "Ed25519PublicKey"]:
    """The keys whose signatures count, by id."""
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    files = keys_folder(home).glob(public_name("*"))
    return {key_id(key): Ed25519PublicKey.from_public_bytes(key) for key in map(read_key, files)}


def public_name(key_id: str) -> str:
    return f"audit-{key_id}.pub"


def signer_id(private: bytes) -> str:
    return key_id(_public(private))


def _public(private: bytes) -> bytes:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    return Ed25519PrivateKey.from_private_bytes(private).public_key().public_bytes_raw()


def _publish(folder: Path, private: bytes) -> None:
    public = _public(private)
    file = folder / public_name(key_id(public))
    if read_key(file, create=lambda: public) != public:
        raise GatepostError(f"{file} holds another key. Remove it, then run `gatepost keys create`.")


def key_id(public: bytes) -> str:
    return sha256(public).hexdigest()[:16]
