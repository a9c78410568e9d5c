"""Train the word vectors of tool search and write them into the package.

Usage: python -m training.word_vectors CORPUS_FOLDER

Needs sentence-transformers, which downloads the two models that `word_seeds` names.
A text's vector is the sum of its terms' vectors. Training brings each task in `search_tasks` close to its tool, each
description close to its tool's name, and both close to what a sentence encoder makes of them.
"""

import argparse
import json
import random
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, cross_entropy, embedding_bag, normalize

from benchmarks.search import QUERIES, Servers, real_servers
from gateway.surface.search.index import searched_fields
from gateway.surface.search.meaning import DIMENSIONS, FIELD_WEIGHTS, TABLE, known_terms
from gateway.surface.search.terms import Terms, phrasing
from training.word_seeds import ENGLISH_MODEL, PACKAGE, encode, seed_vectors, spaced

TASKS = Path(__file__).with_name("search_tasks")
STEPS = 800
TASKS_A_STEP, OTHER_TOOLS_A_STEP = 192, 512
SHARPNESS = 11
NAME_WEIGHT, TOOL_TEACHER_WEIGHT, TASK_TEACHER_WEIGHT = 0.3, 10, 3
# With so few tasks, these keep the table from learning them by heart.
NOISE, DROPPED_TERMS = 0.6, 0.2


@dataclass
class Tool:
    server: tuple[str, str] | None
    fields: tuple[str, str, str]
    tasks: list[str]


def read_lines(file: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in file.read_bytes().splitlines()]


def training_tools(servers: Servers) -> list[Tool]:
    """The tools of all servers that the benchmark does not ask about, and a made-up tool for each topic."""
    measured = {(query["source"], query["server"]) for file in QUERIES.glob("*.jsonl") for query in read_lines(file)}
    tasks = {(row["source"], row["server"], row["tool"]): row["queries"] for row in read_lines(TASKS / "tools.jsonl")}
    tools = [
        Tool(server, searched_fields(tool), tasks.get((*server, tool["name"]), []))
        for server in servers
        if server not in measured
        for tool in servers[server]
    ]
    for line in (TASKS / "topics.txt").read_text(encoding="utf-8").splitlines():
        topic, phrases = line.split(": ", 1)
        tools.append(Tool(None, (topic, topic, ""), phrases.split(" | ")))
    return tools


class Bags(list[list[int]]):
    """Texts, each as the table rows of its terms."""

    def sums(self, table: Tensor, chosen: Iterable[int], dropped: float = 0) -> Tensor:
        bags = [self[at] for at in chosen]
        rows = torch.tensor([row for bag in bags for row in bag])
        starts = torch.tensor([0, *accumulate(map(len, bags[:-1]))])
        kept = (torch.rand(len(rows)) >= dropped).float()
        return normalize(embedding_bag(rows, table, starts, mode="sum", per_sample_weights=kept))


class Teacher:
    """The sentence encoder's view of the texts. It reads only English."""

    def __init__(self, texts: list[str]) -> None:
        vectors = encode(ENGLISH_MODEL, texts)
        self._vectors = vectors - vectors.mean(0)
        self._english = torch.tensor([sum(character > "\u2e80" for character in text) < 2 for text in texts])

    def distance(self, vectors: Tensor, chosen: list[int]) -> Tensor:
        return (1 - cosine_similarity(vectors, self._vectors[chosen]))[self._english[chosen]].mean()


def mismatch(texts: Tensor, tools: Tensor, chosen: list[int]) -> Tensor:
    """How badly each text picks the tool at its own position from among all the others."""
    numbers = torch.tensor(chosen)
    repeats = (numbers[: len(texts), None] == numbers).fill_diagonal_(False)
    return cross_entropy((SHARPNESS * texts @ tools.T).masked_fill(repeats, -torch.inf), torch.arange(len(texts)))


