"""`gatepost store`."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import click

from gateway.audit.fingerprints import claim, key_faults, require_keys
from gateway.audit.keys import ALL_KEYS
from gateway.audit.verify import verify
from gateway.cli.revocations import Revocations
from gateway.cli.state import State, confirm_or_stop, os_user, with_state
from gateway.errors import GatepostError
from gateway.home import keys_folder
from gateway.store import Store, StoreError, Transaction, open_postgres
from gateway.store.copying import copy_tables, tables
from gateway.store.moved import mark_moved, refuse_if_moved
from gateway.store.sqlite import SqliteStore
from gateway.text import visible

# These last hours at most, and may have been spent or ended since the backup.
_NOT_RESTORED = ("approvals", "handles", "grants", "console_links", "console_sessions")


@click.group()
def store() -> None:
    """Back up, restore and move the store.

    \b
    Example:
      gatepost store backup gatepost-backup.db
    """


@store.command()
@click.argument("file", type=click.Path(path_type=Path, dir_okay=False))
@click.option("--force", is_flag=True, help="Overwrite FILE.")
@with_state
async def backup(state: State, file: Path, force: bool) -> None:
    """Save one snapshot of the store as a SQLite file, while gateways keep running.

    \b
    Example:
      gatepost store backup gatepost-backup.db
    """
    await refuse_if_moved(state.store)
    counts = _save(state, file, force)
    click.echo(f"Saved {_amount(counts)} to {file}.")
    click.echo(f"The keys are not in it, and a restore needs them. Keep a copy from {keys_folder(state.home)}.")


def _save(state: State, file: Path, force: bool) -> dict[str, int]:
    if file.resolve().parent in (state.home.resolve(), keys_folder(state.home).resolve()):
        raise GatepostError(f"{file} would lie among Gatepost's own files. Name a file in another folder.")
    if os.path.lexists(file) and not force:
        raise GatepostError(f"{file} exists. Name another file, or pass --force.")
    if os.path.exists(f"{file}-wal"):
        raise GatepostError(f"{file} is a database in use: it has a write-ahead log. Name another file.")
    try:
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".gatepost-backup-") as folder:
            staged = Path(folder, file.name)
            counts = _snapshot(state.store, staged)
            if not force:
                file.touch(0o600, exist_ok=False)
            os.replace(staged, file)
    except OSError as error:
        raise GatepostError(f"Cannot write {file}: {error.strerror}. Name another file.") from error
    return counts


def _snapshot(source: Store, file: Path) -> dict[str, int]:
    SqliteStore(file).close()
    try:
        with closing(sqlite3.connect(file)) as copy:
            copy.execute("PRAGMA journal_mode = DELETE")  # one file, which also opens on a read-only disk
            with copy:
                return source.at_length(lambda tx: copy_tables(tx, copy), writing=False)
    except sqlite3.Error as error:
        raise GatepostError(f"Cannot write the backup: {error}. Check its disk's free space.") from error


@store.command()
@click.argument("file", type=click.Path(path_type=Path, dir_okay=False, exists=True))
@click.option("--replace", is_flag=True, help="Discard what the store holds now. Asks first.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@with_state
async def restore(state: State, file: Path, replace: bool, yes: bool) -> None:
    """Fill an empty store from a backup, all or nothing. The backup's log is verified first.

    \b
    Example:
      gatepost store restore gatepost-backup.db
    """
    await refuse_if_moved(state.store)
    advice = "Back it up, then pass --replace."
    if not replace:
        await state.store.read(lambda tx: _require_empty(tx, state.home, advice))
    with (
        tempfile.TemporaryDirectory(dir=state.home, prefix="restore-") as folder,
        closing(_working_copy(file, Path(folder))) as saved,
    ):
        await _verified(saved, state.home, f"Nothing was restored. The keys were taken from {keys_folder(state.home)}.")
        if replace and not yes:
            confirm_or_stop("store restore --replace", "Discard the store's log, pins and tokens for the backup's?")

        def fill(target: Transaction) -> tuple[dict[str, int], int]:
            if not replace:
                _require_empty(target, state.home, advice)
            revocations = Revocations.read(target)
            revisions = target.execute("SELECT topic, number FROM revisions").fetchall()
            counts = saved.at_length(lambda source: copy_tables(source, target), writing=False)
            for table in _NOT_RESTORED:
                target.execute(f"DELETE FROM {table}")
            repeated = revocations.repeat(target, state.audit, os_user())
            # Running gateways notice a change only by a number that they have not seen.
            for topic, number in revisions:
                target.execute(
                    "INSERT INTO revisions (topic, number) VALUES (?, ?)"
                    " ON CONFLICT (topic) DO UPDATE SET number = revisions.number + excluded.number",
                    (topic, number + 1),
                )
            return counts, repeated

        counts, repeated = state.store.at_length(fill, writing=True)
    click.echo(f"Restored {_amount(counts)}. The log verifies.")
    if repeated:
        click.echo(f"Tokens and pins that were revoked since the backup stay revoked: {repeated:,}.")
    click.echo("A revocation that this store never held is lost. Check `gatepost token list` and `gatepost pins list`.")


def _working_copy(file: Path, folder: Path) -> Store:
    """An older backup is upgraded, and what was verified must stay as it is; so the file itself is only read."""
    path = folder / "backup.db"
    try:
        with (
            closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)) as original,
            closing(sqlite3.connect(path)) as copy,
        ):
            original.execute("SELECT seq, hash FROM events LIMIT 1").fetchall()
            original.backup(copy)
    except sqlite3.Error as error:
        raise GatepostError(
            f"Cannot use {file} as a backup: {error}. Give a file that `gatepost store backup` wrote."
        ) from error
    return SqliteStore(path)


@store.command()
@click.argument("url", required=False)
@click.option("--to", metavar="URL", help="The same as URL.")
@with_state
async def move(state: State, url: str | None, to: str | None) -> None:
    """Move the SQLite store to an empty PostgreSQL database, and close the old file to writers.

    Give the password in PGPASSWORD or ~/.pgpass, since other users can see a command line.

    \b
    Example:
      gatepost store move postgresql://gatepost@db.example.com/gatepost
    """
    address = url or to or ""
    if (url and to) or not address.startswith(("postgresql://", "postgres://")):
        raise GatepostError("Give one target, as postgresql://USER@HOST/DATABASE.")
    if not isinstance(state.store, SqliteStore):
        raise GatepostError("GATEPOST_STORE is set, so the store is PostgreSQL already. Unset it to move the file.")
    await refuse_if_moved(state.store)
    advice = "Name an empty database."
    with closing(open_postgres(address)) as database:
        await database.read(lambda tx: _require_empty(tx, state.home, advice))
        await _verified(state.store, state.home, "Nothing was moved.")

        def fill(source: Transaction, target: Transaction) -> dict[str, int]:
            _require_empty(target, state.home, advice)
            counts = copy_tables(source, target)
            claim(target, state.home, *ALL_KEYS)
            return counts

        def hand_over(source: Transaction) -> dict[str, int]:
            # The file's write lock is held until the triggers are in place, so no record can slip in behind the copy.
            mark_moved(source, tables())
            return database.at_length(lambda target: fill(source, target), writing=True)

        counts = state.store.at_length(hand_over, writing=True)
        await _verified(database, state.home, f"Do not use the copy. {state.store.path} still has every record.")
    click.echo(f"Moved {_amount(counts)}. The log verifies.")
    click.echo("Set GATEPOST_STORE to that URL and restart every gateway. Those on the old file now refuse calls.")
    click.echo(f"Other machines also need the keys in {keys_folder(state.home)}, as GATEPOST_KEYS.")


def _require_empty(tx: Transaction, home: Path, advice: str) -> None:
    for table in tables():
        if table != "key_fingerprints" and tx.execute(f"SELECT 1 FROM {table} LIMIT 1").fetchone():
            raise StoreError(f"The target store is not empty: it has rows in {table}. {advice}")
    require_keys(key_faults(tx, home), *ALL_KEYS)


async def _verified(checked: Store, home: Path, consequence: str) -> None:
    verdict = await verify(checked, home)
    if verdict.problem:
        raise click.ClickException(f"Verification failed. {visible(verdict.problem)}\n{consequence}")


def _amount(counts: dict[str, int]) -> str:
    return f"{counts['events']:,} log records and {sum(counts.values()) - counts['events']:,} other rows"
