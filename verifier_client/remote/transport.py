"""One HTTP exchange with a server that may be hostile: bounded in time and memory."""

import re
import ssl
import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

import httpx

from shared.errors import InputError, MalformedReplyError
from shared.wire.hosts import is_loopback
from verifier_client.remote.proxies import proxy_for

TRANSIENT_ERRORS = {502, 503, 504}
_MAX_NOTICE_BYTES = 1 << 16  # Room for an error or a status, or for the fields around the shots.


@dataclass(frozen=True)
class Answer:
    status: int
    headers: httpx.Headers
    body: bytes


class Endpoint:
    """A prover's address, and the credentials that may go to it and nowhere else."""

    def __init__(
        self, url: str, *, token: str | None, allow_http: bool, ca_file: str | Path | None
    ) -> None:
        self.url = _parse_url(url)
        self._headers = {"Accept-Encoding": "identity"}
        self._is_local = is_loopback(self.url.host)
        if token:
            if not re.fullmatch(r"[!-~]+", token):
                raise InputError("the token must be printable ASCII, without spaces")
            if self.url.scheme == "http" and not (self._is_local or allow_http):
                raise InputError(
                    f"the token would reach {self.url.host} unencrypted: use https://, "
                    "or `allow_http=True` on a network that you trust"
                )
            self._headers["Authorization"] = f"Bearer {token}"
        try:
            self._tls = ssl.create_default_context(cafile=ca_file) if ca_file else None
        except OSError as error:
            raise InputError(f"{ca_file} is not a file of PEM certificates: {error}") from None

    def connect(self) -> httpx.Client:
        is_tls = self.url.scheme == "https"
        # Plain HTTP needs no trust store, and loading one takes longer than a small job.
        context = self._tls or (
            httpx.create_ssl_context() if is_tls else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        )
        # A proxy from the environment could read a token that TLS does not cover.
        proxy = proxy_for(self.url) if is_tls and not self._is_local else None
        try:
            return httpx.Client(headers=self._headers, verify=context, proxy=proxy, trust_env=False)
        except ImportError:
            raise InputError(
                "the environment names a SOCKS proxy: install httpx[socks], or add "
                f"{self.url.host} to NO_PROXY"
            ) from None

    def resolve(self, location: str) -> httpx.URL:
        """Turn a path into a URL under the prover's, or refuse one that leads elsewhere."""
        prefix = self.url.path.rstrip("/")
        try:
            url = self.url.join(prefix + location if location.startswith("/v1/") else location)
            if (url.scheme, url.netloc, url.userinfo) == (self.url.scheme, self.url.netloc, b""):
                return url
        except (httpx.InvalidURL, ValueError):
            pass
        raise MalformedReplyError("it points away from the prover")


def exchange(
    client: httpx.Client, request: httpx.Request, *, max_bytes: int, deadline: float
) -> Answer:
    """Send one request. Raises `TimeoutError` at the deadline, however the server stalls."""
    seconds = max(0.001, deadline - time.monotonic())
    request.extensions["timeout"] = httpx.Timeout(seconds, connect=min(seconds, 10)).as_dict()
    future: Future[Answer] = Future()

    def work() -> None:
        try:
            future.set_result(_read(client, request, max_bytes))
        except BaseException as error:
            future.set_exception(error)

    # httpx times each read alone, so a server that sends a byte at a time would never time out.
    threading.Thread(target=work, daemon=True).start()
    return future.result(seconds)


def _read(client: httpx.Client, request: httpx.Request, max_bytes: int) -> Answer:
    response = client.send(request, stream=True)
    try:
        if response.headers.get("Content-Encoding", "identity").lower() != "identity":
            raise MalformedReplyError("it is compressed, which was not asked for")
        limit = _MAX_NOTICE_BYTES + (max_bytes if response.status_code == 200 else 0)
        body = bytearray()
        for chunk in response.iter_raw():
            body += chunk
            if len(body) > limit:
                raise MalformedReplyError(f"it is longer than the {limit:,} bytes that could fit")
        return Answer(response.status_code, response.headers, bytes(body))
    except MalformedReplyError:
        if response.status_code not in TRANSIENT_ERRORS:
            raise
        return Answer(response.status_code, response.headers, b"")  # A gateway's page, not a reply.
    finally:
        response.close()


def _parse_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or not 0 <= (url.port or 0) < 1 << 16:
        raise InputError("the prover's address must be a URL such as http://127.0.0.1:8000")
    if url.userinfo:
        raise InputError("put the token in QVERIFY_TOKEN, not in the prover's URL")
    return url