def train(known: dict[str, Tensor], tools: list[Tool]) -> Tensor:
    terms, rows = Terms(), {term: row for row, term in enumerate(known)}

    def bag(found: list[str]) -> list[int]:
        return sorted(rows[term] for term in known_terms(found, rows))

    fields = [Bags(bag(terms.of(tool.fields[at]).split()) for tool in tools) for at in range(3)]
    answers, texts = zip(*((at, task) for at, tool in enumerate(tools) for task in tool.tasks), strict=True)
    tasks = Bags(bag(terms.of(text).split() + phrasing(text)) for text in texts)
    tool_teacher = Teacher([f"{spaced(tool.fields[0])}: {tool.fields[1]}" for tool in tools])
    task_teacher = Teacher(list(texts))
    # Large servers must not drown out the rest, neither among the wrong answers nor in how common a term is.
    sizes = Counter(tool.server for tool in tools)
    chances = [tool.server is not None and sizes[tool.server] ** -0.5 for tool in tools]
    holders = torch.zeros(len(rows), 1)
    for _, row in {(tool.server, row) for at, tool in enumerate(tools) for field in fields for row in field[at]}:
        holders[row] += 1
    rarity = torch.log(len(sizes) / (holders + 8))

    # All terms share the projection, so what it learns carries over to terms that no task holds.
    seeds = torch.stack(list(known.values()))
    spread = seeds * (holders + 0.1).sqrt()
    projection = torch.linalg.eigh(spread.T @ spread)[1][:, -DIMENSIONS:].clone().requires_grad_()
    to_teacher = projection.detach().T.clone().requires_grad_()
    shifts = torch.zeros(len(rows), DIMENSIONS, requires_grad=True)
    shared = torch.optim.Adam([projection, to_teacher], lr=0.001)
    own = torch.optim.Adagrad([shifts], lr=0.01, initial_accumulator_value=1e-4)
    schedule = torch.optim.lr_scheduler.LinearLR(shared, 1, 0, STEPS)
    for _ in range(STEPS):
        asked = random.sample(range(len(tasks)), TASKS_A_STEP)
        chosen = [answers[at] for at in asked] + random.choices(range(len(tools)), chances, k=OTHER_TOOLS_A_STEP)
        table = (seeds @ projection + shifts + NOISE * torch.randn_like(shifts) / DIMENSIONS**0.5) * rarity
        name = fields[0].sums(table, chosen)
        summary, details = (field.sums(table, chosen, DROPPED_TERMS) for field in fields[1:])
        whole = normalize(torch.stack([name, summary, details], -1) @ torch.tensor(FIELD_WEIGHTS))
        task = tasks.sums(table, asked, DROPPED_TERMS / 2)
        loss = (
            mismatch(task, whole, chosen)
            + NAME_WEIGHT * mismatch(summary, name, chosen)
            + TOOL_TEACHER_WEIGHT * tool_teacher.distance(whole @ to_teacher, chosen)
            + TASK_TEACHER_WEIGHT * task_teacher.distance(task @ to_teacher, asked)
        )
        loss.backward()
        for optimizer in (shared, own):
            optimizer.step()
            optimizer.zero_grad()
        schedule.step()
    return ((seeds @ projection + shifts) * rarity).detach()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    random.seed(0)
    torch.manual_seed(0)
    tools = training_tools(real_servers(parser.parse_args().corpus))
    by_server: dict[object, list[str]] = {}
    for tool in tools:
        by_server.setdefault(tool.server, []).extend(tool.fields)
    known = seed_vectors(list(map(" ".join, by_server.values())), [task for tool in tools for task in tool.tasks])
    vectors = train(known, tools)
    numbers = (vectors * 127 / vectors.abs().max()).round().to(torch.int8)
    (PACKAGE / TABLE).write_bytes(" ".join(known).encode() + b"\n" + numbers.numpy().tobytes())
    print(f"{len(known)} terms from {len(tools)} tools and {sum(len(tool.tasks) for tool in tools)} tasks")


if __name__ == "__main__":
    main()
