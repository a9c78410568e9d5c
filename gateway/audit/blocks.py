"""The search index: one row for each full block of records, written when the block fills."""

from collections.abc import Sequence
from typing import Any

from gateway.audit.record import BLOCK
from gateway.store import Transaction

SEARCHED = ("call_id", "kind", "decision", "server", "tool", "caller")
SUMMARISED = ("time", *SEARCHED)

Summary = tuple[float, float, str]


def term_start(column: str, prefix: str) -> str:
    """How a term begins in `terms`. A line holds the column's number, then one of its values."""
    return f"\n{SEARCHED.index(column)}{prefix}"


def summarise(rows: Sequence[Sequence[Any]]) -> Summary:
    """The earliest time, the latest, and the distinct terms, of rows with the columns `SUMMARISED`."""
    times, *columns = zip(*rows, strict=True)
    parts = []
    for name, values in zip(SEARCHED, columns, strict=True):
        start = term_start(name, "")
        parts.append(start + start.join(dict.fromkeys(values)))
    return min(times), max(times), "".join(parts) + "\n"


def index_block(tx: Transaction, last_seq: int) -> None:
    rows = tx.execute(
        f"SELECT {', '.join(SUMMARISED)} FROM events WHERE seq > ? AND seq <= ? ORDER BY seq",
        (last_seq - BLOCK, last_seq),
    ).fetchall()
    try:
        summary = summarise(rows)
    except TypeError:
        # A tampered row is for verification to report. A block without an entry is searched in full.
        return
    tx.execute(
        "INSERT INTO event_blocks (last_seq, earliest, latest, terms) VALUES (?, ?, ?, ?)"
        " ON CONFLICT (last_seq) DO NOTHING",
        (last_seq, *summary),
    )
