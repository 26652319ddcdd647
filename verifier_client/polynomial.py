"""Sparse polynomials p = Σ c_s·χ_s, where χ_s(x) = (−1)^(s·x)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from shared import bits, gf2
from shared.bits import Floats, Ints, Rows

_MAX_TABULATED_RANK = 20
_SCALE = 1 << _MAX_TABULATED_RANK


def correlations(strings: Rows, inputs: Rows, values: Floats) -> Floats:
    """Return the mean of values·χ_s over the inputs, for each string s."""
    sums = np.full(len(strings), values.sum())
    for block in bits.blocks(len(inputs), 16):
        for group in bits.blocks(len(strings), len(values[block])):
            sums[group] -= 2 * (bits.parities(strings[group], inputs[block]) @ values[block])
    sums /= len(values)
    return sums


@dataclass(frozen=True, eq=False)
class Polynomial:
    """Distinct n-bit strings and their coefficients; every other coefficient is zero."""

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
        if self._table is not None:
            forms, values = self._table
            return values[gf2.cells(inputs, forms)]
        values = np.full(len(inputs), self.coefficients.sum())
        for block in bits.blocks(len(inputs), len(self)):
            values[block] -= 2 * (bits.parities(inputs[block], self.strings) @ self.coefficients)
        return values

    def heaviest(self, count: int | None = None, *, smallest: float = 0) -> Self:
        """Keep up to `count` terms of at least this size, heaviest first."""
        order = np.argsort(-abs(self.coefficients), kind="stable")[:count]
        order = order[abs(self.coefficients[order]) >= smallest]
        return type(self)(self.n, self.strings[order], self.coefficients[order])

    def terms(self) -> list[tuple[int, float]]:
        return list(zip(bits.to_ints(self.strings), self.coefficients.tolist(), strict=True))

    def to_json(self) -> list[dict[str, Any]]:
        return [{"bits": bits.to_text(s, self.n), "coefficient": c} for s, c in self.terms()]

    @cached_property
    def is_boolean(self) -> bool:
        """Whether p is proven, in integers, to be ±1 everywhere."""
        scaled = self.coefficients * _SCALE
        if self._span is None or (scaled != np.rint(scaled)).any() or (abs(scaled) > _SCALE).any():
            return False
        forms, coordinates = self._span
        spectrum = np.zeros(1 << len(forms), np.int64)
        spectrum[coordinates] = scaled
        return bool((abs(gf2.walsh(spectrum)) == _SCALE).all())

    @property
    def magnitude_bound(self) -> float:
        """An upper bound on |p(x)| over all inputs."""
        if self._table is None:
            return float(abs(self.coefficients).sum())
        return float(abs(self._table[1]).max())

    @cached_property
    def _span(self) -> tuple[Rows, Ints] | None:
        """A basis of the strings and their coordinates in it, if it is small."""
        basis = gf2.Basis()
        coordinates = []
        for string in bits.to_ints(self.strings):
            coordinates.append(basis.include(string))
            if len(basis) > _MAX_TABULATED_RANK:
                return None
        return bits.from_ints(basis.strings, self.n), np.array(coordinates, np.int64)

    @cached_property
    def _table(self) -> tuple[Rows, Floats] | None:
        if self._span is None:
            return None
        forms, coordinates = self._span
        spectrum = np.zeros(1 << len(forms))
        spectrum[coordinates] = self.coefficients
        return forms, gf2.walsh(spectrum)
