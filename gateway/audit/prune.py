"""Retention. Each step deletes the oldest records and signs for that in one transaction, so it may stop anywhere."""

import asyncio
import time
from functools import partial

import msgspec

from gateway.audit.log import AuditLog, Event
from gateway.audit.query import Filter, pruned_through, search
from gateway.audit.record import BLOCK, PRUNE
from gateway.errors import GatepostError
from gateway.store import Store, Transaction

STEP = 5 * BLOCK


def last_before(tx: Transaction, before: float, verified: int) -> int:
    """Where the run of old records ends. Clocks differ, so an old record behind a newer one stays."""
    kept = search(tx, Filter(since=before, checkpoints=True), limit=1, before=verified + 1, newest_first=False)
    return kept[0].seq - 1 if kept else verified


async def prune(store: Store, audit: AuditLog, through: int, by: str) -> None:
    """Delete the records up to `through`, which the caller has verified."""
    while True:
        started = time.monotonic()
        if await store.write(partial(_step, audit=audit, through=through, by=by), durable=True):
            return
        # Gateways get the lock at least half of the time.
        await asyncio.sleep(time.monotonic() - started)


def _step(tx: Transaction, audit: AuditLog, through: int, by: str) -> bool:
    start = pruned_through(tx)
    if start >= through:
        return True
    seq = min(start + STEP, through)
    count, head = tx.execute(
        "SELECT COUNT(*), MAX(CASE WHEN seq = ? THEN hash END) FROM events WHERE seq <= ?", (seq, seq)
    ).fetchone()
    if count != seq - start or head is None:
        raise GatepostError("The log changed while it was pruned. Run `gatepost log verify`.")
    audit.append(tx, Event(PRUNE, caller=by, details=msgspec.structs.asdict(audit.anchor(seq, head))))
    tx.execute("DELETE FROM events WHERE seq <= ?", (seq,))
    # That includes a block that is cut in two, which is then searched in full.
    tx.execute("DELETE FROM event_blocks WHERE last_seq < ?", (seq + BLOCK,))
    return seq == through
