"""Mid-circuit measurements, channels, devices' noise and matrices, against Qiskit and Aer."""

import numpy as np
import pytest
from qiskit import ClassicalRegister, QuantumCircuit, qasm3, qpy, transpile
from qiskit.circuit import Parameter
from qiskit.circuit.classical import expr
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import Kraus, Statevector, random_quantum_channel, random_unitary
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, ReadoutError, amplitude_damping_error, depolarizing_error
from qiskit_ibm_runtime.fake_provider import FakeNairobiV2

from prover_server import LocalProver
from tests.robustness.references import branch_probabilities, density, random_states
from verifier_client import InputError, Rotation, certify, certify_exact

NO_NOISE = {"rotation": Rotation()}


def assert_exact(model, reference, states, **settings):
    """The probabilities are the reference's, and by its account each witness is a tie."""
    results = certify_exact(model, states, **NO_NOISE, **settings).results
    for state, found in zip(states, results, strict=True):
        expected = reference(density(state))
        assert (found.label, found.top_probability) == (
            expected.argmax(),
            pytest.approx(max(expected)),
        )
        if witness := found.trace_witness:
            at_tie = reference(density(witness.vectors))
            assert at_tie[witness.rival] == pytest.approx(at_tie[found.label], abs=1e-7)


def random_dynamic(rng):
    circuit = QuantumCircuit(3, 2)
    for step in range(9):
        first, second = rng.permutation(3)[:2].tolist()
        circuit.u(*rng.uniform(-3, 3, 3), first)
        circuit.cx(first, second)
        if step % 3 == 0:
            circuit.measure(first, int(rng.integers(2)))
            if rng.random() < 0.3:
                circuit.reset(first)
        elif step % 3 == 1:
            tested = circuit.cregs[0] if rng.random() < 0.5 else circuit.clbits[rng.integers(2)]
            with circuit.if_test((tested, int(rng.integers(2)))) as otherwise:
                circuit.cry(rng.uniform(-3, 3), first, second)
            with otherwise:
                circuit.reset(second) if rng.random() < 0.3 else circuit.h(second)
    circuit.measure(int(rng.integers(3)), 1)
    return circuit


def test_feed_forward_agrees_with_following_every_branch(rng):
    for _ in range(10):
        circuit, states = random_dynamic(rng), random_states(rng, 1, 8)
        for model in (circuit, qasm3.dumps(circuit)):
            assert_exact(model, lambda state, c=circuit: branch_probabilities(c, state), states)


@pytest.mark.parametrize("backend", ["exact", "aer"])
def test_a_prover_runs_feed_forward_and_unitaries(rng, backend):
    circuit, states = random_dynamic(rng), random_states(rng, 2, 8)
    circuit.unitary(random_unitary(4, seed=1), [2, 0])
    circuit.measure(0, 0)
    settings = {"shots": 10**5, "seed": 1, "trust_prover": True, **NO_NOISE}
    results = certify(circuit, states, LocalProver(backend), **settings).results
    for state, found in zip(states, results, strict=True):
        assert 0 < max(branch_probabilities(circuit, state)) - found.top_probability < 0.012


def test_a_register_that_steers_gates_is_no_part_of_the_class():
    circuit = QuantumCircuit(3)
    circuit.add_register(pool := ClassicalRegister(2, "pool"), out := ClassicalRegister(1, "out"))
    circuit.measure([0, 1], pool)
    with circuit.if_test(expr.logic_and(pool[0], expr.logic_not(pool[1]))):
        circuit.x(2)
    circuit.measure(2, out)
    for model in (circuit, qasm3.dumps(circuit)):
        assert [each.label for each in certify_exact(model, np.eye(4)).results] == [0, 1, 0, 0]


def test_a_feature_may_turn_a_qubit_that_a_measurement_chooses():
    model = (
        "input float x; qubit[2] q; bit m; bit c; reset q; ry(pi / 3) q[0]; m = measure q[0];"
        "if (!m) ry(x) q[1]; c = measure q[1];"
    )
    [found] = certify_exact(model, [0.5]).results
    truth = 2 * np.arcsin((2 / 3) ** 0.5) - 0.5  # Where 3/4 · sin²(x/2) is 1/2.
    assert 0.98 * truth < found.feature_radius < truth < found.feature_witness.distance


@pytest.mark.parametrize("width", [1, 2, 4])
def test_channels_of_any_width(rng, width):
    circuit = QuantumCircuit(4, 2)
    circuit.unitary(random_unitary(16, seed=1), range(4))
    channel = Kraus(random_quantum_channel(1 << width, rank=2, seed=2))
    circuit.append(channel, [3, 0, 2, 1][:width])
    circuit.measure([0, 3], [0, 1])
    assert_exact(circuit, lambda s: branch_probabilities(circuit, s), random_states(rng, 2, 8))
    with pytest.raises(InputError, match="under its own noise"):
        certify(circuit, np.eye(8), LocalProver("exact"))


def frequencies(simulator, circuit):
    counts = simulator.run(circuit, shots=20_000, seed_simulator=1).result().get_counts()
    return np.bincount([int(key, 2) for key in counts], list(counts.values())) / 20_000


