"""A period's figures: the tally joined with the pins."""

from dataclasses import dataclass

from gateway.audit.query import Filter
from gateway.audit.record import label
from gateway.pins.records import load_pins, load_servers
from gateway.policy import READ_METHODS
from gateway.store import Transaction
from gateway.surface.stats.tally import Tally, Usage
from gateway.surface.tokens import estimate_tokens


@dataclass(frozen=True)
class ToolStats:
    server: str
    tool: str
    # None if no served definition has this name.
    tokens: int | None
    used: bool
    calls: int
    share: float
    denied: int
    finished: int
    errors: int
    retried: int
    error_rate: float | None
    retry_rate: float | None
    median_ms: float | None
    p95_ms: float | None
    median_bytes: float | None
    p95_bytes: float | None
    total_bytes: int


@dataclass
class ServerStats:
    server: str
    tools: int = 0
    tokens: int = 0
    unused_tools: int = 0
    unused_tokens: int = 0
    calls: int = 0
    # Its resources and prompts count too.
    used: bool = False


@dataclass(frozen=True)
class DayStats:
    day: str
    prompts: int
    approved: int


@dataclass(frozen=True)
class Report:
    since: float | None
    until: float | None
    # From the period's first record to its last.
    days_logged: float
    calls: int
    tools: list[ToolStats]
    servers: list[ServerStats]
    days: list[DayStats]

    @property
    def used(self) -> list[ToolStats]:
        return [tool for tool in self.tools if tool.used]

    @property
    def unused(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for tool in self.tools:
            if not tool.used:
                names.setdefault(tool.server, []).append(tool.tool)
        return names


def report(tx: Transaction, wanted: Filter) -> Report:
    """For `store.browse`. Of `wanted`, give the times and the server."""
    tally, tokens = Tally(tx, wanted), _served_tokens(tx, wanted.server)
    active = {key: usage for key, usage in tally.tools.items() if usage.calls or usage.finished}
    usages = {key: usage for key, usage in active.items() if key[1] not in READ_METHODS or key in tokens}
    calls = sum(usage.calls for usage in usages.values())
    tools = [_tool(key, usages.get(key), tokens.get(key), calls) for key in usages.keys() | tokens.keys()]
    tools.sort(key=lambda tool: (-tool.calls, tool.server, tool.tool))
    servers = {server: ServerStats(server, used=True) for server, _ in active}
    for tool in tools:
        server = servers.setdefault(tool.server, ServerStats(tool.server))
        server.calls += tool.calls
        server.tools += tool.tokens is not None
        server.tokens += tool.tokens or 0
        if not tool.used:
            server.unused_tools += 1
            server.unused_tokens += tool.tokens or 0
    return Report(
        wanted.since,
        wanted.until,
        round(((tally.last or 0) - (tally.first or 0)) / 86400, 2),
        calls,
        tools,
        sorted(servers.values(), key=lambda server: (-server.tokens, server.server)),
        [DayStats(day.isoformat(), counts.prompts, counts.approved) for day, counts in sorted(tally.days.items())],
    )


def _served_tokens(tx: Transaction, name: str | None) -> dict[tuple[str, str], int]:
    """By the names that the log uses. Of several served versions, the latest counts."""
    pins = [pin for server in load_servers(tx, name) for pin in load_pins(tx, server, "tool") if pin.served]
    latest = {(label(pin.server.name), label(pin.name)): pin for pin in sorted(pins, key=lambda pin: pin.updated)}
    return {key: estimate_tokens(pin.text) for key, pin in latest.items()}


def _tool(key: tuple[str, str], found: Usage | None, tokens: int | None, all_calls: int) -> ToolStats:
    usage = found or Usage()
    return ToolStats(
        *key,
        tokens,
        found is not None,
        usage.calls,
        _rate(usage.calls, all_calls) or 0.0,
        usage.denied,
        usage.finished,
        usage.errors,
        usage.retried,
        _rate(usage.errors, usage.finished),
        _rate(usage.retried, usage.finished),
        *usage.ms.percentiles(),
        *usage.sizes.percentiles(),
        usage.total_bytes,
    )


def _rate(part: int, whole: int) -> float | None:
    return part / whole if whole else None
