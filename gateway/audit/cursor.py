"""Where an export stopped. The hash tells this log from one that was restored and grew again."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from gateway.audit.query import pruned_through
from gateway.audit.record import GENESIS
from gateway.errors import GatepostError
from gateway.home import create_once
from gateway.store import Transaction

_FILE_LIMIT = 4096
_IN_USE = "cursors"
_AFRESH = "To start from the oldest record, delete the cursor file or leave out --after."


class Cursor(NamedTuple):
    seq: int
    hash: str

    def __str__(self) -> str:
        return f"{self.seq}:{self.hash}"

    @classmethod
    def parse(cls, text: str, source: str) -> "Cursor":
        seq, _, digest = text.strip().lower().partition(":")
        if not (seq.isdecimal() and len(seq) < 19 and len(digest) == 64 and not digest.strip("0123456789abcdef")):
            raise GatepostError(f"{source} holds no cursor. Give the last exported record as SEQ:HASH.")
        return cls(int(seq), digest)

    def locate(self, tx: Transaction) -> int:
        """Its `seq`, if the log goes on from here without a gap."""
        start = pruned_through(tx)
        if self.seq < start:
            raise GatepostError(f"Records {self.seq + 1} to {start} were pruned before they were exported. {_AFRESH}")
        found = tx.execute("SELECT hash FROM events WHERE seq = ?", (self.seq,)).fetchone()
        if self.seq == start:
            found = tx.execute("SELECT previous FROM events WHERE seq = ?", (start + 1,)).fetchone() or (GENESIS,)
        if found != (self.hash,):
            raise GatepostError(
                f"The cursor does not fit this log: record {self.seq} {'differs' if found else 'is not there'}."
                f" The log was restored, changed, or is another one. Run `gatepost log verify`. {_AFRESH}"
            )
        return self.seq


def head(tx: Transaction) -> Cursor:
    return Cursor(*tx.execute("SELECT seq, hash FROM events ORDER BY seq DESC LIMIT 1").fetchone() or (0, GENESIS))


def read_cursor(path: Path) -> Cursor | None:
    with _explained(path):
        if not path.exists():
            return None
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return Cursor.parse(file.read(_FILE_LIMIT), str(path))


def remember(home: Path, path: Path) -> None:
    """Note a cursor file's real path in the state folder, where `furthest_behind` finds it."""
    with _explained(path):
        (home / _IN_USE).mkdir(exist_ok=True)
        name = os.fsencode(path)
        create_once(home / _IN_USE / sha256(name).hexdigest(), lambda draft: draft.write_bytes(name))


def furthest_behind(tx: Transaction, home: Path) -> tuple[int, Path] | None:
    """Of the remembered cursor files that still fit this log, the one that has exported least."""
    places = []
    for note in (home / _IN_USE).glob("[!.]*"):
        if cursor := read_cursor(path := Path(os.fsdecode(note.read_bytes()))):
            with suppress(GatepostError):
                places.append((cursor.locate(tx), path))
    return min(places, default=None)


@contextmanager
def advancing(path: Path, cursor: Cursor) -> Iterator[None]:
    """Replace the file if the block succeeds. The new one is written first, so that a full disk causes no repeat."""
    with _explained(path):
        descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with _explained(path), open(descriptor, "w", encoding="utf-8") as file:
            print(cursor, file=file, flush=True)
            os.fsync(descriptor)
        yield
        with _explained(path):
            os.replace(name, path)
    finally:
        Path(name).unlink(missing_ok=True)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GatepostError(f"Cannot use the cursor file {path}: {error.strerror}. Check its folder.") from error
