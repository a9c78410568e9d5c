"""Verification. The step numbers are those of docs/audit-log.md."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec
from cryptography.exceptions import InvalidSignature

from gateway.audit.blocks import SUMMARISED, summarise
from gateway.audit.checkpoint import Checkpoint
from gateway.audit.keys import public_keys
from gateway.audit.record import BLOCK, CHECKPOINT, COLUMNS, GENESIS, VERSION, MalformedRecord, Record, needs_checkpoint
from gateway.store import Store, StoreError, Transaction

_decode_checkpoint = msgspec.json.Decoder(Checkpoint).decode
_summarised = attrgetter(*SUMMARISED)


@dataclass
class Verdict:
    """How far the log holds. `seq` is the first record in doubt, if the problem lies with a record."""

    records: int = 0
    head: str = GENESIS
    checkpoints: int = 0
    signed_through: int = 0
    problem: str | None = None
    seq: int | None = None

    @property
    def ok(self) -> bool:
        return self.problem is None


class _Broken(Exception):
    def __init__(self, seq: int | None, problem: str) -> None:
        self.seq, self.problem = seq, problem


async def verify(store: Store, home: Path, outside: Checkpoint | None = None) -> Verdict:
    """Walk one snapshot of the whole log, in constant memory."""
    verdict = Verdict()

    def walk(tx: Transaction) -> None:
        nonlocal verdict
        verdict = Verdict()
        rows = tx.execute(f"SELECT {COLUMNS} FROM events ORDER BY seq")
        # Keys are read once the snapshot is taken, so that none of its records is newer than they are.
        chain = _Chain(tx, home, outside, verdict)
        for row in rows:
            chain.add(row)
        chain.finish()

    try:
        await store.browse(walk)
    except _Broken as broken:
        verdict.seq, verdict.problem = broken.seq, broken.problem
    except MalformedRecord:
        verdict.seq = verdict.records + 1
        verdict.problem = f"Record {verdict.seq} was changed: it holds a value of the wrong type."
    except StoreError as error:
        verdict.seq = verdict.records + 1
        verdict.problem = f"The log cannot be read past record {verdict.records}. {error}"
    return verdict


class _Chain:
    def __init__(self, tx: Transaction, home: Path, outside: Checkpoint | None, verdict: Verdict) -> None:
        self._tx, self._outside, self._verdict = tx, outside, verdict
        self._keys = public_keys(home)
        self._time = 0.0
        self._checkpoint_due = False
        self._block: list[tuple[Any, ...]] = []
        self._index_fault: _Broken | None = None
        if outside and (fault := self._signature_fault(outside)):
            raise _Broken(None, f"The given checkpoint {fault}.")

    def add(self, row: Sequence[Any]) -> None:
        verdict = self._verdict
        seq = verdict.records + 1
        if row[0] != seq:  # 1
            if row[0] < seq:
                raise _Broken(row[0], f"Record {row[0]} was added: the log starts at 1.")
            raise _Broken(seq, f"Record {seq} was removed or moved: the next one is {row[0]}.")
        record = Record.from_row(row)
        self._check_link(record)  # 2, 3
        if record.kind == CHECKPOINT:
            self._check_checkpoint(record)  # 4
        elif self._checkpoint_due:
            raise self._stripped()  # 5
        if self._outside and self._outside.seq == seq and self._outside.hash != record.hash:  # 6
            raise _Broken(None, f"The log was rewritten at or before record {seq}: the given checkpoint differs.")
        self._block.append(_summarised(record))
        if seq % BLOCK == 0:
            self._check_index(seq)  # 7
        self._checkpoint_due = needs_checkpoint(record, self._time)
        verdict.records, verdict.head, self._time = seq, record.hash, record.time

    def finish(self) -> None:
        last = self._verdict.records
        (indexed,) = self._tx.execute("SELECT COALESCE(MAX(last_seq), 0) FROM event_blocks").fetchone()
        known = max(indexed, self._outside.seq if self._outside else 0)
        if known > last:
            raise _Broken(last + 1, f"Record {last + 1} was removed: the log is cut off, and once reached {known}.")
        if self._checkpoint_due:
            raise self._stripped()
        if self._index_fault:
            raise self._index_fault

    def _check_link(self, record: Record) -> None:
        seq = record.seq
        linked = record.previous == self._verdict.head
        if record.hash != record.computed_hash():
            if linked:
                raise _Broken(seq, f"Record {seq} was changed: it does not match its hash.")
            raise _Broken(seq, f"Record {seq} was moved or changed: it matches neither its hash nor its place.")
        if not linked:
            # A signed predecessor is beyond doubt, so then it is this record that is new.
            first = max(seq - 1, self._verdict.signed_through + 1)
            raise _Broken(first, f"Record {first} was changed and its hash recomputed: the chain breaks at {seq}.")
        if record.version != VERSION:
            raise _Broken(seq, f"Record {seq} has format {record.version}: it was changed, or needs a newer Gatepost.")

    def _check_checkpoint(self, record: Record) -> None:
        where = f"the checkpoint at {record.seq}"
        try:
            checkpoint = _decode_checkpoint(record.details)
        except (msgspec.DecodeError, RecursionError):
            raise self._rewritten(record.seq, f"{where} is malformed") from None
        if fault := self._signature_fault(checkpoint):
            raise self._rewritten(record.seq, f"{where} {fault}", "cannot be trusted")
        if checkpoint.hash != record.previous:
            raise self._rewritten(record.seq - 1, f"{where} signed other contents")
        if checkpoint.to_record(datetime.fromisoformat(checkpoint.time).timestamp()) != record:
            raise _Broken(record.seq, f"Record {record.seq} was changed: it differs from the checkpoint that it holds.")
        self._verdict.checkpoints += 1
        self._verdict.signed_through = record.seq

    def _signature_fault(self, checkpoint: Checkpoint) -> str | None:
        key = self._keys.get(checkpoint.key_id)
        if key is None:
            return f"is signed by an unknown key (the state folder has no audit-{checkpoint.key_id[:16]}.pub)"
        try:
            key.verify(bytes.fromhex(checkpoint.signature), checkpoint.message())
        except (InvalidSignature, ValueError):
            return "has a false signature"
        return None

    def _check_index(self, last_seq: int) -> None:
        entry = self._tx.execute(
            "SELECT earliest, latest, terms FROM event_blocks WHERE last_seq = ?", (last_seq,)
        ).fetchone()
        # Held back to the end: if the records were rewritten, a later checkpoint says so, which matters more.
        if entry and not self._index_fault and entry != summarise(self._block):
            self._index_fault = _Broken(
                None,
                f"The search index of records {last_seq - BLOCK + 1} to {last_seq} was changed, so searches may miss"
                f" them. Delete the row of event_blocks whose last_seq is {last_seq}, then verify again.",
            )
        self._block.clear()

    def _stripped(self) -> _Broken:
        last = self._verdict.records
        return self._rewritten(last, f"the checkpoint due at {last + 1} was removed", "cannot be trusted")

    def _rewritten(self, last: int, cause: str, finding: str = "was rewritten") -> _Broken:
        first = self._verdict.signed_through + 1
        which = f"Record {first}" if last <= first else f"The log from record {first} to {last}"
        return _Broken(first, f"{which} {finding}: {cause}.")
