"""Classes that observables decide: the sign of one, or the greatest of several."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from shared.classifiers.classes import MAX_TABLE_BITS, Label, ObservableClasses, OutcomeClasses
from shared.errors import InputError
from shared.qasm.gates import Instruction
from shared.qasm.matrices import Matrix
from shared.qasm.parser import Program
from verifier_client.readers.classifiers.model import Model, measure_into_new_register

# Each term is a coefficient, and the letter X, Y or Z on each qubit that it acts on.
PauliSum = list[tuple[complex, dict[int, str]]]

_SIGNS = (1, -1)
_INTO_Z = {"X": ["h"], "Y": ["sdg", "h"], "Z": []}
_TERM = re.compile(r"([-+]?)(?:((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\*?)?([IXYZ]+)")
_MAX_ENTRIES = 1 << 25


def parse_pauli_sum(text: str, num_qubits: int, *, q0_first: bool) -> PauliSum | None:
    """Read "ZZ" or "0.5*ZI - XX". Return None if the text is not of that form."""
    text = "".join(text.split())
    terms = _TERM.findall(text)
    if not terms or _TERM.sub("", text) or not all(sign for sign, _, _ in terms[1:]):
        return None
    labelled = [(label, float(sign + (size or "1"))) for sign, size, label in terms]
    return labelled_sum(labelled, num_qubits, q0_first=q0_first)


def labelled_sum(terms: Sequence[tuple[str, Any]], num_qubits: int, *, q0_first: bool) -> PauliSum:
    for label, _ in terms:
        if len(label) != num_qubits:
            raise InputError(
                f"the observable {label[:40]} has {len(label)} letters, "
                f"but the model has {num_qubits} qubits"
            )
    return [
        (complex(size), {q: p for q, p in enumerate(label[:: 1 if q0_first else -1]) if p != "I"})
        for label, size in terms
    ]


def observing(
    program: Program, observables: Sequence[PauliSum], names: Sequence[Label] | None = None
) -> Model:
    """Append what reads the observables. One alone gives the labels 1 and −1, by its sign."""
    sizes = np.array([size for terms in observables for size, _ in terms], complex)
    if not np.isfinite(sizes).all() or (np.abs(sizes.imag) > 1e-12 * np.abs(sizes)).any():
        raise InputError("an observable's coefficients must be real numbers")
    qubits = sorted({qubit for terms in observables for _, each in terms for qubit in each})
    if len(observables) == len(sizes) == 1 and qubits and sizes[0]:
        [[(size, letters)]] = observables
        program.instructions += [Instruction(g, (q,)) for q in qubits for g in _INTO_Z[letters[q]]]
        classes = OutcomeClasses("parity", len(qubits), _SIGNS[:: 1 if size.real > 0 else -1])
        return Model(program, measure_into_new_register(program, qubits), classes)
    flips = {frozenset(q for q in p if p[q] != "Z") for terms in observables for _, p in terms}
    if (
        not 0 < len(qubits) <= MAX_TABLE_BITS
        or len(flips) * len(observables) << len(qubits) > _MAX_ENTRIES
    ):
        raise InputError(
            f"the observables have {len(sizes):,} terms on {len(qubits)} qubits: unless it is a "
            f"single Pauli string, an observable acts on 1 to {MAX_TABLE_BITS}, with fewer terms"
        )
    rows = np.arange(1 << len(qubits))
    diagonals: dict[int, Matrix] = {}
    for index, terms in enumerate(observables):
        for size, letters in terms:
            mask, signed = (
                sum(1 << qubits.index(q) for q in letters if letters[q] != other) for other in "ZX"
            )
            signs = (-1.0) ** np.bitwise_count((rows ^ mask) & signed)
            table = diagonals.setdefault(mask, np.zeros((len(observables), len(rows)), complex))
            table[index] += size.real * 1j ** (mask & signed).bit_count() * signs
    return _reading(program, qubits, diagonals, names)


def observing_matrices(program: Program, matrices: Matrix) -> Model:
    """Take Hermitian matrices on all of the qubits, of shape (observables, d, d)."""
    size = 1 << program.num_qubits
    if matrices.shape[1:] != (size, size) or not np.allclose(matrices, matrices.conj().mT):
        raise InputError(f"an observable's matrix must be Hermitian, and {size:,} × {size:,}")
    rows = np.arange(size)
    diagonals = {mask: matrices[:, rows, rows ^ mask] for mask in range(size)}
    present = {mask: each for mask, each in diagonals.items() if not mask or each.any()}
    return _reading(program, range(program.num_qubits), present, None)


def _reading(
    program: Program,
    qubits: Sequence[int],
    diagonals: dict[int, Matrix],
    names: Sequence[Label] | None,
) -> Model:
    """The measurements only mark the qubits: they are deferred to the end, and never made."""
    count = len(next(iter(diagonals.values())))
    if count == 1:
        diagonals, names = {m: np.vstack([each, -each]) for m, each in diagonals.items()}, _SIGNS
    classes = ObservableClasses(diagonals, range(count) if names is None else names)
    return Model(program, measure_into_new_register(program, qubits), classes)
