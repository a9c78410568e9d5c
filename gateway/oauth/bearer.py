"""Putting a token on each request. No lock is held while a request is out, and no response body is read."""

import asyncio
import importlib
import shlex
from collections.abc import AsyncGenerator
from typing import TYPE_CHECKING

import httpx2
import msgspec

from gateway.errors import GatepostError
from gateway.oauth.profile import Profile
from gateway.oauth.vault import LOGIN, Vault
from gateway.transport.egress import discard_body, origin

if TYPE_CHECKING:
    from gateway.oauth.account import Account


def login_needed(name: str, cause: str, *options: str) -> GatepostError:
    return GatepostError(f"{name} {cause}: run `{shlex.join(('gatepost', 'login', name, *options))}` in a terminal.")


class UpstreamAuth(httpx2.Auth):
    def __init__(self, vault: Vault, configured: Profile) -> None:
        self._vault = vault
        self._configured = configured
        self._origin = origin(configured.url)
        self._account: Account | None = None

    async def async_auth_flow(self, request: httpx2.Request) -> AsyncGenerator[httpx2.Request, httpx2.Response]:
        if origin(request.url) != self._origin:
            raise GatepostError(f"{self._vault.identity.name} named an endpoint on another origin. Check its URL.")
        if (account := await self._current_account()) is None:
            if request.url.userinfo:  # httpx2 does this only where no `Auth` is given
                request = next(httpx2.BasicAuth(request.url.username, request.url.password).auth_flow(request))
            response = yield request
            if response.status_code == 401 and "authorization" not in request.headers:
                raise login_needed(self._vault.identity.name, "needs a login")
            return
        token = await account.token()
        request.headers["Authorization"] = f"Bearer {token}"
        response = yield request
        if challenge := account.challenge(response):
            await discard_body(response)
            request.headers["Authorization"] = f"Bearer {await account.token(token, challenge)}"
            response = yield request
            if challenge := account.challenge(response):
                raise await account.rejection(challenge)

    async def _current_account(self) -> "Account | None":
        """Looked up for each request, so that a login or logout in another process counts at once."""
        if (profile := await self._profile()) is None:
            return None
        if self._account is None:
            await asyncio.to_thread(importlib.import_module, "gateway.oauth.account")  # other calls go on meanwhile
        if self._account is None or self._account.profile != profile:
            from gateway.oauth.account import Account

            self._account = Account(self._vault, profile)
        return self._account

    async def _profile(self) -> Profile | None:
        settings = self._configured.settings
        if settings.grant == "client_credentials":
            return self._configured
        login = await self._vault.profile(LOGIN)
        if login and settings.client_id == login.settings.client_id:  # so that a new secret in the config counts
            return msgspec.structs.replace(login, settings=settings.over(login.settings))
        return login
