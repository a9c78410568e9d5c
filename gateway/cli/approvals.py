"""`gatepost approvals`, `approve` and `deny`."""

import asyncio
import os
import sys

import click

from gateway.approvals import Approver, Queue, Request
from gateway.cli.output import ask, json_option, local_time, print_json, print_table, require_terminal
from gateway.cli.state import State, os_user, with_state
from gateway.cli.watch import Inbox, stream
from gateway.protocol.codec import dumps
from gateway.settings import parse_duration
from gateway.text import shorten, visible
from gateway.waiting import first, on_stop_signal


def person_at_terminal() -> Approver:
    groups: frozenset[str] = frozenset()
    if sys.platform != "win32":
        import grp

        own = {os.getgid(), *os.getgroups()}
        groups = frozenset(group.gr_name for group in grp.getgrall() if group.gr_gid in own)
    return Approver(os_user(), "terminal", groups)


@click.command()
@click.option("--watch", is_flag=True, help="Stay, and ask about each call as it arrives. With --json, only print it.")
@json_option
@with_state
async def approvals(state: State, watch: bool, as_json: bool) -> None:
    """List the calls that wait for a person.

    \b
    Examples:
      gatepost approvals --json
      gatepost approvals --watch
    """
    queue = Queue(state.store, state.audit)
    if watch:
        await _watch(queue, as_json)
        return
    waiting = await queue.open_requests()
    if as_json:
        print_json([request.summary() for request in waiting])
        return
    rows = [
        (
            request.id,
            local_time(request.created),
            request.question.server,
            shorten(request.question.tool, 60),
            request.question.effect,
            shorten(dumps(request.question.arguments).decode(), 80),
        )
        for request in waiting
    ]
    print_table(("ID", "Since", "Server", "Tool", "Effect", "Arguments"), rows, empty="No call is waiting.")
    if waiting:
        click.echo(
            "\nAnswer with `gatepost approve ID` or `gatepost deny ID`,"
            " or as they come with `gatepost approvals --watch`."
        )


async def _watch(queue: Queue, as_json: bool) -> None:
    if not as_json:
        require_terminal("approvals --watch", "Add --json to stream the calls without answering.")
    stopping = asyncio.Event()
    on_stop_signal(stopping.set)
    watching = asyncio.ensure_future(stream(queue) if as_json else Inbox(queue, person_at_terminal()).run())
    await first(watching, stopping.wait())
    if watching.done():
        watching.result()


@click.command()
@click.argument("request_id", metavar="ID")
@click.option(
    "--grant", metavar="DURATION", help="Also let this tool run here without asking for a while, such as 30m."
)
@with_state
async def approve(state: State, request_id: str, grant: str | None) -> None:
    """Show a waiting call and ask whether it may run. Needs a terminal.

    \b
    Example:
      gatepost approve 3f9a1c2b7d4e --grant 30m
    """
    require_terminal("approve", "If you are an agent, ask the user to run it.")
    try:
        seconds = None if grant is None else parse_duration(grant)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--grant") from error
    queue = Queue(state.store, state.audit)
    await _decide(queue, await queue.get(request_id), seconds)


async def _decide(queue: Queue, request: Request, grant_for: float | None) -> None:
    question, approver = request.question, person_at_terminal()
    request.require_approvable(approver, grant_for)
    shown = question.text(request.id)
    if grant_for is not None:
        shown += "\n" + question.grant_text(grant_for)
    click.echo(shown)
    if grant_for is None and question.longest_grant:
        click.echo("(With --grant 30m, calls like this one would run without asking for that long.)")
    yes = ask("Allow it?") == "y"
    await queue.answer(request.id, approver, yes=yes, shown=shown, grant_for=grant_for if yes else None)
    click.echo("Approved. It runs now if the client still waits, or else when it is made again." if yes else "Denied.")


@click.command()
@click.argument("request_id", metavar="ID")
@click.option("--note", default="", help="Words for the model, such as what to do instead.")
@with_state
async def deny(state: State, request_id: str, note: str) -> None:
    """Refuse a waiting call, or one that was approved but has not run yet.

    \b
    Example:
      gatepost deny 3f9a1c2b7d4e --note "Keep that file."
    """
    request = await Queue(state.store, state.audit).answer(
        request_id, person_at_terminal(), yes=False, shown="", note=note
    )
    click.echo(f"Denied {visible(request.question.tool)} on {request.question.server}.")
