"""Measure the effect classifier against the annotations of the corpus's authors, and on a model-labelled sample.

Usage: python benchmarks/effects.py CORPUS_FOLDER
"""

import argparse
import gzip
import hashlib
import json
import re
import statistics
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from gateway.effect import ToolEffect
from gateway.effect.vocabulary import terms
from gateway.effect.wording import name_words

Tool = dict[str, Any]
Labelled = tuple[str, Tool, bool]

_CHANGES = terms(
    """create add update delete remove set send cancel start stop move upload edit close enable disable archive assign
    rename save insert reset clear"""
)
# Model-labelled, in the order of `kept_out`: r only reads, w may change something, ? is unclear.
_SAMPLE_LABELS = (
    "wwrrrrrrwrrrwrrrrwrrww?rwrrwrrwwrrrrwrrrwwrwrwwrrrrrrwrwrrwrrwrrwrwrrrrwrrrwwrrwrwrrr?wwrrrrrrwrrrrr"
    "rrrwrrrrwrwwwwrrwwwwrrrrrrwrww?rwrwrrrrwrwwrrrrwwrrwwrwwrrrrrrwrrrwrrwrrwrrrrwrwrrrrwwrrwrrwrwwwrw?w"
    "rwwrwrrrwwr?rwwwrwrrwrrwrrrwrrrwwwwrrrrr?wrrrrwrrrrwrwwwwrrrrrwrrrwrrrrwrrrrrrwwrrwrrwwrrrwwrrrrrrwr"
    "wwrwrrwrrr?rrrrrwrwwrwrwrrw?rwrrrrwwrrwwrrwrrwrw?wrrwrrrwrwwrrrwrrrrwrrrrwrwwrwr?rrwrrwrrwrwrrwwrwrr"
    "rrwrrwrwrrwrwrwwwrwwrwrrrwrwwrrrwrwrwwwwrrwrrrrwrwwrwwwrrwwwwrrrwrrrrrwr?rrrrwrrwwwwrrrrw?wrw?rwrrww"
    "rwrrrwr?wwwrwwwrwrrrrrrww?rrwwrrrrwrwrwwrrrrwwrrwwwrrwwrwwwrrwrrrrrwrwwwrwwwrwwwrwwrwwrwrrrrrrwwrrww"
)


def is_annotated(tool: Tool) -> bool:
    return not {"readOnlyHint", "destructiveHint"}.isdisjoint(tool.get("annotations") or {})


def labelled_halves(rows: list[dict[str, Any]]) -> dict[str, list[Labelled]]:
    """Annotated tools, each with its server and whether it is marked read-only, split by a hash of the server."""
    halves: dict[str, list[Labelled]] = {"first half": [], "second half": []}
    for row in rows:
        if is_annotated(row["tool"]):
            half = "second half" if digest(row["server"])[0] % 2 else "first half"
            halves[half].append((row["server"], row["tool"], row["tool"]["annotations"].get("readOnlyHint") is True))
    return halves


def kept_out(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The tools of a quarter of the servers that have no annotations, shuffled by a hash. Don't tune on them."""
    names = {family(row["server"]) for row in rows}
    names -= {family(row["server"]) for row in rows if is_annotated(row["tool"])}
    names = {name for name in names if digest(f"sample {name}")[0] % 4 == 0}
    kept = [row for row in rows if family(row["server"]) in names]
    return sorted(kept, key=lambda row: digest(f"{row['server']} {row['tool']['name']}"))


def labelled_sample(rows: list[dict[str, Any]]) -> list[Labelled]:
    labelled = zip(kept_out(rows), _SAMPLE_LABELS, strict=False)
    return [(row["server"], row["tool"], label == "r") for row, label in labelled if label != "?"]


def with_unknown_verbs(rows: list[dict[str, Any]]) -> Iterator[Labelled]:
    """Tools that are named and described by one verb of change, with a made-up word in its place."""
    for row in kept_out(rows):
        name, description = " ".join(name_words(row["tool"]["name"])), (row["tool"].get("description") or "").lower()
        verbs = _CHANGES.intersection(name.split())
        if len(verbs) == 1 and description.startswith(verb := min(verbs)):
            masked = {"name": name.replace(verb, "frob"), "description": description.replace(verb, "frob")}
            yield row["server"], row["tool"] | masked, False


def family(server: str) -> str:
    """What the names of one server in several catalogues have in common."""
    words = re.findall(r"[^\W_]+", server.lower().rpartition("/")[2])
    return "".join(word for word in words if word not in ("mcp", "server"))


def digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()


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

    for group, tools in (labelled_halves(rows) | {"model-labelled sample": labelled_sample(rows)}).items():
        reading = [(server, tool, reads) for server, tool, reads in tools if reads]
        others = [(server, tool, reads) for server, tool, reads in tools if not reads]
        print(group)
        print("  read-only tools taken for reads:", share(reading, reads_unannotated))
        print("  other tools taken for reads:    ", share(others, reads_unannotated))
        if is_annotated(tools[0][1]):
            print("  readOnlyHint overruled:         ", share(reading, lambda tool: ToolEffect(tool).contradicted))
        tiers = Counter((evidence_tier(tool), reads) for _, tool, reads in tools if reads_unannotated(tool))
        for tier in sorted({tier for tier, _ in tiers}):
            print(f"  reads by {tier}: {tiers[tier, True]} right, {tiers[tier, False]} wrong")

    print("changes with an unknown verb, taken for reads:", share(list(with_unknown_verbs(rows)), reads_unannotated))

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
