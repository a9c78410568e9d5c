"""Replacing a config file safely, and remembering what it was."""

import hashlib
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from gateway.errors import GatepostError


class Backup:
    """A folder that holds the file without Gatepost (`original`), with it (`protected`), and its `path`."""

    def __init__(self, home: Path, config: Path) -> None:
        self._config = config.resolve()
        self._folder = home / "backups" / hashlib.sha256(os.fsencode(self._config)).hexdigest()[:16]
        self.original = self._folder / f"original{config.suffix}"
        self._protected = self._folder / f"protected{config.suffix}"

    def restores(self, current: bytes) -> bool:
        return self.original.exists() and self._protected.exists() and self._protected.read_bytes() == current

    def keep(self, original: bytes, protected: bytes) -> None:
        for folder in (self._folder.parent, self._folder):
            folder.mkdir(mode=0o700, exist_ok=True)
        self._protected.unlink(missing_ok=True)  # so that a crash leaves no pair that does not belong together
        _write(self._folder / "path", os.fsencode(self._config))
        _write(self.original, original)
        _write(self._protected, protected)


def protected_before(home: Path) -> list[Path]:
    return [Path(os.fsdecode(note.read_bytes())) for note in sorted(home.glob("backups/*/path"))]


def replace(path: Path, before: bytes, after: bytes, backup: tuple[Backup, bytes] | None) -> None:
    try:
        if path.read_bytes() != before:
            raise GatepostError(f"{path} has changed since it was read, so it is left alone. Run the command again.")
        if backup:
            backup[0].keep(backup[1], after)
        _write(path.resolve(), after)
    except OSError as error:
        raise GatepostError(f"Cannot write {path}: {error.strerror}. Check permissions and free space.") from error


def _write(path: Path, data: bytes) -> None:
    """Whole or not at all. A new file is for its owner only; an old one keeps its mode and owner."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        if path.exists():
            if hasattr(os, "chown"):
                os.chown(draft, path.stat().st_uid, path.stat().st_gid)
            shutil.copymode(path, draft)
        os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)
