"""Inputs that are the amplitudes of a state. Qubit 0 is the lowest bit of an amplitude's index."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shared.classifiers.model import Classifier
from shared.errors import InputError

States = NDArray[np.complex128]

MAX_INPUT_QUBITS = 12  # An exact radius diagonalises a 2ⁿ × 2ⁿ matrix, which takes minutes here.


def input_qubits(states: States) -> int:
    return int(states.shape[-1]).bit_length() - 1


def normalised(rows: NDArray[Any]) -> States:
    if rows.ndim != 2 or not rows.size:
        raise InputError(f"the inputs must be a table, one a row, not of shape {rows.shape}")
    parts = np.ascontiguousarray(rows, np.complex128).view(np.float64)
    refuse_rows(~np.isfinite(parts).all(axis=1), "holds NaN or infinity")
    scales = np.abs(parts).max(axis=1, keepdims=True)  # So that no square overflows.
    refuse_rows(scales[:, 0] == 0, "is a zero vector, which encodes no state")
    parts = parts / scales
    states: States = (parts / np.linalg.norm(parts, axis=1, keepdims=True)).view(np.complex128)
    return states


def require_width(width: int, *, num_qubits: int) -> None:
    most = 1 << min(num_qubits, MAX_INPUT_QUBITS)
    if not 2 <= width <= most or width.bit_count() != 1:
        raise InputError(
            f"wrong dimension: row 1 of the inputs has {width:,} amplitudes, but the model's "
            f"{num_qubits} qubits take {most:,}, or a lower power of two that leaves "
            "ancillas (pad with zeros if need be)"
        )


def require_fit(classifier: Classifier, *, width: int, num_qubits: int) -> None:
    """Refuse states of `width` amplitudes that the model's first `num_qubits` cannot take."""
    require_width(width, num_qubits=num_qubits)
    if erased := [qubit for qubit in classifier.reset_at_start if 1 << qubit < width]:
        raise InputError(
            f"the model begins by resetting qubit {min(erased)}, which would erase the input: "
            "remove that reset"
        )


def refuse_rows(bad: NDArray[np.bool_] | np.bool_, problem: str) -> None:
    if bad.any():
        row = int(bad.argmax())
        raise InputError(f"row {row + 1} of the inputs (index {row}) {problem}")
