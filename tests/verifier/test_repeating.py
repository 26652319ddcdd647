"""A request that was cut short is collected by the same request, in any process."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from shared.errors import MalformedReplyError, NoVerdictError
from tests.scripted_server import scripted_server
from verifier_client.remote.client import Prover


@contextmanager
def answering(job, *statuses):
    """Yield a server that gives these answers in turn, and its `keys`, each as a letter."""
    answers, letters = iter(statuses), {}

    def script(request):
        key = request.headers["Idempotency-Key"]
        server.keys += letters.setdefault(key, chr(ord("a") + len(letters)))
        status = next(answers)
        request.answer(status() if callable(status) else status, job.reply)

    with scripted_server(script) as server:
        server.keys = ""
        yield server


def cut_short(url, name="f", **options):
    with pytest.raises(NoVerdictError) as caught:
        Prover(url, **options).sample(name, shots=512)
    return caught.value


def test_a_command_killed_as_its_request_arrives_is_collected_once(ask, job, state_home):
    def kill():
        process.kill()
        return 500

    with answering(job, kill, 200, 200) as server:
        command = [sys.executable, "-m", "verifier_client", "verify", "--prover", server.url]
        command += ["--oracle", "ip4", "--examples", job.examples, "--shots", "512"]
        with subprocess.Popen(command) as process:
            process.wait()
        collected, later = ask(server.url), ask(server.url)
    assert (collected.status, later.status, server.keys) == (0, 0, "aab")
    assert "earlier run" in collected.err
    assert not list((state_home / "qverify" / "unfinished").iterdir())


def test_only_the_same_request_to_the_same_prover_with_the_same_token_collects(job):
    with answering(job, 500, 200, 200, 200, 200, 200) as server:
        cut_short(server.url)
        Prover(server.url).sample("g", shots=512)
        Prover(server.url, token="another").sample("f", shots=512)
        Prover(server.url, identity="another").sample("f", shots=512)
        Prover(server.url, keeps_jobs=False).sample("f", shots=512)
        Prover(server.url + "/").sample("f", shots=512)
    assert server.keys == "abcdea"


def test_equal_requests_that_run_at_once_get_a_job_each(job):
    both = threading.Barrier(2)

    def together():
        both.wait(30)
        return 200

    with answering(job, 500, together, together) as server, ThreadPoolExecutor() as threads:
        cut_short(server.url)
        list(threads.map(lambda _: Prover(server.url).sample("f", shots=512), range(2)))
    assert sorted(server.keys) == ["a", "a", "b"]


def test_a_job_that_another_run_has_collected_is_not_served_again(job):
    with answering(job, 500, 200, 200) as server:
        first = Prover(server.url)
        with pytest.raises(NoVerdictError):
            first.sample("f", shots=512)
        Prover(server.url).sample("f", shots=512)
        first.sample("f", shots=512)
    assert server.keys == "aab"


def test_a_refusal_does_not_lose_an_earlier_runs_key(ask, job):
    with answering(job, 500, 401, 200) as server:
        assert [ask(server.url).status for _ in range(3)] == [3, 2, 0]
    assert server.keys == "aaa"


@pytest.mark.parametrize(("status", "exits"), [(409, [3, 0]), (410, [3, 0]), (424, [3, 3, 0])])
def test_a_withdrawn_job_is_replaced_and_a_failed_one_is_reported_first(ask, job, status, exits):
    with answering(job, 500, status, 200) as server:
        assert [ask(server.url).status for _ in exits] == exits
    assert server.keys == "aab"


def test_fresh_starts_anew_and_forgets_the_old_job(ask, job):
    with answering(job, 500, 200, 200) as server:
        for flags in ([], ["--fresh"], []):
            ask(server.url, *flags)
    assert server.keys == "abc"


def test_a_job_is_kept_if_its_reply_is_malformed_as_a_gateways_page_would_be(job):
    with answering(job, 200, 200) as server:
        for _ in range(2):
            with pytest.raises(MalformedReplyError):
                Prover(server.url).sample("ip4", shots=511)
    assert server.keys == "aa"


def test_a_series_is_collected_whole_and_its_key_stays_true(job):
    def run(prover):
        with prover.series():
            return [prover.sample(name, shots=512) for name in "fgh"]

    with answering(job, 200, 500, 200, 500, 200, 200, 500) as server:
        hints = []
        for _ in range(3):
            with pytest.raises(NoVerdictError) as caught:
                run(Prover(server.url))
            hints += caught.value.__notes__
    assert server.keys == "abababc"
    assert hints[0] == hints[1]
    assert ["`resume=" in hint for hint in hints] == [True, True, False]


def test_without_a_folder_for_keys_the_key_is_shown_before_sending(ask, job, state_home):
    state_home.parent.mkdir(exist_ok=True)
    state_home.write_text("a file is in the way")
    with answering(job, 200) as server:
        run = ask(server.url)
    assert run.status == 0
    assert server.requests[0].headers["Idempotency-Key"][:24] in run.err
