"""Inputs that are states, pure or mixed, and the qubits of the model that they belong on."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from shared.classifiers.amplitudes import (
    States,
    input_qubits,
    normalised,
    refuse_rows,
    require_width,
)
from shared.errors import InputError
from verifier_client.readers.classifiers.labels import label_columns, numbers
from verifier_client.readers.classifiers.model import Model
from verifier_client.readers.files import is_numpy_file, load_array, naming
from verifier_client.readers.tables import read_numbers

# Room for numbers that were saved with two or three decimals.
_ROUNDED = 0.02
# Room for a matrix that was saved in single precision.
_TOLERANCE = 1e-5
_NEGLIGIBLE_WEIGHT = 1e-14
_DEVICE_GATES = {"rz", "sx", "x", "cx", "cz", "ecr", "measure", "barrier", "global_phase"}
_SAY_WHERE = "list the qubits that they fill, with `input_qubits`"


def load_states(inputs: Any, model: Model, *, is_placed: bool) -> States:
    """Return factors of shape (inputs, rank, d): an input is Σ|v⟩⟨v| over its rows v.

    `is_placed` says that the qubits for the amplitudes are known, and so that they are amplitudes.
    """
    is_file = isinstance(inputs, str | os.PathLike)
    table = _from_file(Path(inputs)) if is_file else _from_object(inputs)
    is_placed = is_placed or model.amplitude_qubits is not None
    if not is_placed:
        require_width(table.shape[-1], num_qubits=model.program.num_qubits)
        _refuse_transpiled(model, range(input_qubits(table)))
    with naming(Path(inputs)) if is_file else nullcontext():
        if table.ndim == 3:
            return _factors(table)
        if model.amplitude_qubits is not None:  # Such a model pads its input itself.
            missing = (1 << len(model.amplitude_qubits)) - table.shape[-1]
            table = np.pad(table, [(0, 0), (0, max(0, missing))])
        if not is_placed:
            _refuse_features(table, model.program.num_qubits)
        _refuse_density_matrix(table)
        return normalised(table)[:, None]


def _refuse_transpiled(model: Model, qubits: range) -> None:
    """Amplitudes fill the lowest qubits, from which transpile may have moved the model."""
    program = model.program
    used = {q for each in program.instructions if each.name != "barrier" for q in each.qubits}
    names = {each.name for each in program.instructions}
    is_native = names <= _DEVICE_GATES and bool(names & {"sx", "ecr"})
    spare = program.num_qubits - len(qubits)
    sign = None
    if program.has_physical_qubits:
        sign = "its qubits are a device's, as when they were moved by transpile"
    elif spare > 0 and is_native:
        sign = "it has a device's gates and more qubits than the input"
    elif spare > 1 and len(used) >= len(qubits) and not used.issuperset(qubits):
        sign = f"it never uses the input's qubit {min(set(qubits) - used)}, but uses higher ones"
    elif (
        not model.classifier.reset_at_start
        and model.classifier.light_cone().used_qubits.isdisjoint(qubits)
    ):
        sign = "no gate links the input's qubits to its measurement"
    if sign:
        raise InputError(
            f"it is not clear where the amplitudes enter the model: {sign}. Give the model as it "
            f"was before transpile, or {_SAY_WHERE}"
        )


def checked_input_qubits(qubits: Any, model: Model, factors: States) -> Sequence[int]:
    found, limit = np.asarray(qubits), model.program.num_qubits
    valid = found.dtype.kind in "iu" and found.ndim == 1 and ((found >= 0) & (found < limit)).all()
    if not valid or 1 << len(found) != factors.shape[2] or len({*found}) < len(found):
        raise InputError(
            f"wrong dimension: {factors.shape[2]:,} amplitudes need {input_qubits(factors)} "
            f"distinct input qubits below {limit}, not {found.tolist()}"
        )
    return [int(each) for each in found]


def _from_file(path: Path) -> Any:
    with naming(path):
        if is_numpy_file(path) and (array := load_array(path)).ndim == 3:
            return numbers(array, "inputs")
    names, table = read_numbers(path)
    if stray := label_columns(names):
        raise InputError(f"{path}: its column {stray[0] + 1} holds labels: give them with `labels`")
    return table.T if table.shape[1] == 1 else table


def _from_object(inputs: Any) -> Any:
    def is_density(value: Any) -> bool:
        return hasattr(value, "purity") and np.ndim(value) == 2

    items = list(inputs) if isinstance(inputs, list | tuple) else [inputs]
    if any(map(is_density, items)):
        rows = [numbers(each, "inputs") for each in items]
        matrices = [each if each.ndim == 2 else _projector(each) for each in rows]
        return numbers(matrices, "inputs")
    return np.atleast_2d(numbers(inputs, "inputs"))


def _projector(row: Any) -> States:
    [state] = normalised(row[None])
    return np.outer(state, state.conj())


def _factors(matrices: Any) -> States:
    if not matrices.size or matrices.shape[1] != matrices.shape[2]:
        raise InputError(f"density matrices have the shape (inputs, d, d), not {matrices.shape}")
    matrices = matrices.astype(np.complex128)
    refuse_rows(~np.isfinite(matrices).all(axis=(1, 2)), "holds NaN or infinity")
    refuse_rows(
        ~_are_densities(matrices, _TOLERANCE),
        "is not a density matrix: Hermitian, of trace 1, and with no negative eigenvalue",
    )
    weights, vectors = np.linalg.eigh(matrices)
    weights = np.where(weights > _NEGLIGIBLE_WEIGHT, weights, 0)
    weights /= weights.sum(axis=1, keepdims=True)
    rank = np.count_nonzero(weights, axis=1).max()
    factors: States = (vectors * np.sqrt(weights)[:, None]).mT[:, ::-1][:, :rank].copy()
    return factors


def _are_densities(matrices: Any, tolerance: float) -> Any:
    with np.errstate(all="ignore"):
        hermitian = np.abs(matrices - matrices.conj().mT).max(axis=(1, 2)) <= tolerance
        found = hermitian & (np.abs(np.trace(matrices, axis1=1, axis2=2) - 1) <= tolerance)
    found[found] = np.linalg.eigvalsh(matrices[found])[:, 0] >= -tolerance
    return found


def _refuse_density_matrix(table: Any) -> None:
    """One density matrix, or several stacked in one table, would pass for rows of amplitudes."""
    if table.ndim == 2 and table.size and not len(table) % (width := table.shape[1]):
        stacked = table.astype(np.complex128).reshape(-1, width, width)
        if width > 1 and _are_densities(stacked, _ROUNDED).all():
            raise InputError(
                "the table could be rows of amplitudes, or a density matrix. Give density matrices "
                "as an array of shape (inputs, d, d), or give each row of amplitudes a norm of 1"
            )


def _refuse_features(table: Any, num_qubits: int) -> None:
    """Features, at most one to a qubit or the same number to each, would pass for amplitudes."""
    width = table.shape[-1]
    if width < 1 << num_qubits and (width <= num_qubits or not width % num_qubits):
        with np.errstate(all="ignore"):
            are_states = (np.abs(np.linalg.norm(table, axis=-1) - 1) <= _ROUNDED).all()
        if not are_states and not np.iscomplex(table).any():
            raise InputError(
                f"its rows of {width} numbers are not normalised, and the model has {num_qubits} "
                "qubits, so they could be features or amplitudes. For features, the model needs "
                f"its encoding, with an OpenQASM input or a parameter for each. "
                f"For amplitudes, {_SAY_WHERE}"
            )
