"""A paid BackendV2, through `LocalProver`."""

import json
import traceback
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from qiskit.providers import JobStatus

from prover_server import LocalProver
from prover_server.backends import provider
from prover_server.backends.ibm import service
from shared.targets.families import dense_target
from tests.backends import lab
from tests.backends.helpers import MODEL, fit, shot_probabilities
from tests.servers import eventually
from verifier_client import (
    InputError,
    NoVerdictError,
    certify,
    certify_counts,
    read_counts,
    verify,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*has no QubitProperties")


@pytest.fixture
def target(rng):
    return dense_target("ip4", 5, rng)


@pytest.fixture
def laboratory(tmp_path, monkeypatch):
    (folder := tmp_path / "lab").mkdir()
    monkeypatch.setenv("LAB", str(folder))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setattr(provider, "_HANDLES", {})
    return folder


def test_a_model_of_features_runs_on_a_paid_backend_in_one_job(laboratory):
    model = """OPENQASM 3.0; include "stdgates.inc"; input float a; qubit[1] q; bit[1] c;
    ry(a) q[0]; c[0] = measure q[0];"""
    prover = LocalProver(lab.Cloud, shot_budget=400)
    certified = certify(model, np.array([[0.1], [3.0]]), prover, shots=200)
    assert [each.label for each in certified.results] == [0, 1]
    assert len(lab.submissions()) == 1


@pytest.mark.parametrize("device", [lab.IonTrap, lambda: lab.Disguised(8)])
def test_an_unknown_backend_needs_a_budget(device, laboratory, monkeypatch):
    monkeypatch.setenv("QPROVER_SHOT_BUDGET", "1000000")  # A server's, not this object's.
    with pytest.raises(InputError, match="counts as paid: give `shot_budget`"):
        LocalProver(device)


def test_a_paid_backend_keeps_to_its_budget_and_keeps_its_shots(target, laboratory):
    prover = LocalProver(lab.IonTrap(), shot_budget=1000)
    reply = prover.sample(target, shots=500)  # Three circuits of 200, the device's most.
    assert fit(reply.rows(), shot_probabilities(target)) > 1e-6
    [saved] = prover.state.glob("*.json")
    assert read_counts(saved).total == 500
    with pytest.raises(InputError, match=r"needs 600 paid shots.*400 left"):
        prover.sample(target, shots=500)
    with pytest.raises(InputError, match="limit of 8"):
        prover.sample(target, shots=2000)
    assert len(lab.submissions()) == 1

    another = LocalProver(lab.IonTrap(), shot_budget=1000)
    assert another.sample(target, shots=500).remote_job_id != reply.remote_job_id
    certified = certify(MODEL, np.eye(2), another, shots=40)
    assert [each.label for each in certified.results] == [0b001, 0b101]


def interrupt_while_queued(device, target, monkeypatch):
    def press_ctrl_c(job):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(lab.Job, "status", press_ctrl_c)
        LocalProver(device, shot_budget=100).sample(target, shots=100)


@pytest.mark.parametrize(("device", "restarted"), [(lab.IonTrap, False), (lab.Cloud, True)])
def test_an_interrupted_call_collects_its_job(device, restarted, target, laboratory, monkeypatch):
    interrupt_while_queued(device, target, monkeypatch)
    if restarted:
        provider._HANDLES.clear()
    assert LocalProver(device, shot_budget=0).sample(target, shots=100).remote_job_id == "job-0"
    assert len(lab.submissions()) == 1


def test_a_job_whose_save_failed_is_collected_once(target, laboratory, monkeypatch):
    def full_disk(*_):
        raise NoVerdictError("the disk is full")

    def sample(**options):
        return LocalProver(lab.Cloud, shot_budget=10).sample(target, shots=10, **options)

    monkeypatch.setattr("prover_server.local.write_output", full_disk)
    with pytest.raises(NoVerdictError, match="full"):
        sample(save=laboratory / "shots.json")
    assert [sample().remote_job_id for _ in range(2)] == ["job-0", "job-1"]


def test_another_object_collects_the_whole_of_an_interrupted_series(target, laboratory):
    prover = LocalProver(lab.Cloud, shot_budget=20)
    with pytest.raises(KeyboardInterrupt), prover.series():
        paid_for = [prover.sample(target, shots=10) for _ in range(2)]
        raise KeyboardInterrupt
    prover = LocalProver(lab.Cloud, shot_budget=10)
    with prover.series():
        replies = [prover.sample(target, shots=10) for _ in range(3)]
    assert (replies[:2], replies[2].remote_job_id) == (paid_for, "job-2")


def test_a_certification_cut_short_says_how_to_get_its_paid_jobs(laboratory, monkeypatch):
    """No server has them, so `qverify jobs` could not."""
    monkeypatch.setattr(
        "verifier_client.robustness.remote.max_amplitude_inputs", lambda *_, **__: 1
    )

    def run():
        return certify(MODEL, np.eye(2), LocalProver(lab.Cloud, shot_budget=60), shots=40, seed=1)

    with pytest.raises(InputError, match="budget") as caught:
        run()
    [hint] = caught.value.__notes__
    assert "Repeating the request does not pay again" in hint
    assert (len(run().results), len(lab.submissions())) == (2, 2)


def test_equal_calls_that_run_at_once_get_a_job_each(target, laboratory):
    provers = [LocalProver(lab.Cloud, shot_budget=10) for _ in range(2)]
    (laboratory / "hold").touch()
    with ThreadPoolExecutor() as threads:
        try:
            calls = []
            for prover in provers:
                calls.append(threads.submit(prover.sample, target, shots=10))
                eventually(lambda: len(lab.submissions()) == len(calls), seconds=20)
        finally:
            (laboratory / "hold").unlink()
    assert [call.result().remote_job_id for call in calls] == ["job-0", "job-1"]


def test_a_job_that_was_never_sent_needs_the_budget_of_whoever_sends_it(
    target, laboratory, monkeypatch
):
    def press_ctrl_c(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(provider.PaidBackend, "prepare", press_ctrl_c)
        LocalProver(lab.Cloud, shot_budget=10).sample(target, shots=10)
    with pytest.raises(InputError, match="0 left"):
        LocalProver(lab.Cloud, shot_budget=0).sample(target, shots=10)
    assert not lab.submissions()


def test_a_local_prover_keeps_to_the_operators_time_cap(target, ibm, monkeypatch):
    monkeypatch.setenv("QPROVER_MAX_DEVICE_SECONDS", "3")
    with pytest.raises(NoVerdictError, match="time cap of 3 s"):
        LocalProver("ibm_guadalupe", seconds_budget=600).sample(target, shots=20_000)
    assert ibm.submissions == 0


def test_a_job_that_cannot_be_found_again_is_named_and_not_resent(target, laboratory, monkeypatch):
    interrupt_while_queued(lab.IonTrap, target, monkeypatch)
    provider._HANDLES.clear()
    with pytest.raises(NoVerdictError, match=r"job-0.*fetch its counts from the provider"):
        LocalProver(lab.IonTrap, shot_budget=100).sample(target, shots=100)
    assert len(lab.submissions()) == 1


def test_a_submission_with_no_answer_is_charged_and_not_repeated(target, laboratory):
    (laboratory / "refuse").touch()
    prover = LocalProver(lab.Cloud, shot_budget=150)
    with pytest.raises(NoVerdictError, match="not sent again"):
        prover.sample(target, shots=100)
    with pytest.raises(InputError, match="50 left"):
        prover.sample(target, shots=100)
    assert len(lab.submissions()) == 1


def test_ibms_device_as_an_object_bills_only_its_own_instance(target, ibm, monkeypatch):
    device = service.Service(read_timeout=60).backend("ibm_guadalupe")
    assert verify(LocalProver(device, seconds_budget=60).oracle(target), target)
    assert ibm.submissions == 1
    monkeypatch.setenv("QISKIT_IBM_INSTANCE", "crn:another")
    with pytest.raises(InputError, match="not of the default IBM account's instance"):
        LocalProver(device, shot_budget=1000)


@pytest.mark.parametrize("step", ["run", "status", "result", "state"])
def test_a_providers_own_words_are_neither_shown_nor_stored(
    step, target, laboratory, monkeypatch, capsys, caplog
):
    owner, name = (
        (lab.Cloud, "run") if step == "run" else (lab.Job, step.replace("state", "status"))
    )
    real = getattr(owner, name)

    def leak_once(*_, **__):
        monkeypatch.setattr(owner, name, real)
        if step == "state":
            return f"Queued: for the key {lab.SECRET}"
        error = ConnectionError(f"no answer to {lab.SECRET}")
        error.response = SimpleNamespace(status_code=502)
        raise error

    monkeypatch.setattr(owner, name, leak_once)
    monkeypatch.setattr("prover_server.jobs.database.CONNECTION_OPTIONS", "")  # Erases nothing.
    prover, shown = LocalProver(lab.Cloud, shot_budget=10), ""
    try:
        prover.sample(target, shots=10)
    except NoVerdictError as error:
        shown = "".join(traceback.format_exception(error))
    shown += capsys.readouterr().err + str([vars(record) for record in caplog.records])
    assert ("as queued" if step == "state" else "ConnectionError, HTTP 502") in shown
    assert lab.SECRET not in shown
    assert step == "state" or lab.SECRET in str(prover.last_error)
    stored = b"".join(path.read_bytes() for path in prover.state.rglob("*") if path.is_file())
    assert lab.SECRET.encode() not in stored


@pytest.mark.parametrize("name", ["log_in", "Cloud"])
def test_a_failed_login_is_not_quoted_but_a_mistyped_name_is(name, monkeypatch):
    def log_in(*_):
        raise PermissionError(f"{lab.SECRET} has expired")

    monkeypatch.setattr(lab, "log_in", log_in, raising=False)
    monkeypatch.setattr(lab.Cloud, "target", property(log_in))
    with pytest.raises(InputError, match="raised PermissionError") as caught:
        LocalProver(f"tests.backends.lab:{name}")
    assert lab.SECRET not in "".join(traceback.format_exception(caught.value))
    with pytest.raises(InputError, match="no attribute 'Clod'"):
        LocalProver("tests.backends.lab:Clod")


def spoil(monkeypatch, change, status=JobStatus.DONE):
    """Pass each job's list of counts through `change`."""
    monkeypatch.setattr(lab.Job, "status", lambda _: status)
    monkeypatch.setattr(lab.Job, "counts", lambda job, real=lab.Job.counts: change(real(job)))


@pytest.mark.parametrize(
    ("change", "status", "kept"),
    [
        (lambda counts: [*counts[:2], {"100000": 9}], JobStatus.DONE, 409),
        (lambda counts: [{"1100000": 200}, *counts[1:]], JobStatus.DONE, 400),
        (lambda counts: counts[:2], JobStatus.ERROR, 400),
        (lambda counts: counts[:1], JobStatus.CANCELLED, 200),
    ],
)
def test_the_shots_of_a_job_that_fell_short_are_kept(
    change, status, kept, target, laboratory, monkeypatch
):
    spoil(monkeypatch, change, status)
    with pytest.raises(NoVerdictError, match=f"only {kept} of its 600 shots") as caught:
        LocalProver(lab.Cloud, shot_budget=600).sample(target, shots=600)
    saved = str(caught.value).split()[-1]
    assert read_counts(saved).total == kept
    assert verify(saved, target)
    assert len(lab.submissions()) == 1


def test_a_classifiers_incomplete_counts_are_kept_and_certify_nothing(laboratory, monkeypatch):
    """The missing circuits are not a random part of an input's noise."""
    spoil(monkeypatch, lambda counts: counts[:1], JobStatus.ERROR)
    prover = LocalProver(lab.Cloud, shot_budget=400)
    with pytest.raises(NoVerdictError, match="only 40 of its 80 shots"):
        certify(MODEL, np.eye(2), prover, shots=40, seed=1)
    [saved] = prover.state.glob("*-incomplete.json")
    assert list(map(sum, json.loads(saved.read_text())["counts"])) == [40, 0]
    with pytest.raises(InputError, match="input 1 has 0 shots"):
        certify_counts(saved)


@pytest.mark.parametrize(
    ("change", "status", "message"),
    [
        (lambda _: [{"1100000": 10}], JobStatus.DONE, "cannot be read"),
        (lambda _: [], JobStatus.ERROR, "reports the job as error"),
        (lambda _: 1 / 0, JobStatus.ERROR, "reports the job as error"),
    ],
)
def test_a_job_with_no_shots_fails(change, status, message, target, laboratory, monkeypatch):
    spoil(monkeypatch, change, status)
    with pytest.raises(NoVerdictError, match=message):
        LocalProver(lab.Cloud, shot_budget=10).sample(target, shots=10)


def test_an_outage_does_not_lose_a_failed_jobs_shots(target, laboratory, monkeypatch):
    answers = iter([lambda _: 1 / 0, lambda counts: counts[:1]])
    spoil(monkeypatch, lambda counts: next(answers)(counts), JobStatus.ERROR)
    with pytest.raises(NoVerdictError, match="only 200 of its 400 shots"):
        LocalProver(lab.Cloud, shot_budget=400).sample(target, shots=400)


@pytest.mark.parametrize("device", [lab.Cloud, "ibm_guadalupe"])
def test_a_phase_oracle_is_billed_and_read_as_one(device, target, ibm, laboratory):
    prover = LocalProver(device, shot_budget=400)
    reply = prover.sample(target, shots=200, phase_oracle=True)
    assert (reply.phase_oracle, reply.num_bits, reply.shots) == (True, target.n, 200)
    assert fit(reply.rows(), 2 * shot_probabilities(target)[1 << target.n :]) > 1e-6
    assert verify(reply, target)
    prover.sample(target, shots=200)  # The other circuit is another job.
    assert len(lab.submissions()) + ibm.submissions == 2
    with pytest.raises(InputError, match="0 left"):
        prover.sample(target, shots=1, phase_oracle=True)
