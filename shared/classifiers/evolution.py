"""A classifier's exact action on states, which the `exact` backend and the exact radius share."""

from collections.abc import Sequence

import numpy as np
from qiskit.quantum_info import Operator

from shared import bits
from shared.classifiers.model import Classifier, States, input_qubits
from shared.qasm.circuits import to_operation
from shared.qasm.gates import Instruction


def evolve(classifier: Classifier, states: States) -> States:
    """Return each row's state just before the measurement, ancillas included."""
    width = 1 << classifier.num_qubits
    steps = [(gate.qubits, _matrix(gate)) for gate in classifier.gates]
    final = np.empty((len(states), width), np.complex128)
    for block in bits.blocks(len(states), 4 * width):
        columns = np.zeros((width, len(states[block])), np.complex128)
        columns[: states.shape[1]] = states[block].T
        tensor = columns.reshape(*[2] * classifier.num_qubits, -1)
        for qubits, matrix in steps:
            tensor = _apply(tensor, qubits, matrix)
        final[block] = tensor.reshape(width, -1).T
    return final


def rotate(states: States, angle: float) -> States:
    """Apply RX(angle) to every qubit of each row."""
    indices = np.arange(states.shape[1])
    for qubit in range(input_qubits(states)):
        flipped = states[:, indices ^ 1 << qubit]
        states = np.cos(angle / 2) * states - 1j * np.sin(angle / 2) * flipped
    return states


def _matrix(gate: Instruction) -> States | None:
    return None if gate.name == "mcx" else Operator(to_operation(gate)).data


def _apply(tensor: States, qubits: Sequence[int], matrix: States | None) -> States:
    """Apply a gate, or with no matrix a multi-controlled X. The last axis numbers the states."""
    axes = [tensor.ndim - 2 - qubit for qubit in reversed(qubits)]
    moved = np.moveaxis(tensor, axes, range(len(axes)))
    flat = moved.reshape(1 << len(axes), -1)
    if matrix is None:
        swapped = [len(flat) // 2 - 1, len(flat) - 1]
        flat[swapped] = flat[swapped[::-1]]
    else:
        flat = matrix @ flat
    return np.moveaxis(flat.reshape(moved.shape), range(len(axes)), axes)
