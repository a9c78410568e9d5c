"""A small client on a real `gatepost run`."""

import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from gateway.errors import GatepostError
from gateway.protocol import messages
from gateway.protocol.codec import Object, dumps, loads
from gateway.protocol.revisions import LEGACY, Client

GATEPOST = (sys.executable, "-m", "gateway")


class DemoClient:
    def __init__(self, requests: IO[bytes], responses: IO[bytes], ask_person: Callable[[str], bool]) -> None:
        self._requests = requests
        self._responses = responses
        self._ask_person = ask_person

    def send(self, message: Object) -> None:
        self._requests.write(dumps(message) + b"\n")
        self._requests.flush()

    def request(self, method: str, params: Object) -> Object:
        self.send(messages.request(method, params))
        for message in map(loads, self._responses):
            if message.get("method") == "elicitation/create":
                content = {"approve": self._ask_person(message["params"]["message"])}
                self.send(messages.success(message["id"], {"action": "accept", "content": content}))
            elif "result" in message:
                return dict(message["result"])
            elif "error" in message:
                raise GatepostError(message["error"]["message"])
        raise GatepostError("The demo's gateway ended early; its reason is above.")

    def tool_names(self) -> str:
        return ", ".join(tool["name"] for tool in self.request("tools/list", {})["tools"])

    def call(self, tool: str, **arguments: str) -> str:
        return str(self.request("tools/call", {"name": tool, "arguments": arguments})["content"][0]["text"])


@contextmanager
def connect(
    notes: Path, version: str, environment: Mapping[str, str], ask_person: Callable[[str], bool]
) -> Iterator[DemoClient]:
    server = (sys.executable, str(Path(__file__).with_name("server.py")), str(notes), version)
    command = (*GATEPOST, "run", "--name", "notes", "--", *server)
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, cwd=notes
    ) as wrapper:
        assert wrapper.stdin and wrapper.stdout
        client = DemoClient(wrapper.stdin, wrapper.stdout, ask_person)
        client.request(
            "initialize", Client(LEGACY[0], {"elicitation": {}}, {"name": "demo", "version": "1"}).handshake()
        )
        client.send(messages.notification("notifications/initialized"))
        yield client
