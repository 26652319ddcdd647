"""Sparse polynomials p = Σ c_s·χ_s, where χ_s(x) = (−1)^(s·x)."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from shared import bits, gf2
from shared.bits import Floats, Rows
from shared.display import SHOWN_ROWS, Card, Columns, Table, Tabular, brief_repr

MAX_TABULATED_RANK = 20  # A table of 8 MB, transformed in a few hundredths of a second.
_FEWEST_NARROWED = 256  # With fewer strings or inputs, a change of basis costs more than it saves.
_GRID_BITS = 48  # Of a float's 53, which leaves room for twice the sum of the coefficients.


def correlations(strings: Rows, inputs: Rows, values: Floats) -> Floats:
    """Return the mean of values·χ_s over the inputs, for each string s."""
    strings, inputs = _narrowed(strings, inputs)
    sums = np.full(len(strings), values.sum())
    for block in bits.blocks(len(inputs), 16):
        for group in bits.blocks(len(strings), len(values[block])):
            sums[group] -= 2 * (bits.parities(strings[group], inputs[block]) @ values[block])
    sums /= len(values)
    return sums


def _narrowed(strings: Rows, inputs: Rows) -> tuple[Rows, Rows]:
    """Return rows of one word that have the same inner products, if the strings' rank allows.

    Each string becomes its coordinates in a basis, and each input its parities with that basis.
    """
    is_worthwhile = strings.shape[1] > 1 and min(len(strings), len(inputs)) > _FEWEST_NARROWED
    if not is_worthwhile or not (found := _in_own_basis(strings, max_rank=64)):
        return strings, inputs
    basis, coordinates = found
    return bits.from_ints(coordinates, 64), gf2.cells(inputs, basis).view(np.uint64)[:, None]


def _in_own_basis(strings: Rows, *, max_rank: int) -> tuple[Rows, list[int]] | None:
    """Return a basis of the strings and their coordinates in it, or None if the rank is higher."""
    basis, coordinates = gf2.Basis(), []
    for string in bits.to_ints(strings):
        coordinates.append(basis.include(string))
        if len(basis) > max_rank:
            return None
    return bits.from_ints(basis.strings, 64 * strings.shape[1]), coordinates


@dataclass(frozen=True, eq=False)
class Polynomial(Tabular):
    """Distinct n-bit strings and their coefficients; every other coefficient is zero.

    Bit i of a string says whether its parity contains x_i. "Heavy" terms have large |c_s|.
    """

    n: int
    strings: Rows
    coefficients: Floats

    def __post_init__(self) -> None:
        if len(np.unique(bits.sort_keys(self.strings))) != len(self.coefficients):
            raise ValueError("a polynomial needs one distinct string for each coefficient")
        if len(self.strings) != len(self.coefficients) or not np.isfinite(self.coefficients).all():
            raise ValueError("a polynomial needs one finite coefficient for each string")

    def __len__(self) -> int:
        return len(self.coefficients)

    def __call__(self, inputs: Rows) -> Floats:
        if self.table is not None:
            forms, values = self.table
            return values[gf2.cells(inputs, forms)]
        strings, inputs = _narrowed(self.strings, inputs)
        values = np.full(len(inputs), self.coefficients.sum())
        for block in bits.blocks(len(inputs), len(self)):
            values[block] -= 2 * (bits.parities(inputs[block], strings) @ self.coefficients)
        return values

    def heaviest(self, count: int | None = None, *, smallest: float = 0) -> Self:
        """Keep up to `count` terms of at least this size, heaviest first."""
        order = np.argsort(-abs(self.coefficients), kind="stable")[:count]
        order = order[abs(self.coefficients[order]) >= smallest]
        return type(self)(self.n, self.strings[order], self.coefficients[order])

    def without_zeros(self) -> Self:
        is_kept = self.coefficients != 0
        return type(self)(self.n, self.strings[is_kept], self.coefficients[is_kept])

    def terms(self) -> list[tuple[int, float]]:
        return list(zip(bits.to_ints(self.strings), self.coefficients.tolist(), strict=True))

    def to_json(self) -> list[dict[str, Any]]:
        return [{"bits": bits.to_text(s, self.n), "coefficient": c} for s, c in self.terms()]

    def __repr__(self) -> str:
        return brief_repr(self, n=self.n, terms=len(self))

    def shown_terms(self) -> Table:
        return Table.of_terms(self.heaviest(SHOWN_ROWS).terms(), len(self))

    def _columns(self) -> Columns:
        ordered = self.heaviest()
        strings = bits.to_ints(ordered.strings)
        return {
            "bits": [bits.to_text(each, self.n) for each in strings],
            "parity": [bits.set_bits(each) for each in strings],
            "coefficient": ordered.coefficients,
        }

    def _card(self) -> Card:
        title = f"A polynomial in {self.n:,} variables"
        return Card(title, lines=[f"Terms: {len(self):,}."], tables=[self.shown_terms()])

    def on_grid(self) -> Self:
        """Round the coefficients so that their sums are exact, in whatever order they are taken.

        Otherwise, where p is 0, rounding errors would decide its sign, and the transform and the
        direct sum could disagree about it.
        """
        _, exponent = math.frexp(float(abs(self.coefficients).sum()))
        steps = np.rint(np.ldexp(self.coefficients, _GRID_BITS - exponent))
        return type(self)(self.n, self.strings, np.ldexp(steps, exponent - _GRID_BITS))

    @cached_property
    def table(self) -> tuple[Rows, Floats] | None:
        """A basis of the strings, and p at each of its joint values. None if the rank is high."""
        if not (found := _in_own_basis(self.strings, max_rank=MAX_TABULATED_RANK)):
            return None
        basis, coordinates = found
        spectrum = np.zeros(1 << len(basis))
        spectrum[coordinates] = self.coefficients
        return basis, gf2.walsh(spectrum)
