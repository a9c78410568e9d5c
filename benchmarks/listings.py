"""Long lists of tools: through the stdio proxies, and under `gatepost scan`."""

import random
import tempfile
from collections.abc import Iterator
from operator import methodcaller
from pathlib import Path
from typing import Any

from benchmarks import stdio
from benchmarks.stdio_client import started
from benchmarks.subjects import time_command, write_json
from benchmarks.table import DIRECT, GATEPOST, Row
from benchmarks.timing import Figures, beside_peers, linear, medians, samples

USUAL, LARGE = 1000, 10_000
_NOUNS = (
    *("invoice", "order", "shipment", "warehouse", "ticket", "project", "milestone", "release", "branch", "label"),
    *("budget", "forecast", "region", "store", "product", "price", "discount", "campaign", "survey", "booking"),
    *("room", "course", "lesson", "route", "vehicle", "sensor", "chart", "board", "sprint", "category"),
    *("supplier", "batch", "shelf", "season", "album", "track", "recipe", "menu", "venue", "schedule"),
)
install = stdio.install


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        usual, large = (_figures(count, Path(scratch)) for count in (USUAL, LARGE))
    for job, figures in usual.items():
        yield Row(f"{job}, {USUAL:,} tools, ms", figures, 0, beside_peers(figures))
        yield Row(f"{job}, {LARGE:,} tools, ms", large[job], 0, linear(large[job], figures))


def _figures(count: int, scratch: Path) -> dict[str, Figures]:
    file = write_json(scratch / f"{count}.json", {"tools": list(tools(count))})
    commands = stdio.commands(scratch, "--tools", file)
    if count == LARGE:
        commands = {name: commands[name] for name in (DIRECT, GATEPOST)}
    with started(commands) as clients:
        first = {name: client.until_listed for name, client in clients.items()}
        repeated = medians(samples(clients, methodcaller("time_listing", count)))
    scan = {GATEPOST: time_command(scratch, "scan", file, statuses=(0, 1))}  # 1: it found something
    return {"start to first listing": first, "repeated listing": repeated, "`scan`": scan}


def tools(count: int) -> Iterator[dict[str, Any]]:
    """Honest tools of about 700 bytes. Their sentences differ, so that no cache stands in for the scanner."""
    chance = random.Random(count)

    def phrase() -> str:
        return " ".join(chance.sample(_NOUNS, 2))

    for number in range(count):
        verb, thing = chance.choice(("get", "list", "search", "create", "update", "delete")), phrase()
        properties = {
            phrase().replace(" ", "_"): {
                "type": chance.choice(("string", "integer", "boolean")),
                "description": f"The {phrase()} of the {thing}, as shown in its {phrase()}.",
            }
            for _ in range(chance.randint(1, 5))
        }
        yield {
            "name": f"{verb}_{thing.replace(' ', '_')}_{number}",
            "description": f"{verb.title()} a {thing} by its {phrase()}. Returns the {phrase()} and the {phrase()}.",
            "inputSchema": {"type": "object", "properties": properties, "required": list(properties)[:1]},
        }
