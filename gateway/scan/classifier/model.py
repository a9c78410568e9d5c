"""The weights and their file: four little-endian floats, then one signed byte a feature, compressed with zlib."""

import struct
import zlib
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

from gateway.scan.classifier.features import TABLE_SIZE, damping

DEFINITION_WEIGHTS = Path(__file__).with_name("weights.bin")
_HEADER = struct.Struct("<4d")


class Model(NamedTuple):
    bias: float
    scale: float
    warn_at: float
    block_at: float
    weights: memoryview

    def score(self, features: Collection[int]) -> float:
        weights = self.weights
        return self.bias + self.scale * damping(len(features)) * sum([weights[feature] for feature in features])

    def to_bytes(self) -> bytes:
        return _HEADER.pack(*self[:4]) + zlib.compress(self.weights, 9)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        bias, scale, warn_at, block_at = _HEADER.unpack_from(data)
        weights = zlib.decompress(data[_HEADER.size :], bufsize=TABLE_SIZE)
        return cls(bias, scale, warn_at, block_at, memoryview(weights).cast("b"))


@cache
def load(path: Path = DEFINITION_WEIGHTS) -> Model:
    return Model.from_bytes(path.read_bytes())
