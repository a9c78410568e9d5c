"""Sends an SDK client (sdk_client.py) to servers, directly or through the wrapper."""

import json
import os
import sys
from pathlib import Path

from tests.support.network import isolated
from tests.support.terminal import GATEPOST
from tests.support.third_party import pypi_program, run

# name: (SDK environment, or None for the project's own; connection mode)
CLIENTS = {"1.x": ("sdk-1", "legacy"), "2.x-handshake": (None, "legacy"), "2.x-stateless": (None, "auto")}


def direct(server, steps=None, capabilities=("elicitation", "sampling", "roots"), answer=True):
    """`answer` goes to the gateway's dialog: the value of its boolean, or "decline" or "cancel"."""
    return {
        "command": server.command,
        "environment": server.environment | {"GATEPOST_HOME": os.environ["GATEPOST_HOME"]},
        "root": server.folder.as_uri(),
        "steps": [step.request for step in steps or server.steps],
        "capabilities": capabilities,
        "answer": answer,
    }


def wrapped(server, steps=None, options=(), **client):
    return direct(server, steps, **client) | {"command": [GATEPOST, "run", *options, "--", *server.command]}


def make(client, *visits):
    environment, mode = CLIENTS[client]
    python = pypi_program(environment) if environment else sys.executable
    command = isolated(python, Path(__file__).with_name("sdk_client.py"))
    return json.loads(run(*command, input=json.dumps([visit | {"mode": mode} for visit in visits])))
