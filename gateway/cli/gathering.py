"""Reading and visiting the targets of `scan`, `lint` and `doctor`."""

import asyncio
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from functools import partial
from pathlib import Path

import click
from rich.console import Console
from rich.progress import Progress

from gateway.cli.output import ask, say
from gateway.cli.state import run_async
from gateway.cli.targets import entry_from_flags
from gateway.diagnostics import to_stderr
from gateway.errors import GatepostError
from gateway.policy import Limits
from gateway.relay.servers import ServerEntry
from gateway.serve.redaction import Redactor
from gateway.survey.targets import Target, from_entry, from_file
from gateway.survey.visits import visit_all
from gateway.waiting import STOP_SIGNALS, on_stop_signal

_MANY_FILES = 200


def gather(
    files: Sequence[Path],
    urls: Sequence[str],
    headers: Sequence[str],
    command: Sequence[str],
    limits: Limits,
    *,
    yes: bool,
    timeout: float,
) -> list[Target]:
    """Every target, each with its listing or its error."""
    if not (files or urls or command):
        raise GatepostError("No target is given. Give a saved listing, a config file, --url URL or `-- COMMAND`.")
    if headers and len(urls) != 1:
        raise GatepostError("--header goes with one --url, so that no server gets another's credentials.")
    targets: list[Target] = []
    with progress("Reading", len(files), shown=len(files) >= _MANY_FILES) as done:
        for path in files:
            targets += from_file(path, limits)
            done()
    for target in targets:
        if target.disabled:
            say(f"Skipped {target.name}: it is disabled in {target.path}.", err=True)
    targets = [target for target in targets if not target.disabled]
    targets += [from_entry(partial(entry_from_flags, (), url, headers), "--url") for url in urls]
    if command:
        targets.append(from_entry(partial(entry_from_flags, command, None, ()), "command"))
    configured = [target for target in targets if target.launch]
    if configured and not (yes or agreed_to_start(configured)):
        cause = "you said no" if _has_terminal() else "there is no terminal to ask at"
        for target in configured:
            target.error = f"not started or contacted, as {cause}. Read its entry, then pass --yes."
    visit(targets, limits, timeout)
    return targets


def visit(targets: Sequence[Target], limits: Limits, timeout: float) -> None:
    """Give each live target its listing or its error."""
    if live := [target for target in targets if target.entry and not target.error]:
        with to_stderr(), progress("Asking servers", len(live), shown=True) as done:
            run_async(_visit_until_stopped(live, limits, timeout, done))


def _redactor(entry: ServerEntry) -> Redactor:
    redactor = Redactor()
    redactor.learn([entry])
    redactor.learn_inherited(os.environ)
    return redactor


def _has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def agreed_to_start(targets: Sequence[Target]) -> bool:
    if not _has_terminal():
        return False
    say("To list their tools, these servers must be started or contacted. A command runs with your rights.", err=True)
    for target in targets:
        say(f"  {target.name} ({target.path})", err=True)
        for line in target.launch.shown() if target.launch else ():
            say(f"    {line}", err=True)
    with redirect_stdout(sys.stderr):  # stdout may be the report's file
        return ask("Go ahead?") == "y"


async def _visit_until_stopped(
    live: Sequence[Target], limits: Limits, seconds: float, done: Callable[[], None]
) -> None:
    """A signal ends the servers before it ends this process."""
    with _signals_restored():
        visits = asyncio.create_task(visit_all(live, limits, seconds, done, _redactor))

        def stop() -> None:
            if not visits.cancelling():
                visits.cancel()

        on_stop_signal(stop)
        try:
            await visits
        except asyncio.CancelledError:
            raise click.Abort from None


@contextmanager
def _signals_restored() -> Iterator[None]:
    before = {number: signal.getsignal(number) for number in STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def progress(label: str, total: int, *, shown: bool) -> Iterator[Callable[[], None]]:
    if not (shown and sys.stderr.isatty()):
        yield lambda: None
        return
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        yield partial(bar.advance, bar.add_task(label, total=total))
