"""A classifier as measurement operators: input σ gets class k with probability Tr(M_k σ)."""

import math

import numpy as np

from shared.classifiers.evolution import evolve, rotate
from shared.classifiers.model import Classifier, States, input_qubits
from shared.classifiers.rotation import Rotation
from shared.errors import InputError

MAX_ENTRIES = 1 << 24
# Above the rounding error of an operator's eigenvalues, and far below anything measurable.
ROUNDING = 1e-12


def measurement_operators(classifier: Classifier, dimension: int) -> States:
    """Pull each class back through the circuit, ancillas fixed: shape (classes, d, d)."""
    if classifier.num_classes * dimension**2 > MAX_ENTRIES:
        raise InputError(
            f"{classifier.num_classes:,} classes of inputs with {dimension:,} amplitudes are past "
            f"the exact method's limit, classes × amplitudes² ≤ {MAX_ENTRIES:,}: use a prover"
        )
    images = evolve(classifier, np.eye(dimension, dtype=np.complex128))
    classes = classifier.classes()
    parts = (images[:, classes == label] for label in range(classifier.num_classes))
    return np.stack([part.conj() @ part.T for part in parts])


def smooth(operators: States, rotation: Rotation) -> States:
    """Pull operators back through the noise as well."""
    indices = np.arange(operators.shape[1])
    smoothed = np.empty_like(operators)
    for label, operator in enumerate(operators):
        for _side in range(2):
            operator = rotate(operator, rotation.mean).conj().T
        for qubit in range(input_qubits(operators)):
            flipped = indices ^ 1 << qubit
            operator = operator + rotation.flip_rate * (operator[flipped][:, flipped] - operator)
        smoothed[label] = operator
    return smoothed


def privacy_epsilon(operators: States, *, distance: float) -> float:
    """Return the least ε for which one shot is differentially private at this trace distance."""
    ratio = 1.0
    for operator in operators:
        lowest, highest = np.linalg.eigvalsh(operator)[[0, -1]]
        if highest > ROUNDING:
            if lowest <= ROUNDING:
                return math.inf
            ratio = max(ratio, highest / lowest)
    return math.log1p(distance * (ratio - 1))
