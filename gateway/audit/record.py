"""The record format, which docs/audit-log.md specifies."""

import struct
from collections.abc import Sequence
from datetime import UTC, datetime
from hashlib import sha256
from typing import Annotated, Any

import msgspec

from gateway.errors import GatepostError
from gateway.protocol.codec import Object, loads
from gateway.text import shorten, visible

VERSION = 1
GENESIS = "0" * 64
CHECKPOINT = "checkpoint"
PRUNE = "prune"
BLOCK = 1000
LABEL_LIMIT = 1000

_pack_numbers = struct.Struct(">qqd").pack


class Record(msgspec.Struct, array_like=True, forbid_unknown_fields=True, gc=False):
    """One row of `events`. `details` is JSON text, exactly as it was hashed."""

    seq: int
    version: int
    time: Annotated[float, msgspec.Meta(ge=0, lt=1e11)]
    writer: str
    key_id: str
    call_id: str
    kind: str
    decision: str
    server: str
    tool: str
    caller: str
    previous: str
    hash: str
    details: str

    @classmethod
    def from_row(cls, row: Sequence[Any]) -> "Record":
        try:
            return msgspec.convert(row, cls)
        except msgspec.ValidationError as error:
            raise MalformedRecord(row[0]) from error

    def computed_hash(self) -> str:
        # No field holds a NUL, so text cannot be shifted from one to the next.
        text = (
            f"{self.writer}\0{self.key_id}\0{self.call_id}\0{self.kind}\0{self.decision}\0"
            f"{self.server}\0{self.tool}\0{self.caller}\0{self.previous}\0{self.details}"
        )
        return sha256(_pack_numbers(self.seq, self.version, self.time) + text.encode()).hexdigest()

    def parsed_details(self) -> Object:
        try:
            details = loads(self.details)
        except ValueError as error:
            raise MalformedRecord(self.seq) from error
        if not isinstance(details, dict):
            raise MalformedRecord(self.seq)
        return details

    def to_object(self) -> Object:
        """The form for reading: the time as ISO 8601 and the details as an object."""
        return {**msgspec.structs.asdict(self), "time": iso_time(self.time), "details": self.parsed_details()}


COLUMNS = ", ".join(Record.__struct_fields__)


class MalformedRecord(GatepostError):
    def __init__(self, seq: int) -> None:
        super().__init__(f"Record {seq} of the audit log is not as Gatepost wrote it. Run `gatepost log verify`.")


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="microseconds")


def label(text: str) -> str:
    """A name as it is stored: bounded, and without the NULs and lone surrogates that databases refuse."""
    if len(text) <= LABEL_LIMIT and text.isprintable():
        return text
    return shorten(visible(text[: LABEL_LIMIT + 1]), LABEL_LIMIT)


def needs_checkpoint(record: Record, previous_time: float, details: Object | None = None) -> bool:
    """Whether a checkpoint must follow. The chain alone decides, so a verifier can tell when one was stripped."""
    if record.kind == CHECKPOINT:
        return False
    if record.seq % BLOCK == 0 or record.time // 60 != previous_time // 60:
        return True
    if record.kind == "call" and record.decision == "allow":
        return (record.parsed_details() if details is None else details).get("effect") != "read"
    return record.kind != "outcome"
