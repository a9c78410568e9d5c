"""How long the console's pages and `gatepost stats` take on a large log: `python -m benchmarks.console [RECORDS]`."""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import httpx2
from starlette.routing import Router

from gateway.approvals import Queue
from gateway.audit import AuditLog, Event
from gateway.auth import Principal
from gateway.console.pages import console_routes
from gateway.store.sqlite import SqliteStore

PAGES = (
    "log",
    "log?server=server3&decision=allow",
    "log?tool=absent",
    "log?text=absent",
    "log/5000",
    "log/chart",
    "log/chart",
    "stats",
)


def calls(start, count):
    for number in range(start, start + count):
        names = (f"server{number % 10}", f"tool{number % 37}", "caller", f"{number:012x}")
        details = {"effect": "read", "arguments": {"path": f"/srv/{number}.md"}, "pin": "0" * 64, "policy": "0" * 64}
        yield Event("call", "allow", *names, details)
        measured = {"ms": number * 7919 % 50_000 / 100, "bytes": number * 104_729 % 20_000}
        yield Event("outcome", "ok" if number % 21 else "error", *names, measured)


async def fill(store, audit, records):
    for start in range(0, records // 2, 5000):
        await store.write(lambda tx, start=start: audit.append(tx, *calls(start, 5000)))


def browser(store, audit, home):
    router = Router(console_routes(store, audit, Queue(store, audit), home, dict))
    admin = Principal("admin", frozenset(["admin"]), frozenset(), "admin", {})
    transport = httpx2.ASGITransport(
        lambda scope, *streams: router({**scope, "principal": admin, "local": False}, *streams)
    )
    return httpx2.AsyncClient(transport=transport, base_url="http://localhost/console")


async def time_page(http, path):
    started = time.perf_counter()
    (await http.get(path)).raise_for_status()
    return (time.perf_counter() - started) * 1000


async def measure(store, home, records):
    audit = AuditLog(store, home)
    await fill(store, audit, records)
    for _ in range(3):
        started = time.perf_counter()
        command = [Path(sys.executable).with_name("gatepost"), "stats"]
        env = {**os.environ, "GATEPOST_HOME": str(home)}
        await asyncio.to_thread(subprocess.check_output, command, env=env)
        print(f"{time.perf_counter() - started:7.2f} s   gatepost stats", flush=True)
    async with browser(store, audit, home) as http:

        async def timed(path, note=""):
            print(f"{await time_page(http, path):7.0f} ms  {path} {note}", flush=True)

        await http.get("log")
        for path in PAGES:
            await timed(path)
        started = time.perf_counter()
        await http.get("log/verification")
        await timed("log", "(while verifying)")
        while (await http.get("log/verification")).status_code == 202:
            pass
        print(f"{time.perf_counter() - started:7.1f} s   verification")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, closing(SqliteStore(Path(folder, "gatepost.db"))) as opened:
        asyncio.run(measure(opened, Path(folder), int(sys.argv[1]) if sys.argv[1:] else 1_000_000))
