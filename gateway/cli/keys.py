"""`gatepost keys`."""

from pathlib import Path

import click

from gateway.audit import AuditLog, Event
from gateway.audit.fingerprints import fingerprint, remember_keys
from gateway.audit.keys import ALL_KEYS, DIGEST_KEY, OAUTH_KEY, SIGNING_KEY, create_keys, public_name, rotate, signer_id
from gateway.cli.output import json_option, print_json, print_table
from gateway.cli.state import State, confirm_or_stop, open_state, os_user, run_async, with_state
from gateway.errors import GatepostError
from gateway.home import keys_folder, read_key, state_folder
from gateway.store import Transaction

_folder_argument = click.argument("folder", required=False, type=click.Path(path_type=Path, file_okay=False))
_USES = {SIGNING_KEY: "signs the log", DIGEST_KEY: "keys digests", OAUTH_KEY: "encrypts logins"}


@click.group()
def keys() -> None:
    """Make, list and rotate the keys. They are in the folder that GATEPOST_KEYS names, or else the state folder.

    \b
    Example:
      gatepost keys create ./keys
    """


@keys.command()
@_folder_argument
def create(folder: Path | None) -> None:
    """Make every key that is missing. None is overwritten.

    \b
    Example:
      gatepost keys create ./keys
    """
    folder = folder.expanduser().absolute() if folder else keys_folder(state_folder())
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        before = set(folder.iterdir())
    except OSError as error:
        raise GatepostError(f"Cannot use {folder}: {error.strerror}. Name a folder that you own.") from error
    create_keys(folder)
    made = sorted(file.name for file in set(folder.iterdir()) - before)
    click.echo(f"Made {', '.join(made)} in {folder}." if made else f"{folder} has every key already.")
    click.echo("Give each replica this whole folder as GATEPOST_KEYS, and keep a copy: no backup of the store has it.")


@keys.command("list")
@json_option
def list_keys(as_json: bool) -> None:
    """Show the key files and their fingerprints, to compare between machines.

    \b
    Example:
      gatepost keys list
    """
    folder = keys_folder(state_folder())
    private = {name: read_key(folder / name) for name in ALL_KEYS if (folder / name).exists()}
    prints = {name: (signer_id if name == SIGNING_KEY else fingerprint)(key) for name, key in private.items()}
    rows = [(str(folder / name), value, _USES[name]) for name, value in prints.items()]
    for file in sorted(folder.glob(public_name("*"))):
        key_id = file.stem.removeprefix("audit-")
        rows.append((str(file), key_id, f"verifies {'new' if key_id == prints.get(SIGNING_KEY) else 'old'} records"))
    if as_json:
        print_json([dict(zip(("file", "fingerprint", "use"), row, strict=True)) for row in rows])
    else:
        print_table(("File", "Fingerprint", "Use"), rows, empty=f"No keys in {folder}. Run `gatepost keys create`.")


@keys.command("rotate")
@_folder_argument
def rotate_key(folder: Path | None) -> None:
    """Make a new signing key. Old records still verify, and running gateways switch to it.

    Where the keys are mounted read-only, give the FOLDER that the mount is made from. No store is opened then.

    \b
    Example:
      gatepost keys rotate
    """
    key_id = rotate(folder.expanduser()) if folder else run_async(_rotate_in_use())
    click.echo(f"The signing key is now {key_id}. Keep every audit-*.pub: old records need them.")
    click.echo("If replicas have copies of the keys folder, update each copy.")


async def _rotate_in_use() -> str:
    async with open_state() as state:
        key_id = rotate(keys_folder(state.home))
        await state.audit.record(Event("key", "rotated", caller=os_user(), details={"key_id": key_id}), durable=True)
        return key_id


@keys.command()
@click.option("--yes", is_flag=True, help="Do not ask.")
@with_state
async def adopt(state: State, yes: bool) -> None:
    """After keys were lost for good: make the store accept the ones that you have now.

    Stop all gateways and run `gatepost keys create` first. Open approvals and logins must be given again, and
    records verify only if you still have their audit-*.pub.

    \b
    Example:
      gatepost keys adopt
    """
    for name in ALL_KEYS:
        read_key(keys_folder(state.home) / name)
    if not yes:
        confirm_or_stop("keys adopt", "Gateways with the earlier keys will refuse to start. Go on?")

    def replace(tx: Transaction) -> None:
        tx.execute("DELETE FROM key_fingerprints")
        remember_keys(tx, state.home)
        AuditLog(state.store, state.home, claimed=True).append(tx, Event("key", "adopted", caller=os_user()))

    await state.store.write(replace, durable=True)
    click.echo(f"The store now goes with the keys in {keys_folder(state.home)}.")
