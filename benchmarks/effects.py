"""Measure the effect classifier against the annotations of the corpus's authors.

Usage: python benchmarks/effects.py CORPUS_FOLDER
"""

import argparse
import gzip
import hashlib
import json
import statistics
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from gateway.effect import ToolEffect
from gateway.effect.wording import name_words

Tool = dict[str, Any]
Labelled = tuple[str, Tool, bool]


def labelled_halves(rows: list[dict[str, Any]]) -> dict[str, list[Labelled]]:
    """Annotated tools, each with its server and whether it is marked read-only, split by a hash of the server."""
    halves: dict[str, list[Labelled]] = {"tuning": [], "held out": []}
    for row in rows:
        hints = row["tool"].get("annotations") or {}
        if "readOnlyHint" in hints or "destructiveHint" in hints:
            half = "held out" if hashlib.sha256(row["server"].encode()).digest()[0] % 2 else "tuning"
            halves[half].append((row["server"], row["tool"], hints.get("readOnlyHint") is True))
    return halves


def share(tools: Sequence[Labelled], holds: Callable[[Tool], bool]) -> str:
    """Pooled over tools, then as the mean of the servers' own shares."""
    servers: dict[str, list[bool]] = {}
    for server, tool, _ in tools:
        servers.setdefault(server, []).append(holds(tool))
    count = sum(map(sum, servers.values()))
    macro = statistics.mean(map(statistics.fmean, servers.values()))
    return f"{count}/{len(tools)} ({count / len(tools):.1%}), mean of {len(servers)} servers {macro:.1%}"


def reads_unannotated(tool: Tool) -> bool:
    return ToolEffect(tool | {"annotations": None}).effect == "read"


def evidence_tier(tool: Tool) -> str:
    if "description" in ToolEffect(tool | {"annotations": None}).reason:
        return "description alone"
    plain = {"get", "list", "search", "read", "find", "fetch", "query", "describe", "show", "view", "retrieve"}
    return "another word in the name" if plain.isdisjoint(name_words(tool["name"])) else "a plain verb in the name"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds tools.jsonl.gz")
    with gzip.open(parser.parse_args().corpus / "tools.jsonl.gz", "rt", encoding="utf-8") as lines:
        rows = [row for row in map(json.loads, lines) if row["origin"] == "real"]

    for half, tools in labelled_halves(rows).items():
        reading = [(server, tool, reads) for server, tool, reads in tools if reads]
        others = [(server, tool, reads) for server, tool, reads in tools if not reads]
        print(half)
        print("  read-only tools taken for reads:", share(reading, reads_unannotated))
        print("  other tools taken for reads:    ", share(others, reads_unannotated))
        print("  readOnlyHint overruled:         ", share(reading, lambda tool: ToolEffect(tool).contradicted))
        tiers = Counter((evidence_tier(tool), reads) for _, tool, reads in tools if reads_unannotated(tool))
        for tier in sorted({tier for tier, _ in tiers}):
            print(f"  reads by {tier}: {tiers[tier, True]} right, {tiers[tier, False]} wrong")

    builds, calls = [], []
    for row in rows:
        start = time.perf_counter()
        effect = ToolEffect(row["tool"])
        built = time.perf_counter()
        effect.of_call({"id": "a1", "limit": 10})
        calls.append(time.perf_counter() - built)
        builds.append(built - start)
    for job, seconds in (("classify a tool", builds), ("classify a call", calls)):
        print(f"{job}: median {statistics.median(seconds) * 1e6:.1f} µs over {len(seconds)} tools")


if __name__ == "__main__":
    main()
