"""The gateway behind nginx, whose response buffering stays on as it is by default."""

import asyncio
from contextlib import ExitStack
from pathlib import Path

import httpx2

from tests.real.processes import call_isolated, free_port, listening
from tests.real.routes import assert_whole_visit, start_gateway, start_upstream, visit
from tests.support.third_party import system_program

CLIENTS = ["http-legacy", "http-modern", "sse-legacy"]
PUBLIC_HOST = "gateway.example"
CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    server {{
        listen 127.0.0.1:{port};
        location / {{
            proxy_pass http://127.0.0.1:{gateway_port};
            proxy_http_version 1.1;
            proxy_set_header Host {host};
        }}
    }}
}}
"""


def start_behind_nginx(stack, folder, **settings):
    """Gives the endpoint and a token. nginx sends the public name as Host, so that no name needs resolving."""
    upstreams = {"notes": start_upstream(stack, "stdio-legacy", folder)}
    gateway_port, token = start_gateway(stack, folder, upstreams, **settings)
    port, config = free_port(), folder / "nginx.conf"
    config.write_text(CONFIG.format(port=port, gateway_port=gateway_port, host=PUBLIC_HOST), encoding="utf-8")
    stack.enter_context(listening(["nginx", "-p", folder, "-c", config, "-e", "stderr"], port, folder))
    return f"http://127.0.0.1:{port}/servers/notes", token


def visit_through_nginx(folder):
    folder = Path(folder)
    with ExitStack() as stack:
        endpoint, token = start_behind_nginx(stack, folder, public_url=f"http://{PUBLIC_HOST}")
        return [asyncio.run(visit(kind, folder, f"{kind}.txt", endpoint=endpoint, token=token)) for kind in CLIENTS]


def ping_without_public_url(folder):
    with ExitStack() as stack:
        endpoint, token = start_behind_nginx(stack, Path(folder))
        ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
        response = httpx2.post(f"{endpoint}/mcp", json=ping, headers={"Authorization": f"Bearer {token}"})
        return response.status_code, response.text


def test_calls_and_streams_pass(tmp_path):
    """A question arrives on a stream that stays open until it is answered, so a buffered stream would hang."""
    system_program("nginx")
    for kind, seen in zip(CLIENTS, call_isolated(visit_through_nginx, tmp_path), strict=True):
        assert_whole_visit(seen, kind, tmp_path, f"{kind}.txt")


def test_without_public_url_the_refusal_names_the_setting(tmp_path):
    system_program("nginx")
    status, text = call_isolated(ping_without_public_url, tmp_path)
    assert status == 403
    assert "public_url" in text
