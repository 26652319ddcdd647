"""Any BackendV2, through `LocalProver`."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from qiskit import transpile
from qiskit.providers.basic_provider import BasicSimulator
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.transpiler import CouplingMap
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error
from qiskit_ibm_runtime.fake_provider import FakeGuadalupeV2

from prover_server import LocalProver, fourier_circuit
from prover_server.backends import provider
from prover_server.backends.base import UncertainSubmissionError
from prover_server.backends.ibm import service
from prover_server.tasks.sampling import SamplingTask
from shared.targets.families import dense_target
from tests.backends import lab
from tests.backends.helpers import backend, fit, shot_probabilities
from tests.ibm_stand_in import IbmStandIn
from tests.servers import eventually
from verifier_client import InputError, NoVerdictError, certify, learn, read_counts, verify

# Class bit 1 is never measured, and the others are not in the order of their qubits.
MODEL = """OPENQASM 2.0; include "qelib1.inc"; qreg q[3]; creg c[3];
x q[2]; cx q[0], q[1]; measure q[2] -> c[0]; measure q[1] -> c[2];"""


def braket():
    return pytest.importorskip("qiskit_braket_provider").BraketLocalBackend()


def line(*gates, size=7):
    couplers = CouplingMap.from_line(size)
    return GenericBackendV2(size, list(gates), coupling_map=couplers, noise_info=False)


NOISELESS = {
    "aer": AerSimulator,
    "basic": BasicSimulator,
    "ions": lambda: GenericBackendV2(7, ["rx", "ry", "rxx"], noise_info=False),
    "rzz line": lambda: line("rz", "sx", "rzz"),
    "braket": braket,
}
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


@pytest.fixture
def ibm(laboratory, monkeypatch):
    saved = "qiskit_ibm_runtime.accounts.management._DEFAULT_ACCOUNT_CONFIG_JSON_FILE"
    monkeypatch.setattr(saved, str(laboratory / "saved.json"))
    service.log_out()
    with IbmStandIn() as stand_in:
        for name, value in stand_in.env.items():
            monkeypatch.setenv(name, value)
        yield stand_in


@pytest.mark.parametrize("name", NOISELESS)
def test_a_simulator_samples_the_spectrum_and_classifies(name, target):
    prover = LocalProver(NOISELESS[name]())
    assert fit(prover.sample(target, shots=1000, seed=1).rows(), shot_probabilities(target)) > 1e-4
    certified = certify(MODEL, np.eye(2), prover, shots=40)
    assert [each.label for each in certified.results] == [0b001, 0b101]


def test_a_model_of_features_runs_on_a_paid_backend_in_one_job(laboratory):
    model = """OPENQASM 3.0; include "stdgates.inc"; input float a; qubit[1] q; bit[1] c;
    ry(a) q[0]; c[0] = measure q[0];"""
    prover = LocalProver(lab.Cloud, shot_budget=400)
    certified = certify(model, np.array([[0.1], [3.0]]), prover, shots=200)
    assert [each.label for each in certified.results] == [0, 1]
    assert len(lab.submissions()) == 1


def test_a_users_noise_model_acts_and_the_answer_is_still_verified(target):
    noise = NoiseModel()
    noise.add_all_qubit_quantum_error(depolarizing_error(0.03, 2), ["cx"])
    prover = LocalProver(AerSimulator(noise_model=noise))
    rows = prover.sample(target, shots=1000, seed=1).rows()
    assert 0.8 < (shot_probabilities(target)[rows[:, 0]] > 1e-9).mean() < 0.97
    assert verify(prover.oracle(target, seed=1), target)


def test_a_seed_repeats_the_shots_and_none_gives_fresh_ones(target):
    prover = LocalProver(AerSimulator(seed_simulator=7))
    data = [prover.sample(target, shots=100, seed=seed).data for seed in (1, 1, None, None)]
    assert len(set(data)) == 3


def test_a_snapshot_as_an_object_is_simulated_like_its_name(rng):
    target = dense_target("maj3", 15, rng)
    replies = [
        LocalProver(device).sample(target, shots=np.int64(50), seed=1)
        for device in (FakeGuadalupeV2(), "fake_guadalupe")
    ]
    assert replies[0].data == replies[1].data


def test_learning_and_a_dishonest_prover(target):
    assert learn(LocalProver("exact").oracle(target), target).predictor
    assert not verify(LocalProver("exact", behaviour="zeros").oracle(target), target)


@pytest.mark.parametrize(
    "device",
    [
        GenericBackendV2(9, seed=1),
        line("rz", "sx", "cz", size=9),
        line("rz", "sx", "iswap", size=9),
        line("rx", "ry", "rxx", size=9),
    ],
)
@pytest.mark.parametrize(("family", "n"), [("maj3", 3), ("ip4", 8)])
def test_the_circuit_is_never_worse_than_qiskits(device, family, n, rng):
    target = dense_target(family, n, rng)
    ours = fourier_circuit(target, device).num_nonlocal_gates()
    for level in (1, 2, 3):
        theirs = transpile(
            fourier_circuit(target), device, optimization_level=level, seed_transpiler=0
        )
        assert ours <= theirs.num_nonlocal_gates()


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


def test_a_server_keeps_a_providers_message_from_its_users(target, laboratory):
    (laboratory / "refuse").touch()
    served = backend("tests.backends.lab:Cloud")
    with pytest.raises(UncertainSubmissionError, match="ConnectionError") as caught:
        served.submit(served.prepare(SamplingTask(target, 10, seed=0)), "tag")
    assert lab.SECRET not in str(caught.value)


@pytest.mark.parametrize(
    ("counts", "message"),
    [({"100000": 9}, "9 of the 10 shots"), ({"1100000": 10}, "cannot be read")],
)
def test_counts_that_do_not_fit_are_refused(counts, message, target, laboratory, monkeypatch):
    original = lab.Job.result

    def altered(job):
        (laboratory / job.job_id()).write_text(json.dumps([counts]))
        return original(job)

    monkeypatch.setattr(lab.Job, "result", altered)
    with pytest.raises(NoVerdictError, match=message):
        LocalProver(lab.Cloud, shot_budget=10).sample(target, shots=10)
