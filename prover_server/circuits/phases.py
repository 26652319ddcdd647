"""The oracle as RZ rotations about parities of the forms: a phase polynomial."""

from dataclasses import dataclass

import numpy as np

from prover_server.circuits.walk import Operation
from shared import bits, gf2
from shared.bits import Ints
from shared.targets.target import Target


@dataclass(frozen=True)
class Phase:
    """Rotations on |+⟩ states, and then the `ending`, give the state to be sampled.

    Attributes:
        y: The index of y, which is n; or None for a phase oracle.
        forms: The target's forms, and then y.
        parities: Bit j of a parity says whether it contains form j.
        angles: The RZ angle for each parity.
        correction: The RZ angle that y needs at the end.
    """

    num_qubits: int
    y: int | None
    forms: tuple[int, ...]
    parities: tuple[int, ...]
    angles: tuple[float, ...]
    correction: float

    def ending(self, qubit: int) -> list[Operation]:
        """Return the gates that turn the phase of y, which is on this qubit, into its value."""
        if self.y is None:
            return []
        gates: list[Operation] = [("h", (qubit,), ())]
        return [*gates, ("rz", (qubit,), (self.correction,))] if self.correction else gates

    def in_own_basis(self) -> tuple[list[int], dict[int, float]]:
        """Return only the forms that the phase depends on, and each of their parities' angles."""
        basis = gf2.Basis([] if self.y is None else [1 << self.y])
        every = gf2.span(bits.from_ints(self.forms, self.num_qubits))
        parities = [basis.include(string) for string in bits.to_ints(every[list(self.parities)])]
        return basis.strings, dict(zip(parities, self.angles, strict=True))


def shortest_phase(target: Target, *, phase_oracle: bool = False) -> Phase:
    """Choose between a rotation for each Fourier coefficient and a few for each monomial."""
    values = target.table.astype(np.int64)
    monomials = _sum_over_subsets(_sum_over_subsets(values) % 2)
    if phase_oracle:
        choices = [_phase(target, None, 2 * each) for each in (values, monomials)]
    else:
        choices = [
            # Because y starts as |0⟩, RX(πf) will do. It leaves −i on y = 1, which S removes.
            _phase(target, target.n, np.concatenate([-values, values]), correction=np.pi / 2),
            _phase(target, target.n, np.concatenate([0 * monomials, 2 * monomials])),
        ]
    return min(choices, key=lambda phase: len(phase.parities))


def _sum_over_subsets(values: Ints) -> Ints:
    sums = values.reshape((2,) * (len(values).bit_length() - 1))
    for axis in range(sums.ndim):
        sums = sums.cumsum(axis)
    return sums.ravel()


def _phase(target: Target, y: int | None, quarter_turns: Ints, *, correction: float = 0) -> Phase:
    """Expand diag(i^quarter_turns) into RZ rotations, by a Walsh-Hadamard transform."""
    size = len(quarter_turns)
    sums = gf2.walsh(quarter_turns) % (2 * size)
    parities = np.flatnonzero(sums[1:]) + 1
    angles = tuple((-np.pi * sums[parities] / size).tolist())
    labels = [] if y is None else [1 << y]
    forms = (*target.forms, *labels)
    return Phase(target.n + len(labels), y, forms, tuple(parities.tolist()), angles, correction)
