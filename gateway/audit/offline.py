"""Verifying a JSONL export with nothing but public keys."""

import json
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from gateway.audit.chain import Broken, Chain, Verdict, noting_faults
from gateway.audit.checkpoint import Checkpoint
from gateway.audit.keys import key_id
from gateway.audit.record import MalformedRecord, Record
from gateway.errors import GatepostError

_FIELDS = Record.__struct_fields__
# As pairs, so that a name given twice, which readers resolve differently, shows.
_decode_pairs = json.JSONDecoder(object_pairs_hook=tuple).decode


def verify_export(path: Path, key_files: Iterable[Path], outside: Checkpoint | None = None) -> Verdict:
    keys = {key_id(key.public_bytes_raw()): key for file in key_files for key in _keys(file)}
    verdict = Verdict()
    with noting_faults(verdict):
        chain = Chain(keys, outside, verdict)
        for number, line in _lines(path):
            try:
                chain.add(_record(line))
            except (ValueError, TypeError, KeyError, RecursionError, struct.error, MalformedRecord):
                if not verdict.records:
                    break
                seq = verdict.last + 1
                raise Broken(seq, f"Record {seq} was changed or cut short: line {number} is not a record.") from None
        if not verdict.records:
            raise GatepostError(
                f"{path} does not start with a record. Give what `gatepost log export --format jsonl` printed,"
                " saved as UTF-8."
            )
        chain.finish()
        chain.require_signed_end()
        chain.compare_start()
    return verdict


def _record(line: str) -> Record:
    pairs = _decode_pairs(line)
    if len(pairs) != len(_FIELDS):
        raise ValueError
    columns = dict(pairs)
    return Record.from_row([columns[name] for name in _FIELDS])


def _keys(path: Path) -> list[Ed25519PublicKey]:
    try:
        digits = [line.partition("#")[0].strip() for _, line in _lines(path)]
        keys = [Ed25519PublicKey.from_public_bytes(bytes.fromhex(key)) for key in digits if key]
    except ValueError:
        keys = []
    if not keys:
        raise GatepostError(
            f"{path} is not a list of public keys. Give what `gatepost log public-key` printed, saved as UTF-8."
        )
    return keys


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    try:
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            yield from ((number, line) for number, line in enumerate(file, 1) if not line.isspace())
    except OSError as error:
        raise GatepostError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
