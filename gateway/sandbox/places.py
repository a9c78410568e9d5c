"""Places that a server gets only when a person names them."""

import os
from collections.abc import Iterable
from pathlib import Path

CORE = tuple(map(Path, ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/nix/store")))
SYSTEM = (*CORE, Path("/opt"))
_SHARED = ("/home", "/root", "/tmp", "/var/tmp", "/var/lib", "/mnt", "/media")
_LIVE = ("/run", "/proc", "/sys", "/dev")
_IN_HOME = (
    *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".password-store", ".pki", ".mozilla", ".thunderbird"),
    *(".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials", ".vault-token", ".cargo/credentials.toml"),
    *(".claude", ".claude.json", ".codex", ".cursor", ".gemini", ".codeium", ".local/share/keyrings"),
    *(f".config/{name}" for name in ("gcloud", "gh", "op", "google-chrome", "chromium", "BraveSoftware", "Claude")),
)
# Without capabilities, root still reads what root owns.
_IN_SYSTEM = ("shadow", "shadow-", "gshadow", "gshadow-", "ssh", "ssl/private", "letsencrypt", "krb5.keytab")


def real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))


def credentials() -> list[Path]:
    home = Path.home()
    return [*(real(home / name) for name in _IN_HOME), *(real(f"/etc/{name}") for name in _IN_SYSTEM)]


def within(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def too_much(path: Path) -> str | None:
    """Why this is not granted on a guess."""
    path, home, secret = real(path), real(Path.home()), credentials()
    if home.is_relative_to(path) or path.parent == real("/home"):
        return "holds a whole home folder"
    if within(path, secret) or {".ssh", ".gnupg", ".aws"} & set(path.parts):
        return "is a place for credentials"
    if any(place.is_relative_to(path) for place in secret if place.is_relative_to(home) and path.name[:1] == "."):
        return "holds credentials"
    live = within(path, map(Path, _LIVE)) and not path.is_relative_to("/run/media")
    if live or any(real(place).is_relative_to(path) for place in (*SYSTEM, *map(Path, _SHARED))):
        return "belongs to the system"
    return None
