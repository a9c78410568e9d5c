"""A signed statement of the chain's head. It is the same in the log and in a file kept elsewhere."""

from pathlib import Path
from typing import Annotated, ClassVar, Self

import msgspec

from gateway.audit.keys import SigningKey
from gateway.audit.record import CHECKPOINT, VERSION, Record, iso_time
from gateway.errors import GatepostError

_FILE_LIMIT = 65536


class Checkpoint(msgspec.Struct):
    purpose: ClassVar[str] = "gatepost checkpoint"

    version: int
    seq: Annotated[int, msgspec.Meta(ge=0)]
    hash: str
    time: str
    writer: str
    key_id: str
    signature: str = ""

    @classmethod
    def signed(cls, key: SigningKey, seq: int, head: str, time: float, writer: str) -> Self:
        checkpoint = cls(VERSION, seq, head, iso_time(time), writer, key.id)
        checkpoint.signature = key.sign(checkpoint.message()).hex()
        return checkpoint

    @classmethod
    def from_file(cls, path: Path) -> "Checkpoint":
        try:
            with path.open("rb") as file:
                return msgspec.json.decode(file.read(_FILE_LIMIT).decode("utf-8-sig"), type=cls)
        except OSError as error:
            raise GatepostError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise GatepostError(
                f"{path} is not a checkpoint: {error}. Give what `gatepost log checkpoint` printed, saved as UTF-8."
            ) from error

    def message(self) -> bytes:
        fields = (self.purpose, self.version, self.seq, self.hash, self.time, self.writer, self.key_id)
        return "\0".join(map(str, fields)).encode()

    def to_record(self, time: float) -> Record:
        """The record that follows the signed one. Each column comes from a signed value."""
        record = Record(
            seq=self.seq + 1,
            version=self.version,
            time=time,
            writer=self.writer,
            key_id=self.key_id,
            call_id="",
            kind=CHECKPOINT,
            decision="",
            server="",
            tool="",
            caller="",
            previous=self.hash,
            hash="",
            details=msgspec.json.encode(self).decode(),
        )
        record.hash = record.computed_hash()
        return record


class Anchor(Checkpoint):
    """Leave to delete the records through `seq`. It is signed for another purpose, so no checkpoint passes as one."""

    purpose: ClassVar[str] = "gatepost anchor"
