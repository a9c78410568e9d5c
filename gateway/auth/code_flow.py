"""Signing a person in at the OIDC issuer: the authorization code flow, with PKCE."""

import asyncio
from base64 import urlsafe_b64encode
from dataclasses import dataclass
from hashlib import sha256
from urllib.parse import quote_plus, urlencode

from gateway.auth.oidc import FETCH_TIMEOUT, Issuer
from gateway.auth.principal import Principal
from gateway.auth.refusal import InvalidToken
from gateway.auth.sessions import derive, same
from gateway.protocol.codec import loads
from gateway.settings import quoted


@dataclass(frozen=True)
class CodeFlow:
    """State, nonce and verifier derive from `secret`, which the browser keeps, so any replica can finish."""

    issuer: Issuer
    redirect_uri: str
    secret: str

    async def address(self) -> str:
        settings, endpoint = self.issuer.settings, await self.issuer.endpoint("authorization_endpoint")
        challenge = urlsafe_b64encode(sha256(derive(self.secret, "verifier").encode()).digest()).rstrip(b"=")
        query = {
            "response_type": "code",
            "client_id": settings.client_id,
            "redirect_uri": self.redirect_uri,
            "scope": " ".join(dict.fromkeys(("openid", *settings.scopes))),
            "state": derive(self.secret, "state"),
            "nonce": derive(self.secret, "nonce"),
            "code_challenge": challenge.decode(),
            "code_challenge_method": "S256",
        }
        return endpoint + ("&" if "?" in endpoint else "?") + urlencode(query)

    async def finish(self, answer: dict[str, str]) -> Principal:
        if not self.secret or not same(answer.get("state", ""), derive(self.secret, "state")):
            raise InvalidToken("This sign-in was not started in this browser, or took too long. Sign in again.")
        if "code" not in answer:
            raise InvalidToken(f"The issuer did not sign you in: {quoted(answer.get('error', 'no code'))}. Try again.")
        endpoint = await self.issuer.endpoint("token_endpoint")
        with self.issuer.asking("redeem the code"):
            token = await asyncio.to_thread(self._redeem, endpoint, answer["code"])
        return await self.issuer.verify_id_token(token, derive(self.secret, "nonce"))

    def _redeem(self, endpoint: str, code: str) -> bytes:
        import httpx2

        settings = self.issuer.settings
        client_id, secret = settings.client_id or "", settings.client_secret
        form = {
            "grant_type": "authorization_code",
            "code": code,
            "redirect_uri": self.redirect_uri,
            "code_verifier": derive(self.secret, "verifier"),
            **({} if secret else {"client_id": client_id}),
        }
        auth = (quote_plus(client_id), quote_plus(secret)) if secret else None
        answer = loads(httpx2.post(endpoint, data=form, auth=auth, timeout=FETCH_TIMEOUT).content)
        if "id_token" not in answer:
            cause = quoted(str(answer.get("error", "no ID token")))
            raise InvalidToken(f"The issuer answered {cause}. Sign in again, or check oidc.client_id and its secret.")
        return str(answer["id_token"]).encode()
