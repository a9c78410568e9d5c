"""`gatepost lint`."""

import sys
from pathlib import Path

import click

from gateway.cli.gathering import gather
from gateway.cli.target_options import TargetsCommand, chosen_format, print_reports, target_options
from gateway.errors import GatepostError
from gateway.policy import load_policy
from gateway.surface.lint import DEFAULT_CONTEXT, RULES
from gateway.survey.advice import advise
from gateway.survey.as_text import render_advice


@click.command(cls=TargetsCommand)
@target_options
@click.option(
    "--context",
    type=click.IntRange(min=1),
    default=DEFAULT_CONTEXT,
    show_default=True,
    metavar="N",
    help="The model's context size in tokens, for token-budget.",
)
@click.option(
    "--disable",
    type=click.Choice(RULES, case_sensitive=False),
    multiple=True,
    metavar="RULE",
    help="Leave a rule out. May be repeated.",
)
@click.option(
    "--fail-on",
    type=click.Choice(("note", "warn", "never", *RULES), case_sensitive=False),
    multiple=True,
    default=("warn",),
    metavar="note|warn|never|RULE",
    help="What makes the exit status 1; by default, warn. May be repeated.",
)
def lint(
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
    context: int,
    disable: tuple[str, ...],
    fail_on: tuple[str, ...],
) -> None:
    """Show what tools cost and how to improve them. A FILE is a saved tools/list result or a client's config file.

    Exits with 1 as --fail-on says, and with 2 if a target could not be read.

    \b
    Examples:
      gatepost lint tools.json
      gatepost lint --context 32000 --fail-on note -- python server.py
    """
    form = chosen_format(form, as_json)
    if both := sorted(set(fail_on) & set(disable)):
        raise GatepostError(f"{both[0]} is both asked for and disabled. Drop one of the two options.")
    rules = set(RULES) - set(disable)
    targets = gather(files, urls, headers, command, load_policy(policy).limits, yes=yes, timeout=timeout)
    reports = advise(targets, each=each, rules=rules, context=context)
    print_reports(reports, form, render_advice)
    if any(target.error for target in targets):
        sys.exit(2)
    failing = {*fail_on, "warn"} if "note" in fail_on else set(fail_on)
    findings = (finding for report in reports for item in report.items for finding in item.findings)
    sys.exit(int(any(finding.severity in failing or finding.rule in failing for finding in findings)))
