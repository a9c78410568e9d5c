"""Two replicas behind docker/nginx.conf on PostgreSQL, one of them killed partway: `python -m benchmarks.soak`."""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import AbstractContextManager, ExitStack, closing
from pathlib import Path
from statistics import quantiles

import psutil
import psycopg

from benchmarks.caller import LEGACY, MODERN
from benchmarks.http_client import Endpoint, HttpClient
from benchmarks.subjects import environment
from gateway.audit import AuditLog, Event
from gateway.auth.tokens import create_token
from gateway.store import open_postgres
from tests.real.processes import free_port, listening
from tests.support.network import INSIDE, isolated
from tests.support.postgres import Postgres
from tests.support.terminal import GATEPOST
from tests.support.third_party import ROOT, run, system_program

CLIENTS, KILL_AT, SAMPLES, LONGEST_RUN = 200, 0.3, 20, 1800
# The echo server, made to journal each message before it reads it.
UPSTREAM = """
import runpy, sys, types
journal = open(sys.argv[2], "ab", buffering=0)
sys.stdin = types.SimpleNamespace(buffer=(line for line in sys.stdin.buffer if journal.write(line)))
runpy.run_path(sys.argv[1])
"""


def balancing(folder: Path, port: int, replica_ports: list[int]) -> AbstractContextManager[psutil.Popen]:
    """Run the shipped nginx config, moved onto loopback ports."""
    text = (ROOT / "docker" / "nginx.conf").read_text("utf-8")
    text = text.replace("/tmp/", f"{folder}/").replace("listen 8080", f"listen 127.0.0.1:{port}")
    for address, replica_port in zip(("172.29.87.11:8765", "172.29.87.12:8765"), replica_ports, strict=True):
        assert address in text
        text = text.replace(address, f"127.0.0.1:{replica_port}")
    (folder / "nginx.conf").write_text(text, encoding="utf-8")
    command = [system_program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr", "-g", "daemon off;"]
    return listening(command, port, folder)


class Soak:
    def __init__(self, stack: ExitStack, calls: int) -> None:
        self.stack, self.calls = stack, calls
        self.folder = folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.database = stack.enter_context(closing(Postgres("fsync=on", "synchronous_commit=on")))
        self.url, self.keys, self.journal = self.database.new_store(), folder / "keys", folder / "journal"
        run(GATEPOST, "keys", "create", self.keys, env=environment(folder))
        self.shared = {"GATEPOST_STORE": self.url, "GATEPOST_KEYS": str(self.keys)}
        os.environ.update(self.shared)
        self.port, self.ports = free_port(), [free_port(), free_port()]
        arguments = ["-IS", "-c", UPSTREAM, str(ROOT / "benchmarks" / "upstream.py"), str(self.journal)]
        config = {
            "public_url": f"http://127.0.0.1:{self.port}",
            "max_children": 2 * CLIENTS,
            "mcpServers": {"echo": {"command": sys.executable, "args": arguments}},
        }
        (folder / "gateway.json").write_text(json.dumps(config), encoding="utf-8")
        self.replicas = [self.start_replica(port) for port in self.ports]
        stack.enter_context(balancing(folder, self.port, self.ports))
        self.answered: dict[str, float] = {}
        self.failures: Counter[str] = Counter()
        self.killed_cpu = 0.0

    def start_replica(self, port: int) -> psutil.Popen:
        command = [GATEPOST, "serve", "--config", "gateway.json", "--port", port]
        env = environment(self.folder / str(port)) | self.shared
        return self.stack.enter_context(listening(command, port, self.folder, env=env))

    async def client(self, number: int, token: str) -> None:
        """A failed call is never repeated: each text is sent once, so a second arrival is the gateway's doing."""
        endpoint = Endpoint(self.port, "/servers/echo/mcp", token, (LEGACY, MODERN)[number % 2])
        client, sent = None, 0
        while len(self.answered) < self.calls:
            try:
                if client is None:
                    client = HttpClient(endpoint)
                    await client.greet()
                    await client.request("tools/list", {})
                sent += 1
                text, started = f"Note {sent} of client {number}", time.perf_counter()
                await client.echo(text)
                self.answered[text] = time.perf_counter() - started
                if sent % 500 == 0:  # nginx closes a connection after 1,000 requests
                    client.disconnect()
                    await client.connect()
            except (RuntimeError, OSError, asyncio.IncompleteReadError) as error:
                self.failures[str(error).partition(": b'")[0][:160]] += 1
                client.disconnect()
                client = None
                await asyncio.sleep(0.5)
        if client:
            client.disconnect()

    async def until(self, share: float) -> None:
        while len(self.answered) < share * self.calls:  # noqa: ASYNC110
            await asyncio.sleep(0.05)

    async def kill_and_restart(self) -> None:
        await self.until(KILL_AT)
        self.killed_cpu = sum(self.replicas[1].cpu_times()[:2])
        self.replicas[1].kill()
        await asyncio.to_thread(self.replicas[1].wait)
        print("Killed replica B")
        self.replicas[1] = await asyncio.to_thread(self.start_replica, self.ports[1])
        print("Restarted replica B")

    async def watch_memory(self, started: float) -> None:
        print("   calls  seconds    A, MB    B, MB")
        for sample in range(1, SAMPLES + 1):
            await self.until(sample / SAMPLES)
            memory = [one.memory_info().rss / 1e6 if one.poll() is None else 0 for one in self.replicas]
            print(f"{len(self.answered):8,} {time.monotonic() - started:8.1f} {memory[0]:8.1f} {memory[1]:8.1f}")

    async def load(self) -> None:
        with closing(open_postgres(self.url)) as store:
            audit = AuditLog(store, self.keys)
            tokens = [await create_token(store, audit, f"client-{number}", "client") for number in range(CLIENTS)]
        started = time.monotonic()
        async with asyncio.timeout(LONGEST_RUN):
            clients = [self.client(number, token) for number, token in enumerate(tokens)]
            await asyncio.gather(*clients, self.kill_and_restart(), self.watch_memory(started))
        seconds, count = time.monotonic() - started, len(self.answered)
        cpu = self.killed_cpu + sum(sum(one.cpu_times()[:2]) for one in self.replicas)
        cuts = quantiles(self.answered.values(), n=100)
        print(f"{count:,} calls in {seconds:.0f} s: {count / seconds:.0f} a second; load {os.getloadavg()[0]:.1f}")
        print(f"Latency: median {cuts[49] * 1000:.0f} ms, 99th percentile {cuts[98] * 1000:.0f} ms")
        print(
            f"CPU a call: replicas {cpu / count * 1000:.2f} ms, PostgreSQL {self.database_cpu() / count * 1000:.2f} ms"
        )
        print(f"Failed requests: {dict(self.failures)}")

    def database_cpu(self) -> float:
        server = psutil.Process(int((self.database.folder / "data" / "postmaster.pid").read_text("utf-8").split()[0]))
        return sum(sum(process.cpu_times()[:4]) for process in (server, *server.children()))

    def check(self) -> bool:
        messages = map(json.loads, self.journal.read_bytes().splitlines())
        received = Counter(one["params"]["arguments"]["text"] for one in messages if one.get("method") == "tools/call")
        with psycopg.connect(self.url) as connection:
            rows = connection.execute("SELECT details FROM events WHERE kind = 'call' AND decision = 'allow'")
            logged = Counter(json.loads(details)["arguments"]["text"] for (details,) in rows)
            [(size,)] = connection.execute("SELECT pg_total_relation_size('events')")
        print(f"Received {received.total():,}, logged {logged.total():,}; {size / logged.total():.0f} bytes a call")
        faults = {
            "Received but not logged": len(received.keys() - logged.keys()),
            "Received twice": received.total() - len(received),
            "Logged twice": logged.total() - len(logged),
            "Answered but not received": len(self.answered.keys() - received.keys()),
        }
        for name, count in faults.items():
            print(f"{name}: {count}")
        verified = subprocess.run([GATEPOST, "log", "verify"], env=environment(self.folder) | self.shared)
        return verified.returncode == 0 and not any(faults.values())

    async def measure_write_lock(self) -> None:
        """One writer that never lets go, so no number of replicas appends faster."""
        event = Event("outcome", "ok", "echo", "echo", "client", "0" * 16, {"padding": "x" * 200})
        with closing(open_postgres(self.url)) as store:
            audit = AuditLog(store, self.keys)
            for batch in (1, 100):
                started, records = time.monotonic(), 0
                while (seconds := time.monotonic() - started) < 2:
                    await store.write(lambda tx, batch=batch: audit.append(tx, *[event] * batch))
                    records += batch
                print(f"Write lock, {batch} to a commit: {records / seconds:,.0f} records a second")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=100_000)
    calls = parser.parse_args().calls
    if INSIDE not in os.environ and (prefix := isolated()):
        return subprocess.run([*prefix, sys.executable, "-um", "benchmarks.soak", *sys.argv[1:]], cwd=ROOT).returncode
    with ExitStack() as stack:
        soak = Soak(stack, calls)
        asyncio.run(soak.load())
        passed = soak.check()
        asyncio.run(soak.measure_write_lock())
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
