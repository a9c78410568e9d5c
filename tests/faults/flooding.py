"""The scripted server, with a flood before its answer to a call whose arguments name one."""

import json
import os
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

PAD = "some words " * 5000


def line(**message):
    return json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"


FLOODS = {
    "notifications": (1, lambda _: line(method="notifications/message", params={"level": "info", "data": PAD})),
    "requests": (1, lambda number: line(id=f"{number}{PAD}", method="ping")),
    "stderr": (2, lambda _: PAD.encode() + b"\n"),
    "endless line": (1, lambda _: PAD.encode()),
}


def requests(source):
    for request in source:
        arguments = json.loads(request).get("params", {}).get("arguments", {})
        if "flood" in arguments:
            descriptor, piece = FLOODS[arguments["flood"]]
            for number in range((arguments["megabytes"] << 20) // len(PAD)):
                os.write(descriptor, piece(number))
            os.write(descriptor, b"\n")
        if b'"method"' in request:
            yield request


sys.stdin = SimpleNamespace(buffer=requests(sys.stdin.buffer))
runpy.run_path(str(Path(__file__).parents[1] / "support" / "scripted_server.py"))
