import asyncio
import time

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from msgspec.structs import replace
from starlette.responses import JSONResponse, Response

from gateway.auth import DoorSettings, oidc
from tests.auth.conftest import listening


async def status(gateway, headers, path="/mcp"):
    return (await gateway.http.get(path, headers=headers)).status_code


async def test_groups_give_roles(gateway, issuer):
    assert (await gateway.http.get("/mcp", headers=issuer.bearer(email="a@example"))).json()["name"] == "a@example"
    assert await status(gateway, issuer.bearer(), "/api") == 403
    assert await status(gateway, issuer.bearer(groups="sre"), "/api") == 200
    assert await status(gateway, issuer.bearer(groups=None)) == 403
    assert await status(gateway, await gateway.bearer("plain")) == 200
    metadata = await gateway.http.get("/.well-known/oauth-protected-resource")
    assert metadata.json()["authorization_servers"] == [issuer.url]


async def test_bad_tokens_are_refused_with_one_fetch(gateway, issuer):
    changes = [
        *({claim: value} for claim in ("iss", "aud", "exp") for value in (None, "other")),
        {"sub": None},
        {"exp": time.time() - 1},
        {"nbf": time.time() + 600},
        {"algorithm": "none"},
        {"algorithm": "HS256", "key": "k" * 32},
        {"key": ec.generate_private_key(ec.SECP256R1())},
    ]
    bad = [issuer.bearer(**change) for change in changes] + [{"authorization": "Bearer a.b.c"}]
    assert await asyncio.gather(*(status(gateway, headers) for headers in bad)) == [401] * len(bad)
    assert issuer.fetches == 1


async def test_outage_and_rotation(gateway, issuer, monkeypatch):
    monkeypatch.setattr(oidc, "REFETCH_PAUSE", 0)
    old, issuer.down = issuer.bearer(), True
    assert await status(gateway, old) == 503
    issuer.down = False
    assert await status(gateway, old) == 200
    issuer.rotate("second")
    assert await status(gateway, issuer.bearer()) == 200
    assert await status(gateway, old) == 401


async def test_reload_that_takes_a_role_away_revokes(gateway, issuer):
    door = gateway.door
    principal = await door.identify(issuer.bearer()["authorization"].split()[1].encode())
    assert await door.revoked([principal]) == set()
    door.settings = DoorSettings(oidc=replace(door.settings.oidc, roles={"client": frozenset(["others"])}))
    assert await door.revoked([principal]) == {principal}


@pytest.mark.parametrize(
    "address",
    [
        "/tenant/.well-known/openid-configuration",
        "/.well-known/oauth-authorization-server/tenant",
        "/.well-known/openid-configuration/tenant",
    ],
)
async def test_keys_are_found_through_any_metadata_that_mcp_allows(gateway, issuer, address):
    async def publish(scope, receive, send):
        document = {"issuer": name, "jwks_uri": issuer.url + "/keys"}
        await (JSONResponse(document) if scope["path"] == address else Response(status_code=404))(scope, receive, send)

    async with listening(lambda port: publish) as (_, port):
        name = f"http://127.0.0.1:{port}/tenant"
        gateway.door.settings = DoorSettings(oidc=replace(gateway.door.settings.oidc, issuer=name))
        assert await status(gateway, issuer.bearer(iss=name)) == 200
