import asyncio
import time

import pytest

from gateway.auth import ROLES, DoorSettings
from gateway.errors import GatepostError
from gateway.scan.secrets import mask
from gateway.serve.connections import GuardedProtocol
from gateway.settings import Document
from tests.support.terminal import gatepost, gatepost_json

METADATA = "/.well-known/oauth-protected-resource"


def settings(folder, text):
    (file := folder / "serve.yaml").write_bytes(text.encode())
    return Document(file).build(DoorSettings)


async def until_closed(gateway, text):
    reader, writer = await asyncio.open_connection("127.0.0.1", gateway.port)
    writer.write(text.replace("HOST", f"localhost:{gateway.port}").encode())
    try:
        return await asyncio.wait_for(reader.read(), 4)
    finally:
        writer.close()


async def test_each_route_needs_its_role(gateway):
    held = {role: await gateway.bearer(role, role) for role in ROLES}
    routes = {"/mcp": "client", "/servers/a/sse": "client", "/api": "approver", "/metrics": "auditor"}
    for path, needed in (routes | dict.fromkeys(["/", "/mcpx", "/healthz/x", METADATA + "x"], "admin")).items():
        assert (await gateway.http.get(path)).status_code == 401
        for role, headers in held.items():
            response = await gateway.http.get(path, headers=headers)
            assert response.status_code == (200 if role in (needed, "admin") else 403), (path, role)
            assert response.is_success or "insufficient_scope" in response.headers["www-authenticate"]
    assert (await gateway.http.get("/healthz", headers={"host": "probe"})).status_code == 200


async def test_token_counts_only_in_one_header(gateway):
    value = (await gateway.bearer("a"))["authorization"]
    response = await gateway.http.get("/mcp", params={"access_token": value.split()[1]})
    address = f"http://127.0.0.1:{gateway.port}{METADATA}/mcp"
    assert (response.status_code, response.headers["www-authenticate"]) == (
        401,
        f'Bearer resource_metadata="{address}"',
    )
    assert (await gateway.http.get(address)).json()["resource"] == f"http://127.0.0.1:{gateway.port}/mcp"
    for values in ([value + "0"], [value, value]):
        response = await gateway.http.get("/mcp", headers=[("authorization", each) for each in values])
        assert 'error="invalid_token"' in response.headers["www-authenticate"]


async def test_foreign_origins_and_hosts(gateway):
    own, good = f"localhost:{gateway.port}", list((await gateway.bearer("a")).items())
    for origins in (["null"], [""], [f"http://{own}.example"], ["http://localhost:1"], ["null", f"http://{own}"]):
        response = await gateway.http.post("/mcp", headers=[("origin", each) for each in origins])
        assert (response.status_code, "allowed_origins" in response.text) == (403, True)
    for host in ("example.com", "localhost", f"localhost.example:{gateway.port}"):
        response = await gateway.http.get(METADATA, headers={"host": host})
        assert (response.status_code, "allowed_hosts" in response.text) == (403, True)
    response = await gateway.http.post("/mcp", headers=[*good, ("host", own.upper()), ("origin", f"http://{own}")])
    assert response.status_code == 200 and "access-control-allow-origin" not in response.headers


