"""The walk along the chain, for a store or an export. The step numbers are those of docs/audit-log.md."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from gateway.audit.checkpoint import Anchor, Checkpoint
from gateway.audit.record import CHECKPOINT, GENESIS, PRUNE, VERSION, MalformedRecord, Record, needs_checkpoint
from gateway.errors import GatepostError

_decode_checkpoint = msgspec.json.Decoder(Checkpoint).decode


@dataclass
class Verdict:
    """The records with `after < seq <= last` hold. `seq` is the first in doubt, if the problem lies with a record."""

    records: int = 0
    after: int = 0
    after_hash: str = GENESIS
    pruned: bool = False
    last: int = 0
    head: str = GENESIS
    checkpoints: int = 0
    signed_through: int = 0
    problem: str | None = None
    seq: int | None = None

    @property
    def ok(self) -> bool:
        return self.problem is None


class Broken(Exception):
    def __init__(self, seq: int | None, problem: str) -> None:
        self.seq, self.problem = seq, problem


@contextmanager
def noting_faults(verdict: Verdict) -> Iterator[None]:
    try:
        yield
    except Broken as broken:
        verdict.seq, verdict.problem = broken.seq, broken.problem
    except MalformedRecord:
        verdict.seq = verdict.last + 1
        verdict.problem = f"Record {verdict.seq} was changed: it holds a value of the wrong type."


class Chain:
    def __init__(self, keys: Mapping[str, Ed25519PublicKey], outside: Checkpoint | None, verdict: Verdict) -> None:
        self._keys, self._outside, self.verdict = keys, outside, verdict
        self._time = 0.0
        self._checkpoint_due = False
        self._anchored_through = 0
        if outside and (fault := self._signature_fault(outside)):
            raise Broken(None, f"The given checkpoint {fault}.")

    def add(self, record: Record) -> None:
        verdict, seq = self.verdict, record.seq
        if seq != verdict.last + 1:  # 1
            self._start_late(record)
        self._check_link(record)  # 2, 3
        if record.kind == CHECKPOINT:
            self._check_checkpoint(record)  # 4
        elif self._checkpoint_due:
            raise self._stripped()  # 5
        if record.kind == PRUNE:
            self._check_anchor(record)  # 6
        if self._outside:
            self._compare(self._outside, seq, record.hash)  # 7
        self._checkpoint_due = needs_checkpoint(record, self._time)
        verdict.records += 1
        verdict.last, verdict.head, self._time = seq, record.hash, record.time

    def require_anchor(self) -> None:
        """A store may lack only what was pruned."""
        verdict = self.verdict
        if verdict.after and not verdict.pruned:
            first = self._anchored_through + 1 if self._anchored_through < verdict.after else 1
            raise Broken(
                first, f"Record {first} was removed: the log starts at {verdict.after + 1}, which no anchor allows."
            )

    def finish(self, once_reached: int = 0) -> None:
        last = self.verdict.last
        known = max(once_reached, self._outside.seq if self._outside else 0)
        if known > last:
            raise Broken(last + 1, f"Record {last + 1} was removed: the log is cut off, and once reached {known}.")
        if self._checkpoint_due:
            raise self._stripped()

    def compare_start(self) -> None:
        """Comes last, since a fault in the log matters more than a checkpoint that is too old."""
        verdict = self.verdict
        if self._outside:
            self._compare(self._outside, verdict.after, verdict.after_hash)
            if self._outside.seq < verdict.after:
                raise GatepostError(
                    f"Records {verdict.after + 1} to {verdict.last} verify, but the given checkpoint says nothing about"
                    f" them: its record {self._outside.seq} {'was pruned' if verdict.pruned else 'comes before them'}."
                    f" Give a checkpoint of record {verdict.after} or later, or check it against an older export."
                )

    def _start_late(self, record: Record) -> None:
        verdict, expected = self.verdict, self.verdict.last + 1
        if record.seq < expected:
            raise Broken(record.seq, f"Record {record.seq} was added: record {expected} belongs there.")
        if verdict.records:
            raise Broken(expected, f"Record {expected} was removed or moved: the next one is {record.seq}.")
        verdict.after = verdict.last = record.seq - 1
        verdict.after_hash = verdict.head = record.previous
        self._time = record.time

    def _compare(self, outside: Checkpoint, seq: int, head: str) -> None:
        if outside.seq == seq and outside.hash != head:
            raise Broken(None, f"The log was rewritten at or before record {seq}: the given checkpoint differs.")

    def _check_anchor(self, record: Record) -> None:
        try:
            anchor = msgspec.json.decode(record.details, type=Anchor)
        except (msgspec.DecodeError, RecursionError):
            raise MalformedRecord(record.seq) from None
        if fault := self._signature_fault(anchor):
            raise Broken(record.seq, f"Record {record.seq} cannot be trusted: its anchor {fault}.")
        self._anchored_through = max(self._anchored_through, anchor.seq)
        if (anchor.seq, anchor.hash) == (self.verdict.after, self.verdict.after_hash):
            self.verdict.pruned = True

    def _check_link(self, record: Record) -> None:
        seq = record.seq
        linked = record.previous == self.verdict.head
        if record.hash != record.computed_hash():
            if linked:
                raise Broken(seq, f"Record {seq} was changed: it does not match its hash.")
            raise Broken(seq, f"Record {seq} was moved or changed: it matches neither its hash nor its place.")
        if not linked:
            # A signed predecessor is beyond doubt, so then it is this record that is new.
            first = max(seq - 1, self._first_unsigned())
            raise Broken(first, f"Record {first} was changed and its hash recomputed: the chain breaks at {seq}.")
        if record.version != VERSION:
            raise Broken(seq, f"Record {seq} has format {record.version}: it was changed, or needs a newer Gatepost.")

    def _check_checkpoint(self, record: Record) -> None:
        where = f"the checkpoint at {record.seq}"
        try:
            checkpoint = _decode_checkpoint(record.details)
        except (msgspec.DecodeError, RecursionError):
            raise self._rewritten(record.seq, f"{where} is malformed") from None
        # No later signature stands in for this one: a gateway signs on top of whatever head it finds.
        if fault := self._signature_fault(checkpoint):
            raise self._rewritten(record.seq, f"{where} {fault}", "cannot be trusted")
        if checkpoint.hash != record.previous:
            raise self._rewritten(record.seq - 1, f"{where} signed other contents")
        if checkpoint.to_record(datetime.fromisoformat(checkpoint.time).timestamp()) != record:
            raise Broken(record.seq, f"Record {record.seq} was changed: it differs from the checkpoint that it holds.")
        self.verdict.checkpoints += 1
        self.verdict.signed_through = record.seq

    def _signature_fault(self, checkpoint: Checkpoint) -> str | None:
        key = self._keys.get(checkpoint.key_id)
        if key is None:
            missing = f"audit-{checkpoint.key_id[:16]}.pub is not among the public keys"
            return f"is signed by an unknown key ({missing}; after a rotation or a move, check GATEPOST_KEYS)"
        try:
            key.verify(bytes.fromhex(checkpoint.signature), checkpoint.message())
        except (InvalidSignature, ValueError):
            return "has a false signature"
        return None

    def _first_unsigned(self) -> int:
        return max(self.verdict.signed_through, self.verdict.after) + 1

    def require_signed_end(self) -> None:
        if self.verdict.signed_through != self.verdict.last:
            raise self._rewritten(self.verdict.last, "the export ends without a checkpoint", "cannot be trusted")

    def _stripped(self) -> Broken:
        last = self.verdict.last
        return self._rewritten(last, f"the checkpoint due at {last + 1} was removed", "cannot be trusted")

    def _rewritten(self, last: int, cause: str, finding: str = "was rewritten") -> Broken:
        first = self._first_unsigned()
        which = f"Record {first}" if last <= first else f"The log from record {first} to {last}"
        return Broken(first, f"{which} {finding}: {cause}.")
