import base64
import hmac
import json
import queue
from http.server import BaseHTTPRequestHandler

import pytest

from gateway.errors import GatepostError
from gateway.policy import load_policy
from tests.support.loopback import http_server
from tests.support.served import HttpClient, Served
from tests.support.wire import PATIENCE, POISONED, READ, decision_of, tool

KEY = b"a key for the tests only"
POLICY = "approvals: {wait: 0s}\nnotify:\n  webhooks:\n    - url: ${GATEPOST_HOOK}\n      secret: ${GATEPOST_KEY}\n"


@pytest.fixture
def receiver(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            self.send_response(http.status)
            self.send_header("location", "/elsewhere")
            self.end_headers()
            http.got.put((self.path, self.headers, body))

        def log_message(self, *_):
            pass

    with http_server(Handler) as http:
        http.status, http.got = 200, queue.Queue()
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("GATEPOST_HOOK", f"http://127.0.0.1:{http.server_port}/private-path")
        monkeypatch.setenv("GATEPOST_KEY", "whsec_" + base64.b64encode(KEY).decode())
        yield http


def verified(receiver):
    path, headers, body = receiver.got.get(timeout=PATIENCE)
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    assert headers["webhook-signature"] == "v1," + base64.b64encode(hmac.digest(KEY, signed, "sha256")).decode()
    assert path == "/private-path"
    return headers["webhook-id"], json.loads(body)


def test_served_call_is_signed_linked_and_escaped(server, receiver, tmp_path):
    name = "delete <!channel> @here &"
    server.change(tools=[tool(name, "Delete a note.")])
    (policy := tmp_path / "policy.yaml").write_text(POLICY)
    with Served("--policy", policy, "--name", "notes", "--", *server.command) as served:
        client = HttpClient(f"{served.url}/servers/notes/mcp", served.token)
        assert decision_of(client.call(name, {"name": "private-thesis"}))
        _, body = verified(receiver)
    assert body["link"] == f"{served.url}/console/inbox/{body['request']}"
    assert (body["event"], body["tool"]) == ("call.waiting", name)
    assert "delete &lt;!channel&gt; \uff20here &amp;" in body["text"]
    assert "private-thesis" not in str(body)


def test_message_survives_a_restart_and_follows_no_redirect(server, wrap, receiver, home, capfd):
    server.change(tools=[READ, POISONED])
    receiver.status = 307
    client = wrap(server, policy=POLICY)
    client.tools()
    attempt = verified(receiver)
    client.close()
    receiver.status = 200
    wrap(server, policy=POLICY)
    assert verified(receiver) == attempt
    assert attempt[1]["withheld"] == {"tool": 1}
    assert "private-path" not in capfd.readouterr().err
    assert not any(b"private-path" in file.read_bytes() for file in home.glob("gatepost.db*"))


def test_unset_variable_is_named_and_stops_no_call(server, wrap, capfd):
    client = wrap(server, policy=POLICY)
    assert not client.call("read_note")["result"].get("isError")
    client.close()
    assert "GATEPOST_HOOK is not set" in capfd.readouterr().err


@pytest.mark.parametrize(
    "entry", ["https://h/hush", "{url: hush, secret: s}", "{url: 'http://h:hush', secret: s}", "{secret:hush}"]
)
def test_policy_errors_quote_no_value(tmp_path, entry):
    (file := tmp_path / "p.yaml").write_text(f"notify:\n  webhooks:\n    - {entry}\n")
    with pytest.raises(GatepostError, match=r"p\.yaml:3") as caught:
        load_policy(str(file))
    assert "hush" not in str(caught.value).removeprefix(str(file))


def test_policy_digest_ignores_webhooks(tmp_path):
    (file := tmp_path / "p.yaml").write_text("notify: {webhooks: [{url: 'https://h/a', secret: b}]}")
    assert load_policy(str(file)).digest == load_policy("default").digest
