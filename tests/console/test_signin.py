import asyncio
import os
import re
import subprocess
from contextlib import ExitStack
from html import unescape
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import httpx2
import pytest
from msgspec.structs import replace
from starlette.responses import JSONResponse
from starlette.routing import Route, Router

from gateway.audit import AuditLog
from gateway.auth import Door, DoorSettings, OidcSettings, Principal
from gateway.auth.tokens import create_token, revoke_token
from gateway.console.signin import is_console_page, signin_routes
from gateway.serve import local
from tests.auth.conftest import listening
from tests.console.issuer import CodeIssuer
from tests.support.loopback import http_server
from tests.support.served import HttpClient, Served, new_token
from tests.support.terminal import GATEPOST, at_terminal, gatepost

OWNER = Principal("me", frozenset(["admin"]), frozenset(), "os:me", {"os_user": "me"})


def browser(url, kind=httpx2.AsyncClient):
    origin = "http://" + urlsplit(url).netloc
    return kind(base_url=url, headers={"origin": origin, "accept": "text/html"}, trust_env=False, verify=False)


def pages_of(signed_in):
    return re.match(r"(.*/console/[0-9a-f]{32})?", signed_in.headers.get("location", ""))[0]


@pytest.fixture
async def web(store, home):
    async def echo(request):
        return JSONResponse({"name": request.scope["principal"].name, "csrf": request.scope.get("csrf")})

    async def sign_in(role="approver", **form):
        token = await create_token(store, audit, role, role)
        answer = await http.post("/console/signin", data={"token": f" {token}\r\n", **form})
        http.pages = pages_of(answer)
        return answer

    audit = AuditLog(store, home)
    app = Router([*signin_routes(audit), Route("/{rest:path}", echo, methods=["GET", "POST"])])

    def make_door(port):
        return Door(app, store, DoorSettings(), host="127.0.0.1", port=port, tls=False, max_body=500_000)

    async with listening(make_door) as (door, port), browser(f"http://127.0.0.1:{port}") as http:
        http.door, http.sign_in, http.audit = door, sign_in, audit
        yield http


async def test_token_leads_back_to_the_page_and_ends_with_revocation(web, store):
    asked = await web.get("/console/log?tool=x")
    assert asked.status_code == 401
    assert 'value="/console/log?tool=x"' in asked.text
    assert "frame-ancestors 'none'" in asked.headers["content-security-policy"]
    answer = await web.sign_in(next="/console/log?tool=x")
    assert answer.headers["location"] == web.pages + "/log?tool=x"
    name, value = answer.headers["set-cookie"].split(";")[0].split("=")
    assert name.endswith(str(web.base_url.port))
    assert "HttpOnly" in answer.headers["set-cookie"]
    assert value not in str(await store.read(lambda tx: tx.execute("SELECT * FROM console_sessions").fetchall()))
    assert (await web.get(web.pages + "/log")).status_code == 200
    for path in ("/console/log", f"/console/{'0' * 32}/log", web.pages + "0", "/api", "/mcp", "/consoles"):
        assert (await web.get(path, headers={"cookie": f"{name}={value}"})).status_code == 401
    assert (await web.get(web.pages + "/log", headers={"cookie": f"{name}={value}; {name}=wider"})).status_code == 200
    await revoke_token(store, web.audit, "approver", "test")
    ended = await web.get(web.pages + "/log")
    assert ended.status_code == 401
    assert 'value="/console/log"' in ended.text


async def test_forms_need_origin_and_csrf_and_signing_out_ends_the_session(web, store):
    cookie = (await web.sign_in()).headers["set-cookie"].split(";")[0]
    web.door.settings = DoorSettings(allowed_origins=frozenset(["http://app.example"]))
    form = {"csrf": (await web.get(web.pages)).json()["csrf"]}
    for wrong in ({}, {"csrf": "é"}):
        assert (await web.post(web.pages + "/x", data=wrong)).status_code == 403
    for path in (web.pages + "/x", "/console/signin"):
        assert (await web.post(path, data=form, headers={"origin": "http://app.example"})).status_code == 403
    assert (await web.post(web.pages + "/signout", data=form)).status_code == 303
    assert (await web.get(web.pages, headers={"cookie": cookie})).status_code == 401
    rows = await store.read(lambda tx: tx.execute("SELECT decision FROM events WHERE kind = 'session'").fetchall())
    assert sorted(rows) == [("signed_in",), ("signed_out",)]


async def test_client_is_refused_and_sessions_expire(web, store):
    assert (await web.sign_in("client")).status_code == 403
    assert not web.cookies
    await web.sign_in("auditor")
    assert (await web.get(web.pages)).status_code == 200
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gateway.auth.sessions.SESSION_SECONDS", -1)
        await web.sign_in("admin")
    assert (await web.get(web.pages)).status_code == 401


