"""Commands and console pages on a large log, and `--help`."""

import asyncio
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks import console, verify
from benchmarks.subjects import install_gatepost, time_command
from benchmarks.table import GATEPOST, Row
from benchmarks.timing import medians, samples
from gateway.audit import AuditLog
from gateway.store import Store
from gateway.store.sqlite import SqliteStore

RECORDS = 100_000
ON_THE_LOG = ("log", "log --server server3 --decision allow", "log --tool absent", "stats")
PAGES = ("inbox", "reviews", "servers", *dict.fromkeys(console.PAGES))
install = install_gatepost


def measure() -> Iterator[Row]:
    size = f", {RECORDS:,} records"
    with _empty_log() as (state, store):
        yield _command(state.parent, "--help")
        audit = AuditLog(store, state)
        asyncio.run(console.fill(store, audit, RECORDS))
        for command in ON_THE_LOG:
            yield _command(state.parent, command, size)
        yield from asyncio.run(_pages(store, audit, state))
    with _empty_log() as (state, store):
        asyncio.run(verify.fill(store, state, RECORDS))
        yield _command(state.parent, "log verify", size)


@contextmanager
def _empty_log() -> Iterator[tuple[Path, Store]]:
    with tempfile.TemporaryDirectory() as home:
        state = Path(home, "state")
        state.mkdir(mode=0o700)
        with closing(SqliteStore(state / "gatepost.db")) as store:
            yield state, store


def _command(home: Path, command: str, note: str = "") -> Row:
    times = samples({GATEPOST: command.split()}, lambda arguments: time_command(home, *arguments))
    return Row(f"`{command}`{note}, ms", medians(times), 0)


async def _pages(store: Store, audit: AuditLog, state: Path) -> list[Row]:
    async with console.browser(store, audit, state) as http:
        return [
            Row(f"first visit to `/console/{path}`, ms", {GATEPOST: await console.time_page(http, path)}, 0)
            for path in PAGES
        ]
