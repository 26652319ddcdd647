from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit, transpile
from qiskit.quantum_info import PTM, DensityMatrix, Statevector, average_gate_fidelity
from qiskit_aer import AerSimulator
from qiskit_aer.noise import depolarizing_error, thermal_relaxation_error

from prover_server.backends.fake import load_device
from prover_server.backends.ibm.packing import Packing
from prover_server.backends.ibm.sampler import read_outcomes, start_job
from prover_server.backends.simulation import rotations
from prover_server.backends.simulation.clifford_tail import noiseless_outcomes
from prover_server.backends.simulation.device_noise import NoisyDevice, run_on_device
from prover_server.tasks.sampling import SamplingTask
from shared import bits
from shared.errors import InputError
from shared.targets.expressions import parse_expression
from shared.targets.families import dense_target
from tests.backends.helpers import backend, device_circuit, fit, histogram, possible_shots, sample


def random_gates(rng, *, num_rotations):
    """Gates on the line 0-1-2 of a five-qubit device, with rotations among the early ones."""
    circuit = QuantumCircuit(3)
    for step in range(24):
        qubit = int(rng.integers(3))
        circuit.sx(qubit)
        circuit.rz(
            rng.uniform(0, 6) if step < num_rotations else rng.integers(4) * np.pi / 2, qubit
        )
        circuit.cx(*((qubit, 1) if qubit != 1 else (1, 2)))
    return circuit


def twirled_decay(target, qubit, seconds):
    times = target.qubit_properties[qubit]
    decay = thermal_relaxation_error(times.t1, times.t2, seconds).to_quantumchannel()
    return PTM(np.diag(PTM(decay).data.diagonal()))


def measured(gates):
    circuit = gates.copy()
    circuit.measure_all()
    return circuit


@pytest.mark.parametrize("num_rotations", [0, 1, 2, 5, 24])
def test_without_errors_any_circuit_gives_its_statevectors_distribution(num_rotations, rng):
    gates = random_gates(rng, num_rotations=num_rotations)
    gates.ecr(2, 0)
    rows = run_on_device(measured(gates), None, 20_000, rng)
    assert fit(rows, Statevector(gates).probabilities()) > 1e-3


def test_each_pattern_of_reversed_angles_gives_its_own_statevector(rng, monkeypatch):
    monkeypatch.setattr(rotations, "_BLOCK_AMPLITUDES", 3 * 8)  # Three patterns at a time.
    gates = []
    for name in rng.choice(["s", "sdg", "sx", "sx", "cx", "cz", rotations.ROTATION], 80).tolist():
        qubits = rng.permutation(3)[: 1 + name.startswith("c")].tolist()
        gates.append((name, tuple(qubits), (rng.uniform(0, 6),)))
    count = sum(name == rotations.ROTATION for name, _, _ in gates)
    patterns = np.unique(rng.random((10, count)) < 0.15, axis=0).astype(np.uint8)
    shots = noiseless_outcomes(gates, [0, 1, 2], patterns, np.full(len(patterns), 5_000), rng)
    for pattern, rows in zip(patterns, np.split(bits.pack(shots), len(patterns)), strict=True):
        circuit, signs = QuantumCircuit(3), iter(1 - 2.0 * pattern)
        for name, qubits, (angle,) in gates:
            if name == rotations.ROTATION:
                circuit.rz(next(signs) * angle, *qubits)
            else:
                getattr(circuit, name)(*qubits)
        assert fit(rows, Statevector(circuit).probabilities()) > 1e-4


@pytest.mark.parametrize("num_rotations", [3, 12])
def test_pauli_frames_match_a_density_matrix(num_rotations, rng):
    target = load_device("fake_manila").target
    gates = random_gates(rng, num_rotations=num_rotations)
    state = DensityMatrix.from_label("000")
    for each in gates.data:
        qubits = [gates.find_bit(qubit).index for qubit in each.qubits]
        gate, size = target[each.name][tuple(qubits)], 2 ** len(qubits)
        decay = reduce(PTM.expand, (twirled_decay(target, q, gate.duration) for q in qubits))
        rest = max(0, gate.error - (1 - average_gate_fidelity(decay))) * size / (size - 1)
        depolarizing = depolarizing_error(rest, len(qubits)).to_quantumchannel()
        state = state.evolve(each.operation, qubits).evolve(decay.compose(depolarizing), qubits)
    confusion = np.ones((1, 1))
    for qubit in range(3):
        error = target["measure"][qubit,].error
        confusion = np.kron([[1 - error, error], [error, 1 - error]], confusion)
    rows = run_on_device(measured(gates), target, 100_000, rng)
    assert fit(rows, confusion @ state.probabilities()) > 1e-3
    assert fit(rows, confusion @ Statevector(gates).probabilities()) < 1e-9


