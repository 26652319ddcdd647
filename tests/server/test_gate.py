"""The gate alone, in this process."""

import asyncio
import logging
import time
from functools import partial
from types import SimpleNamespace

import pytest

from prover_server.api.gate import Gatekeeper, RequestLogger
from tests.server.calls import ALICE, BOB


async def application(scope, _, send):
    await send({"type": "http.response.start", "status": 200, "headers": [(b"a", b"b")]})
    await send({"type": "http.response.body"})


def call(app, path="/v1/jobs", **headers):
    """Return the status, the owner and the headers of the answer."""
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    pairs = [
        (k.encode(), v.encode("latin-1")) for k, v in ({"host": "localhost:80"} | named).items()
    ]
    scope, sent = {"type": "http", "method": "GET", "path": path, "headers": pairs}, []

    async def send(message):
        sent.append(message)

    asyncio.run(app(scope, None, send))
    return sent[0]["status"], scope.get("user"), dict(sent[0]["headers"])


def status(tokens, **options):
    return call(Gatekeeper(application, tokens), **options)[0]


@pytest.mark.parametrize("tokens", [[], [ALICE]])
@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"sec_fetch_site": "same-site"}, 403),  # Another port of this host is the same site.
        ({"sec_fetch_site": "cross-site"}, 403),
        ({"sec_fetch_site": "same-origin"}, 200),
        ({"sec_fetch_site": "none"}, 200),
        ({"origin": "http://localhost:81"}, 403),
        ({"origin": "null"}, 403),
        ({"origin": "http://localhost:80", "host": "LocalHost:80"}, 200),
        ({"origin": "https://localhost:80"}, 200),
    ],
)
def test_a_page_from_another_origin_is_refused(tokens, headers, expected):
    assert status(tokens, authorization=f"Bearer {ALICE}", **headers) == expected


@pytest.mark.parametrize(
    "headers",
    [{name: "x"} for name in ("forwarded", "x_forwarded_for", "x_forwarded_host", "x_real_ip")]
    + [{"host": host} for host in ("", "rebound.example", "localhost.example:80")],
)
def test_another_name_or_a_proxy_needs_a_token(headers):
    assert status([], **headers) == 403
    assert status([ALICE], authorization=f"Bearer {ALICE}", **headers) == 200


@pytest.mark.parametrize("host", ["127.0.0.1", "[::1]", "[::1]:8000", "localhost:"])
def test_loopback_needs_no_token(host):
    assert call(Gatekeeper(application, []), host=host)[:2] == (200, "anyone")


@pytest.mark.parametrize(
    "header",
    ["", ALICE, f"Basic {ALICE}", f"Token {ALICE}", "Bearer ", "Bearer é", f"Bearer {ALICE}x"],
)
def test_a_stranger_reaches_only_the_public_routes(header):
    code, owner, headers = call(Gatekeeper(application, [ALICE]), authorization=header)
    assert (code, owner, headers[b"www-authenticate"]) == (401, None, b"Bearer")
    paths = ["/healthz", "/readyz", "/openapi.json", "/metrics", "/healthz/x"]
    assert [status([ALICE], path=path, authorization=header) for path in paths] == [
        200,
        200,
        200,
        401,
        401,
    ]


def test_each_token_is_its_own_owner_by_a_hash_that_stored_jobs_rely_on():
    gate = Gatekeeper(application, [ALICE, BOB])
    alice, bob = (call(gate, authorization=f"bEARER  {token} ")[1] for token in (ALICE, BOB))
    assert alice.startswith("d8504e969aebc919")
    assert bob not in (None, alice)


def test_no_answer_may_be_cached_and_each_is_logged_without_its_path(caplog):
    async def broken(*_):
        raise KeyError

    async def routed(path, app, scope, *channels):
        scope["route"] = SimpleNamespace(path=path)
        await app(scope, *channels)

    began = time.perf_counter()
    caplog.set_level(logging.INFO)
    gate = RequestLogger(Gatekeeper(application, [ALICE]))
    headers = call(gate, path="/secret", authorization=f"Bearer {ALICE}")[2]
    assert headers == {b"a": b"b", b"cache-control": b"no-store"}
    with pytest.raises(KeyError):
        call(RequestLogger(broken))
    for probe in ("/readyz", "/healthz"):  # These are logged only when they fail.
        call(RequestLogger(partial(routed, probe, application)))
    with pytest.raises(KeyError):
        call(RequestLogger(partial(routed, "/readyz", broken)))
    assert all(
        0 <= record.fields["seconds"] <= time.perf_counter() - began + 1
        for record in caplog.records
    )
    logged = [(r.fields["route"], r.fields["status"], r.fields["owner"]) for r in caplog.records]
    assert logged == [("none", 200, "d8504e96"), ("none", 500, ""), ("/readyz", 500, "")]
