import json
import signal
import socket
import ssl
import subprocess
import sys
import time
from urllib.parse import parse_qsl, urlsplit

import httpx
import pytest
import trustme

from shared.errors import InputError, NoVerdictError
from tests.scripted_server import scripted_server
from verifier_client.remote.client import Prover
from verifier_client.remote.proxies import proxy_for
from verifier_client.remote.transport import Endpoint

PENDING = {"Location": "/v1/jobs/1/result"}


def keys(server):
    return [r.headers["Idempotency-Key"] for r in server.requests if r.command == "POST"]


def test_retries_keep_their_key_and_a_202_is_waited_on(ask, job):
    steps = iter(
        [
            lambda r: None,
            lambda r: r.answer(504, b" " * 100_000),
            lambda r: r.answer(429),
            lambda r: r.answer(202, headers=PENDING),
            lambda r: None,
            lambda r: r.answer(200, job.reply),
        ]
    )
    with scripted_server(lambda request: next(steps)(request)) as server:
        run = ask(server.url)
    assert run.status == 0
    assert "waiting" in run.err
    assert [request.command for request in server.requests] == ["POST"] * 4 + ["GET"] * 2
    assert len(set(keys(server))) == 1


def test_ctrl_c_prints_a_key_that_resumes_the_same_job(ask, job):
    ready = []

    def script(request):
        request.answer(200, job.reply) if ready else request.answer(202, headers=PENDING)

    with scripted_server(script) as server:
        command = [sys.executable, "-m", "verifier_client", "verify", "--prover", server.url]
        command += ["--oracle", "ip4", "--examples", job.examples]
        with subprocess.Popen(
            command,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        ) as process:
            assert "waiting" in process.stderr.readline()
            process.send_signal(signal.SIGINT)
            key = process.stderr.read().split("--resume ")[-1].strip()
        ready.append(True)
        assert process.returncode == 3
        assert ask(server.url, "--resume", key).status == 0
        assert ask(server.url).status == 0
    first, resumed, unrelated = keys(server)
    assert first == resumed != unrelated


def test_calling_again_resumes_an_unfinished_job_and_only_that(job):
    answers = iter([lambda r: time.sleep(2), *[lambda r: r.answer(200, job.reply)] * 3])
    with scripted_server(lambda request: next(answers)(request)) as server:
        prover = Prover(server.url, timeout=1)
        with pytest.raises(NoVerdictError):
            prover.sample("f", shots=512)
        for name in "gff":
            prover.sample(name, shots=512)
    first, other, resumed, fresh = keys(server)
    assert first == resumed
    assert len({first, other, fresh}) == 3


def test_repeating_a_series_pays_again_only_for_the_job_that_failed(job):
    statuses = iter([200, 424, 200, 200, 200])
    with scripted_server(lambda request: request.answer(next(statuses), job.reply)) as server:
        prover = Prover(server.url)

        def run_both():
            with prover.series():
                return [prover.sample(name, shots=512) for name in "fg"]

        with pytest.raises(NoVerdictError):
            run_both()
        run_both()
        prover.sample("f", shots=512)
    assert [key.split("-")[1] for key in keys(server)] == ["1", "2", "1", "3", "4"]


def test_a_prover_may_describe_itself_in_any_way(ask, job):
    reply = job.reply | {"job_id": 7, "noise": {"readout": 0.1}, "extra": [1]}
    with scripted_server(lambda request: request.answer(200, reply)) as server:
        assert ask(server.url).json["provenance"]["job_id"] == "7"


def test_an_unreachable_prover_gives_no_verdict(ask):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        run = ask(f"http://127.0.0.1:{closed.getsockname()[1]}")
    assert (run.status, run.json["verdict"]) == (3, None)
    assert "cannot reach" in run.json["reason"]
    assert "--resume" not in run.err


