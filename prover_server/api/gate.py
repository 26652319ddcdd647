"""Middleware that checks and logs every request, before its body is read."""

import hashlib
import hmac
import re
import time
from collections.abc import Sequence

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from prover_server import metrics
from prover_server.api.problems import problem
from prover_server.logs import log
from shared.wire.hosts import is_loopback

_PROBES = ("/healthz", "/readyz")
_PUBLIC = (*_PROBES, "/openapi.json")
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


class Gatekeeper:
    """Refuses cross-origin requests and bad tokens. Puts the token's hash in `scope["user"]`."""

    def __init__(self, app: ASGIApp, tokens: Sequence[str]) -> None:
        self._app = app
        self._owners = [_owner(token.encode()) for token in tokens]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        scope["user"] = self._identify(headers)
        await (self._refusal(scope, headers) or self._app)(scope, receive, send)

    def _identify(self, headers: Headers) -> str | None:
        if not self._owners:
            return "anyone"
        scheme, _, token = headers.get("authorization", "").partition(" ")
        # Compare hashes, and all of them, so that the timing reveals nothing about a token.
        claimed = _owner(token.strip().encode("latin-1"))
        matches = [hmac.compare_digest(claimed, owner) for owner in self._owners]
        return claimed if any(matches) and scheme.lower() == "bearer" else None

    def _refusal(self, scope: Scope, headers: Headers) -> Response | None:
        host = headers.get("host", "").lower()
        # Either scheme will do: behind a TLS proxy, an https origin arrives over http.
        own_origins = (None, f"http://{host}", f"https://{host}")
        cross_site = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if cross_site or headers.get("origin") not in own_origins:
            return problem(403, "requests that a web page makes from another origin are refused")
        # With no token, a web page could reach a loopback server by DNS rebinding, so check the
        # host name. With tokens there is no need, since the page has none.
        if not self._owners and (
            not is_loopback(re.sub(r":\d*$", "", host).strip("[]"))
            or any(name in headers for name in _PROXY_HEADERS)
        ):
            return problem(
                403, "without QPROVER_TOKEN, only direct requests to loopback are served"
            )
        if scope["user"] is None and scope["path"] not in _PUBLIC:
            return problem(
                401, "the bearer token is missing or wrong", {"WWW-Authenticate": "Bearer"}
            )
        return None


class RequestLogger:
    """Logs and counts requests by route template, since a real path or query may hold a secret."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()
        status = 500

        async def note_status(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"cache-control", b"no-store")]
            await send(message)

        try:
            await self._app(scope, receive, note_status)
        finally:
            seconds = time.perf_counter() - started
            route = getattr(scope.get("route"), "path", "none")
            metrics.REQUESTS.labels(route, status).inc()
            metrics.REQUEST_SECONDS.labels(route).observe(seconds)
            if route not in _PROBES or status != 200:
                log(
                    "request",
                    method=scope["method"][:16],
                    route=route,
                    status=status,
                    seconds=round(seconds, 4),
                    owner=(scope.get("user") or "")[:8],
                )


def _owner(token: bytes) -> str:
    return hashlib.sha256(b"qprover owner " + token).hexdigest()
