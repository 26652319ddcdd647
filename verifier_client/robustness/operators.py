"""A classifier as a measurement of its input: σ gets class k with probability Tr(M_k σ).

An input is stored as a *factor*: rows v with σ = Σ|v⟩⟨v|. A pure state has one row. An array of
factors has shape (inputs, rank, d).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shared.bits import Floats
from shared.classifiers.amplitudes import States, input_qubits
from shared.classifiers.evolution import Evolution, TooWideError
from shared.classifiers.lowering import FeatureRotation, mixed_steps
from shared.classifiers.rotation import NO_ROTATION, Rotation
from shared.classifiers.steps import fuse
from shared.qasm.gates import Instruction
from shared.qasm.matrices import gate_matrix

# Two classes at 12 qubits, in 512 MB. Diagonalising their difference takes minutes.
MAX_ENTRIES = 1 << 25
# Above the rounding error of an operator's eigenvalues, and far below anything measurable.
ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Gap:
    """The operator M_first − M_second. Each of its functions acts on rows of state vectors."""

    eigenvalues: Floats
    into_basis: Callable[[States], States]
    out_of_basis: Callable[[States], States]
    expectations: Callable[[States], Floats]

    def __neg__(self) -> "Gap":
        return Gap(
            -self.eigenvalues[::-1],
            lambda rows: self.into_basis(rows)[:, ::-1],
            lambda rows: self.out_of_basis(rows[:, ::-1].copy()),
            lambda rows: -self.expectations(rows),
        )


@dataclass(frozen=True, eq=False)
class Operators:
    """Any measurement, as its matrices: shape (classes, d, d)."""

    matrices: States

    def probabilities(self, rows: States) -> Floats:
        return np.array([_expectations(each, rows) for each in self.matrices]).T

    def gap(self, first: int, second: int) -> Gap:
        return self._only_gap if len(self.matrices) == 2 else self._diagonalise(first, second)

    def extremes(self) -> Floats:
        """Return each class's least and greatest probability over all states."""
        if len(self.matrices) == 2:
            ends = self._only_gap.eigenvalues[[0, -1]]
            return np.array([1 + ends, 1 - ends[::-1]]) / 2
        return np.array([np.linalg.eigvalsh(each)[[0, -1]] for each in self.matrices])

    @cached_property
    def _only_gap(self) -> Gap:
        return self._diagonalise(0, 1)

    def _diagonalise(self, first: int, second: int) -> Gap:
        gap = self.matrices[first] - self.matrices[second]
        eigenvalues, basis = np.linalg.eigh(gap)
        return Gap(
            eigenvalues,
            lambda rows: (rows.conj() @ basis).conj(),
            lambda rows: rows @ basis.T,
            lambda rows: _expectations(gap, rows),
        )


@dataclass(frozen=True, eq=False)
class Projections:
    """A unitary with no ancillas, then a measurement. The unitary itself diagonalises each M_k."""

    evolution: Evolution
    diagonals: Floats

    def probabilities(self, rows: States) -> Floats:
        found: Floats = np.abs(self.evolution.evolve(rows)) ** 2 @ self.diagonals.T
        return found

    def gap(self, first: int, second: int) -> Gap:
        gap, evolve = self.diagonals[first] - self.diagonals[second], self.evolution.evolve
        order = np.argsort(gap, kind="stable")
        return Gap(
            gap[order],
            lambda rows: evolve(rows)[:, order],
            lambda rows: self.evolution.pull_back(rows.T[np.argsort(order)]).T,
            lambda rows: np.abs(evolve(rows)) ** 2 @ gap,
        )

    def extremes(self) -> Floats:
        return np.column_stack([self.diagonals.min(axis=1), self.diagonals.max(axis=1)])


Measurement = Operators | Projections


