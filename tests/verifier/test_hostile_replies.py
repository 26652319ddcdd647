import base64
import gzip
import itertools
import json
import time
import tracemalloc

import pytest

from tests.scripted_server import scripted_server

ESCAPES = "\x1b[2J\x1b]0;owned\x07\r\nACCEPTED\u202e\x9b<script>alert(1)</script>"
PENDING = {"Location": "/v1/jobs/1/result"}


def drip(chunk):
    for _ in range(400):
        time.sleep(0.05)
        yield chunk


def drip_headers(request):
    request.wfile.write(b"HTTP/1.1 200 OK\r\n")
    for chunk in drip(b"X: y\r\n"):
        request.wfile.write(chunk)


MALFORMED = {
    "width": lambda r, good: r.answer(200, good | {"num_bits": 66}),
    "count": lambda r, good: r.answer(200, good | {"shots": 511}),
    "short data": lambda r, good: r.answer(200, good | {"data": good["data"][:-12]}),
    "base64": lambda r, good: r.answer(200, good | {"data": "é" + good["data"][1:]}),
    "padding": lambda r, good: r.answer(200, good | {"data": "/" + good["data"][1:]}),
    "types": lambda r, good: r.answer(200, good | {"shots": "512", ESCAPES: 1}),
    "infinity": lambda r, good: r.answer(200, good | {"usage_seconds": float("inf")}),
    "no y": lambda r, good: r.answer(200, good | {"data": base64.b64encode(bytes(4608)).decode()}),
    "not JSON": lambda r, good: r.answer(200, ESCAPES.encode() + b"\xff"),
    "not an object": lambda r, good: r.answer(200, b"[]"),
    "nesting": lambda r, good: r.answer(200, b'{"a":' + b"[" * 30000 + b"]" * 30000 + b"}"),
    "endless": lambda r, good: r.answer(200, itertools.repeat(b" " * 65536, 20000)),
    "endless error": lambda r, good: r.answer(422, itertools.repeat(b" " * 65536, 20000)),
    "compressed": lambda r, good: r.answer(
        200, gzip.compress(json.dumps(good).encode()), {"Content-Encoding": "gzip"}
    ),
    "redirect": lambda r, good: r.answer(307, headers={"Location": "/elsewhere"}),
    "no content": lambda r, good: r.answer(204),
    "202 to nowhere": lambda r, good: r.answer(202),
    "202 to no URL": lambda r, good: r.answer(202, headers={"Location": "http://[::1"}),
}
STALLED = {
    "silence": lambda r: time.sleep(5),
    "dripping body": lambda r: r.answer(200, drip(b" ")),
    "dripping headers": drip_headers,
    "endless 202s": lambda r: r.answer(202, headers=PENDING),
    "endless 429s": lambda r: r.answer(429, headers={"Retry-After": "9" * 40}),
    "endless 503s": lambda r: r.answer(503, {"detail": ESCAPES}),
    "hangs up": lambda r: None,
}


def is_plain(text):
    return all(line.isprintable() for line in text.split("\n"))


@pytest.mark.parametrize("fault", MALFORMED)
def test_a_malformed_reply_is_a_rejection(fault, ask, job):
    with scripted_server(lambda request: MALFORMED[fault](request, job.reply)) as server:
        run = ask(server.url)
    assert (run.status, run.json["verdict"], run.json["parity"]) == (1, "rejected", None)
    assert len(server.requests) == 1
    assert is_plain(run.json["reason"])


def test_memory_is_bounded_by_what_was_asked_for(ask, job):
    with scripted_server(lambda request: MALFORMED["endless"](request, job.reply)) as server:
        ask(server.url)  # Imports are not the reply's doing.
        tracemalloc.start()
        ask(server.url)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert peak < 10e6


@pytest.mark.parametrize("fault", STALLED)
def test_a_stalled_prover_ends_at_the_time_out(fault, ask):
    with scripted_server(STALLED[fault]) as server:
        run = ask(server.url, "--timeout", 0.5)
    assert (run.status, run.json["verdict"]) == (3, None)
    assert "time-out of 0.5 s" in run.json["reason"]
    assert "--resume" in run.err
    assert len(server.requests) < 10
    assert is_plain(run.err)


@pytest.mark.parametrize(("status", "expected"), [(200, 0), (404, 2), (424, 3), (500, 3)])
def test_a_prover_s_text_stays_text(status, expected, qverify, job):
    body = job.reply | {"backend": ESCAPES, "detail": ESCAPES}
    with scripted_server(lambda request: request.answer(status, body)) as server:
        flags = ["--prover", server.url, "--oracle", "f", "--examples", job.examples]
        run = qverify("verify", *flags, "--shots", 512)
    assert run.status == expected
    assert r"\x1b[2J" in run.out + run.err
    assert is_plain(run.out + run.err)
    assert "\nACCEPTED" not in run.out + run.err


@pytest.mark.parametrize("status", [202, 302, 307])
def test_the_token_never_goes_to_another_origin(status, ask, monkeypatch):
    monkeypatch.setenv("QVERIFY_TOKEN", "secret")
    with (
        scripted_server(lambda request: request.answer(200)) as other,
        scripted_server(lambda r: r.answer(status, headers={"Location": other.url})) as server,
    ):
        assert ask(server.url).status == 1
    assert server.requests[0].headers["Authorization"] == "Bearer secret"
    assert not other.requests
