import asyncio
import socket
import time
from contextlib import asynccontextmanager
from types import SimpleNamespace

import httpx2
import jwt
import pytest
import uvicorn
from cryptography.hazmat.primitives.asymmetric import ec
from starlette.responses import JSONResponse
from starlette.routing import Route, Router

from gateway.approvals import Queue
from gateway.audit import AuditLog
from gateway.auth import Door, DoorSettings, OidcSettings
from gateway.auth.tokens import create_token
from gateway.protocol.codec import loads
from gateway.serve.api import api_routes
from gateway.serve.connections import GuardedProtocol


@asynccontextmanager
async def listening(make_app):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        app = make_app(port)
        config = uvicorn.Config(app, http=GuardedProtocol, lifespan="off", log_config=None, interface="asgi3")
        state = uvicorn.server.ServerState()
        server = await asyncio.get_running_loop().create_server(
            lambda: GuardedProtocol(config, state, {}), sock=listener
        )
        yield app, port
        server.close()
        for connection in list(state.connections):
            connection.transport.abort()
        await asyncio.gather(*state.tasks)


@pytest.fixture
async def gateway(store, home):
    audit = AuditLog(store, home)
    queue = Queue(store, audit)

    async def echo(request):
        principal = request.scope.get("principal")
        return JSONResponse({"name": principal and principal.name, "size": len(request.scope.get("body", b""))})

    async def bearer(name, role="client", **options):
        return {"authorization": "Bearer " + await create_token(store, audit, name, role, **options)}

    async def logged(kind):
        query = "SELECT decision, caller, details FROM events WHERE kind = ? ORDER BY seq"
        rows = await store.read(lambda tx: tx.execute(query, (kind,)).fetchall())
        return [{"decision": decision, "caller": caller, **loads(details)} for decision, caller, details in rows]

    app = Router([*api_routes(store, audit, queue), Route("/{rest:path}", echo, methods=["GET", "POST"])])

    def make_door(port):
        return Door(app, store, DoorSettings(), host="127.0.0.1", port=port, tls=False, max_body=500_000)

    async with (
        listening(make_door) as (door, port),
        httpx2.AsyncClient(base_url=f"http://127.0.0.1:{port}", trust_env=False, verify=False) as http,
    ):
        yield SimpleNamespace(door=door, port=port, http=http, bearer=bearer, logged=logged, queue=queue)


class MockIssuer:
    def __init__(self):
        self.fetches, self.down, self.url = 0, False, ""
        self.rotate("first")

    def rotate(self, key_id):
        self.key_id, self.key = key_id, ec.generate_private_key(ec.SECP256R1())

    async def __call__(self, scope, receive, send):
        document = {"issuer": self.url, "jwks_uri": self.url + "/keys"}
        if scope["path"] == "/keys":
            self.fetches += 1
            public = jwt.algorithms.ECAlgorithm.to_jwk(self.key.public_key(), as_dict=True)
            document = {"keys": [{"kty": "unknown"}, {**public, "kid": self.key_id}]}
        await JSONResponse(document, 500 if self.down else 200)(scope, receive, send)

    def bearer(self, key=None, algorithm="ES256", **changes):
        claims = {"iss": self.url, "aud": "gatepost", "sub": "u1", "exp": time.time() + 600, "groups": ["staff"]}
        claims = {name: value for name, value in (claims | changes).items() if value is not None}
        key = None if algorithm == "none" else key or self.key
        return {"authorization": "Bearer " + jwt.encode(claims, key, algorithm, {"kid": self.key_id})}


@pytest.fixture
async def issuer(gateway, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    async with listening(lambda port: MockIssuer()) as (mock, port):
        mock.url = f"http://127.0.0.1:{port}"
        roles = {"client": frozenset(["staff"]), "approver": frozenset(["sre"])}
        oidc = OidcSettings(issuer=mock.url, audience=("gatepost",), roles=roles, name_claim="email")
        gateway.door.settings = DoorSettings(oidc=oidc)
        yield mock
