"""Timing that the suites share: subjects take turns, and each gives a median."""

import sys
import time
from collections.abc import Callable, Mapping
from statistics import median
from typing import TypeVar

from benchmarks.table import DIRECT, GATEPOST, Target

ROUNDS, FEWEST_ROUNDS, SECONDS_PER_SUBJECT = 30, 3, 1.5
SMALL_CALLS_PER_TURN = 50

Subject = TypeVar("Subject")
Figures = dict[str, float]


def milliseconds(job: Callable[[], object]) -> float:
    started = time.perf_counter()
    job()
    return (time.perf_counter() - started) * 1000


def samples(
    subjects: Mapping[str, Subject], timed: Callable[[Subject], float], per_turn: int = 1, *, may_fail: bool = False
) -> dict[str, list[float]]:
    """A slow subject gets fewer turns. With `may_fail`, a peer that answers wrongly is left out."""
    times: dict[str, list[float]] = {name: [] for name in subjects}
    for turn in range(1 + ROUNDS):
        for name, taken in list(times.items()):
            if turn > FEWEST_ROUNDS and sum(taken) > SECONDS_PER_SUBJECT * 1000:
                continue
            try:
                block = [timed(subjects[name]) for _ in range(per_turn)]
            except RuntimeError as error:
                if not may_fail or name.startswith((DIRECT, GATEPOST)):
                    raise
                print(f"{name} is left out of a row: {str(error)[:300]}", file=sys.stderr)
                del times[name]
            else:
                taken += block if turn else []  # the first turn warms up
    return times


def medians(times: Mapping[str, list[float]]) -> Figures:
    return {name: median(each) for name, each in times.items()}


def added(figures: Figures) -> Figures:
    return {name: figure - figures[DIRECT] for name, figure in figures.items() if name != DIRECT}


def beside_peers(figures: Figures, bound: float = 1) -> Target | None:
    peers = [figure for name, figure in figures.items() if name not in (DIRECT, GATEPOST)]
    return Target(figures[GATEPOST] / min(peers), "× the fastest peer", bound) if peers else None


def linear(large: Figures, tenth: Figures) -> Target:
    return Target(large[GATEPOST] / tenth[GATEPOST], "× a tenth of the size", 10)
