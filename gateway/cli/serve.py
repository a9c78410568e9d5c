"""`gatepost serve`: the HTTP gateway."""

import asyncio
import gc
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click
import msgspec

from gateway.auth import tokens
from gateway.cli.sandbox_flags import sandbox_options
from gateway.cli.state import open_state, os_user, run_async
from gateway.cli.targets import entry_from_flags, header_option
from gateway.diagnostics import LOG_FORMATS, log, to_stderr
from gateway.errors import GatepostError
from gateway.hosts import is_loopback
from gateway.pins import identify
from gateway.policy import PRESETS, load_policy
from gateway.protocol.codec import pretty
from gateway.relay.servers import ServerEntry, governed
from gateway.sandbox import Sandbox
from gateway.serve.config import Config, Tls, check_exposure, check_name, load_config
from gateway.serve.gateway import Gateway, Setup
from gateway.serve.redaction import Redactor
from gateway.waiting import on_stop_signal

_FILE = click.Path(exists=True, dir_okay=False, resolve_path=True)


@click.command(context_settings={"allow_interspersed_args": False})
@click.option(
    "--config",
    "config_file",
    type=click.Path(path_type=Path),
    help="A YAML or JSON file with the servers under mcpServers.",
)
@click.option("--name", help="The name of a single server, given by COMMAND or --url.")
@click.option("--url", help="A remote server, in place of a command.")
@header_option
@sandbox_options
@click.option("--policy", help="A preset (default, strict, monitor) or a YAML file.")
@click.option("--host", help="The address to listen on.  [default: 127.0.0.1]")
@click.option("--port", type=click.IntRange(0, 65535), help="0 takes a free one.  [default: 8765]")
@click.option("--public-url", help="The address that clients use, behind a reverse proxy.")
@click.option("--tls-cert", type=_FILE, help="A PEM certificate chain.")
@click.option("--tls-key", type=_FILE, help="Its PEM key.")
@click.option(
    "--log-format",
    type=click.Choice(list(LOG_FORMATS), case_sensitive=False),
    help="How messages on stderr are written.  [default: GATEPOST_LOG_FORMAT, or text]",
)
@click.argument("command", nargs=-1, type=click.UNPROCESSED)
def serve(
    config_file: Path | None,
    name: str | None,
    url: str | None,
    headers: tuple[str, ...],
    command: tuple[str, ...],
    sandbox: Sandbox | None,
    policy: str | None,
    tls_cert: str | None,
    tls_key: str | None,
    log_format: str | None,
    **flags: Any,
) -> None:
    """Serve MCP servers over HTTP, behind tokens. Flags override the config file.

    \b
    Examples:
      gatepost serve --name files -- npx -y @modelcontextprotocol/server-filesystem /srv/docs
      gatepost serve --config gateway.yaml
    """
    if bool(config_file) == bool(command or url) or (config_file and (name or headers)):
        raise GatepostError("Give either --config FILE, or one server: --name N with `-- COMMAND` or --url URL.")
    if bool(tls_cert) != bool(tls_key):
        raise GatepostError("--tls-cert and --tls-key go together.")
    flags["tls"] = Tls(tls_cert, tls_key) if tls_cert and tls_key else None
    folder = config_file.absolute().parent if config_file else Path.cwd()
    redactor = Redactor()

    def load() -> Setup:
        config = load_config(config_file) if config_file else _single_server(name, command, url, headers)
        redactor.learn(config.servers.values())
        try:
            config = msgspec.structs.replace(
                config, **{key: value for key, value in flags.items() if value is not None}
            )
        except ValueError as error:
            raise GatepostError(str(error)) from error
        check_exposure(config)
        loaded = load_policy(policy or (config.policy if config.policy in PRESETS else str(folder / config.policy)))
        # A server's sandbox is part of its entry, so a reload that changes it restarts the server.
        servers: dict[str, ServerEntry] = {
            key: governed(key, entry, folder, loaded, sandbox, config_file) for key, entry in config.servers.items()
        }
        config = msgspec.structs.replace(config, servers=servers)
        return Setup(config, loaded, folder, (*loaded.files, *([config_file] if config_file else [])))

    _allow_many_connections()
    with to_stderr(log_format, redactor) as chosen:
        run_async(_serve(load, output_is_collected=chosen == "json"))


def _single_server(name: str | None, command: tuple[str, ...], url: str | None, headers: tuple[str, ...]) -> Config:
    entry = entry_from_flags(command, url, headers)
    name = name or identify(None, command=command, url=entry.url, cwd=Path.cwd()).name
    check_name(name)
    return Config(servers={name: entry})


def _allow_many_connections() -> None:
    """The usual soft limit of 1,024 files is less than a thousand streams need."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 65536 if hard < 0 else min(hard, 65536)), hard))


async def _serve(load: Callable[[], Setup], *, output_is_collected: bool) -> None:
    stopping = asyncio.Event()
    on_stop_signal(stopping.set)
    async with open_state() as state:
        gateway = Gateway(load, state.store, state.audit, state.home)

        async def started() -> None:
            token = None
            if gateway.setup.config.oidc is None and not await tokens.has_tokens(state.store):
                if output_is_collected:
                    log.warning("no token exists yet, and none is printed into logs. Run `gatepost token create NAME`.")
                else:
                    token = await tokens.create_token(state.store, state.audit, "first-client", "client", by=os_user())
            public = urlsplit(gateway.setup.config.public_url or "")
            if public.scheme == "http" and not is_loopback(public.hostname or ""):
                log.warning("public_url is plain HTTP, so tokens cross the network in the clear. Use https://.")
            _welcome(gateway.setup.config, gateway.local_url, token)
            gc.freeze()  # what was loaded stays, so later collections need not look at it

        await gateway.run(stopping, started)


def _welcome(config: Config, local: str, token: str | None) -> None:
    base = (config.public_url or local).rstrip("/")
    lines = [f"Gatepost is listening on {local}"]
    lines += [f"  {name}: {base}/servers/{name}/mcp" for name in config.servers]
    lines += [f"  all together: {base}/mcp", f"The console: {base}/console"]
    lines += ["  to sign in, make a token: gatepost token create NAME --role approver (admin, to see the log too)"]
    if token:
        headers = {"Authorization": f"Bearer {token}"}
        entries = {
            name: {"type": "http", "url": f"{base}/servers/{name}/mcp", "headers": headers} for name in config.servers
        }
        lines += ["", "A first client token, shown only now (`gatepost token create NAME` makes more):", token]
        lines += ["", "Paste this into your client's config:", pretty({"mcpServers": entries})]
    click.echo("\n".join(lines))
