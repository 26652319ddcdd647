"""The function to be learned: f(x) = table[Σ z_j·2^j], where z_j is a XOR of variables."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from shared import bits, gf2
from shared.bits import Bits, Floats, Rows
from shared.errors import InputError
from shared.limits import MAX_FORMS


def include_form(basis: gf2.Basis, form: int) -> int:
    """Add a form to a target's basis, within the limit, and return its coordinates."""
    coordinates = basis.include(form)
    if len(basis) > MAX_FORMS:
        raise InputError(f"the target has more than {MAX_FORMS} independent forms, the limit")
    return coordinates


@dataclass(frozen=True, eq=False)
class Target:
    """A Boolean function of `n` variables. Build one with `from_forms` or `parse_target`.

    Attributes:
        forms: Independent strings; bit i of a form says whether it contains x_i.
        table: The 2^len(forms) values of f, each 0 or 1.
    """

    n: int
    forms: tuple[int, ...]
    table: Bits

    @classmethod
    def from_forms(cls, n: int, forms: Sequence[int], table: Bits) -> Self:
        """Accept forms that may depend on each other."""
        basis = gf2.Basis()
        coordinates = bits.from_ints([include_form(basis, form) for form in forms], MAX_FORMS)
        points = np.arange(1 << len(basis), dtype=np.uint64)[:, None]
        return cls(n, tuple(basis.strings), table[gf2.cells(points, coordinates)])

    def __call__(self, inputs: Rows) -> Bits:
        return self.table[gf2.cells(inputs, bits.from_ints(self.forms, self.n))]

    def whole_span(self) -> tuple[Rows, Floats]:
        """Return the forms' span and ĝ on it. The XOR of two indices names the strings' XOR."""
        strings = gf2.span(bits.from_ints(self.forms, self.n))
        return strings, gf2.walsh(1 - 2 * self.table.astype(np.int64)) / len(strings)

    @cached_property
    def spectrum(self) -> tuple[Rows, Floats]:
        """The strings s with ĝ(s) ≠ 0, and those coefficients, for g = 1 − 2f."""
        strings, coefficients = self.whole_span()
        return strings[coefficients != 0], coefficients[coefficients != 0]

    @property
    def tau(self) -> float:
        """The smallest magnitude of a nonzero coefficient."""
        return float(np.abs(self.spectrum[1]).min())

    def regret(self, parity: int) -> float:
        """Return how much more often this parity errs than the best one."""
        strings, coefficients = self.spectrum
        own = coefficients[(strings == bits.from_ints([parity], self.n)).all(axis=1)].sum()
        best = coefficients.max() if len(strings) == 1 << self.n else max(coefficients.max(), 0)
        return float(best - own) / 2

    def to_json(self) -> dict[str, Any]:
        """Return the content of a target file."""
        return {
            "n": self.n,
            "forms": [bits.set_bits(form) for form in self.forms],
            "table": (self.table + ord("0")).tobytes().decode(),
        }
