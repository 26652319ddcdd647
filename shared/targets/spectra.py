"""The Fourier spectrum of h, from its table or from its decision diagram.

Coefficient t of h belongs to the string Aᵀt of f(x) = h(Ax): the XOR of the forms that t names.
"""

from functools import cached_property

import numpy as np

from shared import bits, gf2, matrix_product
from shared.bits import Bits, Floats, Ints, Rows
from shared.errors import InputError
from shared.targets.diagram import Diagram

# By Parseval, at most 2^18 strings are this heavy.
LIGHTEST_LISTED = 2**-9
_MAX_TERMS = 1 << 16  # The longest spectrum that is listed whole: that of any 16 forms.
# Rounding must not lose a string that is exactly at a threshold.
_ROUNDING = 1e-9


class TableSpectrum:
    def __init__(self, table: Bits, forms: Rows) -> None:
        self.coefficients: Floats = gf2.walsh(1 - 2 * table.astype(np.int32)) / len(table)
        self._forms = forms

    def coefficient(self, t: int) -> float:
        return float(self.coefficients[t])

    def largest(self) -> float:
        return float(self.coefficients.max())

    def heavy(self, threshold: float) -> tuple[Rows, Floats]:
        indices = np.flatnonzero(abs(self.coefficients) >= threshold)
        return gf2.combine(self._forms, indices), self.coefficients[indices]

    @cached_property
    def whole(self) -> tuple[Rows, Floats] | None:
        is_short = len(self._support) <= _MAX_TERMS
        return self.heavy(1 / len(self.coefficients)) if is_short else None

    def draw(self, count: int, rng: np.random.Generator) -> Rows:
        weights = self.coefficients[self._support] ** 2
        drawn = rng.choice(len(weights), count, p=weights / weights.sum())
        return gf2.combine(self._forms, self._support[drawn])

    @cached_property
    def _support(self) -> Ints:
        return np.flatnonzero(self.coefficients)


class DiagramSpectrum:
    def __init__(self, diagram: Diagram, forms: Rows) -> None:
        self._diagram = diagram
        self._forms = forms

    def coefficient(self, t: int) -> float:
        return float(
            self._diagram.coefficients(bits.unpack(bits.from_ints([t], self._rank), self._rank))[0]
        )

    def largest(self) -> float:
        return self._largest

    def heavy(self, threshold: float) -> tuple[Rows, Floats]:
        found = self._heavy_candidates(threshold)
        coefficients = self._diagram.coefficients(found)
        kept = abs(coefficients) >= threshold
        return self._strings(found[kept]), coefficients[kept]

    @cached_property
    def whole(self) -> tuple[Rows, Floats] | None:
        """A Boolean function with at most K terms has none below 1/K (Gopalan et al., 2011)."""
        found = self._candidates(1 / _MAX_TERMS, limit=_MAX_TERMS)
        if found is None:
            return None
        coefficients = self._diagram.coefficients(found)
        if (coefficients**2).sum() < 1 - _ROUNDING:
            return None
        # Floats cannot tell an AND of a hundred bits from a constant.
        if (self._diagram.coefficients(found, as_integers=True) ** 2).sum() < 4**self._rank:
            return None
        return self._strings(found), coefficients

    def draw(self, count: int, rng: np.random.Generator) -> Rows:
        flags = self._forms[list(self._diagram.order)]
        return matrix_product.draw(self._diagram.fourier_state, flags, count, rng)

    @cached_property
    def _largest(self) -> float:
        """Lower the threshold until nothing unlisted can beat the best that is listed."""
        threshold = 1.0
        while True:
            found = self._heavy_candidates(threshold)
            coefficients = self._diagram.coefficients(found)
            best = float(coefficients.max(initial=0))
            unlisted = min(threshold**2, 1 - (coefficients**2).sum())
            if best**2 >= unlisted or threshold <= LIGHTEST_LISTED:
                return best
            threshold /= 2

    @property
    def _rank(self) -> int:
        return len(self._forms)

    def _candidates(self, threshold: float, *, limit: int) -> Bits | None:
        units = bits.from_ints((1 << index for index in self._diagram.order), self._rank)
        probability = threshold**2 * (1 - _ROUNDING)
        state = self._diagram.fourier_state
        found = matrix_product.likely_strings(state, units, probability, limit=limit)
        return None if found is None else bits.unpack(found, self._rank)

    def _heavy_candidates(self, threshold: float) -> Bits:
        found = self._candidates(threshold, limit=round(1 / LIGHTEST_LISTED**2))
        if found is None:
            raise InputError(f"threshold {threshold:g} lists too many strings: use 1/512 or more")
        return found

    def _strings(self, found: Bits) -> Rows:
        strings = np.zeros((len(found), self._forms.shape[1]), np.uint64)
        for named, form in zip(found.T, self._forms, strict=True):
            strings[named == 1] ^= form
        return strings
