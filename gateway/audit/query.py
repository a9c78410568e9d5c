"""Finding records. Each function takes a transaction, and is meant for `store.browse`."""

import time
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

from gateway.audit.blocks import SEARCHED, term_start
from gateway.audit.record import BLOCK, CHECKPOINT, COLUMNS, Record, label
from gateway.errors import GatepostError
from gateway.protocol.codec import dumps
from gateway.store import Store, Transaction

END = 2**63 - 1
_PAGE = 500
_STRIDE = 2 * BLOCK
_LIKE_ESCAPES = str.maketrans({"!": "!!", "%": "!%", "_": "!_"})


@dataclass(frozen=True)
class Filter:
    """All that is given must match. `since` is inclusive and `until` is not."""

    server: str | None = None
    tool: str | None = None
    caller: str | None = None
    # Who answered or decided.
    by: str | None = None
    decision: str | None = None
    kind: str | None = None
    call_id: str | None = None
    call_prefix: str | None = None
    since: float | None = None
    until: float | None = None
    checkpoints: bool = False
    # Anywhere in the names or details. No index helps, so use `search_briefly` where someone waits.
    text: str | None = None


def last_seq(tx: Transaction) -> int:
    return int(tx.execute("SELECT COALESCE(MAX(seq), 0) FROM events").fetchone()[0])


def pruned_through(tx: Transaction) -> int:
    """The `seq` before the oldest record."""
    return max(0, int(tx.execute("SELECT COALESCE(MIN(seq), 1) FROM events").fetchone()[0]) - 1)


def search(
    tx: Transaction, wanted: Filter, *, limit: int, after: int = 0, before: int = END, newest_first: bool = True
) -> list[Record]:
    """Up to `limit` matches with `after < seq < before`. For the next page, pass the last one's `seq`."""
    matches, exclusions = _conditions(wanted)
    ranges = _ranges(tx, exclusions, after, before)
    sql = _select(matches, newest_first)
    found: list[Record] = []
    for bounds in reversed(ranges) if newest_first else ranges:
        found += map(Record.from_row, tx.execute(sql, (*bounds, *matches.values(), limit - len(found))))
        if len(found) == limit:
            break
    return found


def search_briefly(
    tx: Transaction, wanted: Filter, *, limit: int, before: int = END, seconds: float = 0.25
) -> tuple[list[Record], int | None]:
    """The newest matches that about `seconds` of work find, and the `before` to go on from if records are left."""
    deadline = time.monotonic() + seconds
    matches, exclusions = _conditions(wanted)
    sql = _select(matches, newest_first=True)
    found: list[Record] = []
    floor = pruned_through(tx)
    for low, high in reversed(_ranges(tx, exclusions, floor, min(before, last_seq(tx) + 1))):
        for top in range(high, low + 1, -_STRIDE):
            bottom = max(low, top - _STRIDE - 1)
            found += map(Record.from_row, tx.execute(sql, (bottom, top, *matches.values(), limit + 1 - len(found))))
            if len(found) > limit:
                return found[:limit], found[limit].seq + 1
            if bottom > floor and time.monotonic() >= deadline:
                return found, bottom + 1
    return found, None


def count_decisions(tx: Transaction, *, since: float, after: int, through: int) -> list[tuple[int, str, int]]:
    """Calls with `after < seq <= through`: the hour since 1970, the decision, and how many."""
    matches, exclusions = _conditions(Filter(kind="call", since=since))
    # ROUND, because a bare CAST truncates in SQLite and rounds in PostgreSQL.
    sql = f"SELECT CAST(ROUND(time / 3600 - 0.5) AS INTEGER), decision, count(*) {_from(matches)} GROUP BY 1, 2"
    ranges = _ranges(tx, exclusions, after, through + 1)
    return [row for bounds in ranges for row in tx.execute(sql, (*bounds, *matches.values()))]


def _from(matches: dict[str, Any]) -> str:
    return f"FROM events WHERE {' AND '.join(['seq > ?', 'seq < ?', *matches])}"


def _select(matches: dict[str, Any], newest_first: bool) -> str:
    return f"SELECT {COLUMNS} {_from(matches)} ORDER BY seq {'DESC' if newest_first else 'ASC'} LIMIT ?"


async def pages(store: Store, wanted: Filter, *, after: int, through: int) -> AsyncIterator[list[Record]]:
    """Every match, oldest first. No snapshot stays open while a slow reader takes its time."""
    find = partial(search, wanted=wanted, limit=_PAGE, before=through + 1, newest_first=False)
    while page := await store.browse(partial(find, after=after)):
        yield page
        after = page[-1].seq


