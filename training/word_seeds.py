"""The terms of tool search's vector table, and the vector that each has before training."""

import re
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

import torch
from sentence_transformers import SentenceTransformer
from torch import Tensor
from torch.nn.functional import normalize

from gateway.surface import search
from gateway.surface.search.terms import phrasing, stem

PACKAGE = Path(search.__file__).parent
ENGLISH_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
TRANSLATIONS = 8
CHARACTER_WEIGHT = 0.4


@cache
def model(name: str) -> SentenceTransformer:
    return SentenceTransformer(name, device="cpu", model_kwargs={"dtype": torch.bfloat16})


def encode(name: str, texts: list[str]) -> Tensor:
    return normalize(model(name).encode(texts, batch_size=64, convert_to_tensor=True).float())


def centred(vectors: Tensor) -> Tensor:
    return normalize(vectors - vectors.mean(0))


def spaced(text: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[_.-]+", " ", text).lower()


def stem_vectors(name: str, words: list[str], uses: Counter[str]) -> dict[str, Tensor]:
    """The mean over the words that have the stem, in which common words count for more."""
    sums: dict[str, Tensor] = {}
    for word, vector in zip(words, encode(name, words), strict=True):
        sums[stem(word)] = sums.get(stem(word), 0) + vector * (uses[word] + 1) ** 0.5
    return dict(zip(sums, centred(normalize(torch.stack(list(sums.values())))), strict=True))


def translated(words: list[str], english: dict[str, Tensor], uses: Counter[str]) -> dict[str, Tensor]:
    """Each Chinese word as a blend of the tools' English words that the multilingual model finds closest to it."""
    targets = stem_vectors(MULTILINGUAL_MODEL, sorted(word for word in uses if stem(word) in english), uses)
    closest = (centred(encode(MULTILINGUAL_MODEL, words)) @ torch.stack(list(targets.values())).T).topk(TRANSLATIONS)
    blended = torch.stack([english[root] for root in targets])[closest.indices]
    return dict(zip(words, normalize((blended * (15 * closest.values).exp()[..., None]).sum(1)), strict=True))


def synonyms(english: dict[str, Tensor]) -> dict[str, Tensor]:
    """Each Chinese word of the synonym table as the mean of its English synonyms."""
    found = defaultdict(list)
    for line in (PACKAGE / "synonyms.txt").read_text(encoding="utf-8").splitlines():
        roots = [] if line.startswith("#") else list(map(stem, line.split()))
        for word in roots:
            if not word.isascii():
                found[word] += [english[root] for root in roots if root in english]
    return {word: normalize(sum(vectors), dim=0) for word, vectors in found.items() if vectors}


def seed_vectors(servers: list[str], tasks: list[str]) -> dict[str, Tensor]:
    """Each server is given as all its text."""
    uses = Counter(word for text in servers + tasks for word in set(re.findall("[a-z]{2,}", spaced(text))))
    words = {word for word in model(ENGLISH_MODEL).tokenizer.get_vocab() if re.fullmatch("[a-z]{2,}", word)}
    words |= {word for word, count in uses.items() if count > 1} | set(re.findall("[a-z]{2,}", " ".join(tasks).lower()))
    english = stem_vectors(ENGLISH_MODEL, sorted(words), uses)

    # The index cuts Chinese into pairs of characters. A pair that is no word falls back on its characters.
    characters = set("".join(servers + tasks))
    pieces = {piece.lstrip("▁") for piece in model(MULTILINGUAL_MODEL).tokenizer.get_vocab()}
    pieces = {piece for piece in pieces if re.fullmatch("[\u4e00-\u9fff]{1,2}", piece)}
    chinese = translated(sorted(piece for piece in pieces if len(piece) == 2 or piece in characters), english, uses)
    chinese |= {word: vector * CHARACTER_WEIGHT for word, vector in chinese.items() if len(word) == 1}
    chinese |= {word: normalize(vector + chinese.get(word, 0), dim=0) for word, vector in synonyms(english).items()}

    turns = Counter(turn for task in tasks for turn in phrasing(task))
    blank = torch.zeros_like(next(iter(english.values())))
    return english | chinese | {turn: blank for turn, count in turns.items() if count >= 3}
