"""A loopback server that answers as a test tells it to."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self)
        with suppress(OSError):
            self.server.script(self)

    do_GET = do_POST

    def answer(self, status, body=b"", headers=None):
        """Send bytes, a dict as JSON, or an iterator's chunks as they come."""
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        body = json.dumps(body).encode() if isinstance(body, dict) else body
        for chunk in [body] if isinstance(body, bytes) else body:
            self.wfile.write(chunk)

    def log_message(self, *_):
        pass


@contextmanager
def scripted_server(script, tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.script, server.requests = script, []
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        try:
            yield SimpleNamespace(url=url, requests=server.requests)
        finally:
            server.shutdown()