def test_an_idle_qubit_dephases_as_under_thermal_relaxation(rng):
    target = load_device("fake_manila").target
    qubit, seconds = target.qubit_properties[0], 40e-6
    circuit = QuantumCircuit(1)
    circuit.sx(0)
    circuit.delay(int(seconds / target.dt), 0)
    circuit.sx(0)
    decay = thermal_relaxation_error(qubit.t1, qubit.t2, seconds).to_quantumchannel()
    flip = DensityMatrix.from_label("+").evolve(decay).expectation_value([[0, 1], [1, 0]]).real
    expected = (1 + flip * (1 - 2 * target["measure"][0,].error)) / 2
    rows = run_on_device(measured(circuit), target, 50_000, rng)
    assert rows.mean() == pytest.approx(expected, abs=0.006)


def test_the_noise_is_close_to_aers_own_model_of_the_device(rng):
    device, shots = load_device("fake_nairobi"), 100_000
    target = dense_target("ip4", 5, rng)
    circuit = transpile(
        device_circuit(target, device), device, optimization_level=0, scheduling_method="alap"
    )
    simulator = AerSimulator.from_backend(device, method="density_matrix", seed_simulator=1)
    counts = simulator.run(circuit, shots=shots).result().get_counts()
    theirs = np.array([counts.get(f"{outcome:06b}", 0) for outcome in range(64)])
    ours = histogram(run_on_device(circuit, device.target, shots, rng), 6)
    wrong = [outcome for outcome in range(64) if outcome not in possible_shots(target)]
    assert theirs[wrong].sum() > 0.1 * shots
    assert ours[wrong].sum() == pytest.approx(theirs[wrong].sum(), rel=0.1)
    assert abs(ours - theirs).sum() / 2 < 0.04 * shots


def test_a_wide_isa_circuit_gives_exactly_the_spectrum_without_errors(rng):
    target = dense_target("ip4", 128, rng)
    rows = run_on_device(device_circuit(target, load_device("fake_fez")), None, 1_000, rng)
    assert set(bits.to_ints(rows)) == possible_shots(target)


@pytest.mark.parametrize(
    ("name", "n"), [("fake_fez", 32), ("fake_brisbane", 8), ("fake_cairo", 8), ("fake_london", 4)]
)
def test_devices_of_each_gate_set_are_noisy_but_keep_the_signal(name, n, rng):
    target = dense_target("maj3", n, rng)
    shots = bits.to_ints(sample(name, target, 1_000))
    clean = possible_shots(target)
    assert 0.3 < np.mean([shot in clean for shot in shots]) < 0.98


def test_a_noise_setting_adds_to_the_devices_own():
    task = SamplingTask(parse_expression("x0", 3), 20_000, seed=0)
    plain, noisy = (backend("fake_nairobi", noise).run(task) for noise in ("none", "readout:0.2"))
    flips = bits.unpack(plain.outcomes[0] ^ noisy.outcomes[0], 3)
    assert flips.mean() == pytest.approx(0.2, abs=0.01)
    assert (plain.provenance.noise, noisy.provenance.noise) == ("device", "device+readout:0.2")
    assert plain.provenance.simulated


def test_repeated_pubs_and_passes_share_no_shots(rng, monkeypatch):
    monkeypatch.setattr("prover_server.backends.simulation.device_noise._SHOTS_PER_PASS", 500)
    device, packing = load_device("fake_nairobi"), Packing([2_000], shots_per_pub=1_000)
    circuit = device_circuit(dense_target("ip4", 5, rng), device)
    result = start_job(NoisyDevice(device, rng), [circuit], packing).result()
    [rows] = read_outcomes(result, packing)
    for lag in 499, 500, 501, 999, 1_000, 1_001:
        assert (rows == np.roll(rows, lag)).mean() < 0.3


@pytest.mark.parametrize(
    ("name", "family", "n", "shots", "message"),
    [
        ("fake_nairobi", "parity", 7, 1, "8 qubits, past the limit of 7"),
        ("ibm", "parity", 156, 1, "past the limit of 156"),
        ("fake_fez", "parity", 7, 1_000_001, "limit of 1,000,000"),
        ("fake_fez", "maj11", 12, 100_000, "limit on simulation cost"),
        ("fake_fez", "carry16", 32, 1, "cannot simulate.*estimate still works"),
        ("ibm", "maj63", 64, 1, "2,048 rotations"),
    ],
)
def test_limits_are_named(name, family, n, shots, message, rng):
    with pytest.raises(InputError, match=message):
        backend(name).admit(SamplingTask(dense_target(family, n, rng), shots, 0))


@given(st.lists(st.integers(1, 5_000), min_size=1, max_size=30))
def test_packing_returns_each_circuits_own_shots_and_never_bills_more_than_padding(counts):
    packing = Packing.cheapest(counts)
    pubs = packing.pubs(range(len(counts)))
    outcomes = packing.outcomes([np.full((packing.shots_per_pub, 1), each) for each in pubs])
    assert [rows[:, 0].tolist() for rows in outcomes] == [[c] * k for c, k in enumerate(counts)]
    assert packing.billed_shots == len(pubs) * packing.shots_per_pub <= len(counts) * max(counts)


def test_packing_wastes_little_on_uneven_counts():
    counts = [3_800, 90, 100, 103, 2, 1] * 20
    assert Packing.cheapest(counts).billed_shots < 1.4 * sum(counts) < len(counts) * max(counts) / 3
