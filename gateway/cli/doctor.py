"""`gatepost doctor`."""

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import click

from gateway.cli.gathering import agreed_to_start, visit
from gateway.cli.output import json_option, print_json
from gateway.cli.state import open_state, run_async
from gateway.clients.locations import find_configs
from gateway.errors import GatepostError
from gateway.policy import load_policy
from gateway.settings import parse_duration
from gateway.survey import checkup
from gateway.survey.checkup import PartState, ServerState
from gateway.survey.targets import Target, from_file
from gateway.text import visible


@click.command()
@click.argument("files", metavar="[FILE]...", nargs=-1, type=click.Path(path_type=Path))
@click.option("--yes", "-y", is_flag=True, help="Start each server, to see that it answers, without asking.")
@click.option("--timeout", default="20s", show_default=True, type=parse_duration, metavar="TIME", help="Per server.")
@json_option
def doctor(files: tuple[Path, ...], yes: bool, timeout: float, as_json: bool) -> None:
    """Check every server in your clients' configs, or in FILEs, and the store and sandbox. Exits with 1 on a problem.

    \b
    Example:
      gatepost doctor --yes
    """
    limits = load_policy("default").limits
    found = {config.path: config.client for config in find_configs()}
    targets = [
        target
        for path in files or found
        for target in from_file(path, limits, may_be_empty=not files)
        if not target.disabled
    ]
    startable = [target for target in targets if target.launch]
    if tried := bool(startable) and (yes or agreed_to_start(startable)):
        visit(startable, limits, timeout)
    store, waiting = run_async(_look_in_store())
    servers = [checkup.examine_server(one, _client(one, found), tried, waiting) for one in targets]
    parts = {"store": store, "sandbox": checkup.examine_sandbox()}
    if as_json:
        print_json({"servers": list(map(asdict, servers)), **{name: asdict(part) for name, part in parts.items()}})
    else:
        _print(servers, parts, untried=bool(startable) and not tried)
    sys.exit(0 if store.ok and not any(server.problems for server in servers) else 1)


def _client(target: Target, found: dict[Path, str]) -> str:
    return found.get(target.path.absolute(), "") if target.path else ""


async def _look_in_store() -> tuple[PartState, Counter[str]]:
    try:
        async with open_state() as state:
            return await checkup.examine_store(state.store, state.home), await checkup.waiting_reviews(state.store)
    except GatepostError as error:
        return PartState(False, str(error)), Counter()


def _line(indent: int, mark: str, colour: str, text: str, fix: str = "", details: Sequence[str] = ()) -> None:
    click.echo(" " * indent + click.style(f"{mark:<5}", fg=colour, bold=True) + visible(text))
    for detail in details:
        click.echo(" " * (indent + 5) + visible(detail))
    if fix:
        click.echo(" " * (indent + 5) + click.style(f"Fix: {visible(fix)}", fg="cyan"))


def _print(servers: list[ServerState], parts: dict[str, PartState], *, untried: bool) -> None:
    for index, server in enumerate(servers):
        if index == 0 or server.file != servers[index - 1].file:
            click.secho(visible(f"{server.client} {server.file}".strip()), bold=True)
        facts = ["protected" if server.protected else "not protected"]
        facts += {True: [f"reachable, {server.tools} tools"], False: ["unreachable"], None: []}[server.reachable]
        _line(2, *(("fix", "red") if server.problems else ("ok", "green")), f"{server.name}: {', '.join(facts)}")
        for problem in server.problems:
            _line(4, "  -", "red", problem.message, problem.fix, problem.details)
    if not servers:
        click.echo("No MCP server was found in any client's config. Give a config file: `gatepost doctor FILE`.")
        click.echo("This command checks clients' configs, not a running `gatepost serve`.")
    if untried:
        click.echo("No server was started. `gatepost doctor --yes` also checks that each one answers.")
    click.echo()
    for name, part in parts.items():
        mark = ("ok", "green") if part.ok else ("fix", "red") if name == "store" else ("note", "yellow")
        _line(0, *mark, f"{name.capitalize()}: {part.state}", part.fix)