async def test_reload_brings_public_url_and_cors(gateway, tmp_path):
    text = "\ufeffpublic_url: HTTPS://MCP.example:443/gw/\r\nallowed_origins: https://App.example/ # ours\r\n"
    gateway.door.settings = settings(tmp_path, text)
    headers = {"host": "mcp.example", "origin": "https://app.example"}
    response = await gateway.http.post("/mcp", headers=headers)
    assert response.headers["access-control-allow-origin"] == "https://app.example"
    assert f"https://mcp.example/gw{METADATA}/mcp" in response.headers["www-authenticate"]
    for path in ("/mcp", "/gw/mcp"):
        assert (await gateway.http.get(METADATA + path)).json()["resource"] == "https://mcp.example/gw/mcp"
    asking = {"access-control-request-method": "POST", "access-control-request-headers": "Mcp-Param-Id, X-Other"}
    response = await gateway.http.options("/mcp", headers=headers | asking)
    assert (response.status_code, response.headers["access-control-allow-headers"]) == (204, "mcp-param-id")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("allowed_origins: ['*']", "wildcards"),
        ("allowed_hosts: [https://a.example]", "not a host"),
        ("oidc: {issuer: 'http://a.example', audience: a, roles: {client: a}}", "https://"),
        ("oidc: {issuer: 'https://a.example', audience: a, roles: {aprover: a}}", 'mean "approver"'),
        ("oidc: {issuer: 'https://a.example', audience: a, roles: {client: a}, algorithms: HS256}", "unknown value"),
    ],
)
def test_unsafe_settings_are_refused(tmp_path, text, cause):
    with pytest.raises(GatepostError, match=cause):
        settings(tmp_path, text)


async def test_size_and_rate(gateway):
    first, second = await gateway.bearer("a"), await gateway.bearer("b")

    async def chunks():
        for _ in range(6):
            yield bytes(100_000)

    assert (await gateway.http.post("/mcp", headers=first, content=bytes(500_000))).json()["size"] == 500_000
    for content in (bytes(500_001), chunks()):
        assert (await gateway.http.post("/mcp", headers=first, content=content)).status_code == 413
    gateway.door.settings = DoorSettings(requests_per_second=2)
    responses = [await gateway.http.get("/mcp", headers=first) for _ in range(8)]
    assert {each.headers["retry-after"] for each in responses if each.status_code == 429} == {"1"}
    assert (await gateway.http.get("/mcp", headers=second)).status_code == 200


async def test_slow_and_oversized_senders(gateway, monkeypatch):
    monkeypatch.setattr(GuardedProtocol, "header_timeout", 0.2)
    gateway.door.settings = DoorSettings(body_timeout=0.3)
    value = (await gateway.bearer("a"))["authorization"]
    head = f"POST /mcp HTTP/1.1\r\nHost: HOST\r\nAuthorization: {value}\r\n"
    assert await until_closed(gateway, "") == b""
    assert (await until_closed(gateway, head)).startswith(b"HTTP/1.1 408")
    assert b"body_timeout" in await until_closed(gateway, head + "Content-Length: 9\r\n\r\nabc")
    for ending in ("", "\r\n\r\n"):
        assert (await until_closed(gateway, head + "X: " + "a" * 66_000 + ending)).startswith(b"HTTP/1.1 431")


async def test_tokens_from_creation_to_revocation(gateway, home):
    gatepost("token", "create", "laptop", "--group", "sre", "--expires", "30d")
    assert gatepost_json("token", "list")[0]["expires"] == pytest.approx(time.time() + 30 * 86400, abs=60)
    gatepost("token", "create", "Laptop", status=2)
    headers = await gateway.bearer("ci")
    secret = headers["authorization"].split()[1]
    assert mask(f"use {secret}") == "use [masked:gatepost-token]"
    assert not any(secret.encode() in file.read_bytes() for file in home.glob("*.db-wal"))
    principal = await gateway.door.identify(secret.encode())
    assert await gateway.door.revoked([principal]) == set()
    gatepost("token", "revoke", "ci")
    assert (await gateway.http.get("/mcp", headers=headers)).status_code == 401
    assert "expired" in (await gateway.http.get("/mcp", headers=await gateway.bearer("ci", expires=1.0))).text
    assert await gateway.door.revoked([principal]) == {principal}
    assert [event["decision"] for event in await gateway.logged("token")] == ["created"] * 2 + ["revoked", "created"]


async def test_store_failure_lets_nobody_in(gateway, store):
    headers = await gateway.bearer("a")
    await store.write(lambda tx: tx.execute("DROP TABLE tokens"))
    assert (await gateway.http.get("/mcp", headers=headers)).status_code == 503
