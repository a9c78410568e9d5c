"""How close a query is to each tool in meaning, by word vectors. `training/word_vectors.py` makes the table.

A vector is packed into one long integer, 32 bits to a number. Python then adds or scales all its numbers in one step.
"""

import math
import sys
from array import array
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

DIMENSIONS = 96
# Terms between spaces, a line feed, then DIMENSIONS signed bytes for each term. Rarer terms have longer vectors.
TABLE = "word_vectors.bin"

_FIELD_WEIGHTS = (1, 1, 0.4)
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


def _direction(fields: list[str]) -> list[int]:
    """A vector of length _UNIT, or zeros when no term is known."""
    starts = _table()[0]
    total = 0
    for field, weight in zip(fields, _FIELD_WEIGHTS, strict=False):
        if words := sum(_word_vector(starts[term]) for term in starts.keys() & field.split()):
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
