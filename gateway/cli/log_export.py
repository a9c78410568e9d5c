"""`gatepost log export`."""

import os
import stat
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from gateway.audit.cursor import Cursor, advancing, head, read_cursor, remember
from gateway.audit.export import FORMATS, export, signed_head
from gateway.audit.query import Filter
from gateway.cli.log_filters import filter_options
from gateway.cli.state import State, with_state
from gateway.errors import GatepostError


@click.command("export")
@click.option("--format", "file_format", type=click.Choice(FORMATS, False), default="jsonl", show_default=True)
@click.option("--after", metavar="CURSOR", help="Start after this record, given as SEQ:HASH.")
@click.option(
    "--cursor-file",
    type=click.Path(path_type=Path, resolve_path=True),
    help="Start after the cursor in it, then advance it.",
)
@filter_options
@with_state
async def export_records(
    state: State, /, file_format: str, after: str | None, cursor_file: Path | None, **filters: Any
) -> None:
    """Print every record. Unfiltered JSONL holds the whole chain and its signatures.

    \b
    Example:
      gatepost log export --format ocsf --cursor-file siem.cursor >> gatepost.ndjson
    """
    if after is not None and cursor_file:
        raise click.UsageError("Give --after or --cursor-file, not both.")
    if (after is not None or cursor_file) and filters["until"] is not None:
        raise click.UsageError("With --until, a cursor would pass over the later records. Leave one of them out.")
    start = read_cursor(cursor_file) if cursor_file else None if after is None else Cursor.parse(after, "--after")
    if cursor_file:
        remember(state.home, cursor_file)
    whole = file_format == "jsonl" and Filter(**filters) == Filter()
    end = await (signed_head(state.store, state.audit) if whole else state.store.read(head))
    with advancing(cursor_file, end) if cursor_file else nullcontext():
        try:
            async for text in export(state.store, Filter(**filters, checkpoints=True), file_format, start, end):
                click.echo(text.encode(), nl=False)
            if cursor_file and stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode):
                os.fsync(sys.stdout.fileno())
        except BrokenPipeError:
            raise
        except OSError as error:
            raise GatepostError(f"Cannot write the export: {error.strerror}. Fix that, then run it again.") from error
    if after is not None:
        click.echo(f"Next time: --after {end}", err=True)
