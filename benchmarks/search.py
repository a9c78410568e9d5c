"""Measure search mode on the corpus's real tools: hits in the first five, tokens saved, and speed.

Usage: python benchmarks/search.py CORPUS_FOLDER [--queries FILE] [--misses]
"""

import argparse
import gzip
import json
import random
import statistics
import time
from pathlib import Path
from typing import Any

from gateway.surface.search import SEARCH_TOOLS, ToolIndex, render
from gateway.surface.tokens import estimate_tokens

Tool = dict[str, Any]
Servers = dict[tuple[str, str], list[Tool]]

QUERIES = Path(__file__).with_name("search_queries")


def real_servers(corpus: Path) -> Servers:
    servers: Servers = {}
    with gzip.open(corpus / "tools.jsonl.gz") as lines:
        for row in map(json.loads, lines):
            if row["origin"] == "real":
                servers.setdefault((row["source"], row["server"]), []).append(row["tool"])
    return servers


def tool_set(servers: Servers, query: dict[str, str], size: int) -> list[Tool]:
    """The query's server, then whole servers in a seeded order for as long as they fit."""
    own = query["source"], query["server"]
    chance = random.Random(f"{own} {size}")
    tools = list(servers[own])
    for other in chance.sample(list(servers), len(servers)):
        if other != own and len(tools) + len(servers[other]) <= size:
            tools += servers[other]
    chance.shuffle(tools)
    return tools


def list_tokens(tools: list[Tool]) -> int:
    return estimate_tokens(json.dumps(tools, ensure_ascii=False, separators=(",", ":")))


def measure_quality(servers: Servers, queries: list[dict[str, str]], size: int, show_misses: bool) -> None:
    hits: dict[str, list[bool]] = {"all": []}
    full, searched = [], []
    for query in queries:
        tools = tool_set(servers, query, size)
        found = ToolIndex(tools).find(query["query"])
        own = servers[query["source"], query["server"]]
        hit = any(tool["name"] == query["tool"] and tool in own for tool in found)
        for group in ("all", query["language"]):
            hits.setdefault(group, []).append(hit)
        if show_misses and not hit:
            print("  missed:", query["query"], query["tool"], [tool["name"] for tool in found])
        full.append(list_tokens(tools))
        searched.append(list_tokens(SEARCH_TOOLS) + estimate_tokens(render(found, query["query"])))
    shares = (f"{group} {sum(each)}/{len(each)} ({statistics.fmean(each):.1%})" for group, each in hits.items())
    savings = [1 - after / before for after, before in zip(searched, full, strict=True)]
    print(f"{size} tools, in the first five:", ", ".join(shares))
    print(
        f"{size} tools, mean tokens: {statistics.fmean(full):.0f} to {statistics.fmean(searched):.0f},"
        f" {1 - sum(searched) / sum(full):.1%} fewer;"
        f" median set {statistics.median(savings):.1%}, worst {min(savings):.1%}"
    )


def measure_speed(servers: Servers, queries: list[dict[str, str]]) -> None:
    tools = tool_set(servers, queries[0], 5000)
    started = time.process_time()
    index = ToolIndex(tools)
    built = time.process_time() - started
    times = []
    for query in queries:
        started = time.process_time()
        render(index.find(query["query"]), query["query"])
        times.append((time.process_time() - started) * 1000)
    print(
        f"{len(tools)} tools, CPU time: index {built:.2f} s; search median {statistics.median(times):.1f} ms,"
        f" 95th percentile {statistics.quantiles(times, n=20)[-1]:.1f} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--queries", type=Path, default=QUERIES / "tuning.jsonl")
    parser.add_argument("--misses", action="store_true", help="print each query that missed")
    options = parser.parse_args()
    servers = real_servers(options.corpus)
    queries = [json.loads(line) for line in options.queries.read_bytes().splitlines()]
    for size in (50, 500):
        measure_quality(servers, queries, size, options.misses)
    measure_speed(servers, queries)


if __name__ == "__main__":
    main()
