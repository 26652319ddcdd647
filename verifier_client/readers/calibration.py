"""Readout error rates: a file or dict of rates, mthree's calibration, or a backend's."""

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np

from shared.bits import Floats
from shared.errors import InputError
from verifier_client.readers.cells import show
from verifier_client.readers.documents import open_document
from verifier_client.readers.files import naming

Rates = tuple[Any, Any] | None
"""One qubit's 0→1 and 1→0 rates as they were given, or None if it was not calibrated."""

_FIELDS = ("flips_0_to_1", "flips_1_to_0")
_ROUNDING = 1e-4  # mthree keeps single precision, and people print fewer digits.


def as_flip_rates(calibration: Any, num_bits: int, qubits: Any = None) -> Floats:
    """Return `flips[b, i]`, the chance that bit i of the counts is misread when it is b.

    `qubits` says which of the calibration's qubits each bit was measured on: a list that starts
    with bit 0, a dict from bits to qubits, or the transpiled circuit.
    """
    measured = None if qubits is None else _measured_qubits(qubits, num_bits)
    if isinstance(calibration, str | PathLike):
        path = Path(calibration)
        with naming(path), open_document(path) as document:
            return _select(_listed_rates(document), measured, num_bits)
    if hasattr(calibration, "target"):
        if measured is None:
            raise InputError("with a backend, `qubits` must say which qubits were measured")
        return _select(_backend_rates(calibration), measured, num_bits)
    listed = getattr(calibration, "single_qubit_cals", calibration)
    return _select(_listed_rates(listed), measured, num_bits)


def _measured_qubits(qubits: Any, num_bits: int) -> list[int]:
    if hasattr(qubits, "find_bit"):
        qubits = {
            qubits.find_bit(step.clbits[0]).index: qubits.find_bit(step.qubits[0]).index
            for step in qubits.data
            if step.operation.name == "measure"
        }
    if isinstance(qubits, Mapping):
        if set(qubits) != set(range(num_bits)):
            raise InputError(
                f"`qubits` measures into the bits {show(list(qubits))}, but the counts have "
                f"bits 0 to {num_bits - 1}"
            )
        qubits = [qubits[bit] for bit in range(num_bits)]
    listed = list(qubits) if np.iterable(qubits) else []
    if len(listed) != num_bits or not all(isinstance(q, Integral) and int(q) >= 0 for q in listed):
        raise InputError(
            f"`qubits` must be {num_bits} qubit numbers, one for each bit of the counts from "
            f"bit 0 up, not {show(qubits)}"
        )
    return [int(qubit) for qubit in listed]


def _listed_rates(document: Any) -> list[Rates]:
    if isinstance(document, Mapping) and all(field in document for field in _FIELDS):
        up, down = (document[field] for field in _FIELDS)
        if not (_is_list(up) and _is_list(down) and len(up) == len(down)):
            raise InputError(f"{' and '.join(_FIELDS)} must be lists with one rate for each qubit")
        return [None if a is None and b is None else (a, b) for a, b in zip(up, down, strict=True)]
    matrices = document.get("cals") if isinstance(document, Mapping) else document
    if not _is_list(matrices):
        raise InputError(
            'a calibration is JSON such as {"flips_0_to_1": [0.01, ...], "flips_1_to_0": '
            "[0.03, ...]}, or what mthree's cals_to_file writes"
        )
    return [_matrix_rates(matrix, qubit) for qubit, matrix in enumerate(matrices)]


def _is_list(value: Any) -> TypeGuard[Any]:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _matrix_rates(matrix: Any, qubit: int) -> Rates:
    """mthree has a column for each prepared value, and a row for each value read."""
    if matrix is None:
        return None
    try:
        chances = np.asarray(matrix, float)
    except (ValueError, TypeError, OverflowError):
        chances = np.zeros(0)
    if chances.shape != (2, 2) or not (abs(chances.sum(axis=0) - 1) < _ROUNDING).all():
        raise InputError(
            f"qubit {qubit} has {show(matrix)}, not a 2 by 2 matrix whose columns each sum to 1"
        )
    # mthree's 1 − p can round to just below zero.
    up, down = (0.0 if -_ROUNDING < each < 0 else each for each in (chances[1, 0], chances[0, 1]))
    return float(up), float(down)


def _backend_rates(backend: Any) -> list[Rates]:
    """IBM's properties tell the two directions apart; a target has only their mean."""
    properties = backend.properties() if hasattr(backend, "properties") else None
    measures = backend.target.get("measure", {})
    rates: list[Rates] = []
    for qubit in range(backend.target.num_qubits or 0):
        known = properties.qubit_property(qubit) if properties else {}
        if "prob_meas1_prep0" in known and "prob_meas0_prep1" in known:
            rates.append((known["prob_meas1_prep0"][0], known["prob_meas0_prep1"][0]))
        else:
            error = getattr(measures.get((qubit,)), "error", None)
            rates.append(None if error is None else (error, error))
    return rates


def _select(rates: Sequence[Rates], measured: Sequence[int] | None, num_bits: int) -> Floats:
    calibrated = [qubit for qubit, each in enumerate(rates) if each]
    if measured is None and calibrated != list(range(num_bits)):
        raise InputError(
            f"the counts have {num_bits} bits, and the calibration has {len(calibrated)} qubits, "
            f"{show(calibrated)}: use `qubits` to say which were measured, from bit 0 up"
        )
    chosen = []
    for qubit in measured or calibrated:
        pair = rates[qubit] if qubit < len(rates) else None
        if pair is None:
            raise InputError(f"the calibration has no readout error for qubit {qubit}")
        if not all(_is_rate(rate) for rate in pair):
            raise InputError(f"qubit {qubit} has the rates {show(pair)}: give two from 0 to 1")
        if pair[0] + pair[1] >= 1:
            raise InputError(
                f"qubit {qubit} has the rates {show(pair)}, which sum to 1 or more: it is read "
                "no better than by a coin, or these are percentages or fidelities"
            )
        chosen.append(pair)
    return np.array(chosen, float).T


def _is_rate(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and not value < 0 and value <= 1
