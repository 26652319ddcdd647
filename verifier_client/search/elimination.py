"""Gaussian elimination on the examples, for the last form or the last cells of a function."""

import numpy as np
from numpy.typing import NDArray

from shared import bits, gf2
from shared.bits import Bits, Rows

# Each equation beyond the unknowns halves the chance of a solution by luck.
_SPARE_EQUATIONS = 16
# Eliminating this many unknowns takes about 30 ms.
_MAX_MONOMIALS = 512


def solve_parities(inputs: Rows, labels: Bits, n: int) -> list[int]:
    """Return a basis of the strings s for which s·x, or s·x ⊕ label, is constant.

    Only the first examples are used. With too few of them, it returns no string.
    """
    size = n + 1 + _SPARE_EQUATIONS
    if len(labels) < size:
        return []
    matrix = np.column_stack(
        [np.ones(size, np.uint8), labels[:size], bits.unpack(inputs[:size], n)]
    )
    return [relation >> 2 for relation in _relations(matrix) if relation >> 2]


def interpolate(labels: NDArray[np.bool], is_known: NDArray[np.bool]) -> NDArray[np.bool] | None:
    """Extend a partial truth table to a polynomial over GF(2) of low degree, if one fits it.

    This is erasure decoding of a Reed-Muller code. It suits flat spectra, as of quadratic forms.
    """
    cells = np.arange(len(labels))
    most = min(_MAX_MONOMIALS, int(is_known.sum()) - _SPARE_EQUATIONS)
    degrees = np.bitwise_count(cells)
    degree = np.count_nonzero(np.bincount(degrees).cumsum() <= most) - 1
    # In rising degree, so that elimination prefers the simpler of two fits.
    monomials = np.argsort(degrees, kind="stable")[: np.count_nonzero(degrees <= degree)]
    values = cells[is_known, None] & monomials == monomials
    for relation in _relations(np.column_stack([values, labels[is_known]])):
        if relation >> len(monomials):
            terms = monomials[bits.set_bits(relation)[:-1]]
            table: NDArray[np.bool] = np.logical_xor.reduce(cells[:, None] & terms == terms, axis=1)
            return table
    return None


def _relations(matrix: Bits) -> list[int]:
    """For each column that is a XOR of earlier ones, return a bit mask of it and those columns."""
    basis, relations = gf2.Basis(), []
    independent: list[int] = []
    for index, column in enumerate(bits.to_ints(bits.pack(matrix.T))):
        terms = basis.include(column)
        if len(basis) > len(independent):
            independent.append(index)
        else:
            used = [index, *(independent[term] for term in bits.set_bits(terms))]
            relations.append(bits.from_set_bits(used))
    return relations
