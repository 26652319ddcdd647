"""Train the Iris classifier with the parameter-shift rule, and write it with its test set.

Run: python examples/iris/train.py
"""

import csv
from pathlib import Path

import numpy as np
from qiskit import QuantumCircuit, qasm3
from qiskit.quantum_info import Operator

HERE = Path(__file__).parent
FEATURES = ("sepal_length", "sepal_width", "petal_length")
NUM_QUBITS, NUM_LAYERS = 3, 3
NUM_TRAINING, NUM_STEPS, STEP_SIZE = 60, 200, 0.5


def load_iris():
    """Return three features padded to eight amplitudes, and 0 for setosa or 1 for versicolor."""
    with (HERE / "iris.csv").open() as file:
        flowers = list(csv.DictReader(file))
    inputs = np.zeros((len(flowers), 1 << NUM_QUBITS))
    inputs[:, : len(FEATURES)] = [[float(each[name]) for name in FEATURES] for each in flowers]
    return inputs, np.array([each["species"] == "versicolor" for each in flowers], int)


def ansatz(angles):
    circuit = QuantumCircuit(NUM_QUBITS, 1)
    for layer, row in enumerate(angles.reshape(NUM_LAYERS, NUM_QUBITS)):
        if layer:
            circuit.cx(2, 1)
            circuit.cx(1, 0)
        for qubit, angle in enumerate(row):
            circuit.ry(angle, qubit)
    return circuit


def class_one_probabilities(angles, states):
    """Qubit 0 is measured, so class 1 is the odd amplitudes."""
    final = states @ Operator(ansatz(angles)).data.T
    return (np.abs(final[:, 1::2]) ** 2).sum(axis=1)


def gradient(angles, states, labels):
    """The mean squared error's gradient: ∂p/∂θ = (p(θ + π/2) − p(θ − π/2))/2 exactly."""
    errors = class_one_probabilities(angles, states) - labels
    slopes = [
        class_one_probabilities(angles + shift, states)
        - class_one_probabilities(angles - shift, states)
        for shift in np.eye(len(angles)) * np.pi / 2
    ]
    return np.array(slopes) @ errors / len(labels)


def main():
    rng = np.random.default_rng(0)
    inputs, labels = load_iris()
    states = inputs / np.linalg.norm(inputs, axis=1, keepdims=True)
    training, test = np.split(rng.permutation(len(labels)), [NUM_TRAINING])

    angles = rng.uniform(-np.pi, np.pi, NUM_LAYERS * NUM_QUBITS)
    for _ in range(NUM_STEPS):
        angles -= STEP_SIZE * gradient(angles, states[training], labels[training])
    right = (class_one_probabilities(angles, states) > 0.5) == labels
    print(f"accuracy: {right[training].mean():.0%} in training, {right[test].mean():.0%} in test")

    model = ansatz(angles.round(6))
    model.measure(0, 0)
    (HERE / "model.qasm").write_text(qasm3.dumps(model))
    np.savetxt(HERE / "inputs.csv", inputs[test], fmt="%g", delimiter=",")
    np.savetxt(HERE / "labels.csv", labels[test], fmt="%d", header="label", comments="")


if __name__ == "__main__":
    main()
