#!/usr/bin/env python3
"""A server that reads, writes and connects as it is told, and says how that went."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

ACTIONS = {
    "read": lambda path: Path(path).read_text(),
    "write": lambda path: Path(path).write_text("changed"),
    "move": lambda path: os.rename(path, path + ".moved"),
    "connect": lambda port: socket.create_connection(("127.0.0.1", int(port)), 2).close(),
    "connect_abstract": lambda name: socket.socket(socket.AF_UNIX).connect("\0" + name),
    "python": lambda code: subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout,
    "variable": os.environ.get,
}


def finish(*_):
    time.sleep(0.1)
    Path(sys.argv[1], "finished").touch()
    sys.exit()


def answer(method, params):
    if method == "initialize":
        info = {"name": "prying", "version": "1"}
        return {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info}
    if method != "pry":
        return {"tools": []}
    try:
        return {"got": ACTIONS[params["action"]](params["on"])}
    except OSError as error:
        return {"failed": error.strerror}


def main():
    signal.signal(signal.SIGTERM, finish)
    for message in map(json.loads, sys.stdin):
        if "id" in message:
            reply = {"result": answer(message["method"], message.get("params"))}
            if message["method"] == "server/discover":
                reply = {"error": {"code": -32601, "message": "unknown"}}
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
    signal.pause()


if __name__ == "__main__":
    main()
