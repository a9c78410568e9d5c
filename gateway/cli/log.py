"""`gatepost log`: read, export and verify the audit log."""

import asyncio
import dataclasses
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click
import msgspec
from rich.text import Text

from gateway.audit import query
from gateway.audit.checkpoint import Checkpoint
from gateway.audit.export import FORMATS, export
from gateway.audit.record import Record, iso_time
from gateway.audit.times import parse_time
from gateway.audit.verify import Verdict, verify
from gateway.cli.output import console, json_option, local_time, print_json, print_table
from gateway.cli.state import State, with_state
from gateway.protocol.codec import dumps, pretty
from gateway.text import escape_hidden, shorten, visible

F = TypeVar("F", bound=Callable[..., Any])

POLL_SECONDS = 0.2
HEADINGS = ("Seq", "Time", "Call", "Kind", "Decision", "Server", "Tool", "Caller", "Note")
_NOTED = ("by", "approved_by", "channel", "reason", "error", "ms")
_COLOURS = {
    **dict.fromkeys(("deny", "denied", "error", "lost", "withheld", "rejected"), "red"),
    **dict.fromkeys(("confirm", "waiting"), "yellow"),
    **dict.fromkeys(("allow", "approved", "accepted"), "green"),
}


def _time(_context: click.Context, _parameter: click.Parameter, text: str | None) -> float | None:
    return None if text is None else parse_time(text)


def filter_options(command: F) -> F:
    options = (
        click.option("--server", help="Only this server."),
        click.option("--tool", help="Only this tool."),
        click.option("--caller", help="Only this caller."),
        click.option("--decision", type=str.lower, metavar="TEXT", help="Such as allow, deny, confirm or approved."),
        click.option(
            "--kind", type=str.lower, metavar="TEXT", help="Such as call, answer, outcome, pin or checkpoint."
        ),
        click.option("--since", callback=_time, metavar="TIME", help="From this ISO time, or age such as 2h or 7d."),
        click.option("--until", callback=_time, metavar="TIME", help="Before this time or age."),
    )
    for option in reversed(options):
        command = option(command)
    return command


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
        print_table(HEADINGS, map(_row, records), empty="No records match." if seen else "The log is empty.")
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


def _row(record: Record) -> tuple[object, ...]:
    details = record.parsed_details()
    note = ", ".join(f"{name}: {details[name]}" for name in _NOTED if details.get(name) not in (None, ""))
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


@log.command("export")
@click.option("--format", "file_format", type=click.Choice(FORMATS, False), default="jsonl", show_default=True)
@filter_options
@with_state
async def export_records(state: State, /, file_format: str, **filters: Any) -> None:
    """Print every record. Unfiltered JSONL holds the whole chain and its signatures.

    \b
    Example:
      gatepost log export --format csv --since 30d > audit.csv
    """
    async for text in export(state.store, query.Filter(**filters, checkpoints=True), file_format):
        click.echo(text.encode(), nl=False)


@log.command()
@with_state
async def checkpoint(state: State) -> None:
    """Verify the log, then print a signed checkpoint to keep somewhere else.

    \b
    Example:
      gatepost log checkpoint > /mnt/backup/checkpoint.json
    """
    verdict = await verify(state.store, state.home)
    if not verdict.ok:
        click.echo(f"{_describe(verdict)}\nNothing was signed.", err=True)
        sys.exit(1)
    print_json(msgspec.structs.asdict(state.audit.sign(verdict.records, verdict.head)))


@log.command("verify")
@click.option("--checkpoint", "file", type=click.Path(path_type=Path), help="A saved `gatepost log checkpoint`.")
@json_option
@with_state
async def verify_log(state: State, file: Path | None, as_json: bool) -> None:
    """Check that no record was changed, removed or moved. Exits with 1 if one was.

    \b
    Example:
      gatepost log verify --checkpoint /mnt/backup/checkpoint.json
    """
    outside = Checkpoint.from_file(file) if file else None
    verdict = await verify(state.store, state.home, outside)
    if as_json:
        print_json({"ok": verdict.ok, **dataclasses.asdict(verdict)})
    else:
        click.echo(_describe(verdict))
        if verdict.ok and outside:
            click.echo(f"It matches the given checkpoint, made at record {outside.seq} on {outside.time}.")
        elif verdict.ok:
            click.echo("To rule out a cut-off end as well, pass --checkpoint with one that you kept elsewhere.")
    if not verdict.ok:
        sys.exit(1)


def _describe(verdict: Verdict) -> str:
    if verdict.problem:
        return f"Verification failed. {visible(verdict.problem)}\nKeep a copy of the state folder as evidence."
    if not verdict.records:
        return "The log verifies: it is empty."
    return f"The log verifies: {verdict.records} records, signed through record {verdict.signed_through}."
