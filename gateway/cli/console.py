"""`gatepost console`: the web console for this machine's wrappers."""

import asyncio
import sys

import click

from gateway.auth import Principal
from gateway.auth.sessions import LINK_SECONDS
from gateway.cli.approvals import person_at_terminal
from gateway.cli.state import State, with_state
from gateway.console.signin import is_console_page
from gateway.diagnostics import to_stderr
from gateway.errors import GatepostError
from gateway.serve.local import LocalServer, Running, find_running
from gateway.settings import quoted
from gateway.waiting import on_stop_signal

_BROWSER_START_SECONDS = 5


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="The port on 127.0.0.1.  [default: a free one]")
@click.option("--no-browser", is_flag=True, help="Only print the sign-in link.")
@click.option("--open", "target", metavar="PATH", help="Open this page in the browser; needs no terminal.")
@with_state
async def console(state: State, port: int, no_browser: bool, target: str | None) -> None:
    """Open the web console for this machine's wrappers. A console that is running already is used again.

    \b
    Examples:
      gatepost console
      gatepost console --open /console/inbox
    """
    prints_link = target is None or no_browser
    if prints_link and not sys.stdout.isatty():
        raise GatepostError(
            "`gatepost console` prints its sign-in link only to a terminal. "
            "Run it in one, or let `gatepost console --open /console` open your browser."
        )
    if target is not None and not is_console_page(target):
        raise GatepostError(f"{quoted(target)} is not a page of the console. Give a path such as /console/inbox.")
    user = person_at_terminal()
    owner = Principal(user.name, frozenset(["admin"]), user.groups, f"os:{user.name}", {"os_user": user.name})

    async def invite(running: Running, *, wait: bool) -> None:
        link = await running.link(state.store, target or "/console")
        if prints_link:
            click.echo(f"Sign in with this link. It works once, within {LINK_SECONDS // 60} minutes:\n  {link}")
        if not no_browser:
            opening = running.open_browser(link)
            await asyncio.to_thread(opening.join, _BROWSER_START_SECONDS if wait else 0)

    with to_stderr():
        running = await asyncio.to_thread(find_running, state.home, owner)
        if running and port in (0, running.port):
            click.echo(f"The console is running already, on port {running.port}.")
            await invite(running, wait=True)
            return
        stopping = asyncio.Event()
        on_stop_signal(stopping.set)
        server = LocalServer(state.store, state.audit, state.home, owner, port)
        click.echo(f"The console is running on port {server.running.port}. Ctrl-C stops it.")
        await server.run(stopping, lambda: invite(server.running, wait=False), until_idle=target is not None)
