"""`gatepost protect` and `gatepost unprotect`."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from gateway.cli.output import ask, require_terminal, say
from gateway.cli.state import State, with_state
from gateway.clients import Launch, SavedFile, configured_servers, floating_version
from gateway.clients.backups import Backup, replace
from gateway.clients.edits import rewritten
from gateway.clients.installation import lasting_command
from gateway.clients.locations import find_configs
from gateway.clients.preview import diff
from gateway.clients.protection import Plan, plan_protection, without_gatepost
from gateway.clients.versions import pinned_version
from gateway.errors import GatepostError
from gateway.home import state_folder
from gateway.policy import Limits, load_policy
from gateway.text import visible

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def _shared_options(command: Callable[..., Any]) -> Callable[..., Any]:
    command = click.option("--dry-run", is_flag=True, help="Show the change and write nothing.")(command)
    command = click.option("--yes", "-y", is_flag=True, help="Write without asking.")(command)
    return click.argument("files", metavar="[FILE]...", nargs=-1, type=click.Path(path_type=Path))(command)


@click.command()
@_shared_options
@click.option("--policy", help="A preset or a YAML file, for the servers that are wrapped now.")
@click.option("--pin-versions", is_flag=True, help="Replace @latest with the current version, without asking.")
def protect(files: tuple[Path, ...], yes: bool, dry_run: bool, policy: str | None, pin_versions: bool) -> None:
    """Put every server behind Gatepost. Without a FILE, finds your clients' configs, and this project's.

    \b
    Examples:
      gatepost protect
      gatepost protect --yes --policy strict ~/.cursor/mcp.json
    """
    limits, job = load_policy(policy or "default").limits, _Job("protect")
    lasting_command()
    for plan in _plans(job.read(files, limits), policy, limits):
        _offer_pins(plan, agreed=pin_versions, may_ask=not (yes or dry_run) and sys.stdin.isatty())
        with job.attempt():
            if plan.changes:
                backup = Backup(state_folder(), plan.file.path)
                original = (
                    without_gatepost(plan.file, backup, limits)
                    if backup.original.exists() or _mends_wrapper(plan)
                    else plan.file.raw
                )
                job.propose(plan.file, rewritten(plan.file, plan.changes), (backup, original))
        for note in plan.notes:
            say(f"{plan.file.path}: {note}", "yellow")
    job.finish(yes=yes, dry_run=dry_run)


@click.command()
@_shared_options
def unprotect(files: tuple[Path, ...], yes: bool, dry_run: bool) -> None:
    """Undo `protect`, and keep all edits made since.

    \b
    Example:
      gatepost unprotect ~/.cursor/mcp.json
    """
    limits, job = load_policy("default").limits, _Job("unprotect")
    for file in job.read(files, limits):
        with job.attempt():
            job.propose(file, without_gatepost(file, Backup(state_folder(), file.path), limits), None)
    job.finish(yes=yes, dry_run=dry_run)


def _mends_wrapper(plan: Plan) -> bool:
    """A file whose wrapper is being repaired is no original."""
    return any(Launch.of(one).protected for one in configured_servers(plan.file) or () if one.keys in plan.changes)


@with_state
async def _plans(state: State, files: Sequence[SavedFile], policy: str | None, limits: Limits) -> list[Plan]:
    return await plan_protection(files, policy, limits, state.store, state.home)


def _offer_pins(plan: Plan, *, agreed: bool, may_ask: bool) -> None:
    for launch in list(plan.launches()):
        if not (package := floating_version(launch.argv)):
            continue
        if not (agreed or may_ask):
            plan.notes.append(f"{package} can change at any start. --pin-versions fixes it at the current version.")
        elif not (pinned := pinned_version(launch.argv, package)):
            plan.notes.append(f"{package} stays as it is: its current version could not be looked up.")
        elif agreed or ask(visible(f"{plan.file.path}: replace {package} with {pinned}?")) == "y":
            plan.pin(launch.configured, package, pinned)


class _Job:
    """One file's failure is reported, and the others go on."""

    def __init__(self, command: str) -> None:
        self._command, self._failed = command, False
        self._writes: list[tuple[SavedFile, bytes, tuple[Backup, bytes] | None]] = []

    @contextmanager
    def attempt(self) -> Iterator[None]:
        try:
            yield
        except GatepostError as error:
            self._failed = True
            click.echo(visible(f"gatepost: {error}"), err=True)

    def read(self, given: Sequence[Path], limits: Limits) -> list[SavedFile]:
        paths = given or [found.path for found in find_configs() if found.path.stat().st_size]
        if not paths:
            say("No client's config file was found. Give its path, or see `gatepost serve --help` if you have none.")
        files = []
        for path in {path.resolve(): path for path in paths}.values():
            with self.attempt():
                file = SavedFile(path, limits)
                if file.syntax == "YAML" or (given and configured_servers(file) is None):
                    raise GatepostError(f"{path} is not a client's config file with MCP servers. Check the path.")
                files.append(file)
        return files

    def propose(self, file: SavedFile, after: bytes, backup: tuple[Backup, bytes] | None) -> None:
        if after != file.raw:
            for line in diff(file, after):
                say(line, _COLOURS.get(line[0]))
            self._writes.append((file, after, backup))

    def finish(self, *, yes: bool, dry_run: bool) -> None:
        if not self._writes:
            say("Nothing to change.")
        elif dry_run or not (yes or self._agreed()):
            say("Nothing was written.")
        else:
            for file, after, backup in self._writes:
                with self.attempt():
                    replace(file.path, file.raw, after, backup)
                    say(f"{self._command.capitalize()}ed {file.path}. Restart its client.")
        sys.exit(2 if self._failed else 0)

    def _agreed(self) -> bool:
        require_terminal(self._command, "Nothing was written. Read the change, then pass --yes.")
        return ask("Write these changes?") == "y"
