"""Export formats, a page of records at a time."""

import csv
import io
from collections.abc import AsyncIterator, Iterable, Sequence

import msgspec

from gateway.audit.query import Filter, last_seq, pages
from gateway.audit.record import Record, iso_time
from gateway.protocol.codec import dumps
from gateway.store import Store
from gateway.text import escape_hidden, visible

FORMATS = ("jsonl", "csv")
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


async def export(store: Store, wanted: Filter, file_format: str) -> AsyncIterator[str]:
    """The matching records as they stood at the start, oldest first."""
    through = await store.read(last_seq)
    if file_format == "csv":
        yield _csv([Record.__struct_fields__])
    async for page in pages(store, wanted, after=0, through=through):
        if file_format == "csv":
            yield _csv(map(_cells, page))
        else:
            yield escape_hidden(b"".join([dumps(msgspec.structs.asdict(record)) + b"\n" for record in page]).decode())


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
