import asyncio
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import httpx2
import pytest

from gateway.errors import GatepostError
from gateway.oauth import OAuthSettings, has_login, upstream_auth
from gateway.pins import identify
from gateway.store import open_store
from gateway.transport.egress import guarded_client
from tests.oauth.mocks import SECRET

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
KNOWN_CLIENT = ("--client-id", "known", "--client-secret-env", "CLIENT_SECRET")


def login(*options, status=0):
    """Run the command, and follow the link that it prints as a browser would."""
    command = [sys.executable, "-m", "gateway", "login", "notes", "--no-browser", *map(str, options)]
    environment, output = {**os.environ, "CLIENT_SECRET": SECRET}, ""
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as run:
        for line in run.stdout:
            output += line
            if line.startswith("  http"):
                httpx2.get(line.strip(), follow_redirects=True)
    assert run.returncode == status, output
    return output


def identity(url):
    return identify("notes", url=url, cwd=Path())


@pytest.fixture
def start(store, home, world):
    """What a gateway does at its start. The result makes one call."""

    async def connect(settings=None, url=world.url, store=store):
        auth = await upstream_auth(store, home, identity(url), url, settings)

        async def call():
            async with guarded_client(url) as client:
                return (await client.post(url, json=PING, auth=auth())).status_code

        return call

    return connect


def sign_in(world, *options, status=0):
    return login("--url", world.url, "--issuer", world.issuer.origin, *options, status=status)


async def test_a_running_gateway_follows_login_and_logout(world, start, store):
    call = await start()
    with pytest.raises(GatepostError, match="run `gatepost login notes`"):
        await call()
    assert "--issuer" in login(status=2)
    assert not world.issuer.requests
    login("--issuer", world.issuer.origin)
    assert await call() == 200
    assert await has_login(store, identity(world.url))
    login("--logout")
    assert not world.access
    assert not await has_login(store, identity(world.url))
    with pytest.raises(GatepostError, match="run `gatepost login notes`"):
        await call()
    logged = await store.read(lambda tx: tx.execute("SELECT decision FROM events WHERE kind = 'login'").fetchall())
    assert logged == [("signed-in",), ("signed-out",)]


@pytest.mark.sqlite_only
async def test_a_preregistered_client_refreshes_and_nothing_lies_in_the_clear(world, start, home):
    world.lifetime = 0.001
    output = sign_in(world, *KNOWN_CLIENT)
    world.lifetime = 3600
    assert await (await start())() == 200
    assert world.grants == ["authorization_code", "refresh_token"]
    assert "/registration" not in [request.path for request in world.issuer.requests]
    # Another process reads the files, since closing one here would drop this process's SQLite locks.
    dump = "import pathlib, sys; [sys.stdout.buffer.write(f.read_bytes()) for f in pathlib.Path().iterdir()]"
    stored = await asyncio.to_thread(subprocess.check_output, [sys.executable, "-c", dump], cwd=home) + output.encode()
    assert b"oauth_secrets" in stored
    assert not [secret for secret in (SECRET, *world.issued) if secret.encode() in stored]
    assert os.name != "posix" or (home / "oauth.key").stat().st_mode & 0o077 == 0


async def test_gateways_share_a_rotating_refresh_token(world, start, home):
    sign_in(world)
    with closing(open_store(home)) as other:
        calls = [await start(), await start(store=other), await start()]
        for _ in range(2):
            world.access.clear()
            assert await asyncio.gather(*(call() for call in calls * 3)) == [200] * 9
    assert world.grants == ["authorization_code", "refresh_token", "refresh_token"]


async def test_client_credentials_need_no_login_and_a_held_stream_blocks_nothing(world, store, home):
    settings = OAuthSettings("known", SECRET, ("read",), world.issuer.origin, "client_credentials")
    auth = await upstream_auth(store, home, identity(world.url), world.url, settings)
    async with guarded_client(world.url) as client, asyncio.timeout(20):
        async with client.stream("GET", f"{world.resource.origin}/held", auth=auth()) as held:
            world.access.clear()
            assert (held.status_code, (await client.post(world.url, json=PING, auth=auth())).status_code) == (200, 200)
        world.release.set()
    assert world.grants == ["client_credentials"] * 2


