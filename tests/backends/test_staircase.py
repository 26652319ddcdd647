"""Circuits from decision diagrams, and every method's phase oracle, against statevectors."""

import numpy as np
import pytest
from hypothesis import given, settings
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime.utils import validate_isa_circuits

from prover_server.backends.fake import load_device
from prover_server.circuits.all_to_all import phases_all_to_all, staircase_all_to_all
from prover_server.circuits.compiling import sampling_circuit
from prover_server.circuits.hardware import phases_on_device, staircase_on_device
from prover_server.circuits.phases import shortest_phase
from prover_server.circuits.staircase import staircase_of
from prover_server.circuits.standard import standard_circuit
from prover_server.tasks.sampling import SamplingTask
from shared import bits
from shared.errors import InputError
from shared.targets.families import dense_target
from shared.targets.target import Target
from tests.backends.helpers import backend, example_state, phase_state
from tests.backends.test_circuits import split_at_barrier, targets

both_circuits = pytest.mark.parametrize("phase_oracle", [False, True])


def holds_the_state(circuit, target, phase_oracle):
    state = phase_state(target) if phase_oracle else example_state(target)
    overlap = abs(np.vdot(Statevector(split_at_barrier(circuit)[0]).data, state))
    return overlap == pytest.approx(1, abs=1e-10)


@both_circuits
@settings(max_examples=15)
@given(targets())
def test_a_staircase_prepares_any_table(phase_oracle, target):
    if staircase := staircase_of(target, phase_oracle=phase_oracle):
        assert holds_the_state(staircase_all_to_all(staircase), target, phase_oracle)
    else:
        assert not target.forms


@both_circuits
@pytest.mark.parametrize(
    ("name", "family", "n"),
    [
        ("fake_fez", "carry4", 12),
        ("fake_fez", "sparse-greater5", 11),
        ("fake_brisbane", "tree3", 7),
    ],
)
def test_a_staircase_and_its_network_keep_to_the_couplers(name, family, n, phase_oracle, rng):
    target, device = dense_target(family, n, rng), load_device(name)
    circuit = staircase_on_device(staircase_of(target, phase_oracle=phase_oracle), device)
    validate_isa_circuits([circuit], device.target)
    assert holds_the_state(circuit, target, phase_oracle)


def test_a_table_whose_bonds_are_all_full_is_prepared(rng):
    """Its last steps are square, and half of those would be reflections."""
    for _ in range(3):
        target = Target(
            6, tuple(1 << j for j in range(6)), rng.integers(2, size=64, dtype=np.uint8)
        )
        circuit = staircase_all_to_all(staircase_of(target, phase_oracle=True))
        assert holds_the_state(circuit, target, phase_oracle=True)


@pytest.mark.parametrize(("size", "qiskits"), [(16, 355), (32, 705)])
def test_a_carry_takes_under_half_of_qiskits_gates_and_is_right(size, qiskits, rng):
    target = dense_target(f"sparse-carry{size}", 2 * size, rng)
    circuit = sampling_circuit(target, load_device("fake_fez"))
    assert circuit.count_ops()["cz"] <= qiskits / 2

    # Too wide for a statevector: measure the state at the barrier, in the device's own order.
    before, _ = split_at_barrier(circuit)
    line = [*(form.bit_length() - 1 for form in staircase_of(target, phase_oracle=False).forms)]
    on_line = QuantumCircuit(len(line), len(line)).compose(before, np.argsort(line).tolist())
    on_line.measure(range(len(line)), line)
    simulator = AerSimulator(method="matrix_product_state", seed_simulator=1)
    shots = [int(key, 2) for key in simulator.run(on_line, shots=100).result().get_counts()]
    inputs = bits.from_ints([shot % (1 << target.n) for shot in shots], target.n)
    assert len(shots) == 100
    assert target(inputs).tolist() == [shot >> target.n for shot in shots]


def test_a_fake_device_estimates_a_staircase_that_it_cannot_simulate(rng):
    fez, task = backend("fake_fez"), SamplingTask(dense_target("sparse-and25", 25, rng), 100, 0)
    assert fez.estimate(task).qubits == 26
    with pytest.raises(InputError, match="cannot simulate"):
        fez.admit(task)


def test_a_small_table_needs_no_ancilla_and_so_a_fake_device_can_simulate_it(rng):
    circuit = sampling_circuit(dense_target("dnf", 12, rng), load_device("fake_fez"))
    assert len({qubit for each in circuit.data for qubit in each.qubits}) == 13


@settings(max_examples=25)
@given(targets())
def test_rotations_and_netlists_prepare_the_phase_state(target):
    phase = shortest_phase(target, phase_oracle=True)
    for circuit in phases_all_to_all(phase), phases_on_device(phase, load_device("fake_nairobi")):
        assert holds_the_state(circuit, target, phase_oracle=True)

    circuit = standard_circuit(target, phase_oracle=True)
    assert circuit.num_clbits == target.n
    barrier = [each.name for each in circuit.data].index("barrier")
    if circuit.num_qubits <= 12:
        before = QuantumCircuit.from_instructions(circuit.data[:barrier], qubits=circuit.qubits)
        with_clean_ancillas = Statevector(before).data[: 1 << target.n]
        assert abs(np.vdot(with_clean_ancillas, phase_state(target))) == pytest.approx(1)
