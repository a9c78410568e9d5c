"""Ordering the candidates of a search by BM25F and by closeness in meaning.

FTS5's own BM25 can't weigh one query term against another, and lets a long description dilute a match in the name.
"""

import heapq
import math
from collections import Counter

from gateway.surface.search.meaning import Meanings
from gateway.surface.search.terms import GROUP_MARK

# For the name, the summary and the details: a weight, and a usual length in words.
_FIELDS = ((2, 3), (1, 10), (0.3, 15))
_LENGTH_EFFECT = 0.7
_SATURATION = 0.9
_SAME_WORD_BONUS = 0.1
_MEANING_WEIGHT = 20
# Tools that share no term with the query join the candidates if they are among the closest, and close enough.
_CLOSEST = 20
_CLOSE_ENOUGH = 0.2


class Ranking:
    def __init__(self, tools: list[list[str]]) -> None:
        """Each tool is given as the terms of its three fields."""
        self._tools = tools
        self._meanings = Meanings(tools)
        self._holders = Counter(term for fields in tools for term in set(" ".join(fields).split()))

    def order(self, candidates: list[int], terms: list[str], phrasing: list[str]) -> list[int]:
        """The candidates and the tools closest in meaning, best first."""
        closeness = self._meanings.closeness(terms + phrasing)
        close = [position for position, cosine in enumerate(closeness) if cosine >= _CLOSE_ENOUGH]
        words: dict[str, set[str]] = {}
        groups: set[str] = set()
        for term in terms:
            if term.startswith(GROUP_MARK):
                groups.add(term)
            else:
                groups = words.setdefault(term, set())
        rarity = {term: math.log((len(self._tools) + 1) / (self._holders[term] + 0.5)) for term in terms}
        return sorted(
            dict.fromkeys(candidates + heapq.nlargest(_CLOSEST, close, key=closeness.__getitem__)),
            key=lambda at: -self._score(self._tools[at], words, rarity) - _MEANING_WEIGHT * closeness[at],
        )

    @staticmethod
    def _score(fields: list[str], words: dict[str, set[str]], rarity: dict[str, float]) -> float:
        frequency: dict[str, float] = {}
        for field, (weight, usual) in zip(fields, _FIELDS, strict=True):
            terms = field.split()
            dilution = 1 + _LENGTH_EFFECT * ((len(terms) - field.count(GROUP_MARK)) / usual - 1)
            for term in filter(rarity.__contains__, terms):
                frequency[term] = frequency.get(term, 0) + weight / dilution
        worth = {term: rarity[term] * count / (count + _SATURATION) for term, count in frequency.items()}
        score = 0.0
        for word, groups in words.items():
            # A word counts once, by the meaning that fits best, however many meanings it has.
            same = worth.get(word, 0)
            score += max((worth.get(group, 0) for group in groups), default=same) + _SAME_WORD_BONUS * same
        return score
