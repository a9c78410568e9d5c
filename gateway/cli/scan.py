"""`gatepost scan`."""

import asyncio
import logging
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from functools import partial
from pathlib import Path

import click
from rich.console import Console
from rich.progress import Progress

from gateway.cli.output import ask, json_option, print_json
from gateway.cli.state import run_async
from gateway.cli.targets import entry_from_flags, header_option
from gateway.diagnostics import log, to_stderr
from gateway.errors import GatepostError
from gateway.policy import Limits, load_policy
from gateway.settings import parse_duration
from gateway.survey.as_json import render_json
from gateway.survey.as_sarif import render_sarif
from gateway.survey.as_text import render_text
from gateway.survey.report import definitions, exit_status, judge
from gateway.survey.targets import Target, from_entry, from_file
from gateway.survey.visits import visit_all
from gateway.text import visible
from gateway.waiting import on_stop_signal

_MANY_FILES = 200
_MANY_DEFINITIONS = 500


class TargetsCommand(click.Command):
    """Passes what follows `--` as `command`, apart from the files before it."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:split])
        ctx.params["command"] = tuple(args[split + 1 :])
        return rest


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
                _say(f"gatepost: {target.name}: {target.error}")
    sys.exit(exit_status(reports))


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
            _say(f"Skipped {target.name}: it is disabled in {target.path}.")
    targets = [target for target in targets if not target.disabled]
    targets += [from_entry(partial(entry_from_flags, (), url, headers), "--url") for url in urls]
    if command:
        targets.append(from_entry(partial(entry_from_flags, command, None, ()), "command"))
    if not yes:
        _ask_before_starting([target for target in targets if target.launch])
    if live := [target for target in targets if target.entry and not target.error]:
        with to_stderr(), progress("Asking servers", len(live), shown=True) as done:
            log.setLevel(logging.WARNING)  # leaves out what servers print
            run_async(_visit_until_stopped(live, limits, timeout, done))
    return targets


def _ask_before_starting(targets: Sequence[Target]) -> None:
    if not targets:
        return
    refusal = "not started or contacted, as there is no terminal to ask at. Read its entry, then pass --yes."
    if sys.stdin.isatty() and sys.stderr.isatty():
        _say("To list their tools, these servers must be started or contacted. A command runs with your rights.")
        for target in targets:
            _say(f"  {target.name} ({target.path})")
            for line in target.launch.shown() if target.launch else ():
                _say(f"    {line}")
        with redirect_stdout(sys.stderr):  # stdout may be the report's file
            if ask("Go ahead?") == "y":
                return
        refusal = "not started or contacted, as you said no. A saved `tools/list` result can be scanned instead."
    for target in targets:
        target.error = refusal


async def _visit_until_stopped(
    live: Sequence[Target], limits: Limits, seconds: float, done: Callable[[], None]
) -> None:
    """A signal ends the servers before it ends this process."""
    with _signals_restored():
        visits = asyncio.create_task(visit_all(live, limits, seconds, done))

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
    names = [name for name in ("SIGTERM", "SIGINT", "SIGHUP") if hasattr(signal, name)]
    before = {signal.Signals[name]: signal.getsignal(signal.Signals[name]) for name in names}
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


def _say(line: str) -> None:
    click.echo(visible(line), err=True)
