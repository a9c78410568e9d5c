"""The timed calls, each checked, over any transport. Times are in milliseconds."""

import itertools
import json
import time
from abc import ABC, abstractmethod
from typing import Any

from benchmarks.large_results import large_result

LEGACY, MODERN = "2025-11-25", "2026-07-28"
HELLO = {"protocolVersion": LEGACY, "capabilities": {}, "clientInfo": {"name": "benchmark", "version": "1"}}
ENVELOPE = {"io.modelcontextprotocol/protocolVersion": MODERN, "io.modelcontextprotocol/clientCapabilities": {}}
MEGABYTE = 1_000_000
_serials = itertools.count(1)


class Caller(ABC):
    tools: list[str]

    @abstractmethod
    def request(self, method: str, params: dict[str, Any]) -> Any: ...

    @abstractmethod
    def failure(self, what: str) -> RuntimeError: ...

    def list_tools(self) -> None:
        page = self.request("tools/list", {})
        tools = page["tools"]
        while cursor := page.get("nextCursor"):
            page = self.request("tools/list", {"cursor": cursor})
            tools += page["tools"]
        self.tools = [tool["name"] for tool in tools]
        # Some proxies put the server's name before the tool's.
        self._echoes = itertools.cycle([name for name in self.tools if name.endswith("echo")])

    def time_listing(self, at_least: int) -> float:
        started = time.perf_counter()
        self.list_tools()
        elapsed = (time.perf_counter() - started) * 1000
        if len(self.tools) < at_least:
            raise self.failure(f"listed {len(self.tools)} of {at_least} tools")
        return elapsed

    def time_echo(self) -> float:
        text = f"Note {next(_serials)} of the day"
        return self._time_text(text, text)

    def time_large_arguments(self) -> float:
        text = "count:" + json.loads(large_result("mixed text", MEGABYTE, next(_serials)))["content"][0]["text"]
        return self._time_text(text, str(len(text)))

    def time_large_result(self, shape: str, megabytes: int = 1) -> float:
        size, serial = megabytes * MEGABYTE, next(_serials)
        elapsed, result = self._time_call(f"large:{shape}:{size}:{serial}")
        if any(result.get(key) != expected for key, expected in json.loads(large_result(shape, size, serial)).items()):
            raise self.failure(f"changed a large result: {str(result)[:500]}")
        return elapsed

    def _time_text(self, text: str, expected: str) -> float:
        elapsed, result = self._time_call(text)
        if result.get("isError") or [part["text"] for part in result["content"]] != [expected]:
            raise self.failure(f"gave a wrong answer: {str(result)[:500]}")
        return elapsed

    def _time_call(self, text: str) -> tuple[float, Any]:
        started = time.perf_counter()
        result = self.request("tools/call", {"name": next(self._echoes), "arguments": {"text": text}})
        return (time.perf_counter() - started) * 1000, result
