"""Replicas on one store, and what must be true of them after any fault."""

import asyncio
import json
import select
import shutil
import socket
import subprocess
import tempfile
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import httpx2
import pytest

from gateway.audit import AuditLog
from gateway.auth.tokens import create_token
from gateway.store import open_store
from tests.support.served import HttpClient, Served
from tests.support.terminal import gatepost
from tests.support.wire import MODERN, PATIENCE, eventually


def ran(response):
    return "result" in response and not response["result"].get("isError") and "content" in response["result"]


def peak_megabytes(process):
    status = dict(line.split(":", 1) for line in Path(f"/proc/{process.pid}/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) / 1024


@contextmanager
def small_disk(megabytes, **user):
    """A tmpfs in a mount namespace of its own, reached through the process that holds it."""
    with tempfile.TemporaryDirectory() as folder:
        script = (
            f'mount -t tmpfs -o size={megabytes}m,mode=700 tmpfs "$0" && touch "$0/filler" && echo mounted && exec cat'
        )
        command = ["sh", "-c", 'exec unshare -rm sh -c "$0" "$1"', script, folder]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **user) as holder:
            if not holder.stdout.readline():
                pytest.skip("this system gives no mount namespace for a small disk")
            yield Path(f"/proc/{holder.pid}/root{folder}")


def fill(disk):
    """Returns the file that took the space."""
    with suppress(OSError):
        (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).total))
    assert shutil.disk_usage(disk).free == 0
    return disk / "filler"


def rows(home, query):
    with closing(open_store(home)) as store:
        return asyncio.run(store.read(lambda tx: tx.execute(query).fetchall()))


def assert_accounted_for(server, home):
    """The log verifies, it allowed every call that arrived, and every deletion had a yes of its own."""
    gatepost("log", "verify")
    events = rows(home, "SELECT kind, decision, tool, call_id, details FROM events")
    allowed = [(tool, call, json.loads(details)) for *what, tool, call, details in events if what == ["call", "allow"]]
    logged = Counter((tool, json.dumps(details["arguments"], sort_keys=True)) for tool, _, details in allowed)
    arrived = Counter((call["name"], json.dumps(call["arguments"], sort_keys=True)) for call in server.calls())
    assert arrived
    assert arrived <= logged
    yeses = Counter(call for *what, _, call, _ in events if what == ["answer", "approved"])
    assert Counter(call for tool, call, _ in allowed if tool == "delete_note") <= yeses


class Replicas:
    def __init__(self, server, home):
        self._server, self._home = server, home
        self._stack = ExitStack()
        self.background = self._stack.enter_context(ThreadPoolExecutor(32))
        with closing(open_store(home)) as store:
            audit = AuditLog(store, home)
            self.token = asyncio.run(create_token(store, audit, "agent", "client"))
            admin = asyncio.run(create_token(store, audit, "operator", "admin"))
        self.http = httpx2.Client(headers={"Authorization": f"Bearer {admin}"}, timeout=PATIENCE)
        self._stack.callback(self.http.close)

    def start(self, count, config, **options):
        starting = [self.background.submit(Served, "--config", config, token=False, **options) for _ in range(count)]
        self.all = [self._stack.enter_context(one.result()) for one in starting]

    def client(self, index, version=MODERN, token=None, **options):
        url = f"{self.all[index].url}/servers/{self._server.name}/mcp"
        client = HttpClient(url, token or self.token, version, **options)
        self._stack.callback(client.http.close)
        return client

    def get(self, index, path):
        return self.http.get(self.all[index].url + path)

    def post(self, index, path, **body):
        return self.http.post(self.all[index].url + path, json=body)

    def hold(self, index, arguments):
        """A deletion that waits for a yes: its future response, and its address under /api."""
        response = self.background.submit(self.client(index).call, "delete_note", arguments)
        (held,) = eventually(lambda: self.get(index, "/api/approvals").json())
        return response, f"/api/approvals/{held['id']}"

    def close(self):
        self._stack.close()


class StallingProxy:
    """Passes bytes to a loopback port. Connections that meet a stall stay open and silent for good."""

    def __init__(self, port):
        self.stalled = False
        self._target = ("127.0.0.1", port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._closed = threading.Event()
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._carry, args=(self._listener.accept()[0],), daemon=True).start()

    def _carry(self, near):
        with suppress(OSError), near, socket.create_connection(self._target) as far:
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := (source := select.select([near, far], [], [])[0][0]).recv(1 << 16):
                if self.stalled:
                    self._closed.wait()
                    return
                (far if source is near else near).sendall(data)

    def close(self):
        self._closed.set()
        with suppress(OSError), self._listener:
            self._listener.shutdown(socket.SHUT_RDWR)