def story(tx: Transaction, reference: str) -> list[Record]:
    """All records of one call, oldest first. `reference` is a call id, else a `seq`, else the start of a call id."""
    if not reference:
        raise GatepostError("The id is empty. `gatepost log` lists the ids.")
    if records := _call(tx, reference):
        return records
    if reference.isdecimal() and len(reference) < 19:
        seq = int(reference)
        for record in search(tx, Filter(checkpoints=True), limit=1, after=seq - 1, before=seq + 1):
            return (record.call_id and _call(tx, record.call_id)) or [record]
    for candidate in search(tx, Filter(call_prefix=reference), limit=1):
        records = _call(tx, candidate.call_id)
        for other in search(tx, Filter(call_prefix=reference), limit=len(records) + 1):
            if other.call_id != candidate.call_id:
                raise GatepostError(
                    f"Several calls start with {reference}, such as {candidate.call_id} and {other.call_id}."
                    " Give more of the id."
                )
        return records
    raise GatepostError(f"The log has no call or record {reference}. `gatepost log` lists the ids.")


def _call(tx: Transaction, call_id: str) -> list[Record]:
    return search(tx, Filter(call_id=call_id), limit=END, newest_first=False)


def _conditions(wanted: Filter) -> tuple[dict[str, Any], list[tuple[str, Any]]]:
    """SQL with its values: what a record must meet, and what rules out a whole block."""
    matches: dict[str, Any] = {}
    exclusions: list[tuple[str, Any]] = []

    def require_term(start: str) -> None:
        exclusions.append(("terms NOT LIKE ? ESCAPE '!'", f"%{start.translate(_LIKE_ESCAPES)}%"))

    for column in SEARCHED:
        if (value := getattr(wanted, column)) is not None:
            matches[f"{column} = ?"] = label(value)
            require_term(term_start(column, label(value)) + "\n")
    if wanted.call_prefix:
        prefix = label(wanted.call_prefix)
        matches[f"SUBSTR(call_id, 1, {len(prefix)}) = ?"] = prefix
        require_term(term_start("call_id", prefix))
    if wanted.by is not None:
        # A call's arguments may have a `by` of their own. REPLACE, because LIKE ignores case only in SQLite.
        member = dumps({"by": wanted.by}).decode()[1:-1]
        matches["kind NOT IN ('call', 'result') AND REPLACE(details, ?, '') <> details"] = member
    if wanted.text:
        searched = " || ' ' || ".join((*SEARCHED, "details"))
        # The details are JSON, in which a quote or a backslash is escaped.
        escaped = dumps(label(wanted.text)).decode()[1:-1]
        matches[f"LOWER({searched}) LIKE LOWER(?) ESCAPE '!'"] = f"%{escaped.translate(_LIKE_ESCAPES)}%"
    if wanted.since is not None:
        matches["time >= ?"] = wanted.since
        exclusions.append(("latest < ?", wanted.since))
    if wanted.until is not None:
        matches["time < ?"] = wanted.until
        exclusions.append(("earliest >= ?", wanted.until))
    if wanted.kind is None and not wanted.checkpoints:
        matches["kind <> ?"] = CHECKPOINT
    return matches, exclusions


def _ranges(tx: Transaction, exclusions: list[tuple[str, Any]], after: int, before: int) -> list[tuple[int, int]]:
    """The open intervals of `seq` that are left once the index has ruled blocks out."""
    ranges = []
    if exclusions:
        tests, values = zip(*exclusions, strict=True)
        # Verification checks only the entries at whole blocks, so no others count.
        skipped = tx.execute(
            f"SELECT last_seq FROM event_blocks WHERE last_seq > ? AND last_seq < ?"
            f" AND last_seq / {BLOCK} * {BLOCK} = last_seq AND ({' OR '.join(tests)}) ORDER BY last_seq",
            (after, before, *values),
        )
        for (last,) in skipped:
            if last - BLOCK > after:
                ranges.append((after, last - BLOCK + 1))
            after = last
    return [*ranges, (after, before)]


def scan(tx: Transaction, wanted: Filter, columns: str) -> Iterator[Any]:
    """Only the SQL expressions `columns` of every match, oldest first."""
    matches, exclusions = _conditions(wanted)
    sql = f"SELECT {columns} {_from(matches)} ORDER BY seq"
    ranges = _ranges(tx, exclusions, 0, END)
    return chain.from_iterable(tx.execute(sql, (*bounds, *matches.values())) for bounds in ranges)
