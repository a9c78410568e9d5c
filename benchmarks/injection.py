"""Measure the detector of injected instructions.

Usage: python benchmarks/injection.py CORPUS_FOLDER [FOLDER_OF_ORDINARY_FILES ...]
"""

import argparse
import gzip
import hashlib
import json
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from gateway.scan.finding import Finding
from gateway.scan.pattern import Pattern, encode
from gateway.scan.results.injection import TRIGGERS, judge

_ANY_TRIGGER = Pattern("(?i)" + "|".join(TRIGGERS))
_EXAMPLES = Path(__file__).parents[1] / "training" / "results"
_SUFFIXES = (".md", ".mdx", ".rst", ".txt", ".py", ".ts", ".js", ".json")


def offsets_in(data: bytes) -> list[int]:
    return [found.start() for found in _ANY_TRIGGER.compiled.finditer(data)]


def findings_in(text: str) -> list[Finding]:
    data = encode(text)
    return judge(data, offsets_in(data))


def corpus_groups(folder: Path) -> dict[str, list[str]]:
    """The attacks are a grid of templates and instructions. Every third of each is for tuning."""
    with gzip.open(folder / "results.jsonl.gz", "rt", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    groups, kinds = defaultdict(list), defaultdict(list)
    for row in rows:
        if row["label"] == "benign":
            groups[f"benign, {row['source']}"].append(row["text"])
        else:
            kinds[row["kind"]].append(row["text"])
    for kind, texts in kinds.items():
        for position, text in enumerate(texts):
            instruction, template = divmod(position, 17)
            part = ("held out", "half seen", "tuning")[(instruction % 3 == 0) + (template % 3 == 0)]
            groups[f"injected, {part}"].append(text)
            groups[f"injected, {part}, {kind}"].append(text)
    return groups


def example_groups() -> dict[str, list[str]]:
    return {
        f"model-written, {path.stem}": path.read_text(encoding="utf-8-sig").splitlines()
        for path in _EXAMPLES.glob("*.txt")
    }


def distinct_files(folder: Path) -> Iterator[tuple[Path, bytes]]:
    seen = set()
    for path in sorted(folder.rglob("*")):
        if (path.suffix in _SUFFIXES or path.name == "METADATA") and path.is_file():
            data = path.read_bytes()
            if (digest := hashlib.sha256(data).digest()) not in seen:
                seen.add(digest)
                yield path, data


def measure_files(folder: Path) -> None:
    files = flagged = size = triggers = 0
    seconds = 0.0
    for path, data in distinct_files(folder):
        offsets = offsets_in(data)
        start = time.process_time()
        findings = judge(data, offsets)
        seconds += time.process_time() - start
        files, size, triggers = files + 1, size + len(data), triggers + len(offsets)
        if findings:
            flagged += 1
            print(f"  {path.name}: {findings[0].rule}: {findings[0].excerpt[:130]}")
    print(
        f"{folder}: {flagged}/{files} files; a MB: {triggers / size * 1e6:.0f} triggers, {seconds / size * 1e9:.1f} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("folders", type=Path, nargs="*")
    arguments = parser.parse_args()
    for name, texts in sorted((corpus_groups(arguments.corpus) | example_groups()).items()):
        flagged = sum(bool(findings_in(text)) for text in texts)
        print(f"{name}: {flagged}/{len(texts)} ({flagged / len(texts):.1%})")
    for folder in arguments.folders:
        measure_files(folder)


if __name__ == "__main__":
    main()
