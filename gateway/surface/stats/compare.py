"""Two periods side by side."""

from dataclasses import dataclass, replace

from gateway.audit.query import Filter, scan
from gateway.audit.record import COLUMNS, Record
from gateway.store import Transaction
from gateway.surface.stats.report import Report, ToolStats, report


@dataclass(frozen=True)
class Change:
    server: str
    tool: str
    before: ToolStats | None
    after: ToolStats | None
    # When another definition was last let through, if that was in either period.
    definition_changed: float | None


@dataclass(frozen=True)
class Comparison:
    moment: float
    before: Report
    after: Report
    changes: list[Change]


def compare(tx: Transaction, wanted: Filter, moment: float) -> Comparison:
    before, after = report(tx, replace(wanted, until=moment)), report(tx, replace(wanted, since=moment))
    old, new = ({(tool.server, tool.tool): tool for tool in period.used} for period in (before, after))
    changed = _definition_changes(tx, wanted)
    changes = [Change(*key, old.get(key), new.get(key), changed.get(key)) for key in new | old | changed]
    return Comparison(moment, before, after, changes)


def _definition_changes(tx: Transaction, wanted: Filter) -> dict[tuple[str, str], float]:
    hashes: dict[tuple[str, str], str] = {}
    changed = {}
    for record in map(Record.from_row, scan(tx, replace(wanted, kind="pin", since=None), COLUMNS)):
        details, key = record.parsed_details(), (record.server, record.tool)
        if record.decision in ("pinned", "accepted", "imported") and details.get("kind") == "tool":
            if hashes.get(key, details["hash"]) != details["hash"] and record.time >= (wanted.since or 0):
                changed[key] = record.time
            hashes[key] = details["hash"]
    return changed
