"""Time `gatepost log verify` on a log where a fifth of the calls are writes: python -m benchmarks.verify [RECORDS]"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import psutil
import psycopg

from gateway.audit import AuditLog, Event
from gateway.audit.query import last_seq
from gateway.store import Store, Transaction, open_postgres
from gateway.store.sqlite import SqliteStore
from tests.support.postgres import Postgres


def add_calls(tx: Transaction, audit: AuditLog) -> int:
    first = last_seq(tx)
    events = []
    for n in range(first, first + 1000):
        details = {"method": "tools/call", "arguments": {"path": f"/srv/{n}"}, "effect": "read" if n % 5 else "write"}
        details |= {"arguments_digest": f"{n:064x}", "pin": "a" * 64, "policy": "b" * 64}
        events.append(Event("call", "allow", "files", "edit", "ann", f"{n:016x}", details))
        events.append(Event("outcome", "ok", "files", "edit", "ann", f"{n:016x}", {"ms": 3, "bytes": 200}))
    audit.append(tx, *events)
    return last_seq(tx)


def copy(tx: Transaction, url: str) -> None:
    open_postgres(url).close()
    with psycopg.connect(url) as connection:
        for table in ("events", "event_blocks"):
            with connection.cursor().copy(f"COPY {table} FROM STDIN") as target:
                for row in tx.execute(f"SELECT * FROM {table}"):
                    target.write_row(row)
        connection.execute("ANALYZE events")


async def fill(store: Store, home: Path, records: int) -> None:
    add = partial(add_calls, audit=AuditLog(store, home))
    while await store.write(add) < records:
        pass


async def fill_both(home: Path, records: int, url: str) -> None:
    with closing(SqliteStore(home / "gatepost.db")) as store:
        await fill(store, home, records)
        await store.browse(partial(copy, url=url))


def measure(name: str, home: str, url: str) -> None:
    command = [str(Path(sys.executable).parent / "gatepost"), "log", "verify", "--json"]
    environment = {**os.environ, "GATEPOST_HOME": home, "GATEPOST_STORE": url}
    started, before, peak = time.monotonic(), os.times(), 0
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as child:
        while child.poll() is None:
            peak = max(peak, psutil.Process(child.pid).memory_info().rss)
            time.sleep(0.05)
        verdict = json.loads(child.communicate()[0])
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    print(
        f"{name}: ok={verdict['ok']}, {verdict['records']} records, {verdict['checkpoints']} signatures,"
        f" {time.monotonic() - started:.1f} s ({cpu:.1f} s of CPU), {peak / 1e6:.0f} MB",
        flush=True,
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as home, closing(Postgres("fsync=off")) as postgres:
        url = postgres.new_store()
        asyncio.run(fill_both(Path(home), int(sys.argv[1]) if sys.argv[1:] else 1_000_000, url))
        measure("SQLite", home, "")
        measure("PostgreSQL", home, url)


if __name__ == "__main__":
    main()
