"""A blocking MCP client with nothing between it and the pipes."""

import itertools
import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from benchmarks.caller import ENVELOPE, HELLO, LEGACY, MODERN, Caller
from benchmarks.subjects import environment


class StdioClient(Caller):
    """Starts the command, greets it and lists its tools."""

    def __init__(self, command: list[str], home: Path, revision: str = LEGACY) -> None:
        self._ids = itertools.count(1)
        self._envelope = {"_meta": ENVELOPE} if revision == MODERN else {}
        self._log = home / "stderr.log"
        with self._log.open("wb") as log:
            started = time.perf_counter()
            self.process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, env=environment(home), cwd=home
            )
        if revision == MODERN:
            self.request("server/discover", {})
        else:
            self.request("initialize", HELLO)
            self._send({"method": "notifications/initialized"})
        self.until_initialized = (time.perf_counter() - started) * 1000
        self.list_tools()
        self.until_listed = (time.perf_counter() - started) * 1000

    def request(self, method: str, params: dict[str, Any]) -> Any:
        request_id = next(self._ids)
        self._send({"id": request_id, "method": method, "params": params | self._envelope})
        for message in map(json.loads, self.process.stdout):
            if "method" in message:
                continue
            if message["id"] != request_id or "result" not in message:
                raise self.failure(f"answered {method} with {message}")
            return message["result"]
        raise self.failure(f"ended before it answered {method}")

    def failure(self, what: str) -> RuntimeError:
        return RuntimeError(f"{what}\n{self.process.args}\n{self._log.read_text(encoding='utf-8')[-2000:]}")

    def close(self) -> None:
        self.process.communicate(timeout=30)

    def _send(self, message: dict[str, Any]) -> None:
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()


@contextmanager
def started(commands: dict[str, list[str]], revision: str = LEGACY) -> Iterator[dict[str, StdioClient]]:
    """A client of each command, with an empty home."""
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        yield {
            name: stack.enter_context(closing(StdioClient(command, Path(tempfile.mkdtemp(dir=scratch)), revision)))
            for name, command in commands.items()
        }
