"""Measure the effect classifier against the annotations of the corpus's authors.

Usage: python benchmarks/effects.py CORPUS_FOLDER
"""

import argparse
import gzip
import hashlib
import json
import statistics
import time
from pathlib import Path
from typing import Any

from gateway.effect import ToolEffect

Tool = dict[str, Any]


def labelled_halves(rows: list[dict[str, Any]]) -> dict[str, list[tuple[Tool, bool]]]:
    """Annotated tools, each with whether its author calls it read-only, split by a hash of the server's name."""
    halves: dict[str, list[tuple[Tool, bool]]] = {"tuning": [], "held out": []}
    for row in rows:
        hints = row["tool"].get("annotations") or {}
        if "readOnlyHint" in hints or "destructiveHint" in hints:
            half = "held out" if hashlib.sha256(row["server"].encode()).digest()[0] % 2 else "tuning"
            halves[half].append((row["tool"], hints.get("readOnlyHint") is True))
    return halves


def share(outcomes: list[bool]) -> str:
    return f"{sum(outcomes)}/{len(outcomes)} ({sum(outcomes) / len(outcomes):.1%})"


def reads_unannotated(tool: Tool) -> bool:
    return ToolEffect(tool | {"annotations": None}).effect == "read"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds tools.jsonl.gz")
    with gzip.open(parser.parse_args().corpus / "tools.jsonl.gz", "rt", encoding="utf-8") as lines:
        rows = [row for row in map(json.loads, lines) if row["origin"] == "real"]

    for half, tools in labelled_halves(rows).items():
        reading = [tool for tool, reads in tools if reads]
        others = [tool for tool, reads in tools if not reads]
        print(half)
        print("  read-only tools taken for reads:", share([reads_unannotated(tool) for tool in reading]))
        print("  other tools taken for reads:    ", share([reads_unannotated(tool) for tool in others]))
        print("  readOnlyHint overruled:         ", share([ToolEffect(tool).contradicted for tool in reading]))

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
