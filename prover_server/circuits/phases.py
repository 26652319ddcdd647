"""The phase that writes f into y, as Z rotations about parities."""

from dataclasses import dataclass

import numpy as np

from shared import bits, gf2
from shared.bits import Ints
from shared.targets.table import Target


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

    def in_own_basis(self) -> tuple[list[int], dict[int, float]]:
        """Return only the forms that the phase depends on, and each of their parities' angles."""
        basis = gf2.Basis([self.forms[-1]])
        parities = [basis.include(string) for string in self.strings()]
        return basis.strings, dict(zip(parities, self.angles, strict=True))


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
