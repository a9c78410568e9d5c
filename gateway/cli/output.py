"""Output and questions that every command shares."""

import signal
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

import click
from rich.console import Console
from rich.table import Table
from rich.text import Text

from gateway.errors import GatepostError
from gateway.protocol.codec import pretty
from gateway.text import escape_hidden, visible

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def console() -> Console:
    """Markup is off, so outside text cannot style itself. Pass such text through `visible` first."""
    return Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 200)


def say(line: str, colour: str | None = None, *, err: bool = False) -> None:
    """One line that may hold outside text."""
    click.secho(visible(line), fg=colour, err=err)


def print_json(value: Any) -> None:
    click.echo(escape_hidden(pretty(value)))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], *, empty: str) -> None:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else Text(visible(str(cell))) for cell in row))
    console().print(table if table.row_count else empty)


def local_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).strftime("%Y-%m-%d %H:%M:%S")


def require_terminal(command: str, alternative: str) -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise GatepostError(f"`gatepost {command}` asks a person, so it needs a terminal. {alternative}")


def ask(question: str, choices: str = "yn") -> str:
    """One of the letters in `choices`; an empty answer is "n"."""
    # The event loop's own handler would keep Ctrl-C from interrupting the prompt.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        while True:
            hint = "/".join(choices).replace("n", "N")
            answer = click.prompt(f"{question} [{hint}]", default="n", show_default=False).strip().lower()
            letter = {"yes": "y", "no": "n"}.get(answer, answer)
            if len(letter) == 1 and letter in choices:
                return str(letter)
    finally:
        signal.signal(signal.SIGINT, previous)