def test_tls_is_checked(ask, job, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with scripted_server(lambda request: request.answer(200, job.reply), context) as server:
        untrusted = ask(server.url)
        assert (untrusted.status, server.requests) == (3, [])
        assert "--ca-file" in untrusted.err
        assert ask(server.url, "--ca-file", tmp_path / "ca.pem").status == 0


def test_a_token_needs_tls_beyond_loopback():
    """Only the constructor runs, so nothing is contacted."""
    with pytest.raises(InputError, match="allow_http=True"):
        Prover("http://prover.invalid", token="secret")
    Prover("http://prover.invalid", token="secret", allow_http=True)


def test_a_proxy_in_the_environment_never_sees_plain_requests(ask, job, monkeypatch):
    with (
        scripted_server(lambda request: request.answer(502)) as proxy,
        scripted_server(lambda request: request.answer(200, job.reply)) as server,
    ):
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        assert ask(server.url).status == 0
    assert not proxy.requests


def test_the_examples_seed_is_never_sent(qverify, ask, job):
    with scripted_server(lambda request: request.answer(200, job.reply)) as server:
        qverify("verify", "--prover", server.url, "--target", job.definition, "--seed", 7)
        ask(server.url, "--seed", 7)
        ask(server.url, "--seed", 7, "--prover-seed", 8)
        assert ask(server.url, "--seed", 7, "--prover-seed", 7).status == 2
    assert [json.loads(r.body).get("seed") for r in server.requests] == [None, None, 8]


@pytest.mark.parametrize(
    ("statuses", "told"), [([404], False), ([504, 401], True), ([504, 302], True)]
)
def test_the_key_is_printed_whenever_a_job_may_exist(statuses, told, ask):
    answers = iter(statuses)
    with scripted_server(lambda request: request.answer(next(answers))) as server:
        assert ("--resume" in ask(server.url).json["reason"]) == told


def test_a_rejection_says_how_to_keep_its_shots(qverify, job):
    blank = job.reply | {"data": "A" * len(job.reply["data"])}
    names = iter(["abc", "abc; echo"])
    with scripted_server(lambda r: r.answer(200, blank | {"job_id": next(names)})) as server:
        flags = ["--prover", server.url, "--oracle", "f", "--examples", job.examples]
        assert "qverify jobs abc --prover" in qverify("verify", *flags).out
        assert "qverify jobs" not in qverify("verify", *flags).out


def test_the_reply_is_saved_first_and_earlier_shots_are_kept(ask, qverify, job, tmp_path):
    saved = tmp_path / "shots.json"
    replies = iter([job.reply | {"num_bits": 66}, job.reply])
    with scripted_server(lambda request: request.answer(200, next(replies))) as server:
        assert ask(server.url, "--save", tmp_path / "missing" / "shots.json").status == 2
        assert ask(server.url, "--save", job.examples).status == 2
        assert ask(server.url, "--save", saved).status == 1
        live = ask(server.url, "--save", saved)
    assert json.loads((tmp_path / "shots.1.json").read_text())["num_bits"] == 66
    again = qverify("verify", "--samples", saved, "--examples", job.examples, "--json")
    assert (again.status, again.json) == (0, live.json)


def test_more_jobs_than_a_page_are_all_listed_or_the_command_says_not(qverify):
    status = {"kind": "", "state": "done", "backend": "", "shots": 1, "created_at": ""}

    def script(request):
        query = {name: int(value) for name, value in parse_qsl(urlsplit(request.path).query)}
        page = range(1005)[query["offset"] :][: query["limit"]]
        request.answer(200, {"jobs": [status | {"job_id": f"j{number}"} for number in page]})

    with scripted_server(script) as server:
        assert [job.job_id for job in Prover(server.url).jobs()] == [f"j{n}" for n in range(1005)]
        assert "newest 1,000" in qverify("jobs", "--prover", server.url).out
        listed = qverify("jobs", "--prover", server.url, "--limit", 1005, "--json").json
    assert (len(listed["jobs"]), listed["more"]) == (1005, False)


@pytest.mark.parametrize(
    ("no_proxy", "url", "is_direct"),
    [
        ("localhost,[::1],10.0.0.0/8,fd00::/8", "https://prover.invalid", False),
        ("[::1], 10.0.0.0/8", "https://10.1.2.3:8000", True),
        ("10.0.0.0/8", "https://11.1.2.3", False),
        ("[fd00::1]:8443", "https://[fd00::1]:8443", True),
        ("fd00::/8", "https://[fd00::1]", True),
        (".invalid", "https://prover.invalid", True),
        ("PROVER.invalid:443", "https://prover.invalid", True),
        ("prover.invalid:8443,over.invalid", "https://prover.invalid", False),
        ("*", "https://prover.invalid", True),
    ],
)
def test_the_exceptions_to_a_proxy_are_read(monkeypatch, no_proxy, url, is_direct):
    """No request is made, so nothing is contacted."""
    monkeypatch.setenv("ALL_PROXY", "socks5://proxy.invalid:1080")
    monkeypatch.setenv("HTTPS_PROXY", "proxy.invalid:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    proxy = proxy_for(httpx.URL(url))
    assert (proxy and str(proxy.url)) == (None if is_direct else "http://proxy.invalid:3128")


@pytest.mark.parametrize("scheme", ["socks5", "socks4"])
def test_a_proxy_that_cannot_be_used_is_named_without_its_password(monkeypatch, scheme):
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://me:hunter2@proxy.invalid:1080")
    monkeypatch.setitem(sys.modules, "socksio", None)
    endpoint = Endpoint("https://prover.invalid", token=None, allow_http=False, ca_file=None)
    with pytest.raises(InputError, match="NO_PROXY") as caught:
        endpoint.connect()
    assert "hunter2" not in str(caught.value)
