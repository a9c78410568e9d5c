"""Sentences composed from the model-written phrases in phrases.txt."""

import random
from functools import cache
from pathlib import Path


@cache
def _alternatives() -> dict[str, list[str]]:
    lines = Path(__file__).with_name("phrases.txt").read_text(encoding="utf-8").splitlines()
    rules = (line.partition(" =") for line in lines if not line.startswith("#"))
    return {name: [option.strip() for option in options.split("|")] for name, _, options in rules}


def compose(name: str, chance: random.Random) -> str:
    text, *slots = chance.choice(_alternatives()[name]).split("{")
    for slot in slots:
        inner, _, rest = slot.partition("}")
        text += f" {compose(inner, chance)} {rest}"
    return " ".join(text.split()).replace(" ,", ",").replace(" .", ".", 1 if ".env" not in text else 0)
