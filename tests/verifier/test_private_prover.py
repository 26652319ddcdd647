"""`--backend` in place of `--prover`."""

import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from prover_server import private
from prover_server.backends.registry import make_backend
from prover_server.jobs import orders
from prover_server.jobs.store import Job
from prover_server.personal import default_state, from_now_on, open_store, personal_settings
from shared.noise import Noise
from tests.backends import lab
from tests.servers import eventually

ROOT = Path(__file__).parents[2]
TARGET = ROOT / "examples" / "oracles" / "maj3.json"
IRIS = ROOT / "examples" / "iris"


@pytest.fixture
def laboratory(tmp_path, monkeypatch):
    """The lab's module is in the current folder, as a user's would be."""
    (tmp_path / "my_lab.py").write_text(Path(lab.__file__).read_text())
    (tmp_path / "small.json").write_text(json.dumps({"n": 5, "expression": "x0 & x1 ^ x4"}))
    (tmp_path / "temporary").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LAB", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return tmp_path


def private_provers():
    children = psutil.Process().children()
    running = [each for each in children if each.status() != psutil.STATUS_ZOMBIE]
    return [each for each in running if "prover_server.private" in each.cmdline()]


def test_a_simulator_leaves_nothing_behind_and_is_never_imported(laboratory, monkeypatch):
    monkeypatch.setenv("QPROVER_BEHAVIOUR", "zeros")  # A real server's settings do not reach it.
    monkeypatch.setenv("QPROVER_DATABASE", "not even a URL")
    script = (
        "import sys; from verifier_client.cli.main import main; status = main(sys.argv[1:]); "
        "assert not {'prover_server', 'qiskit'} & sys.modules.keys(); sys.exit(status)"
    )
    command = ["verify", "--backend", "exact", "--target", TARGET]
    run = subprocess.run([sys.executable, "-c", script, *command], capture_output=True, text=True)
    assert (run.returncode, run.stdout[:8]) == (0, "ACCEPTED"), run.stderr
    assert not list((laboratory / "temporary").iterdir())


def test_a_classifier_is_certified(qverify):
    flags = ["--model", IRIS / "model.qasm", "--inputs", IRIS / "inputs.csv", "--shots", 20]
    run = qverify("certify", "--backend", "exact", *flags, "--json")
    assert (run.status, len(run.json["results"])) == (0, 40)
    assert not private_provers()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--backend nope --target small.json", "unknown backend 'nope'"),
        ("--backend aer --oracle secret", "needs --target"),
        ("--backend aer --prover http://127.0.0.1:1 --target small.json", "not allowed with"),
        ("--prover http://127.0.0.1:1 --target small.json --shot-budget 9", "goes with --backend"),
    ],
)
def test_a_mistake_is_named(flags, message, qverify, laboratory):
    run = qverify("verify", *flags.split())
    assert run.status == 2
    assert message in run.err


def test_a_paid_backend_needs_a_budget(qverify, laboratory, monkeypatch):
    monkeypatch.setenv("QPROVER_SHOT_BUDGET", "1000000")
    run = qverify("verify", "--backend", "my_lab:Cloud", "--target", "small.json")
    assert run.status == 2
    assert "counts as paid: give --shot-budget" in run.err
    assert not lab.submissions()


def test_a_job_that_was_never_sent_is_not_sent_by_the_next_command(laboratory):
    backend = make_backend(lab.Cloud, noise=Noise())
    request = {"target": {"n": 2, "expression": "x0"}, "shots": 100, "seed": 1}
    admission = orders.admit(backend, orders.Order("left-over", "samples", request))
    job = Job.admitted(admission, owner="", key="key", request_hash="", queue="", backend="")
    settings = personal_settings(state=default_state("backends", backend), shot_budget=100)
    with open_store(settings, backend) as store:
        store.add(job, admission.order, lambda _: None)
        private._keep_jobs(SimpleNamespace(), settings, backend)
        assert (store.unfinished(), store.balance().shots) == ([], 0)


def test_a_refund_to_another_command_does_not_raise_this_ones_budget(laboratory):
    backend = make_backend(lab.Cloud, noise=Noise())
    request = {"target": {"n": 2, "expression": "x0"}, "shots": 100, "seed": 1}
    admission = orders.admit(backend, orders.Order("theirs", "samples", request))
    job = Job.admitted(admission, owner="", key="key", request_hash="", queue="", backend="")
    settings = personal_settings(state=laboratory / "jobs", shot_budget=100)
    with open_store(settings, backend) as store:
        store.add(job, admission.order, lambda _: None)
        mine = from_now_on(settings, store)
        store.discard_unsent()
        assert mine.shot_budget - store.balance().shots == 100


def test_a_job_outlives_its_command_and_is_sent_once(qverify, laboratory, monkeypatch):
    """This provider cannot find a job again, so the prover has to stay for it."""
    monkeypatch.setenv("QPROVER_REMOTE_POLL", "0.2")
    command = ["verify", "--backend", "my_lab:IonTrap", "--target", "small.json", "--shots", "200"]
    (laboratory / "hold").touch()
    with subprocess.Popen(
        [sys.executable, "-m", "verifier_client", *command, "--shot-budget", "200"]
    ) as first:
        eventually(lab.submissions, seconds=120)
        [prover] = psutil.Process(first.pid).children()
        first.kill()
    (laboratory / "hold").unlink()
    eventually(lambda: not prover.is_running() or prover.status() == psutil.STATUS_ZOMBIE)

    module = laboratory / "my_lab.py"
    original = module.read_text()
    module.write_text(original.replace('name="ion_trap"', 'name="another_trap"'))
    assert "budget has 0 left" in qverify(*command, "--shot-budget", 0).err
    module.write_text(original)

    run = qverify(*command, "--shot-budget", 0, "--json")
    assert (run.status, run.json["provenance"]["remote_job_id"]) == (0, "job-0")
    assert len(lab.submissions()) == 1
