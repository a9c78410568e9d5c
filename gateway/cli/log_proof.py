"""The `gatepost log` commands that check or sign the chain."""

import dataclasses
import sys
from pathlib import Path

import click
import msgspec

from gateway.audit.checkpoint import Checkpoint
from gateway.audit.cursor import furthest_behind
from gateway.audit.keys import public_keys
from gateway.audit.offline import verify_export
from gateway.audit.prune import last_before, prune
from gateway.audit.times import is_age, parse_time
from gateway.audit.verify import Verdict, verify
from gateway.cli.output import ask, json_option, print_json, require_terminal
from gateway.cli.state import State, os_user, with_state
from gateway.errors import GatepostError
from gateway.home import state_folder
from gateway.text import visible

_FILE = click.Path(path_type=Path)


@click.command()
@with_state
async def checkpoint(state: State) -> None:
    """Verify the log, then print a signed checkpoint to keep somewhere else.

    \b
    Example:
      gatepost log checkpoint > /mnt/backup/checkpoint.json
    """
    verdict = await _verified(state, "Nothing was signed.")
    print_json(msgspec.structs.asdict(state.audit.sign(verdict.last, verdict.head)))


@click.command("verify")
@click.option("--checkpoint", "file", type=_FILE, help="A saved `gatepost log checkpoint`.")
@click.option("--export", type=_FILE, help="Verify this JSONL export, with no store or state folder.")
@click.option("--public-key", "keys", type=_FILE, multiple=True, help="A saved `gatepost log public-key`. Repeatable.")
@json_option
def verify_log(file: Path | None, export: Path | None, keys: tuple[Path, ...], as_json: bool) -> None:
    """Check that no record was changed, removed or moved. Exits with 1 if one was.

    \b
    Examples:
      gatepost log verify --checkpoint /mnt/backup/checkpoint.json
      gatepost log verify --export audit.jsonl --public-key keys.txt
    """
    if bool(export) != bool(keys):
        raise click.UsageError("Give --export and --public-key together. `gatepost log public-key` prints the keys.")
    outside = Checkpoint.from_file(file) if file else None
    verdict = verify_export(export, keys, outside) if export else _verify_store(outside)
    if as_json:
        print_json({"ok": verdict.ok, **dataclasses.asdict(verdict)})
    else:
        click.echo(_describe(verdict, "export" if export else "log"))
        if verdict.ok and outside:
            click.echo(f"It matches the given checkpoint, made at record {outside.seq} on {outside.time}.")
        elif verdict.ok:
            click.echo(
                "To rule out a cut-off end as well, keep `gatepost log checkpoint > FILE` elsewhere,"
                " and later pass --checkpoint FILE."
            )
    if not verdict.ok:
        sys.exit(1)


@with_state
async def _verify_store(state: State, outside: Checkpoint | None) -> Verdict:
    return await verify(state.store, state.home, outside)


@click.command("public-key")
@json_option
def public_key(as_json: bool) -> None:
    """Print the public keys that verify an export, one a line.

    \b
    Example:
      gatepost log public-key > keys.txt
    """
    keys = sorted((key_id, key.public_bytes_raw().hex()) for key_id, key in public_keys(state_folder()).items())
    if not keys:
        raise GatepostError(
            "There is no public key here: the first record makes one. Check GATEPOST_HOME or GATEPOST_KEYS."
        )
    if as_json:
        print_json([{"key_id": key_id, "public_key": key} for key_id, key in keys])
    else:
        click.echo("\n".join(f"{key}  # {key_id}" for key_id, key in keys))


@click.command("prune")
@click.option("--before", metavar="TIME", help="Delete the records before this ISO time.")
@click.option("--keep", metavar="DURATION", help="Delete the records older than this, such as 90d.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@with_state
async def prune_log(state: State, before: str | None, keep: str | None, yes: bool) -> None:
    """Delete old records for good. A signed anchor keeps the rest verifiable.

    \b
    Example:
      gatepost log prune --keep 90d
    """
    if (before is None) == (keep is None):
        raise click.UsageError("Give either --before or --keep.")
    if keep is not None and not is_age(keep):
        raise GatepostError(f"{keep!r} is not a duration. Give one like 90d or 52w.")
    limit = parse_time(keep or before or "")
    if not yes:
        require_terminal("log prune", "In a script, pass --yes.")
    verdict = await _verified(state, "Nothing was deleted.")
    through = await state.store.browse(lambda tx: last_before(tx, limit, verdict.last))
    if through <= verdict.after:
        click.echo("No record is that old.")
        return
    behind = await state.store.browse(lambda tx: furthest_behind(tx, state.home))
    if behind and behind[0] < through:
        through, file = behind
        click.echo(
            f"Records after {through} are kept, since the cursor in {visible(str(file))} has not passed them."
            " Run that export, or delete the file."
        )
        if through <= verdict.after:
            return
    span = f"records {verdict.after + 1} to {through}"
    if not yes and ask(f"Delete {span} for good, and keep {verdict.last - through}?") != "y":
        click.echo("Nothing was deleted.")
        return
    await prune(state.store, state.audit, through, os_user())
    click.echo(f"Deleted {span}. Save a new `gatepost log checkpoint`.")


async def _verified(state: State, otherwise: str) -> Verdict:
    verdict = await verify(state.store, state.home)
    if not verdict.ok:
        click.echo(f"{_describe(verdict, 'log')}\n{otherwise}", err=True)
        sys.exit(1)
    return verdict


def _describe(verdict: Verdict, subject: str) -> str:
    if verdict.problem:
        evidence = "the store and the state folder" if subject == "log" else "the file"
        return f"Verification failed. {visible(verdict.problem)}\nKeep a copy of {evidence} as evidence."
    if not verdict.records:
        return "The log verifies: it is empty."
    text = f"The {subject} verifies: {verdict.records} records, signed through record {verdict.signed_through}."
    if verdict.pruned:
        return f"{text}\nIt starts at record {verdict.after + 1}. A signed anchor says that those before were pruned."
    if verdict.after:
        return (
            f"{text}\nIt starts at record {verdict.after + 1}, after the cursor"
            f" {verdict.after}:{visible(verdict.after_hash)}, and says nothing about earlier records."
        )
    return text
