"""The state folder, and the key files."""

import errno
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from gateway.errors import GatepostError

KEYS_VARIABLE = "GATEPOST_KEYS"
_KEY_BYTES = 32


def default_folder() -> Path:
    import platformdirs

    return platformdirs.user_data_path("gatepost", appauthor=False)


def state_folder() -> Path:
    """`GATEPOST_HOME` or the default, created for its owner only."""
    configured = os.environ.get("GATEPOST_HOME")
    folder = Path(configured).expanduser().absolute() if configured else default_folder()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.name == "posix" and folder.stat().st_mode & 0o077:
            folder.chmod(0o700)
    except OSError as error:
        raise GatepostError(
            f"Cannot use {folder} as the state folder: {error.strerror}. Set GATEPOST_HOME to a folder that you own."
        ) from error
    return folder


def create_once(path: Path, fill: Callable[[Path], object]) -> None:
    """Create an owner-only file, whole or not at all. Of racing processes the first wins; nothing is overwritten."""
    if path.exists():
        return
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        # Closed before it gets its name: a later close would drop the locks that SQLite holds on it.
        with open(descriptor, "wb"):
            fill(Path(name))
            os.fsync(descriptor)
        with suppress(FileExistsError):
            _publish(name, path)
    finally:
        Path(name).unlink(missing_ok=True)


if sys.platform == "win32":
    _publish = os.rename  # here it never replaces
else:

    def _publish(draft: str, path: Path) -> None:
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            try:
                os.link(draft, path)
            except OSError as error:
                if error.errno not in (errno.EPERM, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS):
                    raise
                import fcntl

                # No hard links, as on exFAT and the shared folders of virtual machines.
                fcntl.flock(folder, fcntl.LOCK_EX)
                if not os.path.lexists(path):
                    os.rename(draft, path)
            with suppress(OSError):  # not every filesystem syncs a folder
                os.fsync(folder)
        finally:
            os.close(folder)


def keys_folder(home: Path) -> Path:
    """`GATEPOST_KEYS`, which may be read-only, or else the state folder."""
    configured = os.environ.get(KEYS_VARIABLE, "").strip()
    return Path(configured).expanduser().absolute() if configured else home


def shared_variables(home: Path) -> dict[str, str]:
    """What leads another process to this store and these keys. It goes into files, so passwords are left out."""
    from urllib.parse import unquote

    variables = {} if keys_folder(home) == home else {KEYS_VARIABLE: str(keys_folder(home))}
    scheme, found, rest = os.environ.get("GATEPOST_STORE", "").strip().partition("://")
    if found:
        # As libpq reads it: the user's part ends at an @ before the first slash, and may hold ? or #.
        login, at, _ = rest.partition("/")[0].rpartition("@")
        place, _, query = rest[len(login + at) :].partition("?")
        kept = "&".join(part for part in query.split("&") if "password" not in unquote(part).partition("=")[0].lower())
        if "@" in place:
            raise GatepostError("GATEPOST_STORE has an @ after a slash. Write / in a password as %2F, and @ as %40.")
        variables["GATEPOST_STORE"] = f"{scheme}://{login.partition(':')[0]}{at}{place}{'?' if kept else ''}{kept}"
    return variables


def secret(home: Path, name: str) -> bytes:
    """The random key of this name. Only in the state folder is it made on first use: elsewhere a mount is missing."""
    folder = keys_folder(home)
    return read_key(folder / name, create=new_key if folder == home else None)


def new_key() -> bytes:
    return os.urandom(_KEY_BYTES)


def read_key(path: Path, create: Callable[[], bytes] | None = None) -> bytes:
    try:
        if create:
            create_once(path, lambda new: new.write_text(create().hex() + "\n", encoding="utf-8"))
        key = bytes.fromhex(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError as error:
        raise GatepostError(
            f"The key file {path} is missing. Check {KEYS_VARIABLE}, or make new keys with `gatepost keys create`."
        ) from error
    except OSError as error:
        raise GatepostError(
            f"Cannot use the key file {path}: {error.strerror}. Check its permissions and its disk's free space."
        ) from error
    except ValueError:
        key = b""
    if len(key) != _KEY_BYTES:
        raise GatepostError(f"The key file {path} is damaged: it is not 64 hex digits. Restore it from a backup.")
    return key
