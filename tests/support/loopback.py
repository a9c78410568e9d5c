"""A test's own HTTP handler, served from a thread."""

import threading
from contextlib import contextmanager
from http.server import ThreadingHTTPServer


@contextmanager
def http_server(handler, port=0):
    with ThreadingHTTPServer(("127.0.0.1", port), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
