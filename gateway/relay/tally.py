"""What a process has counted since its start. Plain numbers, since every call adds to them."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field

BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 300.0)


@dataclass(slots=True)
class Tally:
    """One server's counts. No key is a text that a peer chooses."""

    calls: defaultdict[tuple[str, str], int] = field(default_factory=lambda: defaultdict(int))
    objections: defaultdict[tuple[str, str], int] = field(default_factory=lambda: defaultdict(int))
    outcomes: defaultdict[str, int] = field(default_factory=lambda: defaultdict(int))
    results: defaultdict[str, int] = field(default_factory=lambda: defaultdict(int))
    durations: list[int] = field(default_factory=lambda: [0] * (len(BUCKETS) + 1))
    seconds: float = 0.0
    store_failures: int = 0

    def ended(self, outcome: str, seconds: float) -> None:
        self.outcomes[outcome] += 1
        self.durations[bisect_left(BUCKETS, seconds)] += 1
        self.seconds += seconds
