"""The options that `scan` and `lint` share, and their reports in the format chosen."""

from collections.abc import Callable, Sequence
from pathlib import Path

import click

from gateway.cli.output import json_option, print_json, say
from gateway.cli.targets import header_option
from gateway.errors import GatepostError
from gateway.settings import parse_duration
from gateway.survey.as_json import render_json
from gateway.survey.as_sarif import render_sarif
from gateway.survey.report import ServerReport

_TARGET_OPTIONS = (
    click.argument(
        "files", metavar="[FILE]... [-- COMMAND...]", nargs=-1, type=click.Path(path_type=Path, readable=False)
    ),
    click.option("--url", "urls", multiple=True, help="A remote server. May be repeated."),
    header_option,
    click.option("--each", is_flag=True, help="Judge each server alone, not as installed with the others."),
    click.option("--format", "form", type=click.Choice(("text", "json", "sarif"), case_sensitive=False)),
    json_option,
    click.option("--yes", "-y", is_flag=True, help="Start the servers in config files without asking."),
    click.option(
        "--policy", default="default", help="A preset or a YAML file, for its limits and muted scanner rules."
    ),
    click.option(
        "--timeout", default="60s", show_default=True, type=parse_duration, metavar="TIME", help="Per server."
    ),
)


class TargetsCommand(click.Command):
    """Passes what follows `--` as `command`, apart from the files before it."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:split])
        ctx.params["command"] = tuple(args[split + 1 :])
        return rest


def target_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_TARGET_OPTIONS):
        command = option(command)
    return command


def chosen_format(form: str | None, as_json: bool) -> str:
    if as_json and form not in (None, "json"):
        raise GatepostError(f"--json and --format {form} contradict each other. Give one.")
    return "json" if as_json else form or "text"


def print_reports(reports: Sequence[ServerReport], form: str, as_text: Callable[[Sequence[ServerReport]], str]) -> None:
    if form == "text":
        click.echo(as_text(reports))
        return
    print_json(render_json(reports) if form == "json" else render_sarif(reports))
    for report in reports:
        if report.target.error:
            say(f"gatepost: {report.target.name}: {report.target.error}", err=True)
