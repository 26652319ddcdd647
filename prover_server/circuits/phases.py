"""The phase that writes f into y, as Z rotations about parities, and CNOTs that visit them."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from prover_server.circuits.tree import Tree, members
from shared import bits, gf2
from shared.bits import Ints
from shared.targets import Target

Gate = tuple[str, tuple[int, ...], tuple[float, ...]]


@dataclass(frozen=True)
class Phase:
    """Rotations on |+⟩ⁿ⁺¹, then H and RZ(`correction`) on y, give Σ|x, f(x)⟩.

    Attributes:
        forms: The target's forms, and then y.
        parities: Bit j of a parity says whether it contains form j.
        angles: The RZ angle for each parity.
    """

    forms: list[int]
    parities: Ints
    angles: list[float]
    correction: float

    def strings(self) -> list[int]:
        """Return the parities as strings of n + 1 bits."""
        every = gf2.span(bits.from_ints(self.forms, self.forms[-1].bit_length()))
        return bits.to_ints(every[self.parities])


def shortest_phase(target: Target) -> Phase:
    """Choose between a rotation for each Fourier coefficient and a few for each monomial."""
    values = target.table.astype(np.int64)
    # Because y starts as |0⟩, RX(πf) will do. It leaves a factor −i on y = 1, which S removes.
    spectral = _phase(target, np.concatenate([-values, values]), correction=np.pi / 2)
    monomials = _sum_over_subsets(_sum_over_subsets(values) % 2)
    algebraic = _phase(target, np.concatenate([0 * monomials, 2 * monomials]), correction=0)
    return min(spectral, algebraic, key=lambda phase: len(phase.parities))


def _sum_over_subsets(values: Ints) -> Ints:
    sums = values.reshape((2,) * (len(values).bit_length() - 1))
    for axis in range(sums.ndim):
        sums = sums.cumsum(axis)
    return sums.ravel()


def _phase(target: Target, quarter_turns: Ints, *, correction: float) -> Phase:
    size = len(quarter_turns)
    sums = gf2.walsh(quarter_turns) % (2 * size)
    parities = np.flatnonzero(sums[1:]) + 1
    angles = -np.pi * sums[parities] / size
    return Phase([*target.forms, 1 << target.n], parities, angles.tolist(), correction)


def visit_parities(rotations: dict[int, float], tree: Tree, rng: np.random.Generator) -> list[Gate]:
    """Return gates that rotate about each set of qubits, as those qubits stand after the gates.

    The walk runs backwards, always to a nearest parity. It never has to return, because any
    CNOTs left over at its start would act on |+⟩ states.
    """
    distance = cache(lambda qubits: tree.collapse_cost(qubits, qubits.bit_length() - 1))
    gates: list[Gate] = []
    rotations = _rotate_single_qubits(rotations, gates)
    while rotations:
        nearest = min(map(distance, rotations))
        choices = [(q, one) for q in rotations if distance(q) == nearest for one in members(q)]
        for control, target in tree.collapse(*choices[rng.integers(len(choices))]):
            gates.append(("cx", (control, target), ()))
            moved = {q ^ (q >> target & 1) << control: angle for q, angle in rotations.items()}
            rotations = _rotate_single_qubits(moved, gates)
    return gates[::-1]


def _rotate_single_qubits(rotations: dict[int, float], gates: list[Gate]) -> dict[int, float]:
    for single in [qubits for qubits in rotations if qubits.bit_count() == 1]:
        gates.append(("rz", (single.bit_length() - 1,), (rotations.pop(single),)))
    return rotations
