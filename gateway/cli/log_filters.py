"""The filters that `gatepost log` and its export share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from gateway.audit.times import parse_time

F = TypeVar("F", bound=Callable[..., Any])


def _time(_context: click.Context, _parameter: click.Parameter, text: str | None) -> float | None:
    return None if text is None else parse_time(text)


def filter_options(command: F) -> F:
    options = (
        click.option("--server", help="Only this server."),
        click.option("--tool", help="Only this tool."),
        click.option("--caller", help="Only this caller."),
        click.option("--by", metavar="NAME", help="Only what this person answered or decided."),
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