def test_a_noise_model_acts_as_it_does_in_aer():
    noise = NoiseModel()
    noise.add_all_qubit_quantum_error(depolarizing_error(0.1, 1), "ry")
    noise.add_quantum_error(
        amplitude_damping_error(0.4).expand(depolarizing_error(0, 1)), "cx", [1, 0]
    )
    noise.add_readout_error(ReadoutError([[0.95, 0.05], [0.3, 0.7]]), [1])
    circuit = QuantumCircuit(2, 2)
    circuit.ry(Parameter("x"), 1)
    circuit.cx(1, 0)
    circuit.measure(1, 0)
    with circuit.if_test((0, 1)):
        circuit.ry(2.5, 1)
    circuit.measure(1, 1)
    [found] = certify_exact(circuit, [2.2], noise=noise, effort=0.01).results
    expected = np.sort(
        frequencies(AerSimulator(noise_model=noise), circuit.assign_parameters([2.2]))
    )
    assert [found.rival_probability, found.top_probability] == pytest.approx(
        expected[-2:], abs=0.01
    )


def test_a_backends_noise_follows_the_input_to_its_qubits():
    device = GenericBackendV2(5, coupling_map=[[4, 3], [3, 2], [2, 1], [1, 0]], seed=3)
    for properties in device.target["cx"].values():
        properties.error = 0.05
    for properties in device.target["measure"].values():
        properties.error = 0.1
    circuit = QuantumCircuit(3, 3)
    circuit.cx(0, 2)
    circuit.measure(range(3), range(3))
    results = certify_exact(circuit, np.eye(8), noise=device, **NO_NOISE).results
    assert [each.label for each in results] == [0, 5, 2, 7, 4, 1, 6, 3]
    compiled = transpile(circuit, device, optimization_level=1, seed_transpiler=0)
    expected = frequencies(AerSimulator.from_backend(device), compiled)[0]
    assert results[0].top_probability == pytest.approx(expected, abs=0.01)
    assert expected < 0.72
    with pytest.raises(InputError, match="no error for any gate"):
        certify_exact(circuit, np.eye(8), noise=NoiseModel())


def test_the_command_adds_a_named_devices_errors(qverify, tmp_path):
    circuit = QuantumCircuit(2, 2)
    circuit.x(0)
    circuit.cx(0, 1)
    circuit.measure(range(2), range(2))
    (tmp_path / "model.qasm").write_text(qasm3.dumps(circuit))
    (tmp_path / "inputs.csv").write_text("1,0,0,0\n")
    files = ["--model", tmp_path / "model.qasm", "--inputs", tmp_path / "inputs.csv"]

    def run(*flags):
        return qverify("certify", *files, "--exact", "--no-noise", "--json", *flags)

    [ideal], [noisy] = (run(*f).json["results"] for f in ([], ["--noise-of", "fake_nairobi"]))
    device = FakeNairobiV2()
    compiled = transpile(circuit, device, optimization_level=1, seed_transpiler=0)
    expected = frequencies(AerSimulator.from_backend(device), compiled)[3]
    assert (ideal["label"], noisy["label"], ideal["top_probability"]) == (3, 3, pytest.approx(1))
    assert noisy["top_probability"] == pytest.approx(expected, abs=0.01)
    assert expected < 0.97
    unknown = run("--noise-of", "fake_atlantis")
    assert (unknown.status, "not one of Qiskit's fake devices" in unknown.err) == (2, True)


def test_a_unitary_is_used_as_it_is(qverify, rng, tmp_path):
    unitary, states = random_unitary(256, seed=1), random_states(rng, 3, 256)
    circuit = QuantumCircuit(8, 1)
    circuit.unitary(unitary, range(8))
    circuit.measure(7, 0)
    np.save(tmp_path / "states.npy", states)
    np.save(tmp_path / "model.npy", unitary.data)
    with (tmp_path / "model.qpy").open("wb") as file:
        qpy.dump(circuit, file)
    ones = np.array([Statevector(each).evolve(unitary).probabilities([7])[1] for each in states])
    for model in (["model.qpy"], ["model.npy", "--classes", "ZIIIIIII"]):
        flags = ["--inputs", tmp_path / "states.npy", "--exact", "--no-noise", "--json"]
        results = qverify("certify", "--model", tmp_path / model[0], *model[1:], *flags).json[
            "results"
        ]
        assert [each["trace_radius"] for each in results] == pytest.approx(
            abs(ones - 0.5), abs=1e-9
        )
    with pytest.raises(InputError, match="not unitary"):
        certify_exact(1.01 * unitary.data, states, classes="parity")
    with pytest.raises(InputError, match="too many gates for a prover"):
        certify(circuit, states, LocalProver("exact"))


def test_kraus_operators_with_an_observables_matrix(rng):
    kraus = np.array(Kraus(random_quantum_channel(4, rank=2, seed=1)).data)
    observable = density(random_states(rng, 1, 4)) - np.eye(4) / 5
    states = random_states(rng, 8, 4)
    means = [
        np.einsum("ij,kja,a,kib,b", observable, kraus, s, kraus.conj(), s.conj()) for s in states
    ]
    results = certify_exact(kraus, states, classes=observable, **NO_NOISE).results
    assert [each.label for each in results] == np.sign(np.real(means)).tolist()


def test_twelve_input_qubits(rng):
    circuit = QuantumCircuit(12, 1)
    for qubit in range(11):
        circuit.ry(rng.uniform(0, 0.3), qubit)
        circuit.cx(qubit, qubit + 1)
    state = np.eye(1, 4096)[0] + 0.3 * random_states(rng, 1, 4096)[0]
    zero = Statevector(state / np.linalg.norm(state)).evolve(circuit).probabilities([11])[0]
    circuit.measure(11, 0)
    [found] = certify_exact(circuit, state, **NO_NOISE).results
    assert found.trace_radius == pytest.approx(zero - 0.5, abs=1e-9)
