"""Count each lint rule's findings on the corpus's real servers, and print a sample of them to label.

Usage: python benchmarks/lint.py CORPUS_FOLDER [--sample N] [--seed N] [--rule RULE]...
"""

import argparse
import gzip
import json
import random
from collections import defaultdict
from pathlib import Path
from typing import Any

from gateway.surface.lint import DEFAULT_CONTEXT, RULES
from gateway.survey.advice import advise
from gateway.survey.targets import Target


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--sample", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rule", action="append", choices=RULES)
    options = parser.parse_args()
    servers: dict[str, list[Any]] = defaultdict(list)
    with gzip.open(options.corpus / "tools.jsonl.gz", "rt", encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            if row["origin"] == "real" and row["source"] != "mcptox":  # MCPTox's tools are cut to one line
                servers[f"{row['source']}/{row['server']}"].append(row["tool"])
    targets = [Target(name, {"tools": tools}) for name, tools in servers.items()]
    found: dict[str, list[str]] = {rule: [] for rule in options.rule or RULES}
    for report in advise(targets, each=True, rules=found, context=DEFAULT_CONTEXT):
        for item in report.items:
            tool = servers[report.target.name][int(item.keys[1])] if item.is_tool else {}
            properties = (tool.get("inputSchema") or {}).get("properties") or {}
            for finding in item.findings:
                if finding.rule == "unbounded-result" and "properties" not in tool.get("inputSchema", {}):
                    continue  # some catalogues drop the parameters, so these cannot be labelled
                about = properties.get(finding.pointer.rpartition("/")[2]) or {}
                text = " ".join(str(about.get("description") or tool.get("description") or "").split())
                shown = finding.excerpt if finding.rule == "commands-the-model" else text
                found[finding.rule].append(f"{item.name} | {shown[:130]} | {finding.message[:110]}")
    print(f"{len(servers):,} servers, {sum(map(len, servers.values())):,} tools")
    for rule, findings in found.items():
        print(f"\n{rule}: {len(findings):,}")
        print(*random.Random(options.seed).sample(findings, min(options.sample, len(findings))), sep="\n")


if __name__ == "__main__":
    main()
