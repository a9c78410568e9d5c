"""`gatepost scan`."""

import sys
from pathlib import Path

import click

from gateway.cli.gathering import TargetsCommand, gather, progress, say
from gateway.cli.output import json_option, print_json
from gateway.cli.targets import header_option
from gateway.errors import GatepostError
from gateway.policy import load_policy
from gateway.settings import parse_duration
from gateway.survey.as_json import render_json
from gateway.survey.as_sarif import render_sarif
from gateway.survey.as_text import render_text
from gateway.survey.report import definitions, exit_status, judge

_MANY_DEFINITIONS = 500


@click.command(cls=TargetsCommand)
@click.argument("files", metavar="[FILE]... [-- COMMAND...]", nargs=-1, type=click.Path(path_type=Path, readable=False))
@click.option("--url", "urls", multiple=True, help="A remote server. May be repeated.")
@header_option
@click.option("--each", is_flag=True, help="Judge each server alone, not as installed with the others.")
@click.option("--format", "form", type=click.Choice(("text", "json", "sarif"), case_sensitive=False))
@json_option
@click.option("--yes", "-y", is_flag=True, help="Start the servers in config files without asking.")
@click.option("--policy", default="default", help="A preset or a YAML file, for its muted rules and its limits.")
@click.option("--timeout", default="60s", show_default=True, type=parse_duration, metavar="TIME", help="Per server.")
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
    if as_json and form not in (None, "json"):
        raise GatepostError(f"--json and --format {form} contradict each other. Give one.")
    loaded = load_policy(policy)
    targets = gather(files, urls, headers, command, loaded.limits, yes=yes, timeout=timeout)
    total = sum(1 for target in targets for _ in definitions(target))
    with progress("Scanning", total, shown=total >= _MANY_DEFINITIONS) as done:
        reports = judge(targets, each=each, mutes=loaded.scanner.mutes, done=done)
    if as_json or form == "json":
        print_json(render_json(reports))
    elif form == "sarif":
        print_json(render_sarif(reports))
    else:
        click.echo(render_text(reports))
    if as_json or form in ("json", "sarif"):
        for target in targets:
            if target.error:
                say(f"gatepost: {target.name}: {target.error}")
    sys.exit(exit_status(reports))
