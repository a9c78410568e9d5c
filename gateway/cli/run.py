"""`gatepost run`: the wrapper."""

import asyncio
import gc
import os
from collections.abc import Callable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

import click

from gateway.cli.sandbox_flags import sandbox_options
from gateway.cli.state import open_state, os_user, run_async
from gateway.cli.targets import entry_with_variables, header_option
from gateway.diagnostics import to_stderr
from gateway.errors import GatepostError
from gateway.pins import read_lock_file
from gateway.policy import load_policy
from gateway.protocol.messages import as_protocol_error, is_id
from gateway.relay.context import Services
from gateway.relay.pool import Pool
from gateway.relay.servers import ServerEntry, governed, make_server
from gateway.relay.session import Caller, Session
from gateway.relay.shaped import Shaped
from gateway.sandbox import Sandbox
from gateway.serve.redaction import Redactor
from gateway.transport.stdio import StdioClient
from gateway.waiting import first, on_stop_signal

_FINISHING_TIME = 3.0


@click.command(context_settings={"allow_interspersed_args": False})
@click.option(
    "--name", help="The server's name in pins, rules and the log. Default: derived from its package or script."
)
@click.option(
    "--policy", default="default", show_default=True, help="A preset (default, strict, monitor) or a YAML file."
)
@click.option("--locked", type=click.Path(path_type=Path), help="Accept only the definitions in this lock file.")
@click.option("--profile", help="Show only the tools of this profile of the policy, such as read-only.")
@click.option("--url", help="A remote server, in place of a command.")
@header_option
@click.option("--url-env", metavar="VAR", help="Like --url, with the URL in this variable.")
@click.option("--header-env", multiple=True, metavar="NAME=VAR", help="Send this header, if the variable is set.")
@click.option("--bearer-env", metavar="VAR", help="Send the bearer token in this variable.")
@sandbox_options
@click.argument("command", nargs=-1, type=click.UNPROCESSED)
def run(
    name: str | None,
    policy: str,
    locked: Path | None,
    profile: str | None,
    url: str | None,
    headers: tuple[str, ...],
    url_env: str | None,
    header_env: tuple[str, ...],
    bearer_env: str | None,
    sandbox: Sandbox | None,
    command: tuple[str, ...],
) -> None:
    """Protect one server. In your client's config, put `gatepost run --` before the server's command.

    \b
    Examples:
      gatepost run -- npx -y @modelcontextprotocol/server-filesystem ~/notes
      gatepost run --sandbox -- uvx mcp-server-git --repository ~/project
      gatepost run --url https://mcp.example.com/mcp --header 'Authorization: Bearer ${TOKEN}'
    """
    redactor = Redactor()
    redactor.learn_inherited(os.environ)

    def entry() -> ServerEntry:
        given = entry_with_variables(command, url, headers, url_env, header_env, bearer_env)
        redactor.learn([given])
        return given

    with to_stderr(redact=redactor):
        run_async(_wrap(name, policy, profile, locked, sandbox, entry))


async def _wrap(
    name: str | None,
    policy_name: str,
    profile: str | None,
    locked: Path | None,
    sandbox: Sandbox | None,
    entry: Callable[[], ServerEntry],
) -> None:
    stopping = asyncio.Event()
    on_stop_signal(stopping.set)
    async with AsyncExitStack() as stack:
        try:
            policy, lock_file = load_policy(policy_name), read_lock_file(locked) if locked else None
            policy.shaping.require_profile(profile)
            limits = policy.limits
            ours = {variable for webhook in policy.notify.webhooks for variable in webhook.variables}
            state = await stack.enter_async_context(open_state())
            server = await make_server(
                name,
                governed(name, entry(), Path.cwd(), policy, sandbox, locked),
                folder=Path.cwd(),
                environment={name: value for name, value in os.environ.items() if name not in ours},
                limits=limits,
                store=state.store,
                home=state.home,
                locked=lock_file,
            )
            services = Services(state.store, state.audit, policy, state.home)
            services.herald.start(desktop=True)
            stack.push_async_callback(services.herald.close)
            pool = Pool(server, services)
            stack.push_async_callback(pool.close)
            # A sandboxed server's first start fetches its package, which can take minutes.
            await first(starting := asyncio.create_task(pool.start_early()), stopping.wait())
            if not starting.done():
                return
            starting.result()
        except GatepostError as error:
            await first(_tell_client(error), stopping.wait())
            raise
        client = StdioClient(limits.message_bytes, limits.nesting)
        session = Session(
            Shaped(pool, services), Caller(os_user(), f"user {os_user()}"), client, limits.open_requests, profile
        )
        await client.start(session.receive)
        gc.freeze()  # what was loaded stays, so later collections need not look at it
        await first(client.ended.wait(), stopping.wait())
        await first(session.close(_FINISHING_TIME), stopping.wait())
        await session.close()
        await first(client.flush(_FINISHING_TIME), stopping.wait())


async def _tell_client(error: GatepostError) -> None:
    """Clients show a failed handshake's error, while few show stderr."""
    client, told = StdioClient(1 << 20, 200), asyncio.Event()

    def answer(message: Any) -> None:
        if isinstance(message, dict) and is_id(message.get("id")):
            client.reply(as_protocol_error(error).response(message["id"]))
            # After a failed `server/discover`, a client tries the handshake.
            if message.get("method") != "server/discover":
                told.set()

    if not os.isatty(0):
        await client.start(answer)
        await first(told.wait(), client.ended.wait(), seconds=2)
        await client.flush(1)