def measurements(
    evolution: Evolution, dimension: int, rotation: Rotation
) -> tuple[Measurement, Measurement]:
    """Return the measurement with the rotation noise, and without."""
    [(partners, diagonals), *others] = evolution.effects
    is_diagonal = not others and partners[0] == 0
    plain: Measurement
    if is_diagonal and dimension == 1 << evolution.num_wires and not evolution.mixed:
        plain = Projections(evolution, diagonals.real)
        if rotation == NO_ROTATION:
            return plain, plain
        return Operators(smooth(measurement_operators(evolution, dimension), rotation)), plain
    plain = Operators(measurement_operators(evolution, dimension))
    return plain if rotation == NO_ROTATION else Operators(smooth(plain.matrices, rotation)), plain


def measurement_operators(evolution: Evolution, dimension: int) -> States:
    """Return each M_k in the Heisenberg picture, with the ancillas in |0⟩: (classes, d, d)."""
    num_classes, width = evolution.num_classes, 1 << evolution.num_qubits
    if max(num_classes * dimension, width // 2) * dimension > MAX_ENTRIES:
        raise TooWideError(
            f"{num_classes:,} classes of inputs with {dimension:,} amplitudes, on "
            f"{evolution.num_qubits} qubits, are past the exact method's limit, "
            f"classes × amplitudes² ≤ {MAX_ENTRIES:,}: use a prover"
        )
    operators = np.zeros((num_classes, dimension, dimension), np.complex128)
    images = None if evolution.mixed else evolution.evolve(np.eye(dimension, dtype=np.complex128))
    for label, operator in enumerate(operators[:-1]):
        if images is None:
            conjugate = np.zeros((width, width), np.complex128)
            for partners, diagonals in evolution.effects:
                conjugate[np.arange(width), partners] = diagonals[label].conj()
            pulled = evolution.pull_back(conjugate.reshape(-1, 1)).reshape(width, width)
            operator += pulled[:dimension, :dimension].conj()
            continue
        rows = np.flatnonzero(sum(np.abs(diagonals[label]) for _, diagonals in evolution.effects))
        measured = sum(images[:, to[rows]] * each[label, rows] for to, each in evolution.effects)
        operator += images[:, rows].conj() @ np.transpose(measured)
    operators[-1] = np.eye(dimension) - operators[:-1].sum(axis=0)
    return operators


def smooth(operators: States, rotation: Rotation) -> States:
    """Apply the adjoint of the rotation noise to each operator."""
    n, rate = input_qubits(operators), rotation.flip_rate
    turns = [gate_matrix("rx", [rotation.mean + extra]) for extra in (0, math.pi)]
    kraus = np.sqrt([1 - rate, rate])[:, None, None] * turns
    channels = (Instruction("matrices", (qubit,), matrices=kraus) for qubit in range(n))
    steps = [
        s for each in channels for s in mixed_steps(each, n) if not isinstance(s, FeatureRotation)
    ]
    adjoints = [step.adjoint() for step in fuse(steps, 2 * n)]
    smoothed = np.empty_like(operators)
    for label, operator in enumerate(operators):
        column = operator.conj().reshape(-1, 1)
        for step in adjoints:
            column = step.apply(column)
        smoothed[label] = column.reshape(operator.shape).conj()
    return smoothed


def privacy_epsilon(measurement: Measurement, *, distance: float) -> float:
    """Return the least ε for which one shot is differentially private at this trace distance."""
    ratio = 1.0
    for lowest, highest in measurement.extremes():
        if highest > ROUNDING:
            if lowest <= ROUNDING:
                return math.inf
            ratio = max(ratio, highest / lowest)
    return math.log1p(distance * (ratio - 1))


def class_probabilities(measurement: Measurement, factors: States) -> Floats:
    by_row = measurement.probabilities(factors.reshape(-1, factors.shape[2]))
    probabilities: Floats = np.clip(by_row.reshape(*factors.shape[:2], -1).sum(axis=1), 0, 1)
    return probabilities


def _expectations(operator: States, rows: States) -> Floats:
    values: Floats = np.vecdot(rows, rows @ operator.T).real
    return values
