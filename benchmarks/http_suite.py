"""The HTTP gateway beside other HTTP proxies, before a stdio upstream: rate, large calls, many servers, memory."""

import asyncio
import os
import shlex
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from operator import methodcaller
from pathlib import Path
from statistics import median
from typing import Any

import psutil

from benchmarks.caller import LEGACY, MODERN, Caller
from benchmarks.http_client import BlockingHttpClient, Endpoint, HttpClient
from benchmarks.large_results import SHAPES
from benchmarks.subjects import (
    GATEPOST_COMMAND,
    UPSTREAM,
    environment,
    fastmcp_proxy,
    install_gatepost,
    resident_megabytes,
    write_json,
)
from benchmarks.table import GATEPOST, Row, Target
from benchmarks.timing import beside_peers, medians, samples
from tests.real.processes import free_port, listening, serving
from tests.support.network import INSIDE
from tests.support.third_party import npm_folder, npm_program, pypi_program, recent_node

CLIENTS, ROUNDS, SECONDS_PER_TURN = 8, 5, 0.6
STREAMS, SERVERS = 1000, 20
STATELESS = "Gatepost, stateless"
_ONE_SERVER = ("/servers/bench/mcp", "--name", "bench", "--", *UPSTREAM)

PEERS = {
    "mcp-proxy": lambda port: [pypi_program("mcp-proxy", "mcp-proxy"), "--port", port, "--", *UPSTREAM],
    "supergateway": lambda port: [
        *(recent_node(), npm_program("supergateway", "supergateway"), "--port", port, "--stateful"),
        *("--outputTransport", "streamableHttp", "--stdio", shlex.join(UPSTREAM)),
    ],
    "FastMCP": lambda port: fastmcp_proxy(str(port), *UPSTREAM),
}


def install() -> None:
    install_gatepost()
    pypi_program("mcp-proxy")
    pypi_program("fastmcp")
    npm_folder("supergateway")


def measure() -> Iterator[Row]:
    if INSIDE not in os.environ:
        raise SystemExit("supergateway listens on every interface. Run this suite on Linux, with network namespaces.")
    # Each stream takes a file descriptor here and in the gateway, and the usual soft limit is 1,024.
    process = psutil.Process()
    process.rlimit(psutil.RLIMIT_NOFILE, (process.rlimit(psutil.RLIMIT_NOFILE)[1],) * 2)

    with ExitStack() as stack:
        _, gatepost = _start_gatepost(stack, *_ONE_SERVER)
        endpoints = {GATEPOST: gatepost, STATELESS: replace(gatepost, revision=MODERN)}
        endpoints |= {name: _start_peer(stack, command) for name, command in PEERS.items()}
        rates = asyncio.run(_rates(endpoints))
        yield from _large_calls(_clients(stack, endpoints))
    fastest = max(rates[name] for name in PEERS)
    stateless = {GATEPOST: rates.pop(STATELESS)}
    for revision, figures in {LEGACY: rates, MODERN: stateless}.items():
        target = Target(figures[GATEPOST] / fastest, "× the fastest peer", 2, at_least=True)
        yield Row(f"calls a second, {CLIENTS} clients, {revision}", figures, 0, target)

    yield from _merged()

    for revision, kind in {LEGACY: "GET", MODERN: "listen"}.items():
        with ExitStack() as stack:
            pid, gatepost = _start_gatepost(stack, *_ONE_SERVER)
            memory = asyncio.run(_memory_with_streams(pid, replace(gatepost, revision=revision)))
        yield Row(f"memory with {STREAMS:,} idle {kind} streams, MB", {GATEPOST: memory}, 1, Target(memory, "MB", 200))


def _large_calls(clients: dict[str, Caller]) -> Iterator[Row]:
    jobs = {f"1 MB result, {shape}": methodcaller("time_large_result", shape) for shape in SHAPES}
    for job, timed in (jobs | {"1 MB of arguments": Caller.time_large_arguments}).items():
        figures = medians(samples(clients, timed, may_fail=True))
        stateless = {GATEPOST: figures.pop(STATELESS)}
        yield Row(f"{job}, {LEGACY}, ms", figures, 1, beside_peers(figures))
        yield Row(f"{job}, {MODERN}, ms", stateless, 1, beside_peers(figures | stateless))


def _merged() -> Iterator[Row]:
    servers = {f"server{number}": {"command": UPSTREAM[0], "args": UPSTREAM[1:]} for number in range(SERVERS)}
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        config = write_json(folder / "servers.json", {"mcpServers": servers})
        _, gatepost = _start_gatepost(stack, "/mcp", "--config", config)
        fastmcp = _start_peer(stack, lambda port: fastmcp_proxy(str(port), config))
        clients = _clients(stack, {GATEPOST: gatepost, "FastMCP": fastmcp})
        for job, timed in {"listing": methodcaller("time_listing", SERVERS), "small call": Caller.time_echo}.items():
            figures = medians(samples(clients, timed))
            yield Row(f"`/mcp` with {SERVERS} servers, {job}, ms", figures, 2, beside_peers(figures))


def _clients(stack: ExitStack, endpoints: dict[str, Endpoint]) -> dict[str, Caller]:
    return {name: stack.enter_context(closing(BlockingHttpClient(endpoint))) for name, endpoint in endpoints.items()}


def _start_gatepost(stack: ExitStack, path: str, *options: str) -> tuple[int, Endpoint]:
    home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    gateway = serving(home, *options, program=GATEPOST_COMMAND, env=environment(home))
    process, port, token = stack.enter_context(gateway)
    return process.pid, Endpoint(port, path, token)


def _start_peer(stack: ExitStack, command: Callable[[int], list[Any]]) -> Endpoint:
    home, port = Path(stack.enter_context(tempfile.TemporaryDirectory())), free_port()
    stack.enter_context(listening(command(port), port, home, env=environment(home)))
    return Endpoint(port)


async def _rates(endpoints: dict[str, Endpoint]) -> dict[str, float]:
    clients, rates = defaultdict(list), defaultdict(list)
    for name, endpoint in endpoints.items():
        for _ in range(CLIENTS):
            client = await HttpClient(endpoint).greet()
            await client.request("tools/list", {})
            client.disconnect()
            clients[name].append(client)
    for _ in range(1 + ROUNDS):
        for name, group in clients.items():
            rates[name].append(await asyncio.wait_for(_turn(group), 60))
    return {name: median(each[1:]) for name, each in rates.items()}  # the first round warms up


async def _turn(clients: list[HttpClient]) -> float:
    # Connections are made anew, since servers close those that idle through the others' turns.
    for client in clients:
        await client.connect()
    started = time.perf_counter()

    async def keep_calling(number: int, client: HttpClient) -> int:
        calls = 0
        while time.perf_counter() < started + SECONDS_PER_TURN:
            calls += 1
            await client.echo(f"Note {calls} of client {number} at {started:.0f}")
        client.disconnect()
        return calls

    calls = await asyncio.gather(*(keep_calling(number, client) for number, client in enumerate(clients)))
    return sum(calls) / (time.perf_counter() - started)


async def _memory_with_streams(pid: int, endpoint: Endpoint) -> float:
    streams = []
    for _ in range(STREAMS):
        client = await HttpClient(endpoint).greet()
        await client.request("tools/list", {})
        await client.open_stream()
        streams.append(asyncio.create_task(client.until_stream_ends()))
    ended, _ = await asyncio.wait(streams, timeout=2)
    if ended:
        raise RuntimeError(f"Gatepost ended {len(ended)} of {STREAMS} idle streams")
    return resident_megabytes(pid)
