import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector
from qiskit_ibm_runtime.utils import validate_isa_circuits

from prover_server.backends.fake import load_device
from prover_server.circuits.annealing import anneal
from prover_server.circuits.hardware import phases_on_device
from prover_server.circuits.network import build_network, columns_of
from prover_server.circuits.phases import shortest_phase
from prover_server.circuits.placement import Calibration
from prover_server.circuits.tree import Tree
from prover_server.tasks.sampling import SamplingTask
from shared.errors import InputError
from shared.targets.expressions import parse_expression
from shared.targets.families import dense_target
from shared.targets.target import Target
from tests.backends.helpers import backend, device_circuit, example_state


@st.composite
def targets(draw):
    """Any table on any forms, which may be empty, repeated or dependent."""
    n = draw(st.integers(1, 6))
    forms = draw(st.lists(st.integers(0, (1 << n) - 1), max_size=5))
    table = draw(st.lists(st.integers(0, 1), min_size=1 << len(forms), max_size=1 << len(forms)))
    return Target.from_forms(n, forms, np.array(table, np.uint8))


def split_at_barrier(circuit):
    """Return the two halves, with each qubit renamed after the bit that measures it."""
    measured = {e.qubits[0]: circuit.find_bit(e.clbits[0]).index for e in circuit.data if e.clbits}
    halves = [QuantumCircuit(len(measured))]
    for each in circuit.data:
        if each.name == "barrier":
            assert set(each.qubits) == set(measured)
            halves.append(QuantumCircuit(len(measured)))
        elif each.name != "measure":
            halves[-1].append(each.operation, [measured[qubit] for qubit in each.qubits])
    return halves


def overlap(circuit, target):
    before, _ = split_at_barrier(circuit)
    return abs(np.vdot(Statevector(before).data, example_state(target)))


@settings(max_examples=40)
@given(targets())
def test_a_device_holds_the_example_state_at_the_barrier(target):
    circuit = device_circuit(target, load_device("fake_nairobi"))
    assert overlap(circuit, target) == pytest.approx(1)


@pytest.mark.parametrize("expression", ["0", "1", "~x3", "~(x0 & ~x2) ^ x4", "x1 & x2 ^ x1 & x2"])
def test_constants_and_negations(expression):
    target = parse_expression(expression, 5)
    assert overlap(device_circuit(target, load_device("fake_nairobi")), target) == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "family", "n"),
    [
        ("fake_fez", "ip4", 12),
        ("fake_fez", "ip6", 12),
        ("fake_fez", "dnf", 9),
        ("fake_brisbane", "maj5", 10),
    ],
)
def test_dense_targets_compile_to_correct_isa_circuits(name, family, n, rng):
    target, device = dense_target(family, n, rng), load_device(name)
    circuit = device_circuit(target, device)
    validate_isa_circuits([circuit], device.target)
    assert overlap(circuit, target) == pytest.approx(1)


@pytest.mark.parametrize("device", [None, "fake_fez"])
def test_nothing_after_the_barrier_depends_on_the_target(device, rng):
    endings = []
    for target in dense_target("maj3", 7, rng), parse_expression("~x2", 7):
        [circuit] = SamplingTask(target, 1, 0).circuits(device and load_device(device))
        endings.append(split_at_barrier(circuit)[1])
    assert endings[0] == endings[1]
    assert Statevector(endings[0]).equiv(Statevector.from_label("+" * 8))


@pytest.mark.parametrize(
    ("family", "n", "most"),
    [("maj3", 10, 28), ("maj3", 32, 115), ("ip4", 10, 35), ("ip4", 32, 137), ("ip6", 32, 288)],
)
def test_cz_counts_beat_a_network_along_a_path(family, n, most, rng):
    circuit = device_circuit(dense_target(family, n, rng), load_device("fake_fez"))
    assert circuit.count_ops()["cz"] <= most


def test_annealing_shortens_a_network_and_keeps_its_forms(rng):
    forms, tree = (
        dense_target("ip4", 24, rng).forms,
        Tree(0, {q: (q - 1) // 2 for q in range(1, 16)}),
    )
    columns = dict(list(columns_of(forms).items())[:16])
    start = build_network(columns, tree, pinned={}, rng=rng)
    found = anneal(start, columns, tree, pinned=[], num_swaps=500, rng=rng)
    best = min(found, key=lambda network: len(network.cnots))
    assert len(best.cnots) < len(start.cnots)
    held = {qubit: columns[variable] for variable, qubit in best.qubits.items()}
    for control, target in reversed(best.cnots):
        held[control] ^= held[target]
    assert {qubit: column for qubit, column in held.items() if column} == best.core


def test_the_chosen_qubits_are_better_than_most_and_no_coupler_is_broken(rng):
    device = load_device("fake_fez")
    circuit = device_circuit(dense_target("ip4", 24, rng), device)
    for name in "cz", "measure":
        used = [tuple(q._index for q in each.qubits) for each in circuit.data if each.name == name]
        errors = [device.target[name][qubits].error for qubits in used]
        working = [each.error for each in device.target[name].values() if each.error < 1]
        assert np.mean(errors) < np.mean(working)
        assert max(errors) < 0.1


def test_a_device_without_enough_working_couplers_is_refused(rng):
    device = load_device("fake_kyoto")  # Its snapshot has every coupler out of service.
    assert not any(Calibration(device).couplers.values())
    with pytest.raises(InputError, match="working couplers"):
        device_circuit(dense_target("maj3", 4, rng), device)


def test_an_estimate_describes_the_circuit_that_runs(rng):
    task = SamplingTask(dense_target("maj3", 9, rng), 700, seed=1)
    [circuit] = SamplingTask(task.target, 700, seed=2).circuits(load_device("fake_fez"))
    assert backend("fake_fez").estimate(task).model_dump(exclude={"seconds", "clean_share"}) == {
        "backend": "fake_fez",
        "qubits": 10,
        "two_qubit_gates": circuit.count_ops()["cz"],
        "depth": circuit.depth(),
        "shots": 700,
    }


@given(st.data())
def test_collapsing_uses_neighbours_and_leaves_one_bit(data):
    size = data.draw(st.integers(1, 9))
    parents = {qubit: data.draw(st.integers(0, qubit - 1)) for qubit in range(1, size)}
    ones, onto = data.draw(st.integers(1, (1 << size) - 1)), data.draw(st.integers(0, size - 1))
    tree = Tree(0, parents)
    steps = tree.collapse(ones, onto)
    assert len(steps) == tree.collapse_cost(ones, onto)
    for changed, source in steps:
        assert parents.get(changed) == source or parents.get(source) == changed
        ones ^= (ones >> source & 1) << changed
    assert ones == 1 << onto


def test_a_remembered_layout_does_not_outlive_its_calibration(rng):
    target, device = dense_target("and2", 4, rng), type(load_device("fake_guadalupe"))()
    phase = shortest_phase(target)

    def couplers():
        circuit = phases_on_device(phase, device)
        pairs = (each.qubits for each in circuit.data if each.name == "cx")
        return {tuple(circuit.find_bit(qubit).index for qubit in pair) for pair in pairs}

    broken = min(couplers())
    for pair in broken, broken[::-1]:
        device.target["cx"][pair].error = 1
    assert couplers().isdisjoint({broken, broken[::-1]})
