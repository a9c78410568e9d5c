"""The wrapper beside other stdio proxies: time per call, time to start, memory."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from operator import methodcaller
from pathlib import Path
from statistics import quantiles

from benchmarks.caller import MODERN, Caller
from benchmarks.http_client import BlockingHttpClient, Endpoint
from benchmarks.large_results import SHAPES
from benchmarks.stdio_client import StdioClient, started
from benchmarks.subjects import (
    GATEPOST_COMMAND,
    UPSTREAM,
    fastmcp_proxy,
    install_gatepost,
    resident_megabytes,
    write_json,
)
from benchmarks.table import DIRECT, GATEPOST, Row, Target
from benchmarks.timing import SMALL_CALLS_PER_TURN, added, beside_peers, linear, medians, samples
from tests.real.processes import free_port, listening
from tests.support.third_party import npm_folder, npm_program, pypi_program, recent_node

LASSO, FASTMCP = "Lasso", "FastMCP"
STARTS, RULES = 5, 200

Commands = dict[str, list[str]]


def install() -> None:
    install_gatepost()
    pypi_program("lasso")
    pypi_program("fastmcp")
    pypi_program("mcp-proxy")
    npm_folder("supergateway")


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        with started(commands(scratch)) as clients:
            yield from _small_calls(clients)
            yield from _large_calls(clients)
        yield _modern(scratch)
        yield _many_rules(scratch)
        yield _http_upstream(scratch)
        yield from _starts(commands(scratch), scratch)


def commands(scratch: Path, *upstream_options: str) -> Commands:
    upstream = [*UPSTREAM, *upstream_options]
    servers = {"bench": {"command": upstream[0], "args": upstream[1:]}}
    config = write_json(scratch / "lasso.json", {"mcpServers": {"mcp-gateway": {"servers": servers}}})
    return {
        DIRECT: upstream,
        GATEPOST: [GATEPOST_COMMAND, "run", "--", *upstream],
        LASSO: [pypi_program("lasso", "mcp-gateway"), "--mcp-json-path", config],
        FASTMCP: fastmcp_proxy("stdio", *upstream),
    }


def _small_calls(clients: dict[str, StdioClient]) -> Iterator[Row]:
    times = samples(clients, Caller.time_echo, SMALL_CALLS_PER_TURN)
    memory = {name: resident_megabytes(client.process.pid) for name, client in clients.items() if name != DIRECT}
    extra = added(medians(times))
    yield Row("small reading call, median, ms", medians(times), 3)
    yield Row("added to the direct call, ms", extra, 3, beside_peers(extra, 1 / 3))
    yield Row("99th percentile, ms", {name: quantiles(each, n=100)[-1] for name, each in times.items()}, 3)
    yield Row("resident memory, MB", memory, 1, Target(memory[GATEPOST], "MB", 60))


def _large_calls(clients: dict[str, StdioClient]) -> Iterator[Row]:
    ours = {name: clients[name] for name in (DIRECT, GATEPOST)}
    for shape in SHAPES:
        usual = added(medians(samples(clients, methodcaller("time_large_result", shape), may_fail=True)))
        large = added(medians(samples(ours, methodcaller("time_large_result", shape, 10))))
        yield Row(f"added to a 1 MB result, {shape}, ms", usual, 1, beside_peers(usual))
        yield Row(f"added to a 10 MB result, {shape}, ms", large, 1, linear(large, usual))
    extra = added(medians(samples(clients, Caller.time_large_arguments, may_fail=True)))
    yield Row("added to 1 MB of arguments, ms", extra, 1, beside_peers(extra))


def _small_call(variant: str, clients: dict[str, Caller]) -> Row:
    extra = added(medians(samples(clients, Caller.time_echo, SMALL_CALLS_PER_TURN)))
    return Row(f"added to a small call, {variant}, ms", extra, 3, beside_peers(extra, 1 / 3))


def _modern(scratch: Path) -> Row:
    able = {name: command for name, command in commands(scratch, "--modern").items() if name != LASSO}
    with started(able, MODERN) as clients:
        return _small_call(MODERN, clients)


def _many_rules(scratch: Path) -> Row:
    """No rule decides the call. One in ten is for every tool, so its condition is evaluated on each call."""
    rules = [
        {"match": {"tool": [f"delete_{number}_*", f"*_drop_{number}"]}, "action": "deny"}
        if number % 10
        else {"when": f'args.text.startsWith("order {number}")', "action": "deny"}
        for number in range(RULES)
    ]
    policy = write_json(scratch / "policy.json", {"rules": rules})
    with started(
        {DIRECT: UPSTREAM, GATEPOST: [GATEPOST_COMMAND, "run", "--policy", policy, "--", *UPSTREAM]}
    ) as clients:
        return _small_call(f"{RULES} policy rules", clients)


def _http_upstream(scratch: Path) -> Row:
    port = free_port()
    url = f"http://127.0.0.1:{port}/mcp"
    proxies = {
        GATEPOST: [GATEPOST_COMMAND, "run", "--url", url],
        FASTMCP: fastmcp_proxy("stdio", url),
        "mcp-proxy": [pypi_program("mcp-proxy", "mcp-proxy"), "--transport", "streamablehttp", url],
        "supergateway": [recent_node(), npm_program("supergateway", "supergateway"), "--streamableHttp", url],
    }
    with (
        listening([*UPSTREAM, "--port", port], port, scratch),
        closing(BlockingHttpClient(Endpoint(port))) as direct,
        started(proxies) as clients,
    ):
        return _small_call("HTTP upstream", {DIRECT: direct, **clients})


def _starts(subjects: Commands, scratch: Path) -> Iterator[Row]:
    times = defaultdict(lambda: defaultdict(list))
    for _ in range(STARTS):
        for name, command in subjects.items():
            home = Path(tempfile.mkdtemp(dir=scratch))
            for start in ("first start", "later start"):
                with closing(StdioClient(command, home)) as client:
                    times[start, "initialize"][name].append(client.until_initialized)
                    times[start, "tools/list"][name].append(client.until_listed)
    for (start, answer), taken in times.items():
        figures = medians(taken)
        yield Row(f"{start} to {answer}, ms", figures, 0, Target(figures[GATEPOST] / figures[LASSO], "× Lasso", 1 / 2))
