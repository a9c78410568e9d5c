"""`gatepost pins`."""

import os
from contextlib import suppress
from pathlib import Path

import click

from gateway.cli.output import ask, json_option, local_time, print_json, print_table, require_terminal
from gateway.cli.state import State, os_user, with_state
from gateway.effect import EFFECTS, Effect
from gateway.errors import GatepostError
from gateway.pins import read_lock_file, review
from gateway.pins.lockfile import lock_text
from gateway.text import shorten, visible


@click.group()
def pins() -> None:
    """List, export, import and revoke accepted definitions.

    \b
    Example:
      gatepost pins export -o gatepost.lock
    """


def _reviewer(channel: str) -> review.Reviewer:
    return review.Reviewer(os_user(), channel)


def _count(number: int) -> str:
    return f"{number} pin{'' if number == 1 else 's'}"


@pins.command("list")
@click.argument("server", required=False)
@json_option
@with_state
async def list_(state: State, server: str | None, as_json: bool) -> None:
    """List every known definition with its state.

    \b
    Example:
      gatepost pins list server-filesystem
    """
    found = await review.list_pins(state.store, [server] if server else [])
    if as_json:
        print_json([review.describe(pin) for pin in found])
        return
    rows = [
        (
            *(pin.server.name, pin.kind, shorten(pin.name, 128), pin.state),
            *(review.effect_of(pin) or "", pin.hash[:12], local_time(pin.updated)),
        )
        for pin in found
    ]
    headings = ("Server", "Kind", "Name", "State", "Effect", "Hash", "Since")
    print_table(headings, rows, empty="No pins yet. A server is pinned when `gatepost run` first lists it.")


@pins.command()
@click.argument("servers", nargs=-1)
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write to this file.")
@with_state
async def export(state: State, servers: tuple[str, ...], output: Path | None) -> None:
    """Print the served definitions as a lock file, for `run --locked` or `pins import`.

    \b
    Example:
      gatepost pins export server-filesystem -o gatepost.lock
    """
    served = [pin for pin in await review.list_pins(state.store, servers) if pin.served]
    if not served:
        raise GatepostError("There are no accepted pins to export. Run the server through Gatepost, or review it.")
    content = lock_text(served).encode()
    if output is None:
        click.echo(content, nl=False)
    else:
        _write(output, content)
        click.echo(f"Wrote {_count(len(served))} to {visible(str(output))}.", err=True)


def _write(path: Path, content: bytes) -> None:
    """Whole or not at all, so that a full disk costs no earlier lock file."""
    destination = path.resolve()
    draft = destination.with_name(f".{destination.name}.{os.getpid()}")
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(content)
        else:
            draft.write_bytes(content)
            draft.replace(destination)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise GatepostError(f"Cannot write {path}: {error.strerror}. Choose another path.") from error


@pins.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@with_state
async def import_(state: State, file: Path) -> None:
    """Accept every definition in a lock file.

    \b
    Example:
      gatepost pins import gatepost.lock
    """
    count = await review.import_lock(state.store, state.audit, read_lock_file(file), _reviewer("lock file"))
    click.echo(f"Imported {_count(count)}.")


@pins.command()
@click.argument("server")
@click.argument("name", required=False)
@with_state
async def revoke(state: State, server: str, name: str | None) -> None:
    """Withhold one definition, or all of a server's, until it is reviewed again.

    \b
    Example:
      gatepost pins revoke server-filesystem move_file
    """
    count = await review.revoke(state.store, state.audit, server, name, _reviewer("command"))
    click.echo(f"Revoked {_count(count)}.")


@pins.command("effect")
@click.argument("server")
@click.argument("tool")
@click.argument("effect", type=click.Choice(EFFECTS))
@with_state
async def effect_(state: State, server: str, tool: str, effect: Effect) -> None:
    """Correct whether a tool reads, writes or destroys.

    \b
    Example:
      gatepost pins effect notes lookup read
    """
    require_terminal("pins effect", 'Or set "effect" on the pin in a lock file, and import that.')
    known = await review.list_pins(state.store, [server])
    versions = [pin for pin in known if pin.served and (pin.kind, pin.name) == ("tool", tool)]
    if not versions:
        raise GatepostError(f"{server} has no accepted tool named {tool}. See `gatepost pins list {server}`.")
    for pin in versions:
        click.echo(visible(f"{server}: tool {tool} ({pin.hash[:12]}, effect: {review.effect_of(pin)})"))
        click.echo(visible(f"  {pin.definition.get('description', '')}"))
    warning = " Its calls will run without a question." if effect == "read" else ""
    if ask(f"Set its effect to {effect}?{warning}") == "y":
        await review.correct_effect(state.store, state.audit, versions, effect, _reviewer("terminal"))
        click.echo("Corrected.")
    else:
        click.echo("Unchanged.")
