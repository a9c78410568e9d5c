"""The wrapper beside other stdio proxies: time per call, time to start, memory."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median, quantiles

from benchmarks.large_results import SHAPES
from benchmarks.stdio_client import StdioClient
from benchmarks.subjects import GATEPOST_COMMAND, UPSTREAM, fastmcp_proxy, install_gatepost, resident_megabytes
from benchmarks.table import DIRECT, GATEPOST, Row, Target
from tests.support.third_party import pypi_program

LASSO, FASTMCP = "Lasso", "FastMCP"
STARTS = 7
ROUNDS, CALLS_PER_ROUND = 30, 100
LARGE_CALLS = {1: 30, 10: 5}  # by size in MB

Commands = dict[str, list[str]]


def install() -> None:
    install_gatepost()
    pypi_program("lasso")
    pypi_program("fastmcp")


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        commands = _commands(scratch)
        yield from _calls(commands, scratch)
        yield from _large_results(commands, scratch)
        yield from _starts(commands, scratch)


def _commands(scratch: Path) -> Commands:
    config = scratch / "lasso.json"
    servers = {"bench": {"command": UPSTREAM[0], "args": UPSTREAM[1:]}}
    config.write_text(json.dumps({"mcpServers": {"mcp-gateway": {"servers": servers}}}), encoding="utf-8")
    return {
        DIRECT: UPSTREAM,
        GATEPOST: [GATEPOST_COMMAND, "run", "--", *UPSTREAM],
        LASSO: [pypi_program("lasso", "mcp-gateway"), "--mcp-json-path", str(config)],
        FASTMCP: fastmcp_proxy("stdio"),
    }


def _calls(commands: Commands, scratch: Path) -> Iterator[Row]:
    times = defaultdict(list)
    with ExitStack() as stack:
        clients = {
            name: stack.enter_context(closing(StdioClient(command, Path(tempfile.mkdtemp(dir=scratch)))))
            for name, command in commands.items()
        }
        for turn in range(1 + ROUNDS):
            for name, client in clients.items():
                block = [client.time_echo(f"Note {call} of round {turn}") for call in range(CALLS_PER_ROUND)]
                if turn:  # the first round warms up
                    times[name] += block
        memory = {name: resident_megabytes(client.process.pid) for name, client in clients.items() if name != DIRECT}

    medians = _medians(times)
    added = {name: figure - medians[DIRECT] for name, figure in medians.items() if name != DIRECT}
    share = added[GATEPOST] / min(added[LASSO], added[FASTMCP])
    yield Row("small reading call, median, ms", medians, 3)
    yield Row("added to the direct call, ms", added, 3, Target(share, "× the fastest peer", 1 / 3))
    yield Row("99th percentile, ms", {name: quantiles(each, n=100)[-1] for name, each in times.items()}, 3)
    yield Row("resident memory, MB", memory, 1, Target(memory[GATEPOST], "MB", 60))


def _large_results(commands: Commands, scratch: Path) -> Iterator[Row]:
    with ExitStack() as stack:
        clients = {
            name: stack.enter_context(closing(StdioClient(commands[name], Path(tempfile.mkdtemp(dir=scratch)))))
            for name in (DIRECT, GATEPOST, FASTMCP)
        }
        for shape in SHAPES:
            added = {megabytes: _added(clients, shape, megabytes) for megabytes in LARGE_CALLS}
            for megabytes, figures in added.items():
                target = Target(figures[GATEPOST] / added[1][FASTMCP], "× FastMCP at 1 MB", megabytes)
                yield Row(f"added to {megabytes} MB, {shape}, ms", figures, 1, target)


def _added(clients: dict[str, StdioClient], shape: str, megabytes: int) -> dict[str, float]:
    times = defaultdict(list)
    for _ in range(1 + LARGE_CALLS[megabytes]):
        for name, client in clients.items():
            times[name].append(client.time_large(shape, megabytes * 1_000_000))
    medians = _medians({name: each[1:] for name, each in times.items()})  # the first call warms up
    return {name: figure - medians[DIRECT] for name, figure in medians.items() if name != DIRECT}


def _starts(commands: Commands, scratch: Path) -> Iterator[Row]:
    times = defaultdict(lambda: defaultdict(list))
    for _ in range(STARTS):
        for name, command in commands.items():
            home = Path(tempfile.mkdtemp(dir=scratch))
            for start in ("first start", "later start"):
                with closing(StdioClient(command, home)) as client:
                    times[start, "initialize"][name].append(client.until_initialized)
                    times[start, "tools/list"][name].append(client.until_listed)
    for (start, answer), samples in times.items():
        medians = _medians(samples)
        yield Row(f"{start} to {answer}, ms", medians, 0, Target(medians[GATEPOST] / medians[LASSO], "× Lasso", 1 / 2))


def _medians(samples: dict[str, list[float]]) -> dict[str, float]:
    return {name: median(each) for name, each in samples.items()}
