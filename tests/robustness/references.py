"""Random classifiers, and answers that owe nothing to the code under test."""

from itertools import pairwise

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import RXGate, get_standard_gate_name_mapping
from qiskit.quantum_info import DensityMatrix, Kraus, Operator, Statevector, random_quantum_channel

HEADER = 'OPENQASM 2.0; include "qelib1.inc"; qreg q[1]; creg c[1];'
MEASURE_Z = HEADER + "measure q -> c;"
MEASURE_X = HEADER + "h q; measure q -> c;"


def random_states(rng, count, dimension):
    states = rng.normal(size=(count, dimension, 2)) @ [1, 1j]
    return states / np.linalg.norm(states, axis=1, keepdims=True)


def random_model(rng, num_qubits, num_class_bits, layers=3):
    circuit = QuantumCircuit(num_qubits, num_class_bits)
    for _ in range(layers):
        for qubit in range(num_qubits):
            circuit.u(*rng.uniform(-3, 3, 3), qubit)
        order = rng.permutation(num_qubits).tolist()
        for control, target in pairwise(order):
            circuit.cx(control, target)
    circuit.measure(rng.permutation(num_qubits)[:num_class_bits].tolist(), range(num_class_bits))
    return circuit


def random_operators(rng, dimension, num_classes):
    """A random measurement: projective, or on a larger space with ancillas."""
    size = max(dimension, num_classes) * int(rng.integers(1, 4))
    isometry = np.linalg.qr(random_states(rng, size, dimension))[0]
    parts = np.array_split(isometry, num_classes)
    return np.array([part.conj().T @ part for part in parts])


def density(vectors):
    vectors = np.atleast_2d(vectors)
    return vectors.T @ vectors.conj()


def trace_distance(left, right):
    return np.abs(np.linalg.eigvalsh(left - right)).sum(axis=-1) / 2


def smoothed_probabilities(model, state, low, high):
    """Average RX(θ) over θ by quadrature, then run the model on Qiskit's density matrix."""
    nodes, weights = np.polynomial.legendre.leggauss(12)
    angles = (low + high) / 2 + nodes * (high - low) / 2
    channel = Kraus(
        [np.sqrt(w / 2) * RXGate(a).to_matrix() for w, a in zip(weights, angles, strict=True)]
    )
    state = DensityMatrix(state)
    for qubit in range(num_inputs := state.num_qubits):
        state = state.evolve(channel, [qubit])
    if model.num_qubits > num_inputs:
        state = state.expand(Statevector.from_label("0" * (model.num_qubits - num_inputs)))
    readout = {
        model.find_bit(each.clbits[0]).index: model.find_bit(each.qubits[0]).index
        for each in model.data
        if each.name == "measure"
    }
    state = state.evolve(model.remove_final_measurements(inplace=False))
    return state.probabilities([readout[bit] for bit in sorted(readout)])


def random_feature_model(
    rng, num_qubits, num_features, *, num_class_bits=1, noisy=False, affine=False
):
    """Re-upload formulas of the features through every kind of gate that takes an angle."""
    x = ParameterVector("x", num_features)
    gates = [
        gate
        for gate in get_standard_gate_name_mapping().values()
        if 0 < gate.num_qubits <= num_qubits and gate.name not in ("measure", "reset", "delay")
    ]
    turning = [gate for gate in gates if gate.params]
    circuit = QuantumCircuit(num_qubits, num_class_bits)
    for qubit in range(num_qubits):
        circuit.u(*rng.uniform(-3, 3, 3), qubit)
    for step in range(max(6, num_features)):
        a, b = x[step % num_features], x[int(rng.integers(num_features))]
        formulas = [a, 0.3 - 2 * a, (np.pi - a) * (1 - b), a * a + b.sin(), (a / 4).arctan()]
        formulas = [a, 0.3 - 2 * a, a + b] if affine else formulas
        gate, fixed = (each[rng.integers(len(each))] for each in (turning, gates))
        angles = [formulas[at] for at in rng.integers(len(formulas), size=len(gate.params))]
        for operation in (
            gate.base_class(*angles),
            fixed.base_class(*rng.uniform(-3, 3, len(fixed.params))),
        ):
            circuit.append(operation, rng.permutation(num_qubits)[: operation.num_qubits].tolist())
        if noisy:
            channel = Kraus(random_quantum_channel(2 << step % 2, rank=2, seed=rng))
            circuit.append(channel, rng.permutation(num_qubits)[: channel.num_qubits].tolist())
    return circuit.compose(random_model(rng, num_qubits, num_class_bits, layers=2))


def feature_probabilities(model, points):
    bound = (model.assign_parameters(point) for point in points)
    return np.array([branch_probabilities(each, [1, 0]) for each in bound])


def branch_probabilities(circuit, state):
    """Follow every branch of every measurement on Qiskit's density matrices."""
    state = DensityMatrix(state)
    if spare := circuit.num_qubits - state.num_qubits:
        state = state.expand(Statevector.from_label("0" * spare))
    branches = _follow(circuit, range(circuit.num_qubits), [(0, state)])
    values, weights = zip(*((value, each.trace().real) for value, each in branches), strict=True)
    return np.bincount(values, weights, 1 << circuit.num_clbits)


def _follow(circuit, wires, branches):
    for each in circuit.data:
        qubits = [wires[circuit.find_bit(qubit).index] for qubit in each.qubits]
        if each.name == "measure":
            flag = 1 << circuit.find_bit(each.clbits[0]).index
            branches = [
                (
                    value & ~flag | flag * bit,
                    state.evolve(Operator(np.diag([1 - bit, bit])), qubits),
                )
                for value, state in branches
                for bit in (0, 1)
            ]
        elif each.name == "if_else":
            tested, wanted = each.operation.condition
            places = [
                circuit.find_bit(b).index
                for b in ([tested] if tested in circuit.clbits else tested)
            ]
            after = []
            for value, state in branches:
                found = sum((value >> place & 1) << at for at, place in enumerate(places))
                block = each.params[int(found != wanted)]
                after += _follow(block, qubits, [(value, state)]) if block else [(value, state)]
            branches = after
        elif each.name != "barrier":
            branches = [(value, state.evolve(each.operation, qubits)) for value, state in branches]
    return branches
