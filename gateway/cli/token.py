"""`gatepost token`."""

import time
from dataclasses import asdict

import click

from gateway.auth import ROLES, Role, tokens
from gateway.cli.output import json_option, local_time, print_json, print_table
from gateway.cli.state import State, os_user, with_state
from gateway.settings import parse_duration

_LONGEST_LIFE = parse_duration("36500d")


@click.group()
def token() -> None:
    """Create, list and revoke the tokens that `gatepost serve` accepts.

    \b
    Example:
      gatepost token create laptop
    """


@token.command()
@click.argument("name")
@click.option("--role", type=click.Choice(ROLES, case_sensitive=False), default="client", show_default=True)
@click.option("--group", "groups", metavar="GROUP", multiple=True, help="A group for policy rules. May be repeated.")
@click.option("--expires", metavar="DURATION", help="How long it lasts, such as 30d. By default, until revoked.")
@with_state
async def create(state: State, name: str, role: Role, groups: tuple[str, ...], expires: str | None) -> None:
    """Print a new token. Only its hash is kept, so it cannot be shown again.

    \b
    Example:
      gatepost token create on-call --role approver --group sre --expires 30d
    """
    until = None if expires is None else time.time() + _lifetime(expires)
    click.echo(await tokens.create_token(state.store, state.audit, name, role, groups, until, by=os_user()))


def _lifetime(text: str) -> float:
    try:
        seconds = parse_duration(text)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--expires") from error
    if not 0 < seconds <= _LONGEST_LIFE:
        raise click.BadParameter("give more than zero and at most 36500d, or leave it out.", param_hint="--expires")
    return seconds


@token.command("list")
@json_option
@with_state
async def list_tokens(state: State, as_json: bool) -> None:
    """List the tokens that are not revoked.

    \b
    Example:
      gatepost token list --json
    """
    standing = await tokens.list_tokens(state.store)
    if as_json:
        print_json([asdict(each) for each in standing])
        return
    rows = [
        (each.name, each.role, ", ".join(each.groups), local_time(each.created), _expiry(each.expires))
        for each in standing
    ]
    empty = "There is no token. Make one with `gatepost token create NAME`."
    print_table(("Name", "Role", "Groups", "Created", "Expires"), rows, empty=empty)


def _expiry(expires: float | None) -> str:
    if expires is None:
        return "never"
    return local_time(expires) + (" (expired)" if expires <= time.time() else "")


@token.command()
@click.argument("name")
@with_state
async def revoke(state: State, name: str) -> None:
    """End a token now, with its open streams and sessions.

    \b
    Example:
      gatepost token revoke laptop
    """
    revoked = await tokens.revoke_token(state.store, state.audit, name, os_user())
    click.echo(f"Revoked {revoked.name}.")
