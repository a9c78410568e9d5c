"""Runs the official conformance suite against the fixture server, directly or through `gatepost serve`."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import yaml

from tests.real.processes import free_port, listening, serving
from tests.support.third_party import npm_folder, recent_node

HERE = Path(__file__).parent
FIXTURE = [sys.executable, HERE / "fixture_server.py"]


def package():
    return npm_folder("conformance") / "node_modules" / "@modelcontextprotocol" / "conformance"


def scored_scenarios(revision):
    return yaml.safe_load((package() / "requirements" / f"{revision}.yaml").read_text(encoding="utf-8"))["server"]


def run_suite(folder, route, revision):
    """Each scenario's checks. The route is "direct", or the transport from the gateway to the fixture."""
    folder = Path(folder)
    with ExitStack() as stack:
        target, token = ["--", *FIXTURE], "none"
        if route != "stdio":
            port = free_port()
            stack.enter_context(listening([*FIXTURE, port], port, folder))
            url = f"http://127.0.0.1:{port}/mcp"
            target = ["--url", url]
        if route != "direct":
            policy = folder / "policy.yaml"
            policy.write_text("extends: default\nrules:\n  - action: allow\n", encoding="utf-8")
            _, port, token = stack.enter_context(serving(folder, "--policy", policy, "--name", "fixture", *target))
            url = f"http://127.0.0.1:{port}/servers/fixture/mcp"
        suite = [recent_node(), "--import", (HERE / "add_token.mjs").as_uri(), package() / "dist" / "index.js"]
        options = ["--url", url, "--requirements", revision, "--timeout", "15000", "--output-dir", folder]
        subprocess.run([*suite, "server", *options], env=os.environ | {"BEARER_TOKEN": token}, stdout=sys.stderr)
    return {
        re.fullmatch(r"server-(.+)-\d{4}-\d\d-\d\dT.+", path.parent.name)[1]: json.loads(path.read_bytes())
        for path in folder.glob("*/checks.json")
    }
