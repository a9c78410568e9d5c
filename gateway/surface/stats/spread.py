"""Medians and percentiles in bounded memory."""

import struct
import sys
from array import array
from collections import Counter
from collections.abc import Sequence

_HIGH_HALF = 1 if sys.byteorder == "little" else 0


class Spread:
    """Counts values by the top 16 bits of their 32-bit float, which sort as they do and are within 1% of them."""

    def __init__(self) -> None:
        self._counts: Counter[int] = Counter()

    def add(self, values: Sequence[float]) -> None:
        self._counts.update(array("H", array("f", values).tobytes())[_HIGH_HALF::2])

    def percentiles(self) -> tuple[float | None, float | None]:
        """The median and the 95th percentile, by nearest rank."""
        total, seen, median = self._counts.total(), 0, None
        for bucket in sorted(self._counts):
            seen += self._counts[bucket]
            if median is None and 2 * seen >= total:
                median = _value(bucket)
            if 20 * seen >= 19 * total:
                return median, _value(bucket)
        return None, None


def _value(bucket: int) -> float:
    """The roundest number in the bucket."""
    low, high = struct.unpack(">2f", struct.pack(">2I", bucket << 16, (bucket + 1) << 16))
    rounded = (float(f"{(low + high) / 2:.{digits}g}") for digits in (1, 2, 3, 4))
    return next((value for value in rounded if low <= value < high), 0.0) if bucket else 0.0
