"""Any free BackendV2, through `LocalProver`."""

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
from shared.targets.families import dense_target
from tests.backends.helpers import MODEL, fit, shot_probabilities
from verifier_client import certify, learn, verify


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


@pytest.mark.parametrize("name", NOISELESS)
def test_a_simulator_samples_the_spectrum_and_classifies(name, target):
    prover = LocalProver(NOISELESS[name]())
    assert fit(prover.sample(target, shots=1000, seed=1).rows(), shot_probabilities(target)) > 1e-4
    certified = certify(MODEL, np.eye(2), prover, shots=40)
    assert [each.label for each in certified.results] == [0b001, 0b101]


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