async def test_a_login_belongs_to_one_name_and_url(world, start, store):
    sign_in(world, *KNOWN_CLIENT, "--client-credentials", "--scope", "read")
    assert await (await start())() == 200
    elsewhere = f"{world.resource.origin}/other"
    copy = "INSERT INTO oauth_secrets SELECT server, ?, entry, sealed, expires FROM oauth_secrets"
    await store.write(lambda tx: tx.execute(copy, (identity(elsewhere).target,)))
    with pytest.raises(GatepostError, match="needs a login"):
        await (await start(url=elsewhere))()
    assert "authorization" not in world.resource.requests[-1].headers
    assert "several URLs" in login(status=2)


async def test_a_server_does_not_choose_who_gets_the_secret(world, start):
    call = await start(OAuthSettings("known", SECRET, grant="client_credentials"))
    with pytest.raises(GatepostError, match="--issuer"):
        await call()
    assert not world.issuer.requests


async def test_a_missing_scope_is_named_and_a_failed_login_keeps_the_old_one(world, start):
    sign_in(world)
    call = await start()
    world.needs = "write $(x)"
    with pytest.raises(GatepostError, match="`gatepost login notes --scope=read --scope=write`"):
        await call()
    world.needs, world.callback = "read", {"iss": "https://other.test"}
    assert "iss is not" in login("--scope=read", "--scope=write", status=2)
    assert world.grants == ["authorization_code"]
    assert await call() == 200


def test_an_authorization_url_must_be_http(world):
    world.metadata = {"authorization_endpoint": "file:///notes.txt"}
    assert "http or https" in sign_in(world, status=2)


def test_a_token_endpoint_on_a_third_origin_is_guarded(world, site):
    third = site(lambda _: (200, {}, {}))
    world.metadata = {"token_endpoint": f"{third.origin}/token"}
    assert "Refused to contact" in sign_in(world, *KNOWN_CLIENT, "--client-credentials", status=2)
    assert not third.requests


async def test_settings_come_from_the_config(world, start, tmp_path):
    config = tmp_path / "gatepost.yaml"
    oauth = f"{{client_id: known, client_secret: '${{CLIENT_SECRET}}', issuer: '{world.issuer.origin}'}}"
    config.write_text(f"mcpServers:\n  notes:\n    url: {world.url}\n    oauth: {oauth}\n")
    login("--config", config)
    assert await (await start())() == 200


async def test_a_password_in_the_url_is_still_sent(world, start):
    assert await (await start(url=world.url.replace("//", "//me:word@")))() == 401
    assert world.resource.requests[-1].headers["authorization"] == "Basic bWU6d29yZA=="


def test_the_sdk_stays_unloaded_without_a_login():
    check = "import sys, gateway.oauth.bearer; sys.exit('mcp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_a_preregistered_client_stays_with_its_first_issuer(world, site):
    tenant = "/first"

    def answer(request):
        if request.path.startswith("/.well-known/oauth-protected-resource"):
            return 200, {}, {"resource": world.url, "authorization_servers": [both.origin + tenant]}
        if request.path == "/mcp":
            return 401, {"www-authenticate": 'Bearer scope="read"'}, {}
        world.metadata, world.callback = {"issuer": both.origin + tenant}, {"iss": both.origin + tenant}
        request.path = request.path.removesuffix(tenant)
        return authorize(request)

    authorize = world._authorization_server
    both = world.issuer = site(answer)
    world.url = f"{both.origin}/mcp"
    login("--url", world.url, "--client-id", "dynamic")
    login()
    tenant = "/second"
    assert "--issuer" in login(status=2)
    assert len(world.grants) == 2
    login("--issuer", both.origin + tenant)
