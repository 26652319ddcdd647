"""The verifier's command against running provers: Compose's if given, or else local processes.

TEST_HONEST_URLS names one honest prover, or several that share a database, with spaces between.
TEST_DISHONEST_URL and TEST_PROVER_TOKEN name the rest. All serve examples/oracles.
"""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from shared.targets.loading import load_target
from tests.servers import running_prover

ORACLES = Path(__file__).parents[2] / "examples" / "oracles"
TOKEN = os.environ.get("TEST_PROVER_TOKEN", "integration-test-token").split(",")[0]


def qverify(*arguments, token=TOKEN):
    command = [sys.executable, "-m", "verifier_client", *map(str, arguments), "--json"]
    environment = os.environ | {"QVERIFY_TOKEN": token}
    run = subprocess.run(command, capture_output=True, text=True, env=environment)
    return run.returncode, json.loads(run.stdout)


def verify(url, examples, *flags, **options):
    source = ["--prover", url, "--allow-http", "--oracle", "ip4"]
    return qverify("verify", *source, "--examples", examples, *flags, **options)


@pytest.fixture(scope="module")
def start():
    flags = ["--oracles", ORACLES, "--noise", "depolarizing:0.05"]
    with ExitStack() as stack:
        yield (
            lambda *more: (
                stack.enter_context(running_prover(*flags, *more, env={"QPROVER_TOKEN": TOKEN})).url
            )
        )


@pytest.fixture(scope="module")
def honest(start):
    return (os.environ.get("TEST_HONEST_URLS") or start()).split()


@pytest.fixture(scope="module")
def dishonest(start):
    return os.environ.get("TEST_DISHONEST_URL") or start("--behaviour", "uniform")


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    path = tmp_path_factory.mktemp("examples") / "examples.csv"
    flags = ["--target", ORACLES / "ip4.json", "--count", 1000, "--seed", 1, "--out", path]
    assert qverify("examples", *flags)[0] == 0
    return path


def test_an_honest_prover_yields_a_best_parity_and_a_job_that_can_be_fetched_again(
    honest, examples, tmp_path
):
    first, again = tmp_path / "first.json", tmp_path / "again.json"
    status, verdict = verify(honest[0], examples, "--seed", 2, "--save", first)
    assert (status, verdict["verdict"]) == (0, "accepted")
    parity = sum(1 << index for index in verdict["parity"])
    assert load_target(ORACLES / "ip4.json").regret(parity) == 0

    reply = json.loads(first.read_text())
    fetch = ["jobs", reply["job_id"], "--prover", honest[-1], "--allow-http", "--save", again]
    assert qverify(*fetch)[0] == 0
    assert json.loads(again.read_text()) == reply


def test_a_dishonest_prover_is_rejected(dishonest, examples):
    status, verdict = verify(dishonest, examples, "--seed", 2)
    assert (status, verdict["verdict"], verdict["parity"]) == (1, "rejected", None)


def test_a_wrong_token_gives_no_verdict(honest, examples):
    status, verdict = verify(honest[0], examples, token="wrong")
    assert status in (2, 3)
    assert verdict["verdict"] is None
    assert "token" in verdict["reason"].lower()
