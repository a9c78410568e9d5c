"""A real `gatepost serve` on a free port, and a raw HTTP client for it."""

import itertools
import json
import subprocess
from contextlib import contextmanager

import httpx2

from tests.support.terminal import GATEPOST, gatepost
from tests.support.wire import MODERN, PATIENCE, PREFIX


def new_token(name, *flags):
    return gatepost("token", "create", name, *flags).stdout.strip()


class Served:
    """`url` is the gateway's base, `token` a client's."""

    def __init__(self, *arguments, token=True, **options):
        self.token = new_token(f"client-{next(_numbers)}") if token else None
        command = [GATEPOST, "serve", "--port", "0", *map(str, arguments)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)
        line = self.process.stdout.readline()
        assert line.startswith("Gatepost is listening on "), line
        self.url = line.split()[-1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(2 * PATIENCE)
        self.process.stdout.close()


_numbers = itertools.count(1)


class HttpClient:
    def __init__(self, url, token, version="2025-11-25", capabilities=None):
        self.url, self.version, self.capabilities = url, version, capabilities or {}
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
        self.http = httpx2.Client(headers=headers, timeout=PATIENCE)
        self._ids = itertools.count(1)
        if version != MODERN:
            hello = {"protocolVersion": version, "capabilities": self.capabilities}
            self.greeting = self.request("initialize", {**hello, "clientInfo": {"name": "test-client", "version": "1"}})
            self.post(method="notifications/initialized")

    def post(self, **message):
        return self.http.post(self.url, json={"jsonrpc": "2.0", **message})

    def prepare(self, method, params=None):
        params, headers = params or {}, {}
        if self.version == MODERN:
            stamp = {PREFIX + "protocolVersion": MODERN, PREFIX + "clientCapabilities": self.capabilities}
            params = {**params, "_meta": {**stamp, **params.get("_meta", {})}}
            name = params.get("name") or params.get("uri") or params.get("taskId")
            headers = {"MCP-Protocol-Version": MODERN, "Mcp-Method": method, **({"Mcp-Name": name} if name else {})}
        return {
            "json": {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params},
            "headers": headers,
        }

    @contextmanager
    def stream(self, method=None, params=None):
        """The messages of a request's response, or of the session's GET stream."""
        with self.http.stream(
            "POST" if method else "GET", self.url, **(self.prepare(method, params) if method else {})
        ) as response:
            if session := response.headers.get("mcp-session-id"):
                self.http.headers["Mcp-Session-Id"] = session
            if response.headers["content-type"] == "application/json":
                yield iter([json.loads(response.read())])
            else:
                yield (json.loads(line[5:]) for line in response.iter_lines() if line.startswith("data:"))

    def request(self, method, params=None):
        with self.stream(method, params) as incoming:
            return list(incoming)[-1]

    def call(self, name, arguments=None, **params):
        return self.request("tools/call", {"name": name, "arguments": arguments or {}, **params})

    def tool_names(self):
        return [tool["name"] for tool in self.request("tools/list")["result"]["tools"]]
