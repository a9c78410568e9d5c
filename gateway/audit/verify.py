"""Verifying a store: the chain, and the search index beside it."""

from operator import attrgetter
from pathlib import Path
from typing import Any

from gateway.audit.blocks import SUMMARISED, summarise
from gateway.audit.chain import Broken, Chain, Verdict, noting_faults
from gateway.audit.checkpoint import Checkpoint
from gateway.audit.keys import public_keys
from gateway.audit.query import last_seq
from gateway.audit.record import BLOCK, COLUMNS, Record
from gateway.store import Store, StoreError, Transaction

__all__ = ["Verdict", "verify"]

_summarised = attrgetter(*SUMMARISED)


async def verify(store: Store, home: Path, outside: Checkpoint | None = None) -> Verdict:
    """Walk one snapshot of the whole log, in constant memory."""
    verdict = Verdict()

    def walk(tx: Transaction) -> None:
        nonlocal verdict
        verdict = Verdict()
        # Keys are read once this query has taken the snapshot, so that none of its records is newer than they are.
        last_seq(tx)
        with noting_faults(verdict):
            _walk(tx, Chain(public_keys(home), outside, verdict))

    try:
        await store.browse(walk)
    except StoreError as error:
        verdict.seq = verdict.last + 1
        verdict.problem = f"The log cannot be read past record {verdict.last}. {error}"
    return verdict


def _walk(tx: Transaction, chain: Chain) -> None:
    block: list[tuple[Any, ...]] = []
    index_fault = None
    for row in tx.execute(f"SELECT {COLUMNS} FROM events ORDER BY seq"):
        record = Record.from_row(row)
        chain.add(record)
        block.append(_summarised(record))
        if record.seq % BLOCK == 0:
            # Held back to the end: if the records were rewritten, a later checkpoint says so, which matters more.
            index_fault = index_fault or _index_fault(tx, record.seq, block)
            block.clear()
    chain.require_anchor()
    chain.finish(tx.execute("SELECT COALESCE(MAX(last_seq), 0) FROM event_blocks").fetchone()[0])
    if index_fault:
        raise index_fault
    chain.compare_start()


def _index_fault(tx: Transaction, end: int, block: list[tuple[Any, ...]]) -> Broken | None:
    entry = tx.execute("SELECT earliest, latest, terms FROM event_blocks WHERE last_seq = ?", (end,)).fetchone()
    if not entry or entry == summarise(block):
        return None
    return Broken(
        None,
        f"The search index of records {end - BLOCK + 1} to {end} was changed, so searches may miss"
        f" them. Delete the row of event_blocks whose last_seq is {end}, then verify again.",
    )
