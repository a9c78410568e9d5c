"""An authorization server and a protected MCP endpoint, each on its own loopback port."""

import base64
import hashlib
import json
import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlencode, urlsplit

SECRET = "preregistered-client-secret"


class Site:
    """Serves `answer(request) -> (status, headers, body)`. A body is JSON, or a function that writes a stream."""

    def __init__(self, answer, tls=None):
        self.requests = requests = []

        class Handler(BaseHTTPRequestHandler):
            def handle_any(self):
                url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("content-length", 0)))
                request = SimpleNamespace(path=url.path, query=dict(parse_qsl(url.query)), headers=self.headers)
                request.body = body.decode()
                requests.append(request)
                status, headers, content = answer(request)
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                content(self.wfile) if callable(content) else self.wfile.write(json.dumps(content).encode())

            do_GET = do_POST = do_CONNECT = handle_any

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.origin = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class World:
    """Refresh tokens rotate, and each works once."""

    def __init__(self, site):
        self.issuer, self.resource = site(self._authorization_server), site(self._resource_server)
        self.url = f"{self.resource.origin}/mcp"
        self.access, self.issued, self.grants = {}, [], []
        self.lifetime, self.needs, self.callback, self.metadata = 3600, "read", {}, {}
        self.release = threading.Event()
        self._refresh, self._codes = {}, {}

    def _resource_server(self, request):
        if request.path.startswith("/.well-known/oauth-protected-resource"):
            return 200, {}, {"resource": self.url, "authorization_servers": [self.issuer.origin]}
        scope = self.access.get(request.headers.get("authorization", "").removeprefix("Bearer "))
        if scope is None:
            return 401, {"www-authenticate": 'Bearer scope="read"'}, {}
        if not set(self.needs.split()) <= set(scope.split()):
            return 403, {"www-authenticate": f'Bearer error="insufficient_scope", scope="{self.needs}"'}, {}
        if request.path == "/held":
            return 200, {"content-type": "text/event-stream"}, lambda _: self.release.wait(30)
        message = json.loads(request.body)
        return 200, {"content-type": "application/json"}, {"jsonrpc": "2.0", "id": message["id"], "result": {}}

    def _authorization_server(self, request):
        root, query = self.issuer.origin, request.query
        match request.path:
            case "/.well-known/oauth-authorization-server":
                names = ("authorization", "token", "registration", "revocation")
                endpoints = {f"{name}_endpoint": f"{root}/{name}" for name in names}
                pkce = {"code_challenge_methods_supported": ["S256"]}
                return 200, {}, {"issuer": root, **endpoints, **pkce, **self.metadata}
            case "/registration":
                return 201, {}, {**json.loads(request.body), "client_id": "dynamic"}
            case "/authorization":
                self._codes[code := secrets.token_hex()] = query
                answer = {"code": code, "state": query["state"], "iss": root, **self.callback}
                return 302, {"location": f"{query['redirect_uri']}?{urlencode(answer)}"}, {}
            case "/token":
                return self._token(dict(parse_qsl(request.body)), request.headers.get("authorization"))
            case "/revocation":
                self._refresh.clear()
                self.access.clear()
                return 200, {}, {}
        return 404, {}, {}

    def _token(self, form, authorization):
        grant = form["grant_type"]
        self.grants.append(grant)
        confidential = authorization == "Basic " + base64.b64encode(f"known:{SECRET}".encode()).decode()
        if not confidential and form.get("client_id") != "dynamic":
            return 401, {}, {"error": "invalid_client"}
        if grant == "authorization_code":
            asked = self._codes.pop(form["code"])
            proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
            scope = asked["scope"] if proof.decode().rstrip("=") == asked["code_challenge"] else None
        else:
            scope = self._refresh.pop(form["refresh_token"], None) if grant == "refresh_token" else form["scope"]
        if scope is None or form["resource"] != self.url:
            return 400, {}, {"error": "invalid_grant"}
        access, refresh = secrets.token_hex(), secrets.token_hex()
        self.access[access] = self._refresh[refresh] = scope
        self.issued += [access, refresh]
        return 200, {}, {"access_token": access, "refresh_token": refresh, "expires_in": self.lifetime}