async def test_behind_a_proxy(web):
    web.door.settings = DoorSettings(public_url="https://mcp.example/gate")
    answer = await web.sign_in(next="//elsewhere.example")
    assert answer.headers["location"] == web.pages
    assert web.pages.startswith("/gate/console/")
    assert re.match(f"gatepost_session_443=.*Path={web.pages};.*Secure", answer.headers["set-cookie"])


@pytest.mark.parametrize("target", ["", "//x", "http://x", "/consoles", "/console/%2e%2e/x", "/console/\r\nx"])
def test_only_console_pages_are_targets(target):
    assert not is_console_page(target)


async def test_oidc(web, monkeypatch):
    async def attempt(state=None, **changes):
        address = (await web.get("/console/signin/oidc?next=/console/log")).headers["location"]
        issuer.asked, issuer.changes = dict(parse_qsl(urlsplit(address).query)), changes
        return await web.get(
            issuer.asked["redirect_uri"], params={"code": "c", "state": state or issuer.asked["state"]}
        )

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    async with listening(lambda port: CodeIssuer()) as (issuer, port):
        issuer.url, roles = f"http://127.0.0.1:{port}", {"approver": frozenset(["sre"])}
        oidc = OidcSettings(issuer=issuer.url, audience=("api",), roles=roles, client_id="web", client_secret="s3")
        web.door.settings = DoorSettings(oidc=oidc)
        for wrong in ({"state": "other"}, {"nonce": "other"}, {"aud": "api"}):
            assert (await attempt(**wrong)).status_code == 401
        assert (await attempt(groups=["staff"])).status_code == 403
        answer = await attempt()
        assert answer.headers["location"] == (log := pages_of(answer) + "/log")
        assert (await web.get(log)).json()["name"] == "u1"
        web.door.settings = DoorSettings(oidc=replace(oidc, roles={"approver": frozenset(["others"])}))
        assert (await web.get(log)).status_code == 401


def test_replicas_share_sessions_and_show_health():
    flags = ["--public-url", "http://mcp.example", "--name", "gone", "--", "no-such-program"]
    with Served(*flags) as one, Served(*flags) as two, browser(one.url, httpx2.Client) as http:
        answer = http.post("/console/signin", data={"token": new_token("root", "--role", "admin")})
        HttpClient(two.url + "/servers/gone/mcp", two.token).http.close()
        cookie = {"cookie": answer.headers["set-cookie"].split(";")[0], "origin": two.url}
        for page in ("/servers", "/servers/"):
            assert "Last failure" in http.get(two.url + pages_of(answer) + page, headers=cookie).text


def test_link_is_printed_only_to_a_terminal_and_works_once():
    assert "code=" not in gatepost("console", "--no-browser", status=2).stdout
    with at_terminal("console", "--no-browser") as child:
        child.expect(r"(http://[\d.:]+)(\S+code=([\w-]+)\S+)\s")
        url, path, code = child.match.groups()
        with browser(url, httpx2.Client) as http:
            assert "to get a link" in http.get("/", follow_redirects=True).text
            assert "set-cookie" not in http.get(path).headers
            assert http.post("/console/signin", data={"code": code}, follow_redirects=True).status_code == 200
            assert http.post("/console/signin", data={"code": code}).status_code == 401


def test_open_hides_the_code_and_reuses_the_console(tmp_path):
    script = tmp_path / "browser"
    script.write_text('#!/bin/sh\necho "opened $1"\n')
    script.chmod(0o700)
    environment = {**os.environ, "BROWSER": str(script), "HOME": str(tmp_path)}
    command = [GATEPOST, "console", "--open", "/console/inbox"]
    with ExitStack() as stack:
        first = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment))
        stack.callback(first.terminate)
        outputs = [first.stdout.readline() + first.stdout.readline(), gatepost(*command[1:], env=environment).stdout]
        assert "code=" not in str(outputs)
        files = [Path(output.split("file://")[1].strip()) for output in outputs]
        assert {file.stat().st_mode & 0o777 for file in files} == {0o600}
        links = [urlsplit(unescape(re.search('url=(.*)"', file.read_text())[1])) for file in files]
        assert links[0].port == links[1].port
        with browser(f"http://{links[1].netloc}", httpx2.Client) as http:
            answer = http.post(links[1].path, data=dict(parse_qsl(links[1].query)))
            assert answer.headers["location"] == pages_of(answer) + "/inbox"
    assert not any(file.exists() for file in files)


def test_a_stranger_on_the_port_is_not_taken_for_the_console(home):
    class Stranger(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + b"0" * 64)

    with http_server(Stranger) as stranger:
        (home / "console.address").write_text(f"{stranger.server_port} key\n")
        assert local.find_running(home, OWNER) is None


async def test_an_idle_console_ends(store, home, monkeypatch):
    async def started():
        assert await asyncio.to_thread(local.find_running, home, OWNER) == server.running

    monkeypatch.setattr(local, "IDLE_SECONDS", 0.05)
    server = local.LocalServer(store, AuditLog(store, home), home, OWNER, 0)
    await asyncio.wait_for(server.run(asyncio.Event(), started, until_idle=True), 20)
    assert local.find_running(home, OWNER) is None
