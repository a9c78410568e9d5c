"""Derive the word vectors of tool search and write them into the package.

Usage: python -m training.word_vectors CORPUS_FOLDER MODEL_FOLDER

MODEL_FOLDER holds tokenizer.json and onnx/model.onnx of Xenova/all-MiniLM-L6-v2, an export of
sentence-transformers/all-MiniLM-L6-v2 (Apache-2.0). Needs numpy, onnxruntime and tokenizers below 0.23.
"""

import argparse
import json
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from benchmarks.search import QUERIES, real_servers
from gateway.surface import search
from gateway.surface.search.index import searched_fields
from gateway.surface.search.meaning import DIMENSIONS, TABLE
from gateway.surface.search.terms import Terms, stem

Vectors = NDArray[np.float32]

PACKAGE = Path(search.__file__).parent
CONTEXT_WEIGHT = 1.5


def unit(vectors: Vectors) -> Vectors:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)


def embed_stems(folder: Path, tool_words: set[str]) -> dict[str, Vectors]:
    """The model's vector for each stem: the mean over the words that have it."""
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = onnxruntime.InferenceSession(folder / "onnx" / "model.onnx", options)
    by_length = defaultdict(list)
    for word in sorted(tokenizer.get_vocab().keys() | tool_words):
        if len(word) > 1 and word.isascii() and word.isalpha():
            tokens = tokenizer.encode(word).ids
            by_length[len(tokens)].append((word, tokens))
    forms = defaultdict(list)
    for group in by_length.values():
        for start in range(0, len(group), 128):
            words, rows = zip(*group[start : start + 128], strict=True)
            ids = np.array(rows, dtype=np.int64)
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            for word, vector in zip(words, unit(model.run(None, inputs)[0].mean(1)), strict=True):
                forms[stem(word)].append(vector)
    return {root: unit(np.mean(vectors, 0)) for root, vectors in forms.items()}


def chinese_words(english: dict[str, Vectors]) -> dict[str, Vectors]:
    """A Chinese word in the synonym table takes the mean of its English synonyms."""
    synonyms = defaultdict(list)
    for line in (PACKAGE / "synonyms.txt").read_text(encoding="utf-8").splitlines():
        roots = [] if line.startswith("#") else list(map(stem, line.split()))
        for word in roots:
            if not word.isascii():
                synonyms[word] += [english[root] for root in roots if root in english]
    return {word: unit(np.mean(vectors, 0)) for word, vectors in synonyms.items() if vectors}


def adapt(known: dict[str, Vectors], servers: list[list[list[str]]]) -> Vectors:
    """Move each word towards the tools that use it, shorten to DIMENSIONS, and scale by rarity."""
    rows = {term: row for row, term in enumerate(known)}
    vectors = np.array(list(known.values()))
    vectors = unit(vectors - vectors.mean(0))
    tools = [[[sorted(rows[t] for t in rows.keys() & f.split()) for f in tool] for tool in each] for each in servers]
    holders = np.zeros((len(rows), 1), np.float32)
    for server in tools:
        holders[list({row for tool in server for field in tool for row in field})] += 1
    rarity = np.log(len(servers) / (holders + 8))
    weighted = vectors * rarity
    context = np.zeros_like(vectors)
    for server in tools:
        uses = defaultdict(list)
        for tool in server:
            name, summary, details = (unit(weighted[field].sum(0)) for field in tool)
            meaning = unit(name + summary + 0.4 * details)
            for row in set().union(*tool):
                uses[row].append(meaning)
        # A server counts once for a word, however many of its tools repeat it.
        for row, meanings in uses.items():
            context[row] += sum(meanings) / len(meanings)
    context -= holders * context.sum(0) / holders.sum()
    vectors = unit(vectors + CONTEXT_WEIGHT * unit(context) * holders / (holders + 3))
    spread = vectors * np.sqrt(holders + 0.1)
    return unit(vectors @ np.linalg.eigh(spread.T @ spread)[1][:, -DIMENSIONS:]) * rarity


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("model", type=Path)
    options = parser.parse_args()
    # The tuning queries' servers stay out, so that their figures hold for servers that the table never saw.
    queries = [json.loads(line) for file in QUERIES.glob("tuning*.jsonl") for line in file.read_bytes().splitlines()]
    unseen = {(query["source"], query["server"]) for query in queries}
    texts = [list(map(searched_fields, s)) for key, s in real_servers(options.corpus).items() if key not in unseen]
    holders: Counter[str] = Counter()
    for server in texts:
        text = " ".join(field for tool in server for field in tool).lower()
        holders.update(set("".join(c if "a" <= c <= "z" else " " for c in text).split()))
    known = embed_stems(options.model, {word for word, count in holders.items() if count > 1})
    known |= chinese_words(known)
    terms = Terms()
    vectors = adapt(known, [[list(map(terms.of, tool)) for tool in server] for server in texts])
    numbers = np.round(vectors * 127 / np.abs(vectors).max()).astype(np.int8)
    (PACKAGE / TABLE).write_bytes(" ".join(known).encode() + b"\n" + numbers.tobytes())
    print(f"{len(known)} terms from {len(texts)} servers")


if __name__ == "__main__":
    main()
