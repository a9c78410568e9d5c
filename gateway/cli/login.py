"""`gatepost login`."""

import os
import threading
import webbrowser
from pathlib import Path

import click

from gateway.audit import Event
from gateway.cli.state import State, os_user, with_state
from gateway.errors import GatepostError
from gateway.oauth.profile import OAuthSettings, Profile
from gateway.oauth.vault import LOGIN, SEEN, Vault, has_login, known_as
from gateway.pins import identify
from gateway.settings import suggest
from gateway.store import Transaction
from gateway.text import visible
from gateway.transport.egress import origin


@click.command()
@click.argument("name")
@click.option("--url", help="The server's URL. Not needed once `run` or `serve` has used the name.")
@click.option("--config", type=click.Path(path_type=Path), help="Take the URL and `oauth` from this `serve` config.")
@click.option("--client-id", metavar="ID", help="A preregistered client. Default: register one.")
@click.option("--client-secret-env", metavar="VAR", help="The variable that holds its secret. Needs --issuer.")
@click.option("--scope", "scopes", multiple=True, help="Ask for this scope; repeatable. Default: the server's choice.")
@click.option("--issuer", metavar="URL", help="Use this authorization server, even at a private address.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="The callback's port. Default: a free one.")
@click.option("--no-browser", is_flag=True, help="Only print the link.")
@click.option("--client-credentials", is_flag=True, help="Sign in as the client itself, without a browser.")
@click.option("--logout", is_flag=True, help="Revoke and delete the login.")
@with_state
async def login(
    state: State,
    name: str,
    url: str | None,
    config: Path | None,
    client_id: str | None,
    client_secret_env: str | None,
    scopes: tuple[str, ...],
    issuer: str | None,
    port: int,
    no_browser: bool,
    client_credentials: bool,
    logout: bool,
) -> None:
    """Sign in to a remote server with OAuth. Running gateways use the login at once.

    \b
    Example:
      gatepost login tracker --url https://mcp.example.com/mcp
    """
    if url and config:
        raise click.UsageError("Give --url or --config, not both.")
    configured = _from_config(config, name) if config else Profile(url.strip(), OAuthSettings()) if url else None
    vault, known = await _find(state, name, configured)
    if logout:
        await _sign_out(state, vault)
        return
    given = OAuthSettings(
        client_id=client_id,
        client_secret=_secret(client_secret_env),
        scopes=scopes or None,
        issuer=issuer,
        grant="client_credentials" if client_credentials else "authorization_code",
    )
    await _sign_in(state, vault, Profile(known.url, given.over(known.settings)), port, browser=not no_browser)


def _secret(variable: str | None) -> str | None:
    if variable is None:
        return None
    if not (secret := os.environ.get(variable, "").strip()):
        # The name is not quoted, in case it is the secret itself.
        raise GatepostError("The variable that --client-secret-env names is empty or not set. Put the secret in it.")
    return secret


def _from_config(path: Path, name: str) -> Profile:
    from gateway.serve.config import load_config

    servers = load_config(path).servers
    if name not in servers:
        raise GatepostError(f"{path} has no server named {name}. {suggest(name, servers)}")
    if not (url := servers[name].url):
        raise GatepostError(f"{name} is a command, not a URL. Give it credentials through its `env`.")
    return Profile(url, servers[name].oauth or OAuthSettings())


async def _find(state: State, name: str, configured: Profile | None) -> tuple[Vault, Profile]:
    """The server's vault, and what is known of it: its last login's settings, under those of its config."""
    if configured:
        origin(configured.url)
        identities = [identify(name, url=configured.url, cwd=Path.cwd())]
    else:
        identities = await known_as(state.store, visible(name))
    if len(identities) > 1:
        targets = ", ".join(identity.target for identity in identities)
        raise GatepostError(f"The name {name} has been used for several URLs: {targets}. Choose one with --url.")
    for identity in identities:
        vault = Vault(state.store, state.home, identity)
        sources = (configured, await vault.profile(SEEN), await vault.profile(LOGIN))
        if profiles := [profile for profile in sources if profile]:
            settings = OAuthSettings()
            for profile in profiles:
                settings = settings.over(profile.settings)
            return vault, Profile(profiles[0].url, settings)
    raise GatepostError(f"No remote server named {name} is known here. Give its --url, or a --config that has it.")


async def _sign_in(state: State, vault: Vault, profile: Profile, port: int, *, browser: bool) -> None:
    from gateway.oauth.account import Account, with_issuer

    async def show(link: str, redirect_uri: str) -> None:
        click.echo(f"To sign in, open:\n  {visible(link)}\nWaiting for the browser at {visible(redirect_uri)}")
        if browser:  # some browsers return only once they are closed
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()

    click.echo(f"Signing in to {vault.identity.name} at {vault.identity.target}")
    profile = await with_issuer(vault, profile)
    account = Account(vault, profile)
    await account.sign_in(port, show)
    scopes, settings = await account.scopes(), profile.settings
    event = _event(vault, "signed-in", grant=settings.grant, client_id=settings.client_id, scopes=scopes)

    def commit(tx: Transaction) -> None:
        vault.keep_in(tx, LOGIN, profile)
        state.audit.append(tx, event)

    await state.store.write(commit, durable=True)
    click.echo(visible(f"Signed in. Scopes: {' '.join(scopes)}" if scopes else "Signed in."))


async def _sign_out(state: State, vault: Vault) -> None:
    from gateway.oauth.account import Account

    if not await has_login(state.store, vault.identity):
        click.echo(f"{vault.identity.name} has no login.")
        return
    profile = await vault.profile(LOGIN)
    revoked = profile is not None and await Account(vault, profile).revoke()

    def commit(tx: Transaction) -> None:
        vault.forget_login(tx)
        state.audit.append(tx, _event(vault, "signed-out", revoked=revoked))

    await state.store.write(commit, durable=True)
    click.echo("Signed out." if revoked else "Signed out here. The authorization server did not revoke the tokens.")


def _event(vault: Vault, decision: str, **details: object) -> Event:
    server = vault.identity
    return Event("login", decision, server.name, caller=os_user(), details={"target": server.target, **details})
