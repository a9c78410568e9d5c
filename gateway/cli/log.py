"""`gatepost log`: read, export and verify the audit log."""

import asyncio
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import click
from rich.text import Text

from gateway.audit import query
from gateway.audit.record import Record, iso_time
from gateway.cli.log_export import export_records
from gateway.cli.log_filters import filter_options
from gateway.cli.log_proof import checkpoint, prune_log, public_key, verify_log
from gateway.cli.output import console, json_option, local_time, print_json, print_table
from gateway.cli.state import State, with_state
from gateway.protocol.codec import dumps, pretty
from gateway.text import escape_hidden, shorten, visible

POLL_SECONDS = 0.2
HEADINGS = ("Seq", "Time", "Call", "Kind", "Decision", "Server", "Tool", "Caller", "Note")
_NOTED = ("by", "approved_by", "channel", "reason", "error", "ms")
_COLOURS = {
    **dict.fromkeys(("deny", "denied", "error", "lost", "withheld", "rejected"), "red"),
    **dict.fromkeys(("confirm", "waiting"), "yellow"),
    **dict.fromkeys(("allow", "approved", "accepted"), "green"),
}


@click.group(invoke_without_command=True)
@filter_options
@click.option("--limit", "-n", type=click.IntRange(0, query.END), default=50, show_default=True, help="How many.")
@click.option("--follow", "-f", is_flag=True, help="Keep printing new records; with --json, one object a line.")
@json_option
@click.pass_context
def log(context: click.Context, /, **options: Any) -> None:
    """List the latest records of the audit log, oldest first.

    \b
    Example:
      gatepost log --server files --decision deny --since 2h
    """
    if context.invoked_subcommand is None:
        _list(**options)
        return
    for name in options:
        if context.get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE:
            raise click.UsageError(f"Put options after `{context.invoked_subcommand}`, not before it.")


@with_state
async def _list(state: State, /, limit: int, follow: bool, as_json: bool, **filters: Any) -> None:
    wanted = query.Filter(**filters)
    seen = await state.store.read(query.last_seq)
    records = (await state.store.browse(lambda tx: query.search(tx, wanted, limit=limit, before=seen + 1)))[::-1]
    if follow:
        _print_lines(records, as_json)
        await _follow(state, wanted, seen, as_json)
    elif as_json:
        print_json([record.to_object() for record in records])
    else:
        print_table(HEADINGS, _table_rows(records), empty="No records match." if seen else "The log is empty.")
        if records:
            gaps = "checkpoints" if wanted == query.Filter() else "checkpoints or filtered out"
            click.echo(f"\nGaps in Seq are {gaps}. `gatepost log show ID` tells a call's story.")
    if records and len(records) == limit:
        click.echo(f"These are the latest {limit}. For more, raise --limit or use `gatepost log export`.", err=True)


async def _follow(state: State, wanted: query.Filter, seen: int, as_json: bool) -> None:
    while True:
        await asyncio.sleep(POLL_SECONDS)
        if (head := await state.store.read(query.last_seq)) > seen:
            async for page in query.pages(state.store, wanted, after=seen, through=head):
                _print_lines(page, as_json)
            seen = head


def _print_lines(records: list[Record], as_json: bool) -> None:
    for record in records:
        if as_json:
            click.echo(escape_hidden(dumps(record.to_object()).decode()))
        else:
            click.echo("  ".join(visible(str(cell)) or "-" for cell in _row(record)))


def _table_rows(records: list[Record]) -> Iterator[tuple[object, ...]]:
    """A server's first listing pins all that it offers, which takes one row."""
    for _, group in groupby(
        records, lambda one: one.server if (one.kind, one.decision) == ("pin", "pinned") else one.seq
    ):
        first, *rest = group
        if rest:
            _, *shared, _, caller, _ = _row(first)
            yield (f"{first.seq}-{rest[-1].seq}", *shared, "", caller, f"{len(rest) + 1} definitions, first seen")
        else:
            yield _row(first)


def _row(record: Record) -> tuple[object, ...]:
    details = record.parsed_details()
    noted = ("name", "role", *_NOTED) if record.kind == "token" else _NOTED
    note = ", ".join(f"{name}: {details[name]}" for name in noted if details.get(name) not in (None, ""))
    names = (shorten(name, 40) for name in (record.server, record.tool, record.caller))
    return (
        record.seq,
        local_time(record.time),
        record.call_id,
        record.kind,
        _decision(record),
        *names,
        shorten(note, 70),
    )


def _decision(record: Record) -> Text:
    return Text(visible(record.decision), style=_COLOURS.get(record.decision, ""))


@log.command()
@click.argument("reference", metavar="ID")
@json_option
@with_state
async def show(state: State, reference: str, as_json: bool) -> None:
    """Tell one call's whole story. ID is its id, the start of that, or a record's number.

    \b
    Example:
      gatepost log show 3f9a
    """
    records = await state.store.browse(lambda tx: query.story(tx, reference))
    if as_json:
        print_json([record.to_object() for record in records])
        return
    screen, first = console(), records[0]
    screen.print(visible(f"Call {first.call_id}" if first.call_id else f"Record {first.seq}"), style="bold")
    subject = {"server": first.server, "tool": first.tool, "caller": first.caller}
    for name, value in subject.items():
        if value:
            _print_field(name, value)
    for record in records:
        heading = Text(visible(f"#{record.seq}  {iso_time(record.time)}  {record.kind} "), style="bold")
        screen.print("\n", heading + _decision(record), sep="")
        for name, value in subject.items():
            if getattr(record, name) not in ("", value):
                _print_field(name, getattr(record, name))
        for name, value in record.parsed_details().items():
            if value not in (None, ""):
                _print_field(name, value)


def _print_field(name: str, value: object) -> None:
    """Never shortened. Each line of a long value is behind a bar, so that none can pose as a field or record."""
    lines = visible(value if isinstance(value, str) else pretty(value), keep="\n").split("\n")
    body = f" {lines[0]}" if len(lines) == 1 else "".join(f"\n    | {line}" for line in lines)
    click.echo(f"  {visible(name)}:{body}")


for _command in (export_records, checkpoint, verify_log, public_key, prune_log):
    log.add_command(_command)
