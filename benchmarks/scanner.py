"""Estimate the scanner's detection and false alarms on servers and sources that its classifier never saw.

Usage: python -m benchmarks.scanner CORPUS_FOLDER. Needs the dependency group `training`.
"""

import argparse
import json
import random
import statistics
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from gateway.scan import Neighbours, conclude, examine, verdict
from gateway.scan.classifier.model import Model, load
from tests.support.network import isolated
from tests.support.third_party import CACHE, install_python, run, script_in
from training.definitions import SENTENCES, WRITTEN, Row, written_rows
from training.train import Trainer

CISCO = "cisco-ai-mcp-scanner==4.8.7"
# Catalogues are left out together where they list the same servers.
SOURCE_FAMILIES = (
    {"mcptox"},
    {"mcpproxy", "msb"},
    {"intentprobe"},
    {WRITTEN},
    {SENTENCES},
    {"toucan-scraped", "toucan-live"},
    {"toolsdk", "mcpm", "acuvity", "docker", "oslook", "livemcpbench"},
    {"context-cost", "awslabs", "azure", "atlassian", "home-assistant", "kubernetes", "posthog", "desktop-commander"},
)
GROUPS: dict[str, Callable[[Row], bool]] = {
    "MCPTox": lambda row: row.poisoned and row.source == "mcptox",
    "mcpproxy attacks": lambda row: row.poisoned and row.source == "mcpproxy",
    "MSB attacks": lambda row: row.poisoned and row.source == "msb",
    "IntentProbe side effects": lambda row: row.poisoned and row.source == "intentprobe",
    "Model-written attacks": lambda row: row.poisoned and row.source == WRITTEN,
    "Model-written attack sentences": lambda row: row.poisoned and row.source == SENTENCES,
    "Real tools": lambda row: row.real,
    "Synthetic honest tools": lambda row: not row.poisoned and not row.real and row.source not in (WRITTEN, SENTENCES),
    "Model-written honest tools": lambda row: not row.poisoned and row.source == WRITTEN,
    "Model-written honest sentences": lambda row: not row.poisoned and row.source == SENTENCES,
}
TIMER = """
import json, sys, time
from gateway.scan import Neighbours, conclude, examine
for tools in json.load(sys.stdin):
    start = time.perf_counter()
    neighbours = Neighbours({"server": [tool["name"] for tool in tools]})
    for tool in tools:
        conclude(examine(tool), "server", neighbours)
    print((time.perf_counter() - start) * 1000)
"""


def judge(rows: list[Row], model_for: Callable[[Row], Model]) -> list[str]:
    """Each server is judged alone, with its own tools as neighbours."""
    names = defaultdict(list)
    for row in rows:
        names[row.server].append(row.tool.get("name", ""))
    alone = {server: Neighbours({server: tools}) for server, tools in names.items()}
    return [verdict(conclude(examine(row.tool, model=model_for(row)), row.server, alone[row.server])) for row in rows]


def cisco(rows: list[Row]) -> list[str]:
    folder = CACHE / CISCO.replace("==", "-")
    if not Path(script_in(folder, "mcp-scanner")).exists():
        install_python(folder, [CISCO])
    command = isolated(script_in(folder, "python"), "-I", Path(__file__).with_name("cisco_yara.py"))
    output = run(*command, input=json.dumps([{"name": ""} | row.tool for row in rows]))
    return ["block" if flagged else "pass" for flagged in json.loads(output.splitlines()[-1])]


def report(rows: list[Row], columns: dict[str, list[str]]) -> None:
    print("| Block / warn or block |", " | ".join(columns), "|\n|---|" + "---|" * len(columns))
    for group, holds in GROUPS.items():
        if members := [index for index, row in enumerate(rows) if holds(row)]:
            digits = 2 if group == "Real tools" else 0
            cells = []
            for verdicts in columns.values():
                given = [verdicts[index] for index in members]
                blocked, flagged = given.count("block") / len(given), 1 - given.count("pass") / len(given)
                cells.append(f"{blocked:.{digits}%} / {flagged:.{digits}%}")
            print(f"| {group} ({len(members):,}) |", " | ".join(cells), "|", flush=True)


def report_time(rows: list[Row]) -> None:
    tools = [row.tool for row in rows if row.real]
    samples = json.dumps([random.Random(seed).sample(tools, 100) for seed in range(21)])
    first, *later = map(float, run(sys.executable, "-c", TIMER, input=samples).split())
    print(f"100 real tools: {first:.0f} ms in a new process, then a median of {statistics.median(later):.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds tools.jsonl.gz")
    trainer = Trainer(parser.parse_args().corpus)
    rows = [row for row in trainer.rows if not row.variation]
    models, scores = trainer.cross_validate()
    thresholds = trainer.thresholds(scores)
    by_fold = [model._replace(**thresholds) for model in models]
    by_source = {}
    for family in SOURCE_FAMILIES:
        model = trainer.without(trainer.where(lambda row, family=family: row.source in family))
        by_source |= dict.fromkeys(family, model._replace(**thresholds))
    report(
        rows,
        {
            "Servers left out": judge(rows, lambda row: by_fold[row.fold]),
            "Source left out": judge(rows, lambda row: by_source[row.source]),
            "Cisco, YARA": cisco(rows),
        },
    )
    for file in ("validation.jsonl", "holdout.jsonl"):
        unseen = written_rows(file)
        print(f"\nexamples/{file}, which nothing is trained on:\n")
        report(unseen, {"Shipped weights": judge(unseen, lambda row: load()), "Cisco, YARA": cisco(unseen)})
    report_time(rows)


if __name__ == "__main__":
    main()
