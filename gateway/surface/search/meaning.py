"""How close a query is to each tool in meaning, by word vectors. `training/word_vectors.py` makes the table.

A vector is packed into one long integer, 32 bits to a number. Python then adds or scales all its numbers in one step.
"""

import math
import sys
from array import array
from collections.abc import Container, Iterable, Iterator
from functools import cache
from importlib.resources import files

from gateway.surface.search.terms import stem

DIMENSIONS = 96
# Terms between spaces, a line feed, then DIMENSIONS signed bytes for each term. Rarer terms have longer vectors.
TABLE = "word_vectors.bin"
FIELD_WEIGHTS = (1, 0.85, 0.35)

_SHORTEST_PIECE, _LONGEST_PIECE = 3, 12
# Both keep every sum within 32 bits.
_FIELD_LENGTH = 2**24
_UNIT = 2**12


class _Packing:
    def __init__(self, count: int) -> None:
        self._size = 4 * count
        self._signs = int.from_bytes(array("I", [2**31]) * count, sys.byteorder)

    def pack(self, numbers: Iterable[int]) -> int:
        return (int.from_bytes(array("i", numbers), sys.byteorder) ^ self._signs) - self._signs

    def unpack(self, packed: int) -> "array[int]":
        return array("i", ((packed + self._signs) ^ self._signs).to_bytes(self._size, sys.byteorder))


_VECTOR = _Packing(DIMENSIONS)


@cache
def _table() -> tuple[dict[str, int], memoryview]:
    terms, numbers = files(__package__).joinpath(TABLE).read_bytes().split(b"\n", 1)
    return {term: row * DIMENSIONS for row, term in enumerate(terms.decode().split())}, memoryview(numbers).cast("b")


@cache
def _word_vector(start: int) -> int:
    return _VECTOR.pack(_table()[1][start : start + DIMENSIONS])


def _pieces(word: str, known: Container[str]) -> Iterator[str]:
    """The known words that an unknown one begins with, such as "web" and "hook". In Chinese, its characters."""
    if not word.isascii():
        yield from filter(known.__contains__, word)
        return
    for length in range(min(len(word), _LONGEST_PIECE), _SHORTEST_PIECE - 1, -1):
        if (piece := stem(word[:length])) in known:
            yield piece
            yield from _pieces(word[length:], known)
            return


def known_terms(terms: list[str], known: Container[str]) -> set[str]:
    found = set()
    for term in terms:
        if term in known:
            found.add(term)
        elif term.isalpha():
            found.update(_pieces(term[: 3 * _LONGEST_PIECE], known))
    return found


def _direction(fields: list[str]) -> list[int]:
    """A vector of length _UNIT, or zeros when no term is known."""
    starts = _table()[0]
    total = 0
    for field, weight in zip(fields, FIELD_WEIGHTS, strict=False):
        if words := sum(_word_vector(starts[term]) for term in known_terms(field.split(), starts)):
            total += words * round(weight * _FIELD_LENGTH / math.hypot(*_VECTOR.unpack(words)))
    numbers = _VECTOR.unpack(total)
    step = int(math.hypot(*numbers) / _UNIT) or 1
    return [number // step for number in numbers]


class Meanings:
    def __init__(self, tools: list[list[str]]) -> None:
        """Each tool is given as the terms of its three fields."""
        self._packing = _Packing(len(tools))
        numbers = array("i")
        for fields in tools:
            numbers.fromlist(_direction(fields))
        self._columns = [self._packing.pack(numbers[axis::DIMENSIONS]) for axis in range(DIMENSIONS)]

    def closeness(self, terms: list[str]) -> list[float]:
        """The cosine between the query and each tool."""
        query = _direction([" ".join(terms)])
        products = sum(number * column for number, column in zip(query, self._columns, strict=True))
        return [product / _UNIT**2 for product in self._packing.unpack(products)]
