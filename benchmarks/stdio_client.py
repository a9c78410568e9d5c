"""A blocking MCP client with nothing between it and the pipes."""

import itertools
import json
import subprocess
import time
from pathlib import Path
from typing import Any

from benchmarks.large_results import large_result
from benchmarks.subjects import environment

HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "benchmark", "version": "1"}}


class StdioClient:
    """Starts the command, shakes hands and lists its tools. Times are in milliseconds."""

    def __init__(self, command: list[str], home: Path) -> None:
        self._ids = itertools.count(1)
        self._log = home / "stderr.log"
        with self._log.open("wb") as log:
            started = time.perf_counter()
            self.process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, env=environment(home), cwd=home
            )
        self._request("initialize", HELLO)
        self.until_initialized = (time.perf_counter() - started) * 1000
        self._send({"method": "notifications/initialized"})
        tools = self._request("tools/list", {})["tools"]
        self.until_listed = (time.perf_counter() - started) * 1000
        # Some proxies put the server's name before the tool's.
        [self._echo] = [tool["name"] for tool in tools if tool["name"].endswith("echo")]

    def time_echo(self, text: str) -> float:
        started = time.perf_counter()
        result = self._request("tools/call", {"name": self._echo, "arguments": {"text": text}})
        elapsed = (time.perf_counter() - started) * 1000
        if result.get("isError") or [part["text"] for part in result["content"]] != [text]:
            raise self._failure(f"gave a wrong answer: {result}")
        return elapsed

    def time_large(self, shape: str, size: int) -> float:
        started = time.perf_counter()
        result = self._request("tools/call", {"name": self._echo, "arguments": {"text": f"large:{shape}:{size}"}})
        elapsed = (time.perf_counter() - started) * 1000
        if any(result.get(key) != expected for key, expected in large_result(shape, size).items()):
            raise self._failure(f"changed a large result: {str(result)[:500]}")
        return elapsed

    def close(self) -> None:
        self.process.communicate(timeout=30)

    def _send(self, message: dict[str, Any]) -> None:
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def _request(self, method: str, params: dict[str, Any]) -> Any:
        request_id = next(self._ids)
        self._send({"id": request_id, "method": method, "params": params})
        for message in map(json.loads, self.process.stdout):
            if "method" in message:
                continue
            if message["id"] != request_id or "result" not in message:
                raise self._failure(f"answered {method} with {message}")
            return message["result"]
        raise self._failure(f"ended before it answered {method}")

    def _failure(self, what: str) -> RuntimeError:
        return RuntimeError(f"{self.process.args} {what}\n{self._log.read_text(encoding='utf-8')[-2000:]}")
