"""An OIDC issuer that signs anyone in, as a member of `sre`, for the client `web`."""

from base64 import b64encode, urlsafe_b64encode
from hashlib import sha256
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse

from tests.auth.conftest import MockIssuer


class CodeIssuer(MockIssuer):
    async def __call__(self, scope, receive, send):
        if scope["path"] == "/keys":
            return await super().__call__(scope, receive, send)
        if scope["path"] == "/authorize":
            self.asked, self.changes = dict(Request(scope).query_params), {}
            link = f'<a href="{self.asked["redirect_uri"]}?code=c&state={self.asked["state"]}">Continue</a>'
            return await HTMLResponse(link)(scope, receive, send)
        answer = {"issuer": self.url, "jwks_uri": self.url + "/keys"}
        answer |= {"authorization_endpoint": self.url + "/authorize", "token_endpoint": self.url + "/token"}
        if scope["path"] == "/token":
            request = Request(scope, receive)
            form = dict(parse_qsl((await request.body()).decode()))
            challenge = urlsafe_b64encode(sha256(form["code_verifier"].encode()).digest()).decode().rstrip("=")
            assert (challenge, form["redirect_uri"]) == (self.asked["code_challenge"], self.asked["redirect_uri"])
            assert request.headers["authorization"] == "Basic " + b64encode(b"web:s3").decode()
            claims = {"aud": "web", "nonce": self.asked["nonce"], "groups": ["sre"], **self.changes}
            answer = {"id_token": self.bearer(**claims)["authorization"].split()[1]}
        return await JSONResponse(answer)(scope, receive, send)
