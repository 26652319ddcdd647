"""Random classifiers, and answers that owe nothing to the code under test."""

from itertools import pairwise

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import RXGate
from qiskit.quantum_info import DensityMatrix, Kraus, Statevector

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
