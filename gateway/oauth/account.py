"""The SDK's OAuth client for one upstream, with Gatepost's vault, address guard and wording."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager

import httpx2
import msgspec
import re2
from mcp.client import oauth as sdk

from gateway.errors import GatepostError
from gateway.oauth.bearer import login_needed
from gateway.oauth.profile import OAuthSettings, Profile
from gateway.oauth.vault import LOGIN, Vault
from gateway.text import shorten, visible
from gateway.transport.egress import Guard, origin

_NAME_THE_ISSUER = "If that is your authorization server, name it with --issuer, or as `issuer` under `oauth`."
# By the SDK's `reason`. Its own advice names Python arguments.
_ADVICE = {
    "access_denied": "Sign in again, and allow the access.",
    "client_rejected": "Check the client id and its secret.",
    "insecure_server_url": "OAuth needs an https:// URL, except on loopback.",
    "issuer_not_listed": _NAME_THE_ISSUER,
    "pkce_not_advertised": "Gatepost signs in only with PKCE. Ask the server's operator to turn it on.",
    "port_unavailable": "Choose another --port.",
    "unsafe_url": _NAME_THE_ISSUER,
}
_PLAIN_SCOPE = re2.compile(r"\w[\w.:/-]{0,99}")
_MAX_SCOPES_SHOWN = 20


class Account:
    def __init__(self, vault: Vault, profile: Profile) -> None:
        self.profile = profile
        self._vault = vault
        self._name = vault.identity.name
        self._auth = self._user_auth()

    async def token(self, rejected: str | None = None, challenge: sdk.Challenge | None = None) -> str:
        """An access token, renewed if it expires soon or is the `rejected` one. It never opens a browser."""
        with self._explained():
            try:
                return await self._auth.get_access_token(rejected_token=rejected, challenge=challenge)
            except sdk.AuthorizationRequiredError as error:
                raise await self.rejection(challenge) from error

    def challenge(self, response: httpx2.Response) -> sdk.Challenge | None:
        return sdk.Challenge.from_response(response, self.profile.url)

    async def rejection(self, challenge: sdk.Challenge | None) -> GatepostError:
        if not (challenge and challenge.insufficient_scope):
            return login_needed(self._name, "no longer accepts its login")
        # A model may read this, so of the server's words only plain scope names pass.
        scopes = [*filter(_PLAIN_SCOPE.fullmatch, dict.fromkeys((*await self.scopes(), *challenge.scopes)))]
        options = (f"--scope={scope}" for scope in scopes[:_MAX_SCOPES_SHOWN])
        return login_needed(self._name, "needs more scopes than its login has", *options)

    async def scopes(self) -> Sequence[str]:
        with self._explained():
            return (await self._auth.status()).scopes

    async def sign_in(self, port: int, show: Callable[[str, str], Awaitable[None]]) -> None:
        """Get new tokens. For a browser login, `show` gets the authorization URL and the redirect URI."""
        with self._explained():
            if self.profile.settings.grant == "client_credentials":
                await self._auth.refresh()
                return
            steps = _NotingSteps()
            auth = self._user_auth(port, steps)
            await sdk.authorize_in_browser(auth, open_url=lambda _: show(steps.pending.url, steps.pending.redirect_uri))

    async def revoke(self) -> bool:
        """Delete the tokens, and say whether the authorization server revoked them too."""
        with self._explained():
            return await self._auth.delete_tokens()

    async def discover_issuer(self) -> str:
        with self._explained():
            return (await self._auth.discover()).authorization_server.issuer

    def _user_auth(self, port: int = 0, steps: sdk.OAuthSteps | None = None) -> sdk.UserAuth:
        url, trusted = self.profile.url, self.profile.settings.issuer
        app = sdk.OAuthApp(
            "Gatepost",
            store=self._vault,
            server_settings={url: _server_settings(self._name, self.profile, port)},
            steps=steps,
            http_client_factory=lambda: httpx2.AsyncClient(transport=_SdkGuard(url, trusted=trusted)),
        )
        with self._explained():
            return app.auth(url, user_id="gatepost")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sdk.OAuthError as error:
            raise GatepostError(f"Cannot sign in to {self._name}. {visible(_explain(error))}") from error


async def with_issuer(vault: Vault, profile: Profile) -> Profile:
    """Find out where a preregistered client belongs, unless the operator has said so."""
    if profile.settings.issuer or not profile.settings.client_id:
        return profile
    # A client id means something only to its issuer, so the server's word counts at the first login alone.
    last = await vault.profile(LOGIN)
    known = last.discovered_issuer if last and last.settings.client_id == profile.settings.client_id else None
    issuer = known or await Account(vault, Profile(profile.url, OAuthSettings())).discover_issuer()
    return msgspec.structs.replace(profile, discovered_issuer=issuer)


class _SdkGuard(Guard):
    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        try:
            return await super().handle_async_request(request)
        except GatepostError as error:  # the SDK keeps the message of its own errors only
            raise sdk.OAuthError(str(error), reason="guard") from None


class _NotingSteps(sdk.OAuthSteps):
    """The SDK offers only a loopback link to the authorization URL, which hides from a person where it leads."""

    pending: sdk.PendingAuthorization

    async def start_authorization(
        self,
        ctx: sdk.StepContext,
        discovery: sdk.Discovery,
        client: sdk.RegisteredClient,
        scopes: Sequence[str],
        /,
        **params: str | None,
    ) -> sdk.PendingAuthorization:
        self.pending = await super().start_authorization(ctx, discovery, client, scopes, **params)
        return self.pending


def _server_settings(name: str, profile: Profile, port: int) -> sdk.ServerSettings:
    settings = profile.settings
    _require_complete(name, profile)
    client = None
    if settings.client_id and (issuer := settings.issuer or profile.discovered_issuer):
        client = sdk.RegisteredClient(issuer=issuer, client_id=settings.client_id, client_secret=settings.client_secret)
    scopes = " ".join(settings.scopes or ()).split()
    if settings.grant == "client_credentials":
        return sdk.ServerSettings(client=client, issuer=settings.issuer, scopes=scopes, grant=sdk.client_credentials)
    # Where the server picks the issuer, a path of that issuer's own keeps it from collecting another's code.
    path = "callback" if settings.issuer else "callback/{issuer_hash}"
    return sdk.ServerSettings(
        client=client,
        issuer=settings.issuer,
        scopes=scopes or None,
        redirect_uri=f"http://127.0.0.1:{port}/{path}",
        allow_fixed_redirect_uri=bool(settings.issuer),
    )


def _require_complete(name: str, profile: Profile) -> None:
    settings = profile.settings
    if settings.issuer:
        try:
            origin(settings.issuer)
        except GatepostError:
            raise GatepostError(f"The issuer of {name} is not an http:// or https:// URL. Correct it.") from None
    if (settings.client_secret or settings.grant == "client_credentials") and not (
        settings.client_id and settings.client_secret
    ):
        raise GatepostError(
            f"{name} needs both a client id and its secret. Give --client-id and --client-secret-env,"
            " or `client_id` and `client_secret` under `oauth`."
        )
    if settings.client_secret and not settings.issuer:
        named = f" It names {visible(shorten(profile.discovered_issuer, 200))}." if profile.discovered_issuer else ""
        raise GatepostError(
            f"{name} may not choose who receives the client secret.{named}"
            " Name the authorization server that issued the secret with --issuer, or as `issuer` under `oauth`."
        )


def _explain(error: sdk.OAuthError) -> str:
    if isinstance(error.__cause__, GatepostError):
        return str(error.__cause__)
    if error.reason == "guard":
        return str(error)
    if isinstance(error, sdk.PreRegistrationRequiredError):
        return (
            f"{shorten(error.issuer, 200)} does not register clients by itself. Register one there, with the redirect"
            f" URI {error.redirect_uri}, and give --client-id and --port."
        )
    waiting_helps = isinstance(error, sdk.OAuthUnavailableError)
    advice = _ADVICE.get(error.reason, "Try again later." if waiting_helps else "Check the URL and the OAuth settings.")
    return f"{shorten(str(error).partition('. ')[0], 300)}. {advice}"
