"""`gatepost stats`."""

import time
from dataclasses import asdict, replace

import click

from gateway.audit.query import Filter
from gateway.audit.times import is_age, parse_time
from gateway.cli.output import json_option, local_time, print_json, print_table
from gateway.cli.state import State, with_state
from gateway.errors import GatepostError
from gateway.surface.stats.compare import Comparison, compare
from gateway.surface.stats.report import Report, report
from gateway.surface.stats.suggest import suggest
from gateway.surface.stats.words import HEADINGS, cells

_COMPARED = ("Calls", "Share", "Errors", "Retries", "Median", "Result")


@click.command()
@click.option("--since", metavar="TIME", help="From this time: an age such as 7d, or ISO 8601.")
@click.option("--until", metavar="TIME", help="Up to this time.")
@click.option("--server", metavar="NAME", help="Only this server.")
@click.option(
    "--compare",
    "split",
    metavar="TIME",
    help="Compare before and after this time. An age such as 7d compares the last 7 days with the 7 before.",
)
@click.option("--suggest", "as_policy", is_flag=True, help="Print a policy that hides the unused tools.")
@json_option
@with_state
async def stats(
    state: State,
    since: str | None,
    until: str | None,
    server: str | None,
    split: str | None,
    as_policy: bool,
    as_json: bool,
) -> None:
    """Show which tools are used, which fail, and which only cost tokens.

    \b
    Examples:
      gatepost stats --since 30d
      gatepost stats --compare 7d
      gatepost stats --suggest > lean.yaml
    """
    if as_policy and (as_json or split is not None):
        raise GatepostError("--suggest prints a policy, so it cannot go with --json or --compare. Leave one out.")
    start, end = (None if text is None else parse_time(text) for text in (since, until))
    if start is not None and end is not None and start >= end:
        raise GatepostError("--since is not before --until, so the period is empty. Swap them.")
    wanted = Filter(server=server, since=start, until=end)
    if split is not None:
        moment = parse_time(split)
        if not (start or 0) < moment < (end or time.time()):
            raise GatepostError("--compare leaves one period empty. Give a past time between --since and --until.")
        if start is None and is_age(split):
            wanted = replace(wanted, since=2 * moment - (end or time.time()))
        comparison = await state.store.browse(lambda tx: compare(tx, wanted, moment))
        return print_json(asdict(comparison)) if as_json else _show_comparison(comparison)
    found = await state.store.browse(lambda tx: report(tx, wanted))
    if not as_policy:
        return print_json(asdict(found)) if as_json else _show(found)
    policy, warnings = suggest(found)
    for warning in warnings:
        click.echo(f"gatepost: {warning}", err=True)
    return click.echo(policy.encode())


def _show(found: Report) -> None:
    print_table(
        ("Server", "Tool", *HEADINGS),
        ((tool.server, tool.tool, *cells(tool).values()) for tool in found.used),
        empty="No tool calls in this period.",
    )
    click.echo()
    unused = found.unused
    print_table(
        ("Server", "Calls", "Tools", "Tokens", "Unused tokens", "Never called"),
        (
            (
                *(server.server, f"{server.calls:,}", server.tools, f"{server.tokens:,}", f"{server.unused_tokens:,}"),
                ("" if server.used else "(the whole server) ") + ", ".join(unused.get(server.server, "-")),
            )
            for server in found.servers
        ),
        empty="No server to show. `gatepost pins list` names those that are known.",
    )
    click.echo()
    rows = ((day.day, day.prompts, day.approved) for day in found.days)
    print_table(("Day", "Prompts", "Approved"), rows, empty="Nobody was asked for approval.")
    if unused and found.calls:
        click.echo("\n`gatepost stats --suggest` prints a policy that hides the unused tools.")


def _show_comparison(comparison: Comparison) -> None:
    for word, period in (("Before", comparison.before), ("After", comparison.after)):
        prompts, approved = sum(day.prompts for day in period.days), sum(day.approved for day in period.days)
        click.echo(
            f"{word:6} {local_time(comparison.moment)}: calls {period.calls:,}, days {period.days_logged:.1f},"
            f" prompts {prompts:,}, approved {approved:,}"
        )
    rows = []
    for change in comparison.changes:
        before, after, changed = cells(change.before), cells(change.after), change.definition_changed
        figures = (f"{before[name]} -> {after[name]}" for name in _COMPARED)
        rows.append((change.server, change.tool, *figures, f"changed {local_time(changed)}" if changed else "same"))
    click.echo()
    print_table(("Server", "Tool", *_COMPARED, "Definition"), rows, empty="No tool calls in either period.")
