"""`gatepost scan`."""

import sys
from pathlib import Path

import click

from gateway.cli.gathering import gather, progress
from gateway.cli.target_options import TargetsCommand, chosen_format, print_reports, target_options
from gateway.policy import load_policy
from gateway.survey.as_text import render_text
from gateway.survey.report import definitions, exit_status, judge

_MANY_DEFINITIONS = 500


@click.command(cls=TargetsCommand)
@target_options
def scan(
    files: tuple[Path, ...],
    urls: tuple[str, ...],
    headers: tuple[str, ...],
    command: tuple[str, ...],
    each: bool,
    form: str | None,
    as_json: bool,
    yes: bool,
    policy: str,
    timeout: float,
) -> None:
    """Look for poisoning and shadowing. A FILE is a saved tools/list result or a client's config file.

    Exits with 1 if anything is blocked or warned of, and with 2 if a target could not be scanned.

    \b
    Examples:
      gatepost scan ~/.cursor/mcp.json
      gatepost scan --each --format sarif listings/*.json
      gatepost scan -- npx -y @modelcontextprotocol/server-memory
    """
    form = chosen_format(form, as_json)
    loaded = load_policy(policy)
    targets = gather(files, urls, headers, command, loaded.limits, yes=yes, timeout=timeout)
    total = sum(1 for target in targets for _ in definitions(target))
    with progress("Scanning", total, shown=total >= _MANY_DEFINITIONS) as done:
        reports = judge(targets, each=each, mutes=loaded.scanner.mutes, done=done)
    print_reports(reports, form, render_text)
    sys.exit(exit_status(reports))
