"""The stand-in's HTTP layer, and the ways in which a test can stall or break a request."""

import json
import threading
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit

from tests.ibm_stand_in.account import API_KEY, CRN


class Fault(Exception):
    """Carries an HTTP status to answer with, or "drop" to close the connection."""


class NoContent(Exception):
    pass


class Hold:
    def __init__(self):
        self.reached = threading.Event()
        self.released = threading.Event()
        self.dropped = False

    def wait_until_reached(self, timeout=90):
        assert self.reached.wait(timeout), "no request reached the hold point"

    def release(self, *, drop=False):
        """Let the held requests go on or, with `drop`, cut them off where they stand."""
        self.dropped = drop
        self.released.set()


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = (self.command, url.path, parse_qs(url.query), self.headers, body)
        try:
            status, reply = 200, self.server.stand_in.answer(*request)
        except NoContent:
            status, reply = 204, None
        except Fault as fault:
            # Quoting the account shows whether the prover hides it in IBM's words.
            error = {"code": 1234, "message": f"Not for {API_KEY} {CRN}", "more_info": "the guide"}
            status, reply = fault.args[0], {"errors": [error], "trace": "0"}
        if status == "drop":
            return
        content = b"" if reply is None else json.dumps(reply).encode()
        try:
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            if status == 429 and (seconds := self.server.stand_in.retry_after):
                self.send_header("Retry-After", str(seconds))
            self.end_headers()
            self.wfile.write(content)
        except ConnectionError:
            pass  # The prover was killed, or gave up waiting.

    do_GET = do_POST = respond

    def log_message(self, *_):
        pass
