"""`gatepost grants`."""

from dataclasses import asdict

import click

from gateway.approvals import grants as stored
from gateway.cli.output import json_option, local_time, print_json, print_table
from gateway.cli.state import State, os_user, with_state
from gateway.text import visible


@click.command()
@click.option("--revoke", metavar="ID", help="End this grant now.")
@json_option
@with_state
async def grants(state: State, revoke: str | None, as_json: bool) -> None:
    """List the standing grants that `gatepost approve --grant` gave, or revoke one.

    \b
    Example:
      gatepost grants --revoke 9c41d2aa
    """
    if revoke:
        grant = await state.store.write(lambda tx: stored.revoke(tx, state.audit, revoke, os_user()), durable=True)
        click.echo(f"Revoked. {visible(grant.tool)} on {grant.server} asks again.")
        return
    standing = await state.store.read(stored.standing)
    if as_json:
        print_json([asdict(grant) for grant in standing])
        return
    rows = [
        (grant.id, grant.server, grant.tool, ", ".join(grant.places), grant.caller, local_time(grant.expires))
        for grant in standing
    ]
    print_table(("ID", "Server", "Tool", "Only in", "For", "Until"), rows, empty="No grant is standing.")
