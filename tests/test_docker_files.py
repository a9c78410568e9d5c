"""The container files agree with each other and with the product, and nginx routes as the manual says."""

import json
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import httpx2
import pytest
import yaml

from benchmarks.soak import balancing
from gateway.cli.serve import serve
from gateway.serve.config import load_config
from tests.real.processes import call_isolated, free_port
from tests.support.loopback import http_server
from tests.support.third_party import NPM, ROOT, system_program

pytestmark = pytest.mark.sqlite_only

DOCKER = ROOT / "docker"
COMPOSE = yaml.safe_load((DOCKER / "compose.yaml").read_text("utf-8"))
SERVICES = COMPOSE["services"]


def test_the_config_and_the_balancer_name_what_compose_runs():
    config = load_config(DOCKER / "config" / "gateway.yaml")
    assert {urlsplit(server.url).hostname for server in config.servers.values()} <= SERVICES.keys()
    assert SERVICES["nginx"]["ports"] == [f"127.0.0.1:{urlsplit(config.public_url).port}:8080"]
    for name in ("gateway-a", "gateway-b"):
        address = SERVICES[name]["networks"]["front"]["ipv4_address"]
        assert f"server {address}:{config.port} " in (DOCKER / "nginx.conf").read_text("utf-8")
    assert NPM["servers"][0] in (DOCKER / "everything.Dockerfile").read_text("utf-8")


def test_serve_takes_the_images_options():
    command = json.loads((DOCKER / "Dockerfile").read_text("utf-8").rpartition("\nCMD ")[2])
    options = {option for parameter in serve.params for option in parameter.opts}
    assert command[0] == "serve"
    assert set(command[1::2]) <= options


def test_only_the_gateways_reach_the_community_server():
    networks = set(SERVICES["everything"]["networks"])
    assert all(COMPOSE["networks"][name]["internal"] for name in networks)
    neighbours = {name for name, service in SERVICES.items() if networks & set(service["networks"])}
    assert neighbours == {"everything", "gateway-a", "gateway-b"}
    assert all(service["read_only"] and service["cap_drop"] == ["ALL"] for service in SERVICES.values())


class Replica(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.server.seen.append(self.path)
        if self.path == "/die":
            self.close_connection = True
            return
        self.send_response(200)
        self.send_header("Replica", self.server.server_port)
        self.send_header("Session-Seen", self.headers.get("Mcp-Session-Id", "none"))
        if "Mcp-Session-Id" not in self.headers and "Mcp-Method" not in self.headers:
            self.send_header("Mcp-Session-Id", "opened")
        self.send_header("Content-Length", "0")
        self.end_headers()


def route(folder, second_is_up):
    seen, port, ports = [], free_port(), [free_port(), free_port()]
    with ExitStack() as stack:
        for replica_port in ports[: 1 + second_is_up]:
            replica = stack.enter_context(http_server(Replica, replica_port))
            replica.seen = seen
        stack.enter_context(balancing(Path(folder), port, ports))
        client = stack.enter_context(httpx2.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False))

        def answers(path, token, headers):
            """The distinct answers to 40 requests. A `{}` in the token makes it new each time."""
            tokens = ({"Authorization": f"Bearer {token.format(number)}"} for number in range(40))
            responses = (client.post(path, headers=headers | one).raise_for_status() for one in tokens)
            return sorted({(one.headers["replica"], one.headers["session-seen"]) for one in responses})

        opened, stateless = client.post("/mcp").headers, {"Mcp-Method": "tools/call"}
        return {
            "opened_on": opened["replica"],
            "session": answers("/mcp", "ey{}", {"Mcp-Session-Id": opened["mcp-session-id"]}),
            "one_token": answers("/servers/files/mcp", "gatepost_1", stateless),
            "many_tokens": answers("/servers/files/mcp", "gatepost_{}", stateless),
            "refreshed_jwt": answers("/servers/files/mcp", "ey{}", stateless),
            "stateless": answers("/servers/stateless/mcp", "gatepost_1", stateless),
            "lost": [client.post("/die").status_code, seen.count("/die")],
        }


def routed(folder, second_is_up):
    system_program("nginx")
    return SimpleNamespace(**call_isolated(route, folder, second_is_up))


def test_nginx_keeps_affinity_and_never_repeats_a_post(tmp_path):
    seen = routed(tmp_path, second_is_up=True)
    assert seen.session == [[seen.opened_on, "opened"]]
    assert len(seen.one_token) == len(seen.refreshed_jwt) == 1
    assert len(seen.many_tokens) == len(seen.stateless) == 2
    assert seen.lost == [502, 1]


def test_nginx_passes_over_a_replica_that_is_down(tmp_path):
    seen = routed(tmp_path, second_is_up=False)
    assert seen.many_tokens == [[seen.opened_on, "none"]]
