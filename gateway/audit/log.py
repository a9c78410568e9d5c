"""Appending to the chain."""

import asyncio
import hmac
import os
import socket
import time
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import msgspec

from gateway.audit.batching import Batcher
from gateway.audit.blocks import index_block
from gateway.audit.checkpoint import Anchor, Checkpoint
from gateway.audit.fingerprints import claim, is_shared, key_faults, remember_signer, require_keys
from gateway.audit.keys import ALL_KEYS, DIGEST_KEY, SIGNING_KEY, SigningKey
from gateway.audit.record import BLOCK, CHECKPOINT, COLUMNS, GENESIS, VERSION, Record, label, needs_checkpoint
from gateway.errors import GatepostError
from gateway.home import secret
from gateway.protocol.codec import dumps
from gateway.store import Store, Transaction

CLOSE_PATIENCE = 0.5
KEY_REREAD_SECONDS = 1.0

_HEAD = "SELECT seq, time, hash, key_id FROM events ORDER BY seq DESC LIMIT 1"
_EMPTY = (0, 0.0, GENESIS, "")
_ROWS_A_STATEMENT = 32


class Event(msgspec.Struct):
    """Something to log. It is stored as given, so mask secrets first."""

    kind: str
    decision: str = ""
    server: str = ""
    tool: str = ""
    caller: str = ""
    call_id: str = ""
    details: dict[str, Any] = {}


class AuditLog:
    def __init__(self, store: Store, home: Path, *, claimed: bool = False) -> None:
        self._store = store
        self._home = home
        self._writer = label(f"{socket.gethostname()}:{os.getpid()}")
        self._wrote = False
        self._batcher = Batcher(self._commit)
        self._shared = is_shared()
        self._claimed = claimed
        self._faults: dict[str, str] = {}
        self._signers_met: set[str] = set()
        self._reread_at = 0.0

    async def check_keys(self, *, strict: bool) -> None:
        """Wrong keys are refused now if `strict`, and otherwise when they are needed."""
        self._faults = await self._store.read(lambda tx: key_faults(tx, self._home))
        if strict:
            require_keys(self._faults, *ALL_KEYS)
            if self._shared:
                await self._store.write(lambda tx: claim(tx, self._home, *ALL_KEYS))
                self._claimed = True

    @cached_property
    def _key(self) -> SigningKey:
        require_keys(self._faults, SIGNING_KEY)
        return SigningKey(self._home, publish=self._claimed or not self._shared)

    def _choose_key(self, tx: Transaction, last_signer: str) -> None:
        """Follow a rotation: at once if the log shows a new key, and otherwise by the clock."""
        if self._shared and not self._claimed:
            claim(tx, self._home, SIGNING_KEY)
            self._claimed = True
        current, now = self._key, time.monotonic()
        if now >= self._reread_at or last_signer not in self._signers_met:
            self._reread_at = now + KEY_REREAD_SECONDS
            self._signers_met |= {last_signer, current.id}
            with suppress(GatepostError):  # a folder that is half updated leaves the old key, which still verifies
                self._key = SigningKey(self._home, publish=False)
        if self._shared and self._key.id != last_signer:
            remember_signer(tx, self._key.id)

    @cached_property
    def _digester(self) -> hmac.HMAC:
        require_keys(self._faults, DIGEST_KEY)
        return hmac.new(secret(self._home, DIGEST_KEY), digestmod="sha256")

    def append(self, tx: Transaction, *events: Event) -> None:
        """Add records inside the caller's `store.write`."""
        # The head is read each time: other processes append too, and this transaction may yet roll back.
        seq, previous_time, previous, last_signer = tx.execute(_HEAD).fetchone() or _EMPTY
        self._choose_key(tx, last_signer)
        records = []
        for event in events:
            records.append(record := self._record_after(event, seq, previous))
            if needs_checkpoint(record, previous_time, event.details):
                records.append(record := self._checkpoint_after(record, record.time))
            seq, previous_time, previous = record.seq, record.time, record.hash
        _insert(tx, records)
        self._wrote = True

    def _record_after(self, event: Event, seq: int, previous: str) -> Record:
        record = Record(
            seq + 1,
            VERSION,
            _now(),
            self._writer,
            self._key.id,
            label(event.call_id),
            label(event.kind),
            label(event.decision),
            label(event.server),
            label(event.tool),
            label(event.caller),
            previous,
            "",
            dumps(event.details).decode(),
        )
        record.hash = record.computed_hash()
        return record

    async def record(self, event: Event, *, durable: bool = False) -> None:
        """Returns once the event is committed."""
        if durable:
            await self._commit([event], durable=True)
        else:
            await self._batcher.write(event)

    def record_soon(self, event: Event) -> None:
        """For what has happened already, and so cannot be refused if the log fails."""
        self._batcher.write_soon(event)

    async def _commit(self, events: list[Event], *, durable: bool = False) -> None:
        if self._claimed or not self._shared:
            _ = self._key  # The first use is slow, and other processes should not wait on the lock for it.
        await self._store.write(lambda tx: self.append(tx, *events), durable=durable)

    def digest(self, data: bytes) -> str:
        """A keyed hash, so that a reader of the log cannot test guesses at a masked secret."""
        digester = self._digester.copy()
        digester.update(data)
        return digester.hexdigest()

    def sign(self, seq: int, head: str) -> Checkpoint:
        """A checkpoint to keep elsewhere, for a head that the caller has verified."""
        return Checkpoint.signed(self._key, seq, head, _now(), self._writer)

    def anchor(self, seq: int, head: str) -> Anchor:
        return Anchor.signed(self._key, seq, head, _now(), self._writer)

    async def close(self) -> None:
        """Sign what is still unsigned. If that fails, the next checkpoint of any process covers it."""
        with suppress(Exception):
            await asyncio.wait_for(self._batcher.flush(), CLOSE_PATIENCE)
            if self._wrote:
                self._wrote = False
                await asyncio.wait_for(self._store.write(self.sign_head), CLOSE_PATIENCE)

    def sign_head(self, tx: Transaction) -> None:
        if row := tx.execute(f"SELECT {COLUMNS} FROM events ORDER BY seq DESC LIMIT 1").fetchone():
            head = Record.from_row(row)
            # A head that lacks the checkpoint that was due is not Gatepost's, and signing it would hide that.
            if head.kind != CHECKPOINT and not needs_checkpoint(head, head.time):
                _insert(tx, [self._checkpoint_after(head, _now())])

    def _checkpoint_after(self, head: Record, now: float) -> Record:
        return Checkpoint.signed(self._key, head.seq, head.hash, now, self._writer).to_record(now)


def _now() -> float:
    """Whole microseconds, so that a checkpoint's ISO time gives back the same number."""
    return time.time_ns() // 1000 / 1e6


def _insert(tx: Transaction, records: list[Record]) -> None:
    """Several rows a statement, since each statement is a round trip to PostgreSQL under the write lock."""
    for start in range(0, len(records), _ROWS_A_STATEMENT):
        batch = records[start : start + _ROWS_A_STATEMENT]
        tx.execute(_insertion(len(batch)), [cell for record in batch for cell in msgspec.structs.astuple(record)])
    for record in records:
        if record.seq % BLOCK == 0:
            index_block(tx, record.seq)


@cache
def _insertion(rows: int) -> str:
    row = f"({', '.join('?' * len(Record.__struct_fields__))})"
    return f"INSERT INTO events ({COLUMNS}) VALUES {', '.join([row] * rows)}"
