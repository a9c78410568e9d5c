"""Export formats, a page of records at a time."""

import csv
import io
from collections.abc import AsyncIterator, Iterable, Sequence

import msgspec

from gateway.audit.cursor import Cursor, head
from gateway.audit.log import AuditLog
from gateway.audit.ocsf import to_ocsf
from gateway.audit.query import Filter, pruned_through, search
from gateway.audit.record import CHECKPOINT, Record, iso_time
from gateway.errors import GatepostError
from gateway.protocol.codec import dumps
from gateway.store import Store, Transaction
from gateway.text import escape_hidden, visible

FORMATS = ("jsonl", "csv", "ocsf")
_PAGE = 500
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


async def export(
    store: Store, wanted: Filter, file_format: str, after: Cursor | None = None, through: Cursor | None = None
) -> AsyncIterator[str]:
    """The matching records as they stood at the start, oldest first. No snapshot stays open for a slow reader."""
    end = (through or await store.read(head)).seq
    done = await store.browse(after.locate if after else pruned_through)

    def next_page(tx: Transaction) -> list[Record]:
        if pruned_through(tx) > done:
            raise GatepostError(f"Record {done + 1} was pruned during the export, which is incomplete. Run it again.")
        return search(tx, wanted, limit=_PAGE, after=done, before=end + 1, newest_first=False)

    if file_format == "csv":
        yield _csv([Record.__struct_fields__])
    shape = to_ocsf if file_format == "ocsf" else msgspec.structs.asdict
    while done < end and (page := await store.browse(next_page)):
        if file_format == "csv":
            yield _csv(map(_cells, page))
        else:
            yield escape_hidden(b"".join([dumps(shape(record)) + b"\n" for record in page]).decode())
        done = page[-1].seq


async def signed_head(store: Store, audit: AuditLog) -> Cursor:
    """Where an export must end if it is to verify."""

    def sign(tx: Transaction) -> Cursor:
        audit.sign_head(tx)
        return head(tx)

    for newest in await store.read(lambda tx: search(tx, Filter(checkpoints=True), limit=1)):
        if newest.kind == CHECKPOINT:
            return Cursor(newest.seq, newest.hash)
    return await store.write(sign, durable=True)


def _csv(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue()


def _cells(record: Record) -> list[object]:
    seq, version, time, *labels, details = msgspec.structs.astuple(record)
    details = details if details.isascii() and details.isprintable() else escape_hidden(details)
    return [seq, version, iso_time(time), *map(_inert, labels), _inert(details)]


def _inert(text: str) -> str:
    """Text that no spreadsheet runs, even one that splits the line at semicolons and so ignores the quotes."""
    if not (text.isascii() and text.isprintable()):
        text = visible(text)
    return ";".join(
        ["'" + part if part.lstrip(' "').lstrip().startswith(_FORMULA_STARTS) else part for part in text.split(";")]
    )
