"""One pass over the log, which turns records into calls. The loop runs for each record, so it is kept flat."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import islice
from typing import Any

import msgspec
import re2

from gateway.audit.query import Filter, scan
from gateway.errors import GatepostError
from gateway.store import Transaction
from gateway.surface.stats.spread import Spread

RETRY_SECONDS = 60
# How long a call may pause, for an answer or between rounds, and still be known as the same call.
_PAUSE_SECONDS = 3600
_BATCH = 100_000
_WORDS = re2.compile(r"\p{Lu}?[\p{Ll}\p{Lo}\d]+|\p{Lu}+")
# Each column costs more than joining does. Stored names hold no line break.
_COLUMNS = (
    "kind || '\n' || decision || '\n' || server || '\n' || tool || '\n' || caller, time,"
    " CASE WHEN kind = 'outcome' THEN details ELSE call_id END"
)
_STEPS = {
    ("call", "allow"): "allow",
    ("call", "deny"): "deny",
    ("call", "confirm"): "confirm",
    ("result", "confirm"): "prompt",
    ("answer", "approved"): "approved",
    ("outcome", "ok"): "ok",
    ("outcome", "error"): "error",
    ("outcome", "lost"): "error",
    ("outcome", "input_required"): "round",
}


class _Outcome(msgspec.Struct, gc=False):
    ms: float | None = None
    bytes: int = 0


_decode_outcomes = msgspec.json.Decoder(list[_Outcome]).decode


@dataclass(slots=True)
class Usage:
    calls: int = 0
    denied: int = 0
    finished: int = 0
    errors: int = 0
    retried: int = 0
    total_bytes: int = 0
    ms: Spread = field(default_factory=Spread)
    sizes: Spread = field(default_factory=Spread)
    unread: list[str] = field(default_factory=list)

    def read_outcomes(self) -> None:
        try:
            outcomes = _decode_outcomes(f"[{','.join(self.unread)}]")
        except msgspec.DecodeError:
            raise GatepostError(
                "An outcome in the log is not as Gatepost wrote it. Run `gatepost log verify`."
            ) from None
        sizes = [outcome.bytes for outcome in outcomes]
        self.finished += len(outcomes)
        self.total_bytes += sum(sizes)
        self.sizes.add(sizes)
        self.ms.add([outcome.ms for outcome in outcomes if outcome.ms is not None])
        self.unread.clear()


@dataclass(slots=True)
class Day:
    prompts: int = 0
    approved: int = 0


class Tally:
    def __init__(self, tx: Transaction, wanted: Filter) -> None:
        self._failures: dict[str, tuple[float, Usage]] = {}
        self._rounds: dict[str, list[float]] = {}
        self._held: dict[str, float] = {}
        self._asked: dict[str, tuple[float, Day]] = {}
        if wanted.since is not None:
            # So that a call which began just before the period is not taken for a new one.
            self._count(scan(tx, replace(wanted, since=wanted.since - _PAUSE_SECONDS, until=wanted.since), _COLUMNS))
        self._count(scan(tx, wanted, _COLUMNS))

    def _count(self, rows: Iterable[Any]) -> None:
        self.tools: dict[tuple[str, str], Usage] = {}
        self.days: dict[date, Day] = {}
        self.first: float | None = None
        self.last: float | None = None
        self._meanings: dict[str, tuple[str, Usage, str, str]] = {}
        rows = iter(rows)
        for row in rows:
            self.first = self.first or row[1]
            self._follow([row])
            self.last = self._follow(islice(rows, _BATCH)) or row[1]
            for usage in self.tools.values():
                if usage.unread:
                    usage.read_outcomes()
            self._forget(self.last - _PAUSE_SECONDS)

    def _follow(self, rows: Iterable[Any]) -> float:
        """Returns the last row's time."""
        meanings, failures, rounds, held = self._meanings, self._failures, self._rounds, self._held
        time = 0.0
        for key, time, payload in rows:
            step, usage, who, family = meanings.get(key) or self._meaning(key)
            if step == "ok":
                usage.unread.append(payload)
            elif step in {"allow", "deny", "confirm"}:
                if not ((payload in held and held.pop(payload)) or (who in rounds and self._continues(who, time))):
                    usage.calls += 1
                    if family in failures:
                        failed_at, failed = failures.pop(family)
                        failed.retried += time - failed_at <= RETRY_SECONDS
                if step == "deny":
                    usage.denied += 1
                elif step == "confirm":
                    held[payload] = time
                    self._prompt(payload, time)
            elif step == "error":
                usage.unread.append(payload)
                usage.errors += 1
                failures[family] = time, usage
            elif step == "round":
                rounds.setdefault(who, []).append(time)
            elif step == "prompt":
                self._prompt(payload, time)
            elif step == "approved" and payload in self._asked:
                self._asked.pop(payload)[1].approved += 1
        return time

    def _meaning(self, key: str) -> tuple[str, Usage, str, str]:
        kind, decision, server, tool, caller = key.split("\n", 4)
        step = _STEPS.get((kind, decision), "")
        usage = self.tools.get((server, tool)) or self.tools.setdefault((server, tool), Usage())
        words = _WORDS.findall(tool) or [tool]
        family = f"{words[0]} {words[-1].removesuffix('s')}".lower()
        self._meanings[key] = step, usage, f"{caller}\n{server}\n{tool}", f"{caller}\n{server}\n{family}"
        return self._meanings[key]

    def _continues(self, who: str, time: float) -> bool:
        """A later round may have an id of its own, so it is known by its caller and tool."""
        paused_at = self._rounds[who].pop()
        if not self._rounds[who]:
            del self._rounds[who]
        return time - paused_at <= _PAUSE_SECONDS

    def _prompt(self, call_id: str, time: float) -> None:
        day = self.days.setdefault(date.fromtimestamp(time), Day())
        day.prompts += 1
        self._asked[call_id] = time, day

    def _forget(self, before: float) -> None:
        # A request may wait for days, so these are dropped by number, oldest first.
        for waiting in (self._held, self._asked):
            for call_id in list(waiting)[:-_BATCH]:
                del waiting[call_id]
        self._failures = {key: value for key, value in self._failures.items() if value[0] >= before}
        self._rounds = {key: times for key, times in self._rounds.items() if times[-1] >= before}
        if len(self._meanings) > _BATCH:
            self._meanings.clear()
